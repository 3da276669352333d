import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from scipy import stats

import ratecast
from ratecast import GateError, InputError
from ratecast.cli.main import main
from ratecast.evaluation.succession import Errors
from tests.tables import snapshot

UNGATED = {"model.name": "bias", "data.shards": 1, "ranking.width": 2}
GOOD = UNGATED | {"gate": True}
BAD = GOOD | {"model.user_damping": 1e6, "model.item_damping": 1e6}  # predicts the mean


def ratings(rows=12_000):
    """Offsets and noise. A shorter table is the start of a longer one, as yesterday's is of today's."""
    random = np.random.default_rng(0)
    user, item = np.divmod(random.permutation(200 * 100), 100)
    rating = 3 + random.normal(0, 0.6, 200)[user] + random.normal(0, 0.6, 100)[item] + random.normal(0, 0.5, len(user))
    table = {"user": user, "item": item, "rating": rating.round().clip(1, 5), "time": np.arange(len(user))}
    return pa.table(table).slice(0, rows)


def current(folder):
    return ratecast.load(folder).manifest["generation"]


@pytest.mark.parametrize(("split", "rows"), [("random", 12000), ("random", 18000), ("time", 12010), ("time", 18000)])
def test_a_worse_model_is_refused_and_an_equal_one_passes(split, rows, tmp_path):
    assert ratecast.train(ratings(), tmp_path, split=split, set=UNGATED).gate is None
    before = snapshot(tmp_path)
    with pytest.raises(GateError, match="worse beyond noise"):
        ratecast.train(ratings(rows), tmp_path, split=split, set=BAD)
    assert snapshot(tmp_path) == before
    assert ratecast.train(ratings(rows), tmp_path, split=split, set=GOOD).gate


def test_it_compares_the_scored_fits_and_not_the_refitted_models(tmp_path):
    first = ratecast.train(ratings(), tmp_path, set=GOOD)
    second = ratecast.train(ratings(), tmp_path, set=GOOD | {"model.user_damping": 4})
    expected = {"rows": first.rows, "current_rmse": first.rmse, "new_rmse": second.rmse}
    assert second.gate == {"held_out": pytest.approx(expected, abs=1e-6)}


def test_ids_are_matched_when_new_ones_shift_the_indices(tmp_path):
    first = ratecast.train(ratings(), tmp_path, set=GOOD)
    more = pa.table({"user": [-1, -2], "item": [-1, -2], "rating": [3.0, 3.0], "time": [0, 0]})
    scores = ratecast.train(pa.concat_tables([more, ratings()]), tmp_path, set=GOOD).gate["held_out"]
    assert scores["rows"] == first.rows and scores["new_rmse"] == pytest.approx(first.rmse, abs=1e-3)


def test_garbled_ratings_do_not_get_to_judge(tmp_path):
    ratecast.train(ratings(), tmp_path, set=GOOD)
    shuffled = np.random.default_rng(0).permutation(ratings()["rating"].to_numpy())
    with pytest.raises(GateError, match="worse beyond noise"):
        ratecast.train(ratings().set_column(2, "rating", pa.array(shuffled)), tmp_path, set=GOOD)


def test_a_current_model_with_no_holdout_is_judged_on_fresh_ratings_or_stays(tmp_path):
    ratecast.train(ratings(), tmp_path, holdout=0, set=UNGATED)
    with pytest.raises(GateError, match="nothing shows"):
        ratecast.train(ratings(12_010), tmp_path, set=GOOD)
    with pytest.raises(GateError, match="new to both"):
        ratecast.train(ratings(15_000), tmp_path, set=BAD)
    assert 250 < ratecast.train(ratings(15_000), tmp_path, set=GOOD).gate["fresh"]["rows"] < 350
    with pytest.raises(InputError, match="cannot be 0"):
        ratecast.train(ratings(), tmp_path, holdout=0, set=GOOD)


def test_shrunken_data_is_refused_unless_it_is_expected(tmp_path):
    ratecast.train(ratings(), tmp_path, set=GOOD)
    with pytest.raises(GateError, match=r"11,000 ratings, 8.3% fewer"):
        ratecast.train(ratings(11_000), tmp_path, set=GOOD)
    with pytest.raises(GateError, match=r"180 users, 10.0% fewer"):
        ratecast.train(ratings(15_000).filter(ratings(15_000)["user"].to_numpy() >= 20), tmp_path, set=GOOD)
    assert ratecast.train(ratings(11_000), tmp_path, set=UNGATED | {"gate.max_shrink": 0.1}).gate
    assert ratecast.train(ratings(1000), tmp_path, set=BAD | {"gate": None}).gate is None


def test_a_damaged_model_is_replaced(tmp_path):
    ratecast.train(ratings(), tmp_path, set=GOOD)
    next(tmp_path.glob("*/items.safetensors")).write_bytes(b"")
    assert ratecast.train(ratings(), tmp_path, set=BAD).gate is None and current(tmp_path)


def test_the_test_is_a_paired_one_that_allows_for_users():
    random, refused = np.random.default_rng(0), 0
    for _ in range(200):  # with a rating each, it is scipy's but for the normal curve
        errors = Errors(np.arange(5000), random.normal(0, 1, 5000), random.normal(0, 1.02, 5000))
        found = stats.ttest_rel(errors.new**2, errors.current**2, alternative="greater").pvalue
        assert abs(found - 0.05) < 0.002 or errors.is_worse(0, 0.95) == (found < 0.05)
    for _ in range(400):  # equally good models, each lucky with other users
        user = np.repeat(np.arange(100), 50)
        current, new = (random.normal(0, 1, 100)[user] + random.normal(0, 0.3, 5000) for _ in range(2))
        refused += Errors(user, current, new).is_worse(0, 0.95)
    assert 8 <= refused <= 32
    slightly = Errors(user, current, current * 1.001)
    assert slightly.is_worse(0, 0.99) and not slightly.is_worse(0.002, 0.99)


@pytest.fixture
def config(tmp_path):
    pyarrow.csv.write_csv(ratings(), tmp_path / "ratings.csv")
    (tmp_path / "nightly.yaml").write_text(
        f"out: {tmp_path}/out\ndata: {{ratings: {tmp_path}/ratings.csv, shards: 1}}\n"
        "model: {name: bias}\nranking: {width: 2}\ngate:\nrecommend:\n"
    )
    ratecast.run(tmp_path / "nightly.yaml")
    return tmp_path / "nightly.yaml"


def test_a_refused_run_exits_with_3_and_keeps_its_recommendations(config, capsys, tmp_path):
    def kept():
        return snapshot(tmp_path / "out/model"), (tmp_path / "out/recommendations.csv").read_bytes()

    before = kept()
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["run", str(config), "--set", "model.item_damping=1e6"])
    assert "Error: The gate refused" in capsys.readouterr().err and kept() == before


def test_a_search_on_shrunken_data_does_not_start(config, tmp_path):
    pyarrow.csv.write_csv(ratings(6000), tmp_path / "ratings.csv")
    with pytest.raises(GateError, match="fewer"):
        ratecast.tune(config=config)
    assert not (tmp_path / "out/trials.csv").exists()


def test_a_rollback_lasts_until_the_inputs_change(config, cli, tmp_path):
    model, listed = tmp_path / "out/model", tmp_path / "out/recommendations.csv"
    good, lists, forced = current(model), listed.read_bytes(), BAD | {"gate": None}
    report = (model / "report.html").read_text()
    with pytest.raises(InputError, match="no earlier model"):
        ratecast.rollback(model)
    ratecast.run(config, set=forced)
    bad = current(model)
    assert (model / "report.html").read_text() != report
    assert "bias of 20" in cli("rollback", "--config", config).stdout and current(model) == good
    with pytest.raises(InputError, match="rolled back already"):
        ratecast.rollback(model)
    assert ratecast.run(config, set=forced).skipped == ["prepare", "train"]
    assert (current(model), listed.read_bytes(), (model / "report.html").read_text()) == (good, lists, report)

    assert (ratecast.rollback(model, undo=True).replaced, current(model)) == (good, bad)
    assert ratecast.rollback(model).generation == good
    pyarrow.csv.write_csv(ratings(13_000), tmp_path / "ratings.csv")
    assert ratecast.run(config).skipped == [] and not (model / bad).exists()
    assert ratecast.rollback(model).generation == good


def test_a_rollback_leaves_a_damaged_model_but_never_takes_one(tmp_path):
    names = [ratecast.train(ratings(2000), tmp_path / "m", set=UNGATED) and current(tmp_path / "m") for _ in range(3)]
    assert sorted(folder.name for folder in tmp_path.glob("m/generation-*")) == names[1:]
    (tmp_path / "m" / names[2] / "items.parquet").unlink()
    assert ratecast.rollback(tmp_path / "m").generation == names[1]
    with pytest.raises(InputError, match="damaged"):
        ratecast.rollback(tmp_path / "m", undo=True)
    assert current(tmp_path / "m") == names[1]
    with pytest.raises(InputError, match="does not exist"):
        ratecast.rollback(tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_a_stretched_scale_is_refused(tmp_path):
    ratecast.train(ratings(), tmp_path, set=GOOD)
    slip = pa.table({"user": [-1], "item": [1], "rating": [10.0], "time": [0]})
    with pytest.raises(GateError, match="from 1 to 10, and the current model's from 1 to 5"):
        ratecast.train(pa.concat_tables([ratings(), slip]), tmp_path, set=GOOD)
