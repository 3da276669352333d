"""A quote that opens a cell and is just text swallows the rows up to the next one. This tells it from a real one."""

import re

from ratecast.etl.reading.layout import NUMBER, quoted_field

LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")


def stray_quote(text: str, separator: str, width: int) -> int | None:
    """The place of the first, in whole lines that `unify` has been over."""
    for field in _fields(separator).finditer(text):
        breaks = len(re.findall(r"\r\n?|\n", field[1]))
        if breaks and (field[2] or _starts_rows(text, field.start(), breaks + 1, separator, width)):
            return field.start()
    return None


def with_strays_as_text(text: str, width: int) -> str:
    """For tab-separated text, which many programs write without quoting anything."""
    pattern, parts, done, at = _fields("\t"), [], 0, 0
    while field := pattern.search(text, at):
        at, lines = field.end(), 2 if re.search(r"[\r\n]", field[1]) else 1
        if "\t" in field[1] or lines > 1:
            if not (field[2] or _starts_rows(text, field.start(), lines, "\t", width)):
                continue
            cell = re.split(r"[\t\r\n]", field[0], maxsplit=1)[0]
            parts += [text[done : field.start()], '"', cell.replace('"', '""'), '"']
            done = at = field.start() + len(cell)
    return "".join([*parts, text[done:]])


def _fields(separator: str) -> re.Pattern[str]:
    """Each quoted field, and any text after it: a stray quote is often closed by the next field's opening one."""
    return re.compile(quoted_field(separator) + rf"( *[^ \r\n{re.escape(separator)}])?")


def _starts_rows(text: str, at: int, count: int, separator: str, width: int) -> bool:
    """Whether so many lines, from the one that holds `at`, are each a whole row, with a number in the same column."""
    start = text.rfind("\n", 0, at) + 1
    lines = LINE.finditer(text, max(start, text.rfind("\r", start, at) + 1))
    numeric = set(range(width))
    for _, line in zip(range(count), lines, strict=False):
        cells = line[1].split(separator)
        numeric &= {column for column, cell in enumerate(cells) if NUMBER.fullmatch(cell)}
        if len(cells) != width or not numeric:
            return False
    return width > 2 or separator == "\t"  # two lines of prose may well have one comma each
