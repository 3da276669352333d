"""How a delimited file is laid out, judged from its first rows: the separator, the width and the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from ratecast.etl.reading.table import HEAD_ROWS, MAX_COLUMNS, plain

# Rarest in ordinary text first, which settles ties. In a `::` file a quote is ordinary text.
SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", ",": "comma", "|": "'|'", " ": "space"}
UNIT = "\x1f"  # stands in for separators that are longer than the parser's one character
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
OPENING = re.compile(r"\A(```\w*|sep=.)(?=[\r\n])")  # a Markdown fence, or a hint for Excel
RULE = re.compile(r"[-=:+ ]*-[-=:+ ]*")
MAX_TITLE_ROWS = 20

csv.field_size_limit(1 << 30)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    skip: int  # rows above the data: titles and the header
    head: list[list[str]]

    @property
    def quoted(self) -> bool:
        return self.separator != "::"


def quoted_field(separator: str) -> str:
    """A pattern for a quoted field and the padding before it. The last may be cut off by the end of the text."""
    return rf'(?<![^\r\n{re.escape(separator)}]) *("(?:[^"]++|"")*+(?:"|\Z))'


def unify(text: str, separator: str) -> tuple[str, str]:
    """Whole lines, with a one-character separator; and that character."""
    if separator == "::":
        return text.replace("::", UNIT), UNIT
    if separator == " ":
        return re.sub(r"(?<![^\r\n]) +| (?![^ \r\n])", "", text), " "
    if '\\"' in text and re.search(rf'(?<![^\r\n{re.escape(separator)}])"[^"\r\n]*\\"\w', text):
        text = re.sub(r'\\([\\"])', lambda found: found[1].replace('"', '""'), text)  # as MySQL escapes quotes
    if '"' in text and f'{separator} "' in text:  # a padded cell's quotes would otherwise be text
        return re.sub(quoted_field(separator), r"\1", text), separator
    return text, separator


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    """For text that `unify` has been over."""
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, quotechar=None if separator == UNIT else '"')


def detect_layout(text: str, known_names: Collection[str], given: str | None = None) -> Layout:
    """`known_names` are plain column names that mark a row as the header. `given` is the separator, if known."""
    text, opened = OPENING.subn("", text)
    readings = {
        separator: [[cell.strip() for cell in row] for row in islice(split_rows(*unify(text, separator)), HEAD_ROWS)]
        for separator in ([given] if given else SEPARATORS)
        if separator in text
    } or {",": [[line.strip().strip('"')] for line in text.splitlines()[:HEAD_ROWS]]}
    scores = {separator: _fit(rows, known_names, separator) for separator, rows in readings.items()}
    separator = max(scores, key=lambda separator: scores[separator])
    if scores[separator] < 0.3 and not given:  # a single column, with the odd separator inside a value
        separator = next((absent for absent in ",\t;" if absent not in text), ",")
        readings[separator] = list(islice(split_rows(text, separator), HEAD_ROWS))
    rows = readings[separator]
    width = _usual_width(rows)
    if width > MAX_COLUMNS:  # to be refused
        return Layout(separator, width, None, 0, [])
    at = _find_header([row[: MAX_COLUMNS + 1] for row in rows], width, known_names)
    if at is not None:
        if rows[at][0] == "#" and len(rows[at]) == width + 1:  # a header written as a comment
            rows[at] = rows[at][1:]
        elif len(rows[at]) == width - 1 and _has_row_names(rows[at + 1 :], text, separator):
            rows[at] = ["", *rows[at]]
        width = max(width, len(rows[at])) if not any(any(row[len(rows[at]) :]) for row in rows) else len(rows[at])
    skip = max(opened, _title_rows(rows, width)) if at is None else at + 1 + _is_subheader(rows[at + 1 :])
    padded = [(row + [""] * width)[:width] for row in rows]
    head = [row for row in padded[skip:] if any(row)]
    return Layout(separator, width, None if at is None else padded[at], skip, head)


def _has_row_names(rows: list[list[str]], text: str, separator: str) -> bool:
    """R's `write.table` starts each row with a quoted name of its own, and the header with no cell for them."""
    names = [row[0] for row in rows if any(row)]
    is_whole = len(set(names)) == len(names) > 1 and all(row[-1] for row in rows[:-1] if any(row))
    return separator in " \t" and is_whole and f'\n"{names[0]}"{separator}' in text


def _title_rows(rows: list[list[str]], width: int) -> int:
    """Above a table with no header: empty rows, and rows of one cell with a few words in it."""
    is_title = [not any(row[1:]) and (not any(row) or " " in row[0]) for row in rows[:MAX_TITLE_ROWS]]
    return is_title.index(False) if width > 1 and False in is_title else 0


def _is_subheader(rows: list[list[str]]) -> bool:
    """Whether the first row is a rule under the header, or holds units: dashes, and words above numbers."""
    if len(rows) < 2 or not any(map(RULE.fullmatch, rows[0])):
        return False
    words = [(cell, below) for cell, below in zip(rows[0], rows[1], strict=False) if cell and not RULE.fullmatch(cell)]
    return all(below[:1].isdigit() and not re.search(r"\d", cell) for cell, below in words)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(rows: list[list[str]], known_names: Collection[str], separator: str) -> float:
    """The share of rows that split evenly, raised if the split gives known names or a number of its own."""
    filled = [row for row in rows if any(row)]
    width = _usual_width(rows)
    even = sum(len(row) == width > 1 for row in filled) / max(len(filled), 1)
    named = max(
        (sum(plain(cell) in known_names for cell in row[:MAX_COLUMNS]) for row in filled[:MAX_TITLE_ROWS]), default=0
    )
    numeric = any(NUMBER.fullmatch(cell) for row in filled[-3:] for cell in row)
    score = even + 0.5 * (named > 1) + 0.1 * (numeric and even > 0)
    return score if separator != " " else 0.35 * (score >= 1.05)  # spaces are a last resort


def _find_header(rows: list[list[str]], width: int, known_names: Collection[str]) -> int | None:
    numbers = (at for at, row in enumerate(rows) if len(row) >= width and any(map(NUMBER.fullmatch, row)))
    top = rows[: max(MAX_TITLE_ROWS, next(numbers, 0) if width > 1 else 0)]
    filled = [sum(map(bool, row)) for row in top]
    named = [sum(plain(cell) in known_names for cell in row) for row in top]
    enough = min(width, 2, max([1, *filled]))  # one column may still end each row with a separator
    at = next((at for at in range(len(top)) if filled[at] >= enough and len(top[at]) >= width - 1), None)
    if at is None:
        return None
    if enough == 1 and (later := _below_title([next(filter(None, row), "").strip() for row in rows], known_names)):
        return later
    if (later := _named_header(top, named)) is not None:
        return later
    below = [row for row in rows[at + 1 :] if any(row)]
    if _labels_columns(rows[at], below):
        return at
    if not named[at] and any(named[at + 1 : at + 2]) and _tops_numbers(rows[at + 1], below[1:]):
        return at + 1  # below a row that names groups of columns
    has_name = has_number = tops_numbers = False
    for column, cell in enumerate(rows[at]):
        values = [row[column] for row in below if column < len(row) and row[column]]
        if NUMBER.fullmatch(cell):
            has_number = True
        elif cell and cell not in values:
            has_name |= plain(cell) in known_names
            tops_numbers |= sum(bool(NUMBER.fullmatch(value)) for value in values) > 0.9 * len(values)
    return at if has_name + tops_numbers + (not has_number) >= 2 else None


def _named_header(rows: list[list[str]], named: list[int]) -> int | None:
    """The row that names its columns. A title of several cells can stand above it, and may hold such names too."""
    best = None
    for at, row in enumerate(rows):
        if any(map(NUMBER.fullmatch, row)):
            if best is not None:
                break
        elif named[at] > 1 and (
            best is None or (not any(rows[at - 1]) and named[at] >= named[best] and row != rows[best])
        ):
            best = at
    return best


def _labels_columns(row: list[str], below: list[list[str]]) -> bool:
    """A header of numbers: a grid's, whose corner is empty, or the 0,1,2,3 that pandas gives unnamed columns."""
    has_corner = len(row) > 2 and not row[0] and all(row[1:]) and all(own[0] for own in below)
    return has_corner or (len(row) > 3 and row == list(map(str, range(len(row)))))


def _tops_numbers(row: list[str], below: list[list[str]]) -> bool:
    columns = zip(*(own for own in below if len(own) == len(row)), strict=True)
    return not any(map(NUMBER.fullmatch, row)) and any(all(map(NUMBER.fullmatch, column)) for column in columns)


def _below_title(cells: list[str], known_names: Collection[str]) -> int | None:
    """The header of a single column, if lines above it are unlike the ids below: words above codes or numbers."""
    for at, cell in enumerate(cells[:MAX_TITLE_ROWS]):
        above, below = list(filter(None, cells[:at])), list(filter(None, cells[at + 1 :]))
        if not above or not cell or any(map(NUMBER.fullmatch, [*above, cell])):
            continue
        is_set_apart = not cells[at - 1] or all(" " in title for title in above)
        if plain(cell) in known_names and (plain(cell).endswith("id") or (is_set_apart and len(cell) > 1)):
            return at
        if below and all(map(NUMBER.fullmatch, below)) and (is_set_apart or plain(cell) in known_names):
            return at
    return None
