"""Zip archives and workbooks, and the limits on what a file may unpack to."""

import gzip
import io
import zipfile
from datetime import datetime

import pyarrow.parquet as pq
import pytest
import xlsxwriter

import ratecast
from ratecast import InputError
from ratecast.etl.reading import streams
from ratecast.storage.location import Location
from tests.etl.test_ratings_files import CLEAN, NAMES, ROWS, TABLE, cells, read


def workbook(sheets, stray=None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 2, 1, row)
        if stray:
            sheet.write(stray, "x")
    return content.getvalue()


def archive(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, own in files.items():
            packed.writestr(name, own)
    return content.getvalue()


def open_document(rows):
    """As LibreOffice saves one: with the empty rest of the sheet as repeated cells and rows."""

    def cell(value):
        kind = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {kind}><text:p>{value}</text:p></table:table-cell>"

    rest = '<table:table-cell table:number-columns-repeated="1000"/>'
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}{rest}</table:table-row>" for row in rows)
    body += f'<table:table-row table:number-rows-repeated="1048000">{rest}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{own}="urn:oasis:names:tc:opendocument:xmlns:{own}:1.0"' for own in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Sheet1">{body}'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet():
    pq.write_table(TABLE, content := io.BytesIO())
    return content.getvalue()


SHEET = [["Exported ratings"], [], NAMES, *ROWS]
OTHER = [["item", "title"], [7, "Seven"]]
HEADER, *LINES = CLEAN.splitlines(True)
FILES = {
    "book.xlsx": workbook({"Notes": [["By Ann"], ["Do not edit"]], "Sheet1": SHEET, "Empty": []}),
    "named.xlsx": workbook({"Films": OTHER, "Ratings": SHEET}),
    "two.xlsx/2024": workbook({"Films": OTHER, "2024": SHEET}),
    "renamed.csv": workbook({"Sheet1": SHEET}),
    "book.ods": open_document(SHEET),
    "text.xls": CLEAN.replace(",", "\t").encode(),
    "mac.zip": archive({"x/a.csv": CLEAN, "__MACOSX/x/._a.csv": "\0", "x/.DS_Store": "\0", "x/README.txt": "Hello"}),
    "parts.zip": archive({"2.csv": HEADER + "".join(LINES[2:]), "1.csv": HEADER + "".join(LINES[:2])}),
    "named.zip": archive({"x/movies.csv": "item,title\n1,a", "x/ratings.csv.gz": gzip.compress(CLEAN.encode())}),
    "two.zip/x/b.parquet": archive({"x/a.csv": "item,title\n1,a", "x/b.parquet": parquet()}),
    "book.zip": archive({"a.xlsx": workbook({"Sheet1": SHEET})}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_gives_the_plain_files_ratings(name, tmp_path):
    (tmp_path / name.partition("/")[0]).write_bytes(FILES[name])
    assert cells(tmp_path / name) == ROWS


@pytest.mark.cluster
def test_archives_on_an_object_store(s3):
    for name in ("parts.zip", "two.zip/x/b.parquet", "book.zip"):
        Location.of(f"{s3}/archives/{name.partition('/')[0]}").write_bytes(FILES[name])
        assert cells(f"{s3}/archives/{name}") == ROWS


def test_a_sheets_numbers_are_whole_ids_and_its_dates_are_dates(tmp_path):
    (tmp_path / "r.xlsx").write_bytes(
        workbook({"a": [[*NAMES, "date"], [109, 12345678901234, 4, datetime(1970, 2, 1)]]})
    )
    found = read(tmp_path / "r.xlsx")
    assert (found["user_id"], found["item_id"], found["time"]) == (["109"], ["12345678901234"], [31 * 86400])


def test_one_archive_gives_both_ratings_and_items(tmp_path):
    (tmp_path / "a.zip").write_bytes(archive({"ratings.csv": CLEAN, "films.csv": "item,title\nNA,a\n7,b\nnew,c\n"}))
    found = ratecast.prepare(tmp_path / "a.zip", tmp_path / "out", items=tmp_path / "a.zip/films.csv")
    assert (found.kept, found.unrated_items) == (4, 1)


REFUSED = {
    "two.xlsx": (FILES["two.xlsx/2024"], r"several tables: 'Films', '2024'.*two\.xlsx/Films"),
    "two.zip": (FILES["two.zip/x/b.parquet"], r"several tables.*two\.zip/x/a\.csv"),
    "named.xlsx/Ratngs": (FILES["named.xlsx"], "Did you mean 'Ratings'"),
    "nested.zip": (archive({"inner.zip": FILES["mac.zip"]}), "archives within archives"),
    "cut.zip": (FILES["mac.zip"][:-30], "Cannot read"),
    "altered.zip": (FILES["parts.zip"][:45] + b"\0\0" + FILES["parts.zip"][47:], "Cannot read"),
    "cut.xlsx": (FILES["book.xlsx"][:-300], "Cannot read the workbook"),
    "corner.xlsx": (workbook({"a": SHEET}, stray="XFD1048576"), "limit"),
    "rounded.xlsx": (workbook({"a": [NAMES, [2**60, 1, 1]]}), "lost digits"),
    "bomb.zip": (archive({"a.csv": "1,2,3\n" * 400_000}), "over 200 times"),
    "bomb.csv.gz": (gzip.compress(b"1,2,3\n" * 400_000), "over 200 times"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_ambiguous_damaged_or_too_large_is_named(name, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "ANY_RATIO_BYTES", 1 << 20)
    content, message = REFUSED[name]
    (tmp_path / name.partition("/")[0]).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
