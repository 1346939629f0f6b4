"""LabVIEW's TDMS, read by npTDMS."""

from pathlib import Path

from rcsub._io.binary.extra import extra
from rcsub._io.field import Contents, Field, require_size
from rcsub._io.units import seconds_in, split_unit, tidy


def read(path: Path) -> Contents:
    fields, notes = [], []
    with path.open("rb") as stream, extra("nptdms").TdmsFile.open(stream) as file:
        channels = [(g.name, channel) for g in file.groups() for channel in g.channels()]
        require_size(sum(8 * len(channel) for _, channel in channels), "its contents")
        for group, channel in channels:
            if len(channel):
                stated = channel.properties
                unit = tidy(str(stated.get("unit_string", ""))) or split_unit(channel.name)[1]
                field = Field.of(f"{group}/{channel.name}", channel[:], unit)
                seconds = seconds_in(stated.get("wf_xunit_string") or "s") or 0
                field.interval = seconds * stated.get("wf_increment", 0) or None
                fields.append(field)
        if fields and file.file_status.incomplete_final_segment:
            notes.append("the file ends in the middle of its last segment")
    return Contents("", fields, notes)
