"""Values that are well formed and still not what was meant."""

import pyarrow as pa
import pytest

import ratecast
from ratecast import InputError
from ratecast.config import Data
from ratecast.etl.attributes import decide
from ratecast.etl.catalogue import read_items
from ratecast.etl.facts import read_facts
from ratecast.etl.matching import as_known, check_pairs
from ratecast.etl.pairs import read_ids
from ratecast.etl.reading.sources import open_tables
from ratecast.etl.roles import ALL_NAMES
from ratecast.scoring import online
from tests.etl.test_ratings_files import read
from tests.tables import stored_ratings


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "saved.csv").write_text(text)
        return tmp_path / "saved.csv"

    return save


def test_ids_saved_as_floats_are_the_whole_numbers(saved):
    file = saved("user,item,rating,value\n109.0,7.0,4,a\n10.0,100.0,3,b\n")
    assert (read(file)["user_id"], read(file)["item_id"]) == (["109", "10"], ["7", "100"])
    assert read_items(file, Data()).ids.to_pylist() == read_facts(file, Data())["item_id"].to_pylist() == ["7", "100"]
    assert read(file, exact_ids=True)["user_id"] == ["109.0", "10.0"]


@pytest.mark.parametrize("mark", [",", ".", "\xa0"])
def test_ids_saved_with_thousands_marks_however_late(mark, saved):
    file = saved("user;item;rating\n" + f"7;1{mark}296;4\n" * 1000 + f"1{mark}000;85;3\n")
    assert (read(file)["user_id"][-2:], read(file)["item_id"][-2:]) == (["7", "1000"], ["1296", "85"])
    assert as_known(pa.array(["7", f"1{mark}000"]), pa.array(["1000", "7"])).to_pylist() == ["7", "1000"]


def test_a_table_with_group_names_above_and_totals_below(saved):
    table = read_items(saved("Which,Size,Kind\nitem,pages,cover\n1,850,a\n2,1.296,b\nTotal,2.146,\n"), Data())
    assert table.ids.to_pylist() == ["1", "2"]
    assert decide("pages", table.others["pages"]).knots[::32] == [850, 1296]


def test_ids_that_only_look_like_floats_stay(saved):
    found = read(saved("user,item,rating\n1.0,42.0,4\n1.10,42,3\n"))
    assert (found["user_id"], found["item_id"]) == (["1.0", "1.10"], ["42.0", "42"])
    assert as_known(pa.array(["1.0", "2.0", "3.0"]), pa.array(["1", "1.0", "2"])).to_pylist() == ["1.0", "2", "3.0"]


@pytest.mark.parametrize("rows", ["9.78044E+12,1,4\n", "1.0,1,4\n" * 1000 + "1.5,1,4\n"], ids=["rounded", "late"])
def test_ids_that_cannot_be_mended_are_named(rows, saved):
    with pytest.raises(InputError, match=r"floats.*data\.exact_ids"):
        read(saved("user,item,rating\n" + rows))


def test_a_spreadsheets_serial_dates(saved):
    file = saved("user,item,rating,date\n1,2,3,45244.925925926\n1,3,3,45244\n")
    assert read(file)["time"] == [1_700_000_000, 1_699_920_000]
    assert read(file, date_order="seconds")["time"][1] == 45244


NOVEMBER_14, TIMED = 1_699_920_000, "user,item,rating,date\n"


def test_each_file_has_its_own_way_to_count_days(tmp_path):
    for at, day in enumerate(["2023-11-14", "45244", "20231114", "14/11/2023", NOVEMBER_14]):
        (tmp_path / f"{at}.csv").write_text(f"{TIMED}1,2,3,{day}\n")
    assert read(tmp_path)["time"] == [NOVEMBER_14] * 5
    (tmp_path / "5.csv").write_text(f"{TIMED}1,2,3,17\n")  # a counter, as 45244 may then be
    assert read(tmp_path)["time"][1] == 45244


@pytest.mark.parametrize(
    ("first", "later"), [("2023-11-14", 45244), (NOVEMBER_14, 20231114), (45244, NOVEMBER_14), ("14/11/2023", 45244)]
)
def test_a_time_that_is_counted_unlike_the_first_is_rejected(first, later, saved):
    problems = read(saved(TIMED + f"1,2,3,{first}\n" * 1000 + f"1,2,3,{later}\n"))["problem"]
    assert not any(problems[:-1]) and "data.date_order" in problems[-1]


@pytest.mark.parametrize("blank", ["", "NULL", "NA"])
@pytest.mark.parametrize("days", [("01/11/2023", "14/11/2023"), (20231101, 20231114)])
def test_times_that_start_late(blank, days, saved):
    found = read(saved(TIMED + f"1,2,3,{blank}\n" * 1200 + "".join(f"1,2,3,{day}\n" for day in days)))
    assert found["time"][-3:] == [None, NOVEMBER_14 - 13 * 86400, NOVEMBER_14] and not any(found["problem"])


def test_a_part_of_a_date_is_not_the_time(saved):
    assert read(saved("user,item,rating,year,month,day\n1,2,3,2023,11,14\n"))["time"] == [None]
    assert read(saved("user,item,rating,time,date\n1,2,3,1430,2023-11-14\n"))["time"] == [NOVEMBER_14]


def test_a_spreadsheets_slips_far_down_a_column_of_numbers(saved):
    start = "user,item,rating\n" + "7,2036,4\n" * 1000
    found = read(saved(start + "7.0,2036.0,4\nNA,#N/A,4\n"))
    assert (found["user_id"][-2:], found["item_id"][-2:]) == (["7", "NA"], ["2036", None])
    with pytest.raises(InputError, match="floats"):
        read(saved(start + "7,9.78044E+12,4\n"))


@pytest.mark.parametrize("cell", ["{}", "{} (120 votes)"])
def test_a_summary_with_placeholders_does_not_leak(cell):
    column = pa.array(["Unknown" if at % 3 == 0 else cell.format(at / 10) for at in range(60)])
    assert decide("Score", column).kind == decide("stars", pa.array(["★", "★★½"] * 9)).kind == "left out"
    assert decide("episodes", pa.array(["Unknown" if at % 3 == 0 else str(at) for at in range(60)])).kind == "number"


def test_item_files_with_their_columns_in_another_order(tmp_path):
    (tmp_path / "a.csv").write_text("item,title,genre\n1,Up,x\n")
    (tmp_path / "b.csv").write_text("genre,item,title\ny,2,Heat\n")
    table = read_items(tmp_path, Data())
    assert [own.to_pylist() for own in (table.ids, table.titles, table.others["genre"])] == [
        ["1", "2"],
        ["Up", "Heat"],
        ["x", "y"],
    ]


@pytest.mark.parametrize(
    ("text", "users"),
    [
        ("Users to mail\nuser\nann\nbob\n", ["ann", "bob"]),
        ("Export\n\nuser\nann\nbob\n", ["ann", "bob"]),
        ("Export\nuser_id\nann\nbob\n", ["ann", "bob"]),
        ("Users, as of May\nKunde\n7\n8\n", ["7", "8"]),
        ("ann\nreader\nbob\n", ["ann", "reader", "bob"]),
    ],
)
def test_a_title_above_one_column(text, users, saved):
    assert read_ids(saved(text), "user", Data(), USERS).to_pylist() == users


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("7, 8,1296\n", ["7", "8", "1296"]),
        ("title\nBirds, The\nFly, The\n", ["Birds, The", "Fly, The"]),
        ("1,296\n7,100\n", ["1296", "7100"]),
        ("7,5\n8,5\n", ["7", "8"]),
        ("034545104X\n7\n8\n", ["034545104X", "7", "8"]),
        ("Artikel\n7\n8\n", ["7", "8"]),
        ("```\nitem\n---\n7\n8\n```\n", ["7", "8"]),
        ("sep=,\nitem\nAme\u0301lie\n", ["Amélie"]),
        ('="0042"\n="7"\n', ["0042", "7"]),
        ("42\n7\n", ["42", "7"]),
    ],
)
def test_lists_as_people_type_them(text, ids, saved):
    known = pa.array(["1", "7", "8", "0042", "1296", "7100", "Birds, The", "Fly, The", "034545104X", "Amélie"])
    assert read_ids(saved(text), "item", Data(), known).to_pylist() == ids


def test_a_lists_unknown_and_rounded_ids_are_named(saved, caplog):
    file = saved("user\n7\n9.95E+02\n")
    with pytest.raises(InputError, match=r"9\.95E\+02.*floats"):
        read_ids(file, "user", Data(), USERS)
    with caplog.at_level("INFO", "ratecast"):
        read_ids(file, "user", Data(exact_ids=True), USERS)
    assert "Unknown users in its first 2 rows: 1, such as '9.95E+02'" in caplog.text


JOINED, APART = "Am\xe9lie", "Ame\u0301lie"


@pytest.mark.parametrize(
    ("known", "read_as"), [([JOINED], [JOINED] * 2), ([APART], [APART] * 2), ([APART, JOINED], [JOINED, APART])]
)
def test_an_id_takes_the_unicode_form_that_is_known(known, read_as):
    found = as_known(pa.array([JOINED, APART, "L\xe9on", "Up", None]), pa.array(["Up", *known]))
    assert found.to_pylist() == [*read_as, "L\xe9on", "Up", None]


def rated(ratings):
    return pa.table({"user": range(len(ratings)), "item": [0] * len(ratings), "rating": ratings})


STARS = [1, 2, 3, 4, 5] * 40


@pytest.mark.parametrize(
    ("ratings", "settings", "highest", "rejected"),
    [
        ([*STARS, 999, -99], {}, 5, 2),
        ([*STARS, 999], {"data.scale": [1, 1000]}, 999, 0),
        ([*STARS, 6], {"data.scale": [1, 5]}, 5, 1),
        ([*STARS, *(2**power for power in range(3, 14))], {}, 8192, 0),  # counts of plays
    ],
    ids=range(4),
)
def test_a_wild_rating_does_not_stretch_the_scale(ratings, settings, highest, rejected, tmp_path):
    assert ratecast.prepare(rated(ratings), tmp_path, set=settings).rejected == rejected
    assert max(stored_ratings(tmp_path).values()) == highest


def test_a_common_code_for_no_rating_stops_the_run_and_names_the_option(tmp_path, caplog):
    with pytest.raises(InputError, match="50 of 250 rows"):
        ratecast.prepare(rated(STARS + [99] * 50), tmp_path)
    assert "--unrated" in caplog.text


def test_half_stars_that_became_dates_stop_the_run(tmp_path):
    with pytest.raises(InputError, match="300 of 500 rows"):
        ratecast.prepare(rated(STARS + [45413, 45414, 45416] * 100), tmp_path)


def test_ratings_of_two_values_are_not_told_to_drop_one(tmp_path, caplog):
    ratecast.prepare(rated([0, 0, 1] * 50), tmp_path)
    assert "--unrated" not in caplog.text


@pytest.mark.parametrize("zeros", [200, 300])
def test_mostly_the_lowest_rating_names_the_option(zeros, tmp_path, caplog):
    ratecast.prepare(rated(STARS + [0] * zeros), tmp_path)
    assert ("60% of the ratings are 0" in caplog.text and "--unrated 0" in caplog.text) == (zeros == 300)


USERS, ITEMS = (pa.array([str(at) for at in range(count)]) for count in (50, 100))


def check(file, items=ITEMS, **settings):
    check_pairs(open_tables(file, "pairs", None, ALL_NAMES)[0], 0, 1, USERS, items, Data(**settings))


def test_swapped_pairs_are_named_unless_the_columns_are(saved, caplog):
    swapped = "".join(f"{at},{at // 2}\n" for at in range(100))
    with pytest.raises(InputError, match=r"look swapped.*--columns user=2,item=1"):
        check(saved(swapped))
    check(saved(swapped), columns="user=1,item=2")
    check(saved("".join(f"{at},{at}\n" for at in range(100))))  # new users
    assert "swapped" not in caplog.text
    check(saved("user,item\n" + swapped))
    assert "--columns user=item,item=user" in caplog.text


def test_dropped_zeros_are_named(saved, caplog):
    check(saved("1,42\n"), items=pa.array(["0042"]))
    assert "'42' where the ratings have '0042'" in caplog.text


def test_tables_in_the_other_unicode_form_join_the_ratings(tmp_path):
    ratings = pa.table({"user": [JOINED, "ann"], "item": [JOINED, "Up"], "rating": [1, 2]})
    tables = {
        "items": pa.table({"item": [APART, "Up"], "pages": [10, 20]}),
        "facts": pa.table({"item": [APART, "Up"], "tag": ["a", "b"]}),
        "user_attributes": pa.table({"user": [APART, "ann"], "age": [30, 40]}),
    }
    found = ratecast.prepare(ratings, tmp_path, set={"data.min_coverage": 1}, **tables)
    assert (found.items, found.unrated_items, found.users, found.unrated_users) == (2, 0, 2, 0)


def test_a_model_takes_ratings_and_items_in_the_other_unicode_form(tmp_path, caplog):
    ratings = pa.table({"user": [JOINED, "ann"], "item": [JOINED, "Up"], "rating": [1, 2]})
    ratecast.train(ratings, tmp_path / "model", model="bias", holdout=0)
    fresh = pa.table({"user": [APART, "ann"], "item": ["Up", APART], "rating": [2, 1]})
    assert list(ratecast.evaluate(tmp_path / "model", fresh).by_basis) == ["known"]
    assert ratecast.recommend(tmp_path / "model", ratings=fresh, items=pa.table({"item": [APART]})).rows == 0
    served = ratecast.load(tmp_path / "model")
    assert online.predict(served, [APART], [APART])["basis"].to_pylist() == ["known"]
    assert online.recommend(served, "ann", candidates=[APART])["item"].to_pylist() == [JOINED]
    assert not len(online.recommend(served, "ann", exclude=[APART]))

    ratecast.prepare(ratings, tmp_path / "dataset", seen=fresh.select(["user", "item"]))
    assert "different Unicode forms" in caplog.text


def test_swapped_ratings_are_not_scored(saved, tmp_path):
    ratings = pa.table({"user": range(60), "item": range(100, 160), "rating": [1, 2] * 30})
    swapped = saved("".join(f"{100 + at},{59 - at},1\n" for at in range(60)))
    with pytest.raises(InputError, match="look swapped"):
        ratecast.prepare(ratings, tmp_path / "dataset", test=swapped)
    ratecast.train(ratings, tmp_path / "model", model="bias", holdout=0)
    with pytest.raises(InputError, match=r"look swapped.*--columns user=2,item=1"):
        ratecast.evaluate(tmp_path / "model", swapped)
    assert ratecast.predict(tmp_path / "model", saved("user;item;;\n1;101;;\n")).to_pandas().columns.is_unique
