"""Text as lines, and a line as cells."""

import re
from collections.abc import Iterator
from functools import cache

BLANK = re.compile(r'[\s,;|"]*')
COMMENT = re.compile(r" *[#%]+ *")

_EDGE = r'[^\n,;\t| "]'
_BROKEN_CELLS = re.compile(
    r'^(?=(?:[^"\n]*+"[^"\n]*+")*+[^"\n]*+")'  # an odd number of quotes
    rf'(?:[^"\n]*+(?<!{_EDGE})"[^"]{{0,2000}}+"(?!{_EDGE}))++',
    re.MULTILINE,
)


def one_row_a_line(text: str) -> str:
    """End every line alike, and close up the line breaks within quoted cells."""
    if "\r" in text and "\r" in (text := text.replace("\r\n", "\n")):
        text = re.sub(r"\r++\n?", lambda m: "\n" * (1 if "\n" in m[0] else len(m[0])), text)
    text = text.rstrip("\x1a")  # the end of a file under DOS
    if '"' not in text:
        return text
    end = text.rindex('"') + 2
    return _BROKEN_CELLS.sub(lambda cells: cells[0].replace("\n", " "), text[:end]) + text[end:]


def lines_from(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its offset. A large file is never split as a whole."""
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        if not BLANK.fullmatch(text, start, end):
            yield start, text[start:end]
        start = end + 1


@cache
def _cells(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf'{mark}(?: *+"((?:[^"]|"")*+)" *?(?={mark}|$)|([^{mark}]*))')


def split(line: str, delimiter: str) -> list[str]:
    """A space as the delimiter stands for any run of white space."""
    if '"' not in line:
        return line.split() if delimiter == " " else [c.strip() for c in line.split(delimiter)]
    line = " ".join(line.split()) if delimiter == " " else line
    found = _cells(delimiter).findall(delimiter + line)
    return [(quoted.replace('""', '"') or plain).strip() for quoted, plain in found]


def filled(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
