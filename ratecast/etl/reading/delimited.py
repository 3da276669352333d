"""CSV, TSV and `::` files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ratecast.ahead import ahead
from ratecast.errors import InputError
from ratecast.etl.reading.decoding import (
    BLOCK,
    HEAD_CHARACTERS,
    MAX_ROW_CHARACTERS,
    decide_encoding,
    open_text,
    whole_lines,
)
from ratecast.etl.reading.layout import SEPARATORS, detect_layout, split_rows, unify
from ratecast.etl.reading.quotes import stray_quote, with_strays_as_text
from ratecast.etl.reading.streams import Stream
from ratecast.etl.reading.table import MAX_COLUMNS, Rows, Table

END = "\x1eend"  # a row put after each block: if it comes back inside a field, the block ended within quotes


@dataclass(frozen=True)
class _Block:
    table: pa.Table
    blank: np.ndarray
    problems: pa.Array | None = None
    stray_quote: int | None = None  # the row that has one, counted from 1


class DelimitedFile(Table):
    def __init__(self, file: Stream, encoding: str | None, known_names: Collection[str]) -> None:
        self.file, self.name = file, str(file)
        is_sheet = file.content is not None
        self.encoding = "utf-8" if is_sheet else decide_encoding(file, encoding)
        with open_text(file, self.encoding) as stream:
            text = whole_lines(stream, HEAD_CHARACTERS, file)
        if "\0" in text:
            raise InputError(f"{file} is not a text table. If it is UTF-16 text, pass --encoding utf-16-le.")
        layout = detect_layout(text, known_names, "," if is_sheet else None)
        self.layout = replace(layout, head=[])  # Spark sends a Table per file, so it keeps the first rows once
        if layout.width > MAX_COLUMNS:
            raise InputError(
                f"{file} has {layout.width:,} columns; the limit is {MAX_COLUMNS:,}. "
                "Delete unused columns; ratings need one row per rating, not a users × items grid."
            )
        self.has_header = layout.header is not None
        self.names = layout.header or [str(position + 1) for position in range(layout.width)]
        self.head = [pa.array([row[at] for row in layout.head], pa.string()) for at in range(layout.width)]
        self.form = "a sheet" if is_sheet else f"{SEPARATORS[layout.separator]}-separated, {self.encoding}"
        self.form += "" if layout.header else ", no header"
        self.decimal_comma = True

    def batches(self, columns: list[int]) -> Iterator[Rows]:
        rows_before, pending, parse = 0, "", partial(self._parse, columns)
        with open_text(self.file, self.encoding) as stream:
            for text, parsed in ahead(parse, iter(lambda: whole_lines(stream, BLOCK, self.file), "")):
                # What was parsed ahead is wrong only if the block before ended inside quotes.
                block = parse(pending + text) if pending else parsed.result()
                pending += text
                if block is None:
                    if len(pending) > BLOCK + MAX_ROW_CHARACTERS:
                        break
                    continue
                if block.stray_quote:
                    raise self._open_quote(rows_before + block.stray_quote)
                table, problems = block.table, block.problems
                numbers = np.arange(rows_before + 1, rows_before + len(table) + 1)
                rows_before, pending = rows_before + len(table), ""
                keep = (numbers > self.layout.skip) & ~block.blank
                if not keep.all():
                    table, numbers = table.filter(keep), numbers[keep]
                    problems = None if problems is None else problems.filter(keep)
                yield Rows(list(map(_whole, table.columns)), numbers, problems)
        if pending:
            row = rows_before + sum(1 for _ in split_rows(*unify(pending, self.layout.separator)))
            raise self._open_quote(row)

    def _parse(self, columns: list[int], text: str) -> _Block | None:
        """None if the block ends inside a quoted field."""
        text, separator = unify(text, self.layout.separator)
        block = self._split(columns, text, separator)
        if '"' not in text or (block and block.problems is None and len(block.table) >= _lines(text)):
            return block
        if separator == "\t" and (mended := with_strays_as_text(text, self.layout.width)) != text:
            text, block = mended, self._split(columns, mended, separator)
        if block and (at := stray_quote(text, separator, self.layout.width)) is not None:
            return replace(block, stray_quote=sum(1 for _ in split_rows(text[: at + 1], separator)))
        return block

    def _split(self, columns: list[int], text: str, separator: str) -> _Block | None:
        width = self.layout.width
        names = [str(at) for at in range(width)]
        ragged: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        ending = ("" if text.endswith(("\n", "\r")) else "\n") + END + separator * (width - 1)
        content = (text + ending).encode()
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if self.layout.quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        if not len(table) or table.column(0)[-1].as_py() != END:
            return None
        table = table.slice(0, len(table) - 1)
        table, blank = table.select(columns), _blank(table)
        if not ragged:
            return _Block(table, blank)
        # A short row lacks its last cells, as spreadsheets save it. A long one has shifted cells, and is a problem.
        cells = [next(split_rows(row, separator), []) for row in ragged.values()]
        mended = pa.table([[row[at] if at < len(row) else "" for row in cells] for at in columns], table.column_names)
        blank = np.append(blank, [not "".join(row[:width]).strip() for row in cells])
        problems = [f"more than {width} fields" if "".join(row[width:]).strip() else None for row in cells]
        places = np.array(list(ragged))
        order = np.argsort(np.concatenate([np.delete(np.arange(len(table) + len(places)), places), places]))
        all_problems = pa.concat_arrays([pa.nulls(len(table), pa.string()), pa.array(problems, pa.string())])
        return _Block(pa.concat_tables([table, mended]).take(order), blank[order], all_problems.take(order))

    def _open_quote(self, row: int) -> InputError:
        return InputError(f'Row {row:,} of {self.file} opens a quote (") and does not close it. Close or remove it.')


def _lines(text: str) -> int:
    return max(text.count("\n"), text.count("\r")) + (text[-1] not in "\r\n")


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which copies even one chunk


def _blank(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        empty = pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))
        blank &= empty.to_numpy()
        if not blank.any():
            break
    return blank
