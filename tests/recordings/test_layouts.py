"""Headers, encodings and ragged edges: many layouts of one table, and damaged ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rcsub
from rcsub._io.reader import Reader
from rcsub._io.tables import body
from rcsub._io.tables.delimited import read_table
from rcsub._io.tables.settings import interval_in

RNG = np.random.default_rng(0)


def rows(count, width, between=",", before="", after=""):
    values = RNG.normal(size=(count, width)).round(4)
    return "".join(
        f"{before.format(i)}{between.join(map(str, row))}{after}\n" for i, row in enumerate(values)
    )


def names(text, **options):
    return [field.name for field in read_table(text, **options).fields]


NAMES = ["Time", "drive", "Spannung", "node 1", "x2", "tip_y", "Größe", "CH3"]
UNITS = ["s", "V", "mV", "µA", "°C", "Hz", "mT", "deg"]
TITLES = ["Run 12", "Operator{0}Ada", "# made by the logger", "Gain{0}20", "", "2024-03-03 10:00"]


@st.composite
def tables(draw):
    width, count = draw(st.integers(2, 8)), draw(st.integers(6, 40))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    between = draw(st.sampled_from([",", ";", "\t", " | ", "    ", ", "]))
    form = draw(st.sampled_from(["{!r}", "{:.5f}", "{:+.4E}"]))
    cells = [[form.format(v) for v in row] for row in rng.normal(size=(count, width)).tolist()]
    values = np.array(cells, float)
    if "," not in between and draw(st.booleans()):
        cells = [[cell.replace(".", ",") for cell in row] for row in cells]
    style = draw(st.sampled_from(["{} ({})", "{} [{}]", "row", "bracketed row"]))
    own, units = NAMES[:width], UNITS[:width]
    head = [own, [f"({u})" if "br" in style else u for u in units]]
    if "{" in style:
        head = [own := [style.format(*pair) for pair in zip(own, units, strict=True)]]
    quote = '"{}"' if between.strip() and draw(st.booleans()) else "{}"
    marker, end = draw(st.sampled_from(["", "# ", "% "])), draw(st.sampled_from(["", between]))
    lines = [title.format(between) for title in draw(st.lists(st.sampled_from(TITLES), max_size=3))]
    lines += [marker + between.join(map(quote.format, row)) + end for row in head]
    lines += draw(st.sampled_from([[], [""], ["-" * 20]]))
    lines += [between.join(map(quote.format, row)) + end for row in cells]
    lines += draw(st.sampled_from([[], [""], ["# end"], ["End of the data"]]))
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines)
    return text, own, units, values


@settings(max_examples=400)
@given(tables(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_layout_gives_the_same_numbers_and_names(tmp_path_factory, table, encoding):
    text, own, units, values = table
    (file := tmp_path_factory.getbasetemp() / "table.txt").write_bytes(text.encode(encoding))
    fields = Reader().read(file).fields
    assert [(field.name, field.unit) for field in fields] == list(zip(own, units, strict=True))
    np.testing.assert_array_equal(np.hstack([field.values for field in fields]), values)


@settings(max_examples=300)
@given(
    tables(),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.text(',;"\n\t #e.-1a\0(')), max_size=4
    ),
)
def test_damaged_text_gives_data_or_one_message(table, damage):
    text = table[0]
    for place, length, insert in damage:
        at = int(place * len(text))
        text = text[:at] + insert + text[at + length :]
    try:
        fields = read_table(text).fields
    except rcsub.UsageError as error:
        assert "must" in str(error)
    else:
        assert len({field.values.shape[0] for field in fields}) == 1


@settings(max_examples=60)
@given(tables(), st.sampled_from(["", "n/a", "OVLD", "1e5", "TRUE", "1 000", "12345678901234567"]))
def test_pandas_and_the_line_by_line_reader_agree(table, cell):
    text = table[0].replace(f"{table[3][4, 1]:.5f}", cell)

    def read():
        try:
            return [field.values for field in read_table(text).fields]
        except rcsub.UsageError as error:
            return str(error)

    quickly = read()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(body.Body, "_plain", lambda *_: None)
        np.testing.assert_equal(read(), quickly)


def test_a_long_file_keeps_its_line_numbers(monkeypatch):
    monkeypatch.setattr(body, "_STRETCHES", (20_000, 4000, 1500))
    text = "a,b\n" + rows(3000, 2) + "\nRun 2\n" + rows(2000, 2) + "1,OVLD\n" + rows(2000, 2)
    table = read_table(text)
    assert [(one.row, one.line, one.text) for one in table.separators] == [(3000, 3003, "Run 2")]
    assert table.fields[1].words[5000] == "OVLD" and table.fields[1].lines[[5000, -1]].tolist() == [
        5004,
        7004,
    ]


@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        *(
            (h, e)
            for h in ("Time/µs,U/V", "T (°C),I [µA]", "Winkel [°],x")
            for e in ("cp1252", "utf-8")
        ),
        *((h, "utf-8") for h in ("Δt,λ (nm)", "R (Ω),x²", "Время,U", "时间,电压", "Å,Größe")),
        *(("時間[s],電圧", e) for e in ("cp932", "utf-8", "utf-16")),
    ],
)
def test_encodings(tmp_path, header, encoding, count):
    (tmp_path / "a.csv").write_bytes(f"{header}\n{rows(count, 2)}".encode(encoding))
    assert [field.name for field in Reader().read(tmp_path / "a.csv").fields] == header.split(",")


def test_an_encoding_can_be_named(tmp_path):
    (file := tmp_path / "a.csv").write_bytes(f"вход,выход\n{rows(9, 2)}".encode("cp1251"))
    recording = rcsub.import_recording(file, input="вход", states="*", encoding="cp1251")
    assert recording["node"].item() == "выход"
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(rcsub.UsageError, match="--encoding"):
            rcsub.import_recording(file, input=0, states=1, encoding=wrong)


OPTITRACK = """Format Version,1.23,Take Name,arm,Capture Frame Rate,240.0,Export Frame Rate,120.0

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Marker,Marker
,Name,base,base,base,base,arm:tip,arm:tip
,ID,1,1,1,1,506381AA506381AA506381AA,506381AA506381AA506381AA
,,Rotation,Rotation,Position,Position,Position,Position
Frame,Time (Seconds),X,Y,X,Y,X,Y
"""
VICON = "Trajectories\n100\n,,arm:base,,arm:tip,,\nFrame,Sub Frame,X,Y,X,Y\n,,mm,mm,mm,mm\n"
DEVICES = "Devices\n1000\n,,Pump,\nFrame,Sub Frame,in,out,x\n,,V,V,V\n"
TEKTRONIX = """Model,MSO54
Firmware Version,1.2
Waveform Type,ANALOG,ANALOG
Horizontal Units,s,s
Sample Interval,4e-10,4e-10
Record Length,20,20
Vertical Units,V,A
Vertical Scale,1,0.5
Label,,

TIME,CH1,CH2
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            OPTITRACK + rows(9, 7, before="{},"),
            "Frame|Time (Seconds)|base/Rotation/X|base/Rotation/Y|base/Position/X|base/Position/Y"
            "|arm:tip/Position/X|arm:tip/Position/Y",
        ),
        (
            VICON + rows(9, 4, before="{},0,"),
            "Frame|Sub Frame|arm:base/X|arm:base/Y|arm:tip/X|arm:tip/Y",
        ),
        (
            "scorer,n,n,n,n\nindividuals,a,a,b,b\nbodyparts,tip,tip,tip,tip\ncoords,x,y,x,y\n"
            + rows(9, 4, before="{},"),
            "coords|a/tip/x|a/tip/y|b/tip/x|b/tip/y",
        ),
        (
            "Device 1,,Device 2,\nI,V,I,V\n" + rows(9, 4),
            "Device 1/I|Device 1/V|Device 2/I|Device 2/V",
        ),
        (TEKTRONIX + rows(5, 3), "TIME|CH1|CH2"),
        ("Time,Field,Moment\ns,Oe,emu\n,up,raw\n" + rows(9, 3), "Time|Field|Moment"),
        ("# Columns: {a b} \\\n# c\n# Units: s {}\n" + rows(9, 2, " "), "a b|c"),
        ("# Column 1: t (s)\n# Column 2: out\n#\n" + rows(9, 2, " "), "t (s)|out"),
        ("# t, drive, out\n" + rows(9, 3, " "), "t|drive|out"),
        (
            "% Time (s) Total displacement (m) Force (N)\n" + rows(9, 3, " "),
            "Time (s)|Total displacement (m)|Force (N)",
        ),
        ('"u" "x"\n' + "".join(f'"{i}" 0.{i} 1.{i}\n' for i in range(1, 9)), "column 0|u|x"),
        ('"Time\n(s)","the ""best""\nnode"\n' + rows(9, 2), 'Time (s)|the "best" node'),
        ("a,b,c\n" + rows(3, 3) + rows(9, 2), "a|b|c"),
        ("Time Applied field Voltage\n" + rows(9, 3, " "), "0|1|2"),
        ("date,u,x\n" + rows(9, 2, before="2024-03-0{},"), "date|u|x"),
        ("0,1,2,u\n" + rows(9, 4), "0|1|2|u"),
        ("1550.1,1550.2,u\n" + rows(9, 3), "1550.1|1550.2|u"),
        (",11,12,21\n" + rows(9, 3, before="{},"), "column 0|11|12|21"),
        ("time\tV(out)\nStep Information: R=1K  (Step: 1/3)\n" + rows(9, 2, "\t"), "time|V(out)"),
        ("u,x\n# first run\n" + rows(9, 2), "u|x"),
        ("# u x\n# run 1\n" + rows(9, 2, " "), "u|x"),
        ("Second run\n# u x\n" + rows(9, 2, " "), "u|x"),
        ("     u     x\n" + rows(9, 2, " ", before="{} "), "column 0|u|x"),
        ("Index  time  v(in)\n" + rows(9, 2, "\t", "{}\t", "\t"), "Index|time|v(in)"),
        (
            "% Time (s)  Field, X component (m), Point: 1 Force (N), Point: (0, 2) T (K) @ t=0.1\n"
            + rows(9, 4, " "),
            "Time (s)|Field, X component (m), Point: 1|Force (N), Point: (0, 2)|T (K) @ t=0.1",
        ),
        (
            ",Name,a,a,b,b\n,ID,1:1,1:1,1:2,1:2\nFrame,Time,X,Y,X,Y\n" + rows(9, 5, before="{},"),
            "Frame|Time|a/X|a/Y|b/X|b/Y",
        ),
    ],
)
def test_headers(text, expected):
    assert "|".join(names(text)) == expected


def test_settings_give_units_and_the_interval():
    fields = read_table(TEKTRONIX + rows(5, 3)).fields
    assert [(f.unit, f.interval, *f.shape) for f in fields] == [(u, 4e-10, 5) for u in "sVA"]


@pytest.mark.parametrize(
    ("head", "units"),
    [
        ("Horizontal Units,us\nSecond,a,b\n", "s,,"),
        ("XUnits:,second\nYUnits:,Volt,Volt\nTime (Channel 1),a,b\n", "s,V,V"),
        ("Vertical Units,V,,Vertical Units,A\n\nTIME,CH1,CH2\n", ",V,A"),
    ],
)
def test_a_known_unit_in_a_name_goes_before_a_setting(head, units):
    assert ",".join(field.unit for field in read_table(head + rows(9, 3)).fields) == units


def test_settings_beside_the_names_are_no_columns():
    fields = read_table(
        "CH1(V),CH2(V),t0 = -0.005s, tInc = 1e-06,\n" + rows(9, 2, after=",,")
    ).fields
    assert [(f.name, f.interval) for f in fields] == [("CH1(V)", 1e-6), ("CH2(V)", 1e-6)]


def test_a_spread_below_the_mean_is_no_row():
    table = read_table("t,u\n" + rows(9, 2) + "mean,0.1\nSD,0.3\n")
    assert (table.fields[1].shape, table.notes) == ((9,), ["left out the summary from line 11"])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["# Sample rate: 10 kHz"], 1e-4),
        (["Sampling rate", "2.5", "MSa/s"], 4e-7),
        (["Sample Interval (ms)", "2"], 2e-3),
        (["% dt = 5e-3"], 5e-3),
        (["sample_rate_hz", "250"], 4e-3),
        (["Sample rate: 1", "000 Hz"], None),
        (["Increment: 0.1 V"], None),
        (["Capture Frame Rate", "240"], None),
        (["dt = 1", "dt = 2"], None),
        (["dt = 1 ms", "fs = 500"], None),
    ],
)
def test_intervals(cells, seconds):
    assert interval_in([cells]) == (seconds and pytest.approx(seconds))


def test_one_of_several_tables_is_named():
    text = DEVICES + rows(30, 3, before="1,{},") + "\n" + VICON + rows(9, 4, before="{},0,")
    with pytest.raises(rcsub.UsageError, match=r"Devices, Trajectories.*--sheet"):
        read_table(text)
    for sheet, count, interval in (("devices", 30, 1e-3), ("Trajectories", 9, 1e-2)):
        last = read_table(text, sheet=sheet).fields[-1]
        assert (last.shape, last.interval) == ((count,), interval)
    with pytest.raises(rcsub.UsageError, match=r"Line 11 .* another header"):
        read_table("a,b\n" + rows(9, 2) + "b,a\n" + rows(9, 2))


def test_labview_segments_that_follow_one_another_are_one_series(tmp_path):
    def segment(start):
        head = f"\t\nChannels\t2\t\t\nSamples\t9\t9\t\nX0\t{start}\t{start}\t\n"
        head += "***End_of_Header***\t\t\t\n"
        times = (f"{start + i}\t{row}" for i, row in enumerate(rows(9, 2, "\t").splitlines(True)))
        return head + "X_Value\tu\tx\tComment\n" + "".join(times)

    for second, count in ((9, 1), (0, 2)):
        (tmp_path / "a.lvm").write_text("LabVIEW Measurement\t\n" + segment(0) + segment(second))
        recording = rcsub.import_recording(tmp_path / "a.lvm", input="u", states="*")
        assert recording["states"].shape == (18, 1)
        assert len(np.unique(recording.get("trial", 0))) == count


def test_very_long_lines():
    values = RNG.normal(size=(4, 9000))
    text = "\n".join(",".join(f'"{v!r}"' for v in row) for row in values.tolist())
    assert len(text) > 4 * 131_072
    np.testing.assert_array_equal(np.hstack([f.values for f in read_table(text).fields]), values)


def test_a_line_break_in_a_quoted_cell():
    table = read_table('u,x,note\n1,2,"first\n3,4,line"\n5,6,ok\n7,8,"5"" wide"\n')
    assert table.fields[1].values.ravel().tolist() == [2, 6, 8]


@pytest.mark.parametrize("row", [0, 4, 9])
@pytest.mark.parametrize("fault", ["#N/A", "#DIV/0!", "NaN", "ERROR"])
def test_a_row_of_faults_is_a_hole(tmp_path, fault, row):
    (tmp_path / "a.csv").write_text(f"u,x\n{rows(row, 2)}{fault},{fault}\n{rows(9 - row, 2)}")
    with pytest.raises(rcsub.UsageError, match=f"at row {row} "):
        rcsub.import_recording(tmp_path / "a.csv", input="u", states="x")


def test_complex_numbers_in_text():
    (_, field) = read_table("u,x\n1,1.5+2i\n2,(3-4e-1j)\n3,5\n").fields
    assert field.values.tolist() == [[1.5, 2], [3, -0.4], [5, 0]]
