"""One self-contained HTML page: no script, and nothing that it fetches."""

import io
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

BLUE, GREY, ORANGE = "#1f5fa8", "#8a8a8a", "#d9770b"
COLOURS = (BLUE, ORANGE, "#2e9160", "#8e5bb5", "#56b4e9", "#c5303b", GREY, "#1c1c1c", "#cc79a7", "#8c6d31")
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 70rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100%; margin: 1rem 0 } .wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .2rem .5rem; text-align: right; border-bottom: 1px solid #ddd; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
tr.marked { background: #fdf0d5; font-weight: 600 }
"""
PLOTS: Any = {
    "text.parse_math": False,  # a user's text stays text
    "svg.hashsalt": "ratecast",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Page:
    """Every argument but a drawing is plain text."""

    def __init__(self, title: str) -> None:
        self.title, self.parts = escape(title), [f"<h1>{escape(title)}</h1>"]

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self.parts.append(f"<p>{escape(text)}</p>")

    def table(self, rows: Sequence[Mapping[str, Any]], marked: Mapping[str, Any] | None = None) -> None:
        names = dict.fromkeys(name for row in rows for name in row)
        lines = ["<tr>" + "".join(f"<th>{escape(name.replace('_', ' '))}</th>" for name in names) + "</tr>"]
        for row in rows:
            cells = "".join(f"<td>{escape('' if value is None else str(value))}</td>" for value in map(row.get, names))
            lines.append(f"<tr{' class=marked' * (row is marked)}>{cells}</tr>")
        self.parts += ["<div class=wide><table>", *lines, "</table></div>"]

    @contextmanager
    def figure(self, description: str, width: float, height: float) -> Iterator[Any]:
        """Yield a Matplotlib figure of this many inches to draw on."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context(PLOTS):
            figure, drawing = Figure((width, height), layout="constrained"), io.BytesIO()
            yield figure
            figure.savefig(drawing, format="svg", metadata={"Date": None})
        self.drawing(description, drawing.getvalue().decode())

    def drawing(self, description: str, svg: str) -> None:
        """As an image, in which a browser runs nothing."""
        source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
        self.parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def html(self) -> str:
        head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{self.title}</title>'
        return "\n".join(["<!doctype html>", '<html lang="en">', head, f"<style>{STYLE}</style>", *self.parts, ""])
