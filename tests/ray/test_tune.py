"""Searches on a Ray of ratecast's own."""

import csv
import json
import shutil
import subprocess

import pytest
import yaml

import ratecast
from tests.ray.runs import descendants, finish, flags, start, wait_until

pytestmark = pytest.mark.usefixtures("offline")
SMALL = {"model.name": "mfsae", "model.epochs": 9, "tune.space.hidden": "{low: 4, high: 32}"}


def trials_in(folder):
    with open(folder / "trials.csv") as file:
        return list(csv.DictReader(file))


def stored_trials(folder):
    return [trial for file in folder.glob(".ratecast-searches/*.json") for trial in json.loads(file.read_text())]


@pytest.fixture(scope="module")
def searched(offline, cli, sample, tmp_path_factory):
    """One rate in three diverges."""
    out = tmp_path_factory.mktemp("search")
    settings = flags(SMALL | {"tune.space.rate": "[0.004, 0.02, 1000000]"})
    arguments = ["tune", "ratings.csv", "--items", "items.csv", "--trials", 14, "--out", out, "--json", *settings]
    return out, arguments, json.loads(cli(*arguments, cwd=sample).stdout)


def test_the_winner_is_the_best_complete_trial_and_poor_ones_end_early(searched):
    out, _, result = searched
    trials = trials_in(out)
    assert [int(trial["trial"]) for trial in trials] == list(range(1, 15)) and result["trials"] == 14
    assert (trials[0]["status"], trials[0]["hidden"], trials[0]["decay"]) == ("complete", "256", "")
    complete = [float(trial["validation_rmse"]) for trial in trials if trial["status"] == "complete"]
    assert result["best_validation_rmse"] == pytest.approx(min(complete), abs=1e-6)
    assert any(trial["status"] == "stopped early" and int(trial["epochs_run"]) < 9 for trial in trials)
    assert not [trial for trial in trials if trial["status"] == "complete" and float(trial["rate"]) > 1]


def test_best_yaml_gives_the_same_score_from_any_folder(searched, cli, tmp_path):
    out, _, result = searched
    again = json.loads(cli("train", "--config", out / "best.yaml", "--out", "model", "--json", cwd=tmp_path).stdout)
    assert (again["rmse"], again["rows"]) == (result["rmse"], result["rows"])
    assert result["best"].items() <= yaml.safe_load((out / "best.yaml").read_text())["model"].items()
    assert ratecast.recommend(out / "model", ["1"]).rows == 10


def test_a_finished_search_runs_nothing_again_and_replaces_nothing_of_the_users(searched, cli, sample):
    out, arguments, result = searched
    before = stored_trials(out), (out / "model/manifest.json").read_text()
    assert json.loads(cli(*arguments, cwd=sample).stdout) == result | {"resumed": True}
    assert (stored_trials(out), (out / "model/manifest.json").read_text()) == before

    written = (out / "best.yaml").read_text()
    (out / "best.yaml").write_text(written + "# mine")
    assert "best.yaml was not written by this command" in cli(*arguments, cwd=sample, status=2).stderr
    (out / "best.yaml").write_text(written)


@pytest.mark.cluster
def test_a_browser_with_no_network_draws_the_report(searched, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    out, _, result = searched
    probe = "<script>onload = () => document.title = [...document.images].map(i => i.naturalWidth > 500)</script>"
    (tmp_path / "report.html").write_text((out / "report.html").read_text() + probe)
    quiet = ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
    command = ["chromium", "--headless", "--no-sandbox", *quiet, f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    page = subprocess.run([*command, tmp_path / "report.html"], capture_output=True, text=True, timeout=300).stdout
    assert "<title>true,true</title>" in page and f"{result['best_validation_rmse']:.4f}" in page
    assert page.count("<tr") == 2 + 1 + 14


@pytest.mark.cluster
def test_a_killed_search_carries_on_and_more_trials_extend_it(dataset, tmp_path):
    arguments = ["tune", dataset, "--out", tmp_path, *flags(SMALL | {"model.epochs": 90, "tune.parallel": 2})]
    process = start(*arguments, "--trials", 30)
    wait_until(lambda: len(stored_trials(tmp_path)) >= 2, process)
    actors = {actor.pid for actor in descendants(process, "ray::Trials")}
    wait_until(lambda: len(stored_trials(tmp_path)) >= 6, process)
    assert actors & {actor.pid for actor in descendants(process, "ray::Trials")}  # reused
    process.kill()
    process.communicate()

    before = stored_trials(tmp_path)
    result, said = finish(start(*arguments, "--trials", len(before) + 3))
    assert stored_trials(tmp_path)[: len(before)] == before and said.count("\nTrial ") == 3
    assert (result["trials"], result["resumed"], trials_in(tmp_path)[0]["status"]) == (
        len(before) + 3,
        True,
        "complete",
    )

    spent = max(trial["ended_at"] for trial in stored_trials(tmp_path))
    extended, _ = finish(start(*arguments, "--seconds", spent + 12))
    assert extended["trials"] > result["trials"] and extended["best_validation_rmse"] <= result["best_validation_rmse"]
    assert spent + 11 < max(trial["ended_at"] for trial in stored_trials(tmp_path)) < spent + 90


@pytest.mark.cluster
def test_trials_of_two_workers_stop_early_and_outlive_a_killed_one(dataset, tmp_path):
    process = start("tune", dataset, "--out", tmp_path, "--workers", 2, "--trials", 10, *flags(SMALL))
    wait_until(lambda: stored_trials(tmp_path), process)
    descendants(process, "ray::_Member")[1].kill()
    result, _ = finish(process)
    trials = trials_in(tmp_path)
    assert (result["workers"], result["failed"]) == (2, 0) and "stopped early" in {trial["status"] for trial in trials}
    alone = {"model.name": "mfsae", "model.epochs": 9, "training.validation": 0.1}
    history = ratecast.train(dataset, tmp_path / "alone", refit=False, set=alone).history
    assert float(trials[0]["validation_rmse"]) == pytest.approx(history[-1]["validation_rmse"], abs=1e-4)


@pytest.mark.cluster
def test_a_trial_whose_process_keeps_dying_is_recorded_and_the_search_goes_on(dataset, tmp_path):
    """As when the kernel kills it for its memory."""
    settings = flags(SMALL | {"model.epochs": 200, "tune.parallel": 1})
    process = start("tune", dataset, "--out", tmp_path, "--trials", 2, "--no-refit", *settings)
    for _ in range(2):
        (actor,) = wait_until(lambda: descendants(process, "ray::Trials.train"), process)
        actor.kill()
        actor.wait(30)
    assert finish(process)[0]["best_trial"] == 2
    assert [trial["failure"] for trial in trials_in(tmp_path)] == ["its process or node died", ""]


@pytest.mark.cluster
def test_when_every_trial_fails_it_says_why(dataset, tmp_path):
    with pytest.raises(ratecast.InputError, match=r"No trial finished\. Training diverged by epoch \d+ \(\d\)"):
        ratecast.tune(dataset, tmp_path, model="mfsae", trials=2, set={"model.rate": 1e6, "tune.early_stopping": False})
    assert [trial["status"] for trial in trials_in(tmp_path)] == ["failed"] * 2 and not (tmp_path / "model").exists()


def test_trials_that_cannot_fit_this_machine_are_refused_before_any_data_is_read(tmp_path):
    with pytest.raises(ratecast.InputError, match="Cannot train on 10000 workers at once"):
        ratecast.tune("missing.csv", tmp_path, workers=100, set={"tune.parallel": 100})


@pytest.mark.gpu
def test_trials_share_a_gpu(dataset, tmp_path):
    settings = {"model.name": "mfsae", "model.epochs": 9, "tune.gpu_share": 0.5, "tune.parallel": 2}
    result = ratecast.tune(dataset, tmp_path, trials=4, set=settings)
    assert (result.device, result.trials, result.failed) == ("cuda", 4, 0)
