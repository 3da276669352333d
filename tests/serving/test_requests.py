"""The service's answers, over real HTTP."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

import ratecast
from ratecast import InputError

TOKEN = "a-token-for-these-tests"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(serving, model):
    with serving(model, "--set=serve.max_batch=50", "--set=serve.max_body_bytes=200000", token=TOKEN) as own:
        yield own


def rows(client, path, **body):
    answer = client.post(path, json=body)
    assert answer.status_code == 200, answer.text
    return answer.json()["rows"]


def same(result):
    return [pytest.approx(row, abs=1e-4) for row in result.table.to_pylist()]


def test_padded_ids_are_trimmed(client):
    assert rows(client, "/recommend", user=" 1 ") == rows(client, "/recommend", user="1")


def test_it_answers_as_the_commands_do(client, model):
    pairs = pa.table({"user": ["1", "1", "nobody", "2"], "item": ["3", "nothing", "3", "4"]})
    assert rows(client, "/predict", pairs=pairs.to_pylist()) == same(ratecast.predict(model, pairs))
    bounded = ratecast.predict(model, pairs, interval=0.8)
    assert rows(client, "/predict", pairs=pairs.to_pylist(), interval=0.8) == same(bounded)
    assert rows(client, "/recommend", user=1, top=3) == same(ratecast.recommend(model, ["1"], top=3))
    assert rows(client, "/recommend", user="nobody") == same(ratecast.recommend(model, ["nobody"]))
    assert rows(client, "/similar", item="3") == same(ratecast.similar(model, item="3"))
    assert rows(client, "/predict", pairs=[]) == []


def test_fresh_ratings_count_for_their_request_alone(client, model):
    before = rows(client, "/recommend", user="new")
    fresh = [{"item": row["item"], "rating": 1 + 4 * (row["rank"] % 2)} for row in before]
    table, pairs = pa.Table.from_pylist([{"user": "new"} | own for own in fresh]), [{"user": "new", "item": "3"}]
    after = rows(client, "/recommend", user="new", ratings=fresh)
    assert after == same(ratecast.recommend(model, ["new"], ratings=table))
    assert not {row["item"] for row in after} & {row["item"] for row in before}
    predicted = rows(client, "/predict", pairs=pairs, ratings=table.to_pylist())
    assert predicted == same(ratecast.predict(model, pa.Table.from_pylist(pairs), ratings=table))
    assert rows(client, "/recommend", user="new") == before


def test_candidates_and_exclusions(client):
    best = [row["item"] for row in rows(client, "/recommend", user="1")]
    chosen = rows(client, "/recommend", user="1", candidates=[*best[:3], "nothing"], exclude=best[1:2])
    assert [row["item"] for row in chosen] == [best[0], best[2]]
    assert rows(client, "/recommend", user="1", candidates=[]) == []


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/recommend", '{"user": "1",}', 400, "not valid JSON"),
        ("/recommend", b'{"user": "\xff"}', 400, "body"),
        ("/recommend", "[" * 100_000, 400, "body"),
        ("/recommend", "", 422, "required"),
        ("/recommend", '{"usr": "1"}', 422, "usr"),
        ("/recommend", '{"user": 1.0}', 422, "user"),
        ("/recommend", '{"user": "\\ud800"}', 422, "Unicode"),
        ("/recommend", '{"\\ud800": 1}', 422, "unicode"),
        ("/recommend", '{"top": 1001}', 422, "1000"),
        ("/recommend", '{"ratings": [{"item": "1", "rating": NaN}]}', 422, "ratings.0.rating"),
        ("/recommend", '{"ratings": [{"item": "1", "rating": 1e300}]}', 422, "rating"),
        ("/recommend", json.dumps({"exclude": ["1"] * 51}), 422, "at most 50"),
        ("/predict", json.dumps({"pairs": [{"user": "1", "item": "1"}] * 51}), 422, "at most 50"),
        ("/similar", '{"item": "nothing"}', 422, "nothing"),
        ("/similar", " " * 200_001, 413, "200,000 bytes"),
        ("/similar", [b" " * 70_000] * 3, 413, "200,000 bytes"),  # in chunks, with no length
        ("/health", "{}", 405, "Method"),
    ],
    ids=range(17),
)
def test_a_bad_request_gets_its_cause(client, path, body, status, cause):
    answer = client.post(path, content=iter(body) if isinstance(body, list) else body, headers=JSON)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_a_form_is_not_taken_for_json(client):
    assert client.post("/recommend", data={"user": "1"}).status_code == 415


@pytest.mark.parametrize("header", [None, "Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", b"Bearer \xe9"])
def test_only_the_probes_answer_without_the_token(client, header):
    with httpx.Client(headers={"Authorization": header} if header else {}, trust_env=False, timeout=200) as other:
        for method, path in [("POST", "/recommend"), ("GET", "/metrics"), ("GET", "/openapi.json"), ("GET", "/x")]:
            assert other.request(method, client.base_url.join(path)).status_code == 401
        assert [other.get(client.base_url.join(path)).status_code for path in ("/health", "/live")] == [200, 204]


def test_another_address_needs_a_token(model, monkeypatch):
    monkeypatch.setenv("RATECAST_TOKEN", " ")
    for host in ("0.0.0.0", "::", "0"):
        with pytest.raises(InputError, match="RATECAST_TOKEN"):
            ratecast.serve(model, host, 0)
    monkeypatch.setenv("RATECAST_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        ratecast.serve(model, port=0)


def test_a_taken_port_and_a_missing_model(client, model, tmp_path):
    with pytest.raises(InputError, match="in use"):
        ratecast.serve(model, port=client.base_url.port)
    with pytest.raises(InputError, match="no model at"):
        ratecast.serve(tmp_path / "none", port=0)


def test_metrics_count_requests_and_hold_no_id(client):
    def counts():
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = [own for family in families for own in family.samples if own.name == "ratecast_requests_total"]
        return {(own.labels["route"], own.labels["status"]): own.value for own in samples}

    before = counts()
    client.get("/private-name")
    rows(client, "/recommend", user="private-name")
    after = counts()
    assert [after[key] - before.get(key, 0) for key in [("other", "404"), ("/recommend", "200")]] == [1, 1]
    assert "private-name" not in client.get("/metrics").text


def test_it_loads_no_training_library(client):
    rows(client, "/recommend", ratings=[{"item": "1", "rating": 5}])
    mapped = Path(f"/proc/{client.process.pid}/maps").read_text()
    assert "pyarrow" in mapped and not [name for name in ("libtorch", "duckdb", "_raylet") if name in mapped]


def test_schemathesis_finds_nothing(client, tmp_path):
    """A rating off the model's scale, or an unknown item's neighbours, fit the schema and are refused."""
    command = [Path(sys.executable).with_name("schemathesis"), "run", str(client.base_url.join("/openapi.json"))]
    command += [f"--header=Authorization: Bearer {TOKEN}", "--checks=all", "--exclude-checks=positive_data_acceptance"]
    command += ["--phases=coverage,fuzzing", "--max-examples=20", "--seed=0", "--suppress-health-check=all"]
    done = subprocess.run([*command, "--request-timeout=200"], cwd=tmp_path, capture_output=True, text=True, env={})
    assert done.returncode == 0 and "Tested: 6" in done.stdout, done.stdout[-6000:] + done.stderr
