"""The manual: its examples run, its links lead somewhere, and its map is of this tree."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer
import yaml

import ratecast
from ratecast import models
from ratecast.cli.main import app, main
from ratecast.config import Config, load_config
from ratecast.config.loading import _keys

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n((?:.*\n)*?) *```|(?<=\n\n)((?:    .*\n)+)", re.MULTILINE)
# These need the internet, a cluster or hours, or never end. They are parsed here, and run by their own suites.
# Lines of other programs (make, pip, curl, ray, spark-submit, docker, helm, kubectl) are neither parsed nor run.
ELSEWHERE = re.compile(r"ratecast (fetch|submit|serve|reproduce)|s3://|/shared/|conf/fencf")
COMMANDS = typer.main.get_command(app).commands
SMALLER = {"--graph dbpedia": "--graph graph.nt", "--trials 40": "--trials 2"}
on_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def examples(page):
    """(kind, text), with a shell block split into its ratecast commands."""
    for kind, fenced, indented in BLOCK.findall(page.read_text()):
        if kind in ("python", "yaml"):
            yield kind, fenced
            continue
        for line in (fenced or indented).replace("\\\n", "").splitlines():
            if found := re.search(r"(?:^ *|; do )(ratecast .*?)(?= [|>&]|;|$)", line):
                yield "command", found[1]


def words(command):
    return shlex.split(command, comments=True)[1:]


@on_each_page
def test_every_command_parses_and_every_config_loads(page):
    for kind, text in examples(page):
        if kind == "command":
            name, *arguments = words(text)
            assert COMMANDS[name].make_context(name, arguments).params
        elif kind == "yaml" and "apiVersion" not in text:
            assert models.resolve(load_config(yaml.safe_load(text)).model)


def flags_of(*commands):
    return {flag for own in commands for option in own.params for flag in (*option.opts, *option.secondary_opts)}


@on_each_page
def test_every_flag_and_key_in_the_prose_exists(page):
    keys = set(_keys(Config))
    sections = "|".join(Config.model_fields.keys() - {"model", "spark"})  # their keys are open-ended
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", page.read_text())):
        words = span.split()
        if words[0].startswith("--") and words[0] != "--target":  # Docker's
            assert set(re.findall(r"--[\w-]+", span)) <= flags_of(*COMMANDS.values()) | {"--help"}, span
        elif (name := words[words[0] == "ratecast" and len(words) > 1]) in COMMANDS:
            assert set(re.findall(r"--[\w-]+", span)) <= flags_of(COMMANDS[name]), span
        elif key := re.match(rf"({sections})\.(?!nt$)\w+(?![\w./])", span):
            assert key[0] in keys, span


def test_every_flag_and_key_is_explained():
    manual = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    flags = {flag for flag in flags_of(*COMMANDS.values()) if flag.startswith("--")}
    assert {flag for flag in flags - manual if f"--no{flag[1:]}" not in manual} == set()
    assert {key.rpartition(".")[2] for key in _keys(Config)} - manual == set()
    assert all(option.help for command in COMMANDS.values() for option in command.params)


@on_each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}, target


def test_the_manual_names_every_command_model_page_and_package():
    def named(page):
        return set(re.findall(r"[\w-]+", (ROOT / page).read_text()))

    assert set(COMMANDS) <= named("docs/commands.md")
    assert set(models.MODELS) <= named("docs/models.md")
    assert {page.stem for page in PAGES[1:]} <= named("README.md")
    mapped = re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert all((ROOT / folder).is_dir() for folder in mapped)
    assert {str(file.parent.relative_to(ROOT)) for file in ROOT.glob("ratecast/*/__init__.py")} <= set(mapped)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples take the reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    ratecast.sample(folder, 6000, 200, 120)
    ratings = pd.read_csv(folder / "ratings.csv")
    pairs = ratings[["user", "item"]][::50]
    tables = {
        "movies.csv": pd.read_csv(folder / "items.csv"),
        "pairs.csv": pairs,
        "views.csv": pairs,
        "pairs/part.csv": pairs,
        "ratings/part.csv": ratings,
        "fresh.csv": ratings[:5].assign(user="ann"),
        "later.csv": ratings[:50].assign(user=2),
        "users.csv": pd.DataFrame({"user": range(1, 201), "sex": ["F", "M"] * 100}),
    }
    for name, table in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / name, index=False)
    for name, source in {"ratings.dat": "ratings.csv", "movies.dat": "items.csv"}.items():
        shutil.copy(folder / source, folder / name)
    (folder / "data/ml-100k").mkdir(parents=True)
    for name, source in {"u.data": "ratings.csv", "u.item": "items.csv"}.items():
        shutil.copy(folder / source, folder / "data/ml-100k" / name)
    shutil.copytree(ROOT / "conf", folder / "conf")
    (folder / "search").mkdir()
    (folder / "search/best.yaml").write_text("model: {name: bias}")
    ratecast.enrich(folder / "items.csv", folder / "facts.parquet", graph=folder / "graph.nt")
    ratecast.train(folder / "ratings.csv", folder / "model", items=folder / "items.csv")
    return folder


@pytest.mark.cluster
@on_each_page
def test_the_examples_run(page, files, offline, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    for kind, text in examples(page):
        if kind == "python":
            exec(text, {})
        elif kind == "yaml":
            if file := re.match(r"# (\S+\.yaml)", text):
                Path(file[1]).write_text(text)
        elif not ELSEWHERE.search(text):
            for large, small in SMALLER.items():
                text = text.replace(large, small)
            prepare_for(text)
            with pytest.raises(SystemExit) as ended:
                main(words(text))
            assert not ended.value.code, text


def prepare_for(command):
    """What the prose between two examples has the reader do."""
    if "--out search" in command:
        shutil.rmtree("search")
    if "--predictions" in command:
        for file in Path("splits").glob("test-*.csv"):
            pd.read_csv(file).assign(prediction=3).to_csv(str(file).replace("test", "theirs"), index=False)
    if "rollback" in command and "--undo" not in command:
        ratecast.run("nightly.yaml", set={"model.name": "bias", "gate": None})
