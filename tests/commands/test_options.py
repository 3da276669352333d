"""What a newcomer is likely to write, in a config or beside it."""

import json

import pytest

from ratecast import InputError
from ratecast.cli.main import main
from ratecast.config import load_config


@pytest.mark.parametrize("name", ["gate", "recommend", "serve", "tune"])
def test_an_optional_section_is_switched_on_and_off(name):
    defaults = load_config({name: {}})
    assert load_config({name: True}) == load_config({name: "true"}) == defaults and getattr(defaults, name)
    assert load_config(defaults, {name: False}) == load_config(defaults, {name: "false"}) == load_config({name: None})


@pytest.mark.parametrize(("name", "value", "key"), [("model", "svd", "name"), ("graph", "dbpedia", "sources")])
def test_a_value_in_place_of_a_section_is_told_the_key(name, value, key):
    with pytest.raises(InputError, match=f"'{name}' cannot be '{value}': it is a section.* '{key}'"):
        load_config({name: value})


def test_run_takes_the_flags_of_train_and_one_config(dataset, tmp_path, capsys):
    file = tmp_path / "config.yaml"
    file.write_text(json.dumps({"out": str(tmp_path), "data": {"ratings": str(dataset)}}))

    def run(*arguments, status="0"):
        with pytest.raises(SystemExit, match=status):
            main(list(map(str, arguments)))
        return capsys.readouterr()

    trained = json.loads(run("run", file, "--model", "bias", "--no-refit", "--json").out)["stages"]["train"]
    evaluated = json.loads(run("evaluate", tmp_path / "model", dataset, "--json").out)
    assert (trained["model"], trained["rows"]) == ("bias", evaluated["rows"])
    assert "Give the config once" in run("run", file, "--config", file, status="2").err
