"""Figures as text, for the terminal and the reports alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

WIDEST = 60  # a longer cell pushes its own row out, and no other


def number(value: float | None, digits: int = 4, sign: bool = False) -> str:
    return "" if value is None else f"{value:{'+' * sign}.{digits}f}"


def with_margin(value: float | None, margin: float | None, sign: bool = False) -> str:
    return number(value, sign=sign) + ("" if margin is None else f" ± {margin:.4f}")


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def band_name(band: Mapping[str, Any]) -> str:
    """Of a range of numbers of ratings."""
    least, most = band["least"], band["most"]
    return f"{least:,}+" if most is None else f"{least}" if most == least else f"{least}\u2013{most}"


def aligned(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """A header and the rows, in columns."""
    return list(in_columns([[name, *(row[name] for row in rows)] for name in rows[0]]))


def in_columns(columns: Sequence[Sequence[str]]) -> Iterator[str]:
    """Control characters in the user's text would drive the terminal, so they are escaped."""
    control = re.compile(r"[\x00-\x1f\x7f-\x9f]")
    shown = [[control.sub(lambda found: repr(found[0])[1:-1], cell) for cell in column] for column in columns]
    widths = [min(WIDEST, max(map(len, column))) for column in shown]
    return ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in zip(*shown, strict=True))
