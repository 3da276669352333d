from pathlib import Path

import pytest

from ratecast import InputError, models
from ratecast.config import load_config, parse_assignment
from ratecast.pipeline.request import Request


def test_flags_win_over_set_and_set_over_the_file(tmp_path):
    (tmp_path / "c.yaml").write_text("seed: 1\nsplit: {holdout: 0.2}\nmodel:\n  hidden: 7\n  epochs: 9\n")
    settings = dict(map(parse_assignment, ["seed=2", "model.name=mfsae", "model.hidden=8"]))
    config = Request.of({"config": tmp_path / "c.yaml", "set": settings, "seed": 3}).config
    _, model = models.resolve(config.model)
    assert (config.seed, config.split.holdout, model.hidden, model.epochs) == (3, 0.2, 8, 9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trainig": {"refit": False}}, "Did you mean 'training'"),
        ({"split.holdot": 0.2}, "Did you mean 'holdout'"),
        ({"holdout": 0.2}, "Did you mean 'split.holdout'"),
        ({"model.hiden": 3}, "Did you mean 'hidden'"),
        ({"model.name": "mfsea"}, "Did you mean 'mfsae'"),
        ({"model.preset": "papr"}, "Did you mean 'paper'"),
        ({"split.holdout": 1.5}, "'split.holdout' cannot be 1.5"),
        ({"model.hidden": 0}, "'model.hidden' cannot be 0"),
        ({"model.rate": "nan"}, "'model.rate' cannot be"),
        ({"data.columns": "user"}, "role=column"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        models.resolve(load_config({"model.name": "mfsae"}, settings).model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "given twice"),
        ("seed: [", "not valid YAML"),
        ("- seed", "keys and values"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("model: &a {x: *a}", "nests|not valid YAML"),
        ("#" * (2 << 20), "limit"),
        ("a0: &a0 1\n" + "".join(f"a{at + 1}: &a{at + 1} [{f'*a{at},' * 9}]\n" for at in range(12)), "100,000 values"),
        ("data:\n\tshards: 2", "not tabs"),
        ('out: "C:\\Users"', "Windows path"),
        ('out: "C:\\temp\\new"', "control characters.*Windows path"),
    ],
    ids=range(10),
)
def test_a_wrong_file_is_named(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(encoding, tmp_path):
    (tmp_path / "c.yaml").write_text("out: café\r\ntraining:\r\n", encoding, newline="")
    assert load_config(tmp_path / "c.yaml").out == "café"


@pytest.mark.parametrize(
    "file", sorted((Path(__file__).parents[1] / "conf").glob("*.yaml")), ids=lambda file: file.name
)
def test_the_example_configs_are_valid(file):
    assert models.resolve(load_config(file).model)


def test_a_date_in_another_form_is_told_the_right_one():
    with pytest.raises(InputError, match=r"'split\.cutoff' cannot be '14/03/2021': write a date as 2024-03-14"):
        load_config({"split.cutoff": "14/03/2021"})


def test_a_bare_gate_is_a_gate(tmp_path):
    (tmp_path / "c.yaml").write_text("gate:\n  # every line commented out\n")
    assert load_config(tmp_path / "c.yaml").gate is not None
