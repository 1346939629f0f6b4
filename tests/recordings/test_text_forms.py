"""A table as people save it gives the same recording as a clean one, or a message."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from rcsub._io.series import read_series
from rcsub._io.tables.delimited import read_table

NAMES = ["Time[s]", "u[V]", "a[µV]", "b[V]"]
VALUES = np.c_[np.arange(30) / 8, np.random.default_rng(0).normal(size=(30, 3)) * [1, 2000, 1e-7]]
ROWS = [",".join(map(repr, row)) for row in VALUES.tolist()]
CLEAN = "\n".join([",".join(NAMES), *ROWS]) + "\n"


def european(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines()
    )


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "LabVIEW": CLEAN.replace("b[V]", "b[V],Comment").replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "padded": CLEAN.replace(",", ", "),
    "decimal commas": european(CLEAN),
    "decimal commas and tabs": european(CLEAN).replace(";", "\t"),
    "decimal commas and spaces": european(CLEAN).replace(";", " "),
    "quoted": quoted(CLEAN),
    "quoted decimal commas": quoted(CLEAN).replace(".", ","),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "title": "Run 12, 3 March 2024\n\n" + CLEAN,
    "padded title": "Run 12,,,\nRate,1000,,\n,,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + european(CLEAN),
    "comment header": "# made by the scope\n# " + CLEAN + "# end\n",
    "blank rows": "\n" + CLEAN.replace(ROWS[3], f"\n{ROWS[3]}\n,,,") + "\n\n",
    "double-spaced": CLEAN.replace("\n", "\r\r\n"),
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "other letter case": CLEAN.replace("Time", "TIME").replace("u[", "U[").replace("e-", "E-"),
    "units in a row of their own": "\n".join(["Time,u,a,b", "s,V,µV,V", *ROWS]),
    "units after a space": CLEAN.replace(",", " ").replace("[", " ["),
    "a column of words": CLEAN.replace("\n", ",run 1 of 2\n"),
    "tabs and a column of words": CLEAN.replace("\n", ",run 1 of 2\n").replace(",", "\t"),
    "a column called #": "#\t"
    + "\t".join(NAMES)
    + "\tremark\n"
    + "".join(f"row{i}\t{row}\tok\n".replace(",", "\t") for i, row in enumerate(ROWS)),
    "a title and time stamps": "Run 7\nstamp," + CLEAN.replace("\n", "\n2024-03-03 10:00,", 30),
    "a sum below": "label," + CLEAN.replace("\n", "\nx,", 30) + "Sum,1,2,3,4\n",
    "wide characters": CLEAN.replace("[s]", "（ｓ）").replace("0.125", "０．１２５"),
    "minus signs": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
}


def load(tmp_path, content, **options):
    file = tmp_path / "lab.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    roles = {"time": "time", "input": "u", "states": "*"}
    return rcsub.import_recording(file, **roles | options)


@pytest.mark.parametrize("form", FORMS)
def test_the_same_recording(tmp_path, form):
    recording = load(tmp_path, FORMS[form])
    found = np.c_[recording["time"], recording["input"], recording["states"]]
    np.testing.assert_array_equal(found, VALUES)
    assert list(recording["units"].values) == ["µV", "V"]


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6),
    st.sampled_from([",", ";", "\t", " "]),
)
def test_any_number_survives(numbers, delimiter):
    table = np.reshape([0.25, 0.5, *numbers], (4, 2))
    text = "\n".join(["a,b", *(f"{a!r},{b!r}" for a, b in table.tolist())])
    columns = read_table(text.replace(",", delimiter)).fields
    np.testing.assert_array_equal(np.hstack([column.values for column in columns]), table)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1.5\n2.5\n", [[1.5], [2.5]]),
        ("u\n1,5\n2,5\n3\n", [[1.5], [2.5], [3]]),
        ("1,05\n-2,5\n", [[1.05], [-2.5]]),
        ("Voltage, V\n1,05\n2,5\n", [[1.05], [2.5]]),
        ("1,2,3\n0.5,2.5,1.0\n1.5,3.5,2.0\n", [[0.5, 2.5, 1], [1.5, 3.5, 2]]),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("a,b\n1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("0,1\n0.5,2.5\n1.5,3.5\n", [[0.5, 2.5], [1.5, 3.5]]),
        ("a;b\n1.234,5;2\n7,25;3\n", [[1234.5, 2], [7.25, 3]]),
        ('a,b\n"1,234.5",2\n7.25,3\n', [[1234.5, 2], [7.25, 3]]),
        ("a;b\n1,234;0,500\n2,000;1,000\n", [[1.234, 0.5], [2, 1]]),
    ],
)
def test_short_files(tmp_path, text, values):
    (tmp_path / "a.txt").write_text(text)
    np.testing.assert_array_equal(read_series(tmp_path / "a.txt"), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,234;2,000\n3,111;4\n", "'1,234' on line 2 is ambiguous"),
        ("1,5\n2,7\n", "comma in '1,5' .* ambiguous"),
        ("a,b\n1,05,2,5\n3,5,4,25\n", "columns or decimals"),
        ("u\n1.5\n\n2.5\n3.5\n", "line 3 is blank"),
        ("a;b\n1,5;2\n2.5;3\n", r"'2\.5' at row 1"),
        ("a,b\n1,OVER\n2,3\n4,5\n", r"'OVER' at row 0 \(line 2\)"),
        ("a,b\n1,2\n#N/A,3\n4,5\n", r"missing \(NaN\) at row 1"),
        ("a,b\n1.5,2\n#NV,3\n4,5\n", "'#NV' at row 1"),
        ("u\n1.5\n#####\n4\n5\n", "'#####' at row 1"),
        ("0.5,OVLD,0.1\n1,2,3\n4,5,7\n", "'OVLD' at row 0"),
        ("a,b\nOVLD,OVLD\n1,2\n4,5\n", "'OVLD' at row 0"),
        ("0,1,2\n512,77,903\n14,800,3\n", "may number the columns"),
        ("a,b\n1,2\n2,inf\n4,5\n", "inf at row 1"),
        ("a,b\n1,2\na,b\n4,5\n6,7\n", "parted at line 3 by 'a,b'"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "Line 3 must have 3 values"),
        ("a,b\n1.5,2\n4,5,6\n7,8\n9,1\n", "Line 3 must have 2 values"),
        ("t,u\n" + "".join(f"{t},{t % 3}\n" for t in range(20)), "t looks like a clock"),
        ("just words\nand more\n", "rows of numbers"),
        ("", "empty"),
    ],
)
def test_ambiguities_and_holes_are_named(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(rcsub.UsageError, match=message):
        read_series(tmp_path / "a.txt")


def test_the_decimal_mark_can_be_given(tmp_path):
    text = "u;x\n1,234;2,000\n3,111;4\n"
    for mark, first in ((",", 1.234), (".", 1234)):
        assert load(tmp_path, text, time=None, decimal=mark)["input"][0] == first


def test_dates_and_milliseconds_become_seconds(tmp_path):
    dated = "time,u,x,who\n2024-03-03 23:59:59,1,2,me\n2024-03-04 00:00:01.5,2,1,me\n"
    for text in (dated, *(f"{t},u,x\n0,1,2\n2500,2,1\n" for t in ("time (ms)", "time/ms"))):
        assert load(tmp_path, text, time=0)["time"].values.tolist() == [0, 2.5]
