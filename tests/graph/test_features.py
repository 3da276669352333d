"""From facts to a model: `--facts`, `run`, and the stored projection."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from gensim.corpora import Dictionary
from gensim.matutils import corpus2dense
from gensim.models import TfidfModel

import ratecast
from ratecast import models
from ratecast.config import Data, Features, load_config
from ratecast.dataset.folder import FACTS, Dataset, as_matrix
from ratecast.etl.facts import read_facts
from ratecast.etl.lsi import fit_lsi
from ratecast.graph.profiles import possible_profiles
from ratecast.storage.location import Location

QUICK = {"model.name": "mfsae", "model.hidden": 8, "model.epochs": 1}
SMALL = {"model.name": "mfsae", "model.hidden": 32}
CONFIGS = Path(__file__).parents[2] / "conf"


def open_dataset(folder):
    return Dataset.open(Location.of(folder))


def test_lsi_keeps_what_an_exact_decomposition_keeps():
    random = np.random.default_rng(0)
    texts = [[f"t{at}" for at in random.choice(12, 3, replace=False)] for _ in range(80)]
    vectors = fit_lsi(pa.array(texts), Features(lsi_width=5)).project(pa.array(texts))
    dictionary = Dictionary(texts)
    weights = corpus2dense(TfidfModel(dictionary=dictionary)[[dictionary.doc2bow(own) for own in texts]], 12).T
    left, strengths, _ = np.linalg.svd(weights, full_matrices=False)
    np.testing.assert_allclose(np.abs(vectors), np.abs(left[:, :5] * strengths[:5]), atol=1e-3)


def test_without_gensim_only_documents_are_refused(sample, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    facts = pa.table({"item": ["1", "2"], "property": ["by", "by"], "value": ["Ann", "Ann"]})
    with pytest.raises(ratecast.InputError, match=r"python -m ratecast\.build_gensim"):
        ratecast.prepare(sample / "ratings.csv", tmp_path, facts=facts, set={"data.min_coverage": 0})
    assert fit_lsi(pa.array([[]], pa.list_(pa.string())), Features()) is None


def test_a_fact_is_one_token_and_a_rare_one_is_pruned():
    texts = [["cast=Tom Hanks", "cast=Meg Ryan"], ["cast=Tom Hanks"], ["cast=Tom Waits"], []]
    assert fit_lsi(pa.array(texts), Features()).tokens.to_pylist() == ["cast=Tom Hanks"]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("item,property,value\n007,cast,NA\n008,cast,\n", "cast=NA"),
        ("Value;ID;Property\nBond;007;cast\n", "cast=Bond"),
        ("007\tcast\tBond\n", "cast=Bond"),
        ("item,tag\n007,cafe\u0301\u00a0 noir\n", "tag=café noir"),
        ("tag,movieId\nspies,007\n", "tag=spies"),
        ("userId,movieId,tag,timestamp\n1,007,spies,5\n", "tag=spies"),
    ],
)
def test_long_tables_are_read_by_their_headers(tmp_path, text, fact):
    (tmp_path / "facts.csv").write_text(text, encoding="utf-8")
    rows = read_facts(tmp_path / "facts.csv", Data()).to_pylist()
    assert [(row["item_id"], f"{row['property']}={row['value']}") for row in rows] == [("007", fact)]


@pytest.mark.parametrize(
    "text", ["userId,tag\n1,spies\n", "item,property\n1,cast\n", "item,cast,year\n1,Bond,1962\n", "1::7::spies::5\n"]
)
def test_a_table_that_is_not_facts_is_refused(tmp_path, text):
    (tmp_path / "facts.csv").write_text(text)
    with pytest.raises(ratecast.InputError, match="Facts need a header"):
        read_facts(tmp_path / "facts.csv", Data())


def test_a_new_item_gets_the_vectors_that_training_gave_its_twin(sample, tmp_path):
    items = pyarrow.csv.read_csv(sample / "items.csv")
    items = items.append_column("studio", pa.array([f"studio{at % 100}" for at in range(len(items))]))
    facts = ratecast.enrich(items, graph=sample / "graph.nt").table
    ratecast.prepare(sample / "ratings.csv", tmp_path / "dataset", items=items, facts=facts)
    ratecast.train(tmp_path / "dataset", tmp_path / "model", holdout=0, set=QUICK)
    seen = open_dataset(tmp_path / "dataset").items("id", "attributes", "lsi")
    seen = seen.take([seen["id"].to_pylist().index(str(item)) for item in range(1, 101)])
    shutil.rmtree(tmp_path / "dataset")

    twins = items.slice(0, 100).set_column(0, "item", pa.array([f"new{at}" for at in range(100)]))
    own = ratecast.enrich(twins, graph=sample / "graph.nt").table
    unheard = pa.table({"item": ["new0", "stranger"], "property": ["cast"] * 2, "value": ["Nobody"] * 2})
    found = ratecast.features(tmp_path / "model", items=twins, facts=pa.concat_tables([own, own, unheard]))
    assert found["item"].to_pylist() == [*twins["item"].to_pylist(), "stranger"]
    for column in ("attributes", "lsi"):
        np.testing.assert_allclose(as_matrix(found[column])[:-1], as_matrix(seen[column]), atol=1e-6)
        assert as_matrix(seen[column]).any(axis=1).all() and not as_matrix(found[column])[-1].any()
    with pytest.raises(ratecast.InputError, match="lacks the column 'studio'"):
        ratecast.features(tmp_path / "model", items=twins.drop_columns("studio"))


def test_facts_help_with_items_that_nobody_has_rated(sample, tmp_path):
    ratings = pyarrow.csv.read_csv(sample / "ratings.csv")
    is_new = ratings["item"].to_numpy() % 5 == 0
    options = {"items": sample / "items.csv", "test": ratings.filter(is_new), "refit": False}
    facts = ratecast.enrich(sample / "items.csv", graph=sample / "graph.nt").table
    without, with_them = (
        ratecast.train(ratings.filter(~is_new), tmp_path / "model", facts=own, set=SMALL, **options).rmse
        for own in (None, facts)
    )
    assert with_them < without - 0.02


def test_run_enriches_once_and_adds_the_users_own_facts(sample, tmp_path):
    graph, tags = Path(shutil.copy(sample / "graph.nt", tmp_path)), tmp_path / "tags.csv"
    tags.write_text("userId,movieId,tag,timestamp\n1,1,funny,5\n2,2,funny,6\n")
    data = {"ratings": sample / "ratings.csv", "items": sample / "items.csv", "facts": tags}
    config = {"out": tmp_path / "run", "data": data, "graph": {"sources": graph}, **QUICK}

    def skipped(**settings):
        return ratecast.run(config, set=settings).skipped

    first = ratecast.run(config)
    assert list(first.stages) == ["enrich", "prepare", "train"] and first.stages["enrich"].linked == 250
    properties = open_dataset(tmp_path / "run/dataset").extra(FACTS)["property"]
    assert set(properties.to_pylist()) == {"language", "director", "tag"}
    again = ratecast.run(config, set={"graph.timeout": 5})
    assert again.skipped == ["enrich", "prepare", "train"] and again.to_dict()["stages"] == first.to_dict()["stages"]
    tags.write_text("movieId,tag\n1,sad\n")
    assert skipped() == ["enrich"]
    graph.write_text(graph.read_text() + "# the same triples\n")
    assert skipped() == ["prepare", "train"]
    (tmp_path / "run/facts.parquet").unlink()
    assert skipped() == ["prepare", "train"]
    assert skipped(**{"graph.properties": "language"}) == []


def test_run_links_by_the_id_column_that_the_ratings_use(sample, tmp_path):
    ratings = pyarrow.csv.read_csv(sample / "ratings.csv").rename_columns({"item": "sku"})
    items = pyarrow.csv.read_csv(sample / "items.csv").rename_columns({"item": "sku"})
    items = items.add_column(0, "item_id", pa.array([f"x{at}" for at in range(len(items))]))
    pyarrow.csv.write_csv(ratings, tmp_path / "ratings.csv")
    config = {"out": tmp_path / "run", "data.ratings": tmp_path / "ratings.csv", "graph.sources": sample / "graph.nt"}
    ran = ratecast.run(config | QUICK, items=items)
    assert ran.stages["enrich"].table["item"][0].as_py() == "1" and ran.stages["prepare"].unrated_items == 0


def test_the_demos_config_runs_the_graph_stage(sample, tmp_path, monkeypatch):
    shutil.copytree(sample, tmp_path / "runs/sample")
    monkeypatch.chdir(tmp_path)
    ran = ratecast.run(CONFIGS / "local.yaml", set=QUICK)
    assert list(ran.stages) == ["enrich", "prepare", "train", "recommend"] and ran.stages["enrich"].with_facts == 250


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("mfsae-*.yaml")), ids=lambda file: file.stem)
def test_the_papers_configs_use_languages_alone(file):
    config = load_config(file)
    assert [list(profile.facts) for profile in possible_profiles(config.graph)] == [["language"]]
    assert models.resolve(config.model)[1].epochs == 65


def test_mfsae_trains_on_movielens_from_the_papers_config(offline, shared, tmp_path):
    data = {"data.ratings": shared / "ml-100k/u.data", "data.items": shared / "ml-100k/u.item"}
    settings = data | {"graph.sources": shared / "dbpedia", "out": tmp_path, "model.epochs": 25}
    ran = ratecast.run(CONFIGS / "mfsae-ml-100k.yaml", set=settings, refit=False)
    assert ran.stages["enrich"].with_facts > 1400 and ran.stages["train"].rmse < 0.97
    assert as_matrix(open_dataset(tmp_path / "dataset").items("lsi")["lsi"]).any(axis=1).sum() > 1400


def test_movielens_tags_go_in_as_facts(shared, tmp_path):
    folder = shared / "ml-latest-small"
    ratecast.prepare(folder / "ratings.csv", tmp_path, items=folder / "movies.csv", facts=folder / "tags.csv")
    items = open_dataset(tmp_path).items("id", "tokens", "lsi")
    toy_story = items["id"].to_pylist().index("1")
    assert "tag=pixar" in items["tokens"][toy_story].as_py() and as_matrix(items["lsi"])[toy_story].any()
