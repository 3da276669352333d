"""Files as people save them give the clean file's ratings."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecast
from ratecast import InputError
from ratecast.config import Data
from ratecast.etl.ratings import open_ratings
from ratecast.etl.reading import delimited
from ratecast.etl.reading.values import as_seconds
from tests.tables import stored_ratings

ROWS = [("0042", "NA", 4.5), ("42", "NA", 0.0), ("9007199254740993", "café", -1.0), ("42", "7", 3.0)]
NAMES = ["user", "item", "rating"]
TABLE = pa.table(list(zip(*ROWS, strict=True)), NAMES)


def lines(pattern, header=None, end="\n"):
    return end.join([header] * bool(header) + [pattern.format(*row) for row in ROWS]) + end


def read(source, **settings):
    batches = [batch for own in open_ratings(source, Data(**settings)) for batch in own.batches(0)]
    return pa.Table.from_batches(batches).to_pydict()


def cells(source, **settings):
    found = read(source, **settings)
    return list(zip(found["user_id"], found["item_id"], found["rating"], strict=True))


CLEAN = lines("{},{},{}", "user,item,rating")
FILES = {
    "clean.csv": CLEAN.encode(),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "headerless.data": lines("{}\t{}\t{}\t881250949").encode(),
    "titled.data": ("Ratings of May\n\n" + lines("{}\t{}\t{}\t881250949\t")).encode(),
    "colons.dat": lines("{}::{}::{}::0").encode(),
    "spaces.txt": lines("{}  {} {}").encode(),
    "reordered.csv": lines("{2},x,{1},{0}", "Stars,note,Movie ID,userId").encode(),
    "windows.csv": lines("{},{},{}", "user,item,rating", "\r\n").encode("cp1252"),
    "old-mac.csv": lines("{},{},{}", "user,item,rating", "\r").encode(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": lines("{}\t{}\t{}", "user\titem\trating", "\r\n").encode("utf-16"),
    "german.csv": lines("{};{};{}", "user;item;rating").replace(".", ",").encode(),
    "padded.csv": lines(' {} , "{}" , {} ', "user, item, rating").encode(),
    "titled.csv": ("Ratings export,,\n,,\n" + CLEAN.replace("\n42", "\n\n42") + ",,\n").encode(),
    "indexed.csv": TABLE.to_pandas().to_csv().encode(),
    "licensed.csv": ("# Some, but not all, rights reserved\n" * 40 + lines("{2},{1},{0}", "rating,item,user")).encode(),
    "commented.txt": lines("{} {} {} 881250949", "# user item rating time").encode(),
    "units.csv": lines("{},{},{}", "user,item,rating\n-,-,stars").encode(),
    "fenced.csv": f"```csv\n{CLEAN}```\n".encode(),
    "markdown.md": lines("| {} | {} | {} |", "| user | item | rating |\n|---|:--|--:|").encode(),
    "psql.txt": (lines(" {} | {} | {}", " user | item | rating\n------+------+-------") + "(4 rows)\n\n").encode(),
    "formulas.csv": lines('="{}",="{}",{}', "user,item,rating").encode(),
    "filtered.csv": ("User:,all,Movie:,all,Rating:,any\n\n" + CLEAN).encode(),
    "r.txt": "".join(
        ['"user" "item" "rating"\n', *(f'"{at}" "{u}" "{i}" {r}\n' for at, (u, i, r) in enumerate(ROWS))]
    ).encode(),
    "mysql.csv": lines(r'"{}";"The \"Best\" &amp; C:\\";"{}";"{}"', "user;note;item;rating").encode(),
    "inches.tsv": lines('{}\t"Best\t{}\t{}\t12"', "user\theadline\titem\trating\treview").encode() + b"\n",
    "unended.csv": CLEAN.strip().encode(),
    "objects.jsonl": "\n".join(map(json.dumps, TABLE.to_pylist())).encode(),
    "objects.jsonl.gz": gzip.compress("\n\n".join(map(json.dumps, TABLE.to_pylist())).encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_ratings(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert cells(tmp_path / name) == ROWS


def test_typed_tables_give_the_same_ratings(tmp_path):
    pq.write_table(TABLE, tmp_path / "ratings.parquet")
    (tmp_path / "ratings.parquet.gz").write_bytes(gzip.compress((tmp_path / "ratings.parquet").read_bytes()))
    frame = TABLE.to_pandas()
    frames = frame, frame.astype({"user": "category"}), frame.set_index(["user", "item"])
    for source in (tmp_path / "ratings.parquet", tmp_path / "ratings.parquet.gz", TABLE, *frames):
        assert cells(source) == ROWS


def test_ids_and_ratings_reach_the_dataset_unchanged(tmp_path):
    (tmp_path / "r.csv").write_text(CLEAN)
    ratecast.prepare(tmp_path / "r.csv", tmp_path / "dataset")
    assert stored_ratings(tmp_path / "dataset") == {(user, item): rating for user, item, rating in ROWS}


def test_large_json_integers_survive(tmp_path):
    ids = [9007199254740993, 2**70]
    (tmp_path / "r.jsonl").write_text("".join(f'{{"user": {own}, "item": 1, "rating": 2}}\n' for own in ids))
    assert read(tmp_path / "r.jsonl")["user_id"] == list(map(str, ids))


def test_float_ids_are_whole_numbers_or_refused():
    assert cells(pd.DataFrame({"user": [1.0], "item": [2], "rating": [3]})) == [("1", "2", 3.0)]
    with pytest.raises(InputError, match="too large to be exact"):
        cells(pd.DataFrame({"user": [2.0**60], "item": [2], "rating": [3]}))


ids = st.text("ab1,;\"'|:\t\n é", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(ids, ids, st.integers(-20, 20).map(lambda half: half / 2)), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([16, 1 << 22]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path, rows, separator, quoting, end, block):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows([NAMES, *rows])
    (tmp_path / "r.csv").write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        assert cells(tmp_path / "r.csv") == rows


@pytest.mark.parametrize(
    "time",
    [
        "1700000000",
        "1700000000000",
        "2023-11-14 22:13:20",
        "2023-11-14T23:13:20+01:00",
        "14/11/2023 22:13:20",
        "1.700.000.000",
        "20231114221320",
        "14. 11. 2023 22:13:20",
        "2023/11/14 11:13:20 PM GMT+1",
        "Tue Nov 14 2023 23:13:20 GMT+0100 (Central European Standard Time)",
        "Tue Nov 14 14:13:20 PST 2023",
    ],
)
def test_times_in_their_usual_spellings(time, tmp_path):
    (tmp_path / "r.csv").write_text(f"user,item,rating,timestamp\n1,2,3,{time}\n")
    assert read(tmp_path / "r.csv")["time"] == [1_700_000_000]


@given(
    st.lists(st.datetimes(datetime(1980, 1, 1), datetime(2040, 1, 1)), min_size=1, max_size=20),
    st.sampled_from(["%d %b %Y", "%B %d, %Y", "%d/%m/%Y", "%a %d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d"]),
    st.sampled_from(["", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", ", %I:%M%p", " %H:%M:%S -0330"]),
)
def test_written_dates_are_what_strptime_reads(moments, day, clock):
    texts = [f"{moment:{day}{clock}}" for moment in moments]
    parsed = [datetime.strptime(text, day + clock.replace("-0330", "%z")) for text in texts]
    expected = [own.replace(tzinfo=own.tzinfo or UTC).timestamp() for own in parsed]
    found = as_seconds(pa.array([*texts, None, "10:11:12", "1 May 2024 24:61"]), "day-first").to_pylist()
    assert found == pytest.approx([*expected, None, None, None], abs=1e-5)


@pytest.mark.parametrize("prefix", ["", "Thu ", "00:00 "])
def test_one_date_settles_the_order_of_all(prefix, tmp_path):
    (tmp_path / "r.csv").write_text(f"user,item,rating,date\n1,2,3,{prefix}01/02/1970\n1,3,3,{prefix}25/01/1970\n")
    assert read(tmp_path / "r.csv")["time"] == [31 * 86400, 24 * 86400]
    assert read(tmp_path / "r.csv", date_order="month-first")["time"] == [86400, None]


def test_dates_that_may_start_with_the_year(tmp_path):
    (tmp_path / "r.csv").write_text("user,item,rating,date\n1,2,3,24-02-01\n1,3,3,24-02-02\n1,4,3,24-02-13\n")
    with pytest.raises(InputError, match="date_order=year-first"):
        read(tmp_path / "r.csv")
    expected = [datetime(2024, 2, day, tzinfo=UTC).timestamp() for day in (1, 2, 13)]
    assert read(tmp_path / "r.csv", date_order="year-first")["time"] == expected


@pytest.mark.parametrize("cells", ["14/11/2023,22:13:20", "2023-11-14,10:13:20 PM", "1700000000,3:45"])
def test_a_date_beside_a_time_of_day(cells, tmp_path):
    (tmp_path / "r.csv").write_text(f"user,item,rating,Date,Time\n1,2,3,{cells}\n")
    assert read(tmp_path / "r.csv")["time"] == [1_700_000_000]


def test_dates_that_cannot_be_read_are_named(tmp_path, caplog):
    (tmp_path / "r.csv").write_text("user,item,rating,date\n1,2,3,5. Januar 2024\n")
    assert read(tmp_path / "r.csv")["time"] == [None]
    assert "not read as times: it holds '5. Januar 2024'" in caplog.text


def test_the_first_accent_may_come_late(tmp_path):
    (tmp_path / "r.csv").write_bytes(b"user,item,rating\n" + b"1,2,3\n" * 800_000 + "1,Misérables,4\n".encode("cp1252"))
    assert read(tmp_path / "r.csv")["item_id"][-1] == "Misérables"


def test_columns_by_name_or_position(tmp_path):
    (tmp_path / "r.csv").write_text("a,b,c\n5,7,9\n")
    for columns in ("user=c,item=b,rating=a", "user=3,item=2,rating=1", "user=2,item=1,rating=0"):
        assert cells(tmp_path / "r.csv", columns=columns) == [("9", "7", 5.0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"user,item,rating\n", "empty"),
        (b"a,b,c\n1,2,3\n", "--columns"),
        (b"user,item,score,stars\n1,2,3,4\n", "'score' and 'stars' could each be the rating"),
        (b"user,title,Your Rating,Rating\n1,2,3,4\n", "could each be the rating"),
        (b"user,title,parent_asin,rating\n1,Great,B1,4\n", "could each be the item"),
        (b"user,item,purchase_time\n1,2,1700000000\n", "Cannot tell the rating"),
        (b"Unnamed: 0,user,item\n7,1,2\n", "Cannot tell the rating"),
        (b"review_id,item,rating\nR1,2,3\n", "Cannot tell the user"),
        (b"user,item,rating\n1,2,3\nmovieId,userId,rating\n2,5,3\n", "Row 3 .* another order"),
        (b"".join(b"%d,7,9,3\n" % at for at in range(60)), "column 4 looks more like ratings"),
        (b'user,item,rating,note\n1,2,3,"Best\n2,3,4,ok\n3,4,5,12"\n', "Row 2 .* opens a quote"),
        (b"1,2,3,4,5,1\n2,3,4,5,1,2\n", "grid"),
        (b"user,Alien,Up,Heat\nann,1,,3\nbob,4,5,\n", "grid"),
        (b",10,20,30\n1,4,5,1\n2,3,1,2\n", "grid"),
        (b",0,1,2\n0,196,242,3\n1,186,302,3\n", "--columns"),
        (b"0,1,2,3\n196,242,3,881250949\n", "--columns"),
        (b"0,196,242,3\n1,186,302,4\n", "column 4 looks more like ratings"),
        (b"196,242,881250949,3\n", "column 4 looks more like ratings"),
        (b'"1,2,3"\n"1,3,4"\n', "the first holding '1,2,3'"),
        (b"user,item,rating,date\n1,2,3,01/02/2024\n", "day or the month"),
        (b'user,item,rating\n1,"a,3\n2,b,4\n', "Row 2 .* opens a quote"),
        (b'user,item,rating\n1,"a,3\n2,b,4\n3,"c",5\n', "Row 2 .* opens a quote"),
        ("user,item,rating\n1,é,3\n".encode() + b"2,\xff,4\n", "byte 0xff"),
        (b"\x00\x01\x02" * 50, "not a text table"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(content, message, tmp_path):
    (tmp_path / "r.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "r.csv")


@given(st.lists(st.sampled_from(['"Best', '12"', "ok", '"two\nlines"', '"a\tb"']), min_size=2), st.integers(8, 200))
def test_stray_quotes_between_tabs_swallow_no_row(tmp_path, notes, block):
    rows = "".join(f"{at}\t{note}\t7\t3\n" for at, note in enumerate([*notes, "ok"]))
    (tmp_path / "r.tsv").write_text("user\tnote\titem\trating\n" + rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        assert cells(tmp_path / "r.tsv") == [(str(at), "7", 3) for at in range(len(notes) + 1)]


def test_a_piece_without_the_header_is_not_read_in_another_order(tmp_path):
    for name, text in {"xaa": "book_id,user_id,rating\n7,1,3\n", "xab": "8,2,4\n", "desktop.ini": "[View]\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"xab has no header.*--columns user=2,item=1,rating=3"):
        read(tmp_path)
    assert cells(tmp_path, columns="user=2,item=1,rating=3") == [("1", "7", 3), ("2", "8", 4)]


def test_short_rows_under_the_widest_header(tmp_path):
    header = ",".join([*NAMES, *(f"c{at}" for at in range(9997))])
    (tmp_path / "r.csv").write_text(f"{header}\n" + "1,2,3\n" * 100_000 + ",,\n")
    assert cells(tmp_path / "r.csv") == [("1", "2", 3)] * 100_000


def test_a_cut_off_download_is_an_error(tmp_path):
    (tmp_path / "r.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 1000)[:-20])
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path / "r.csv.gz")
