"""On a real master with two workers, whose Python has the libraries but not ratecast."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import yaml

import ratecast
from ratecast import InputError
from ratecast.storage.location import Location
from tests.spark.comparing import assert_same, recording
from tests.spark.standalone import LOOPBACK, wait_for
from tests.tables import QUICK, assert_same_rows

pytestmark = pytest.mark.cluster


def config_file(folder, standalone, conf=None, **sections):
    spark = {"master": standalone.master, "conf": standalone.conf | (conf or {})}
    (folder / "config.yaml").write_text(yaml.safe_dump({"engine": "spark", "spark": spark} | sections))
    return folder / "config.yaml"


def test_executors_killed_mid_job_change_nothing(standalone, cluster_session, tmp_path):
    ratecast.sample(tmp_path, ratings=200_000)
    source, options = tmp_path / "ratings.csv", {"items": tmp_path / "items.csv", "set": {"data.shards": 256}}
    ratecast.prepare(source, tmp_path / "duckdb", **options)
    with recording(cluster_session) as events, ThreadPoolExecutor() as pool:
        job = pool.submit(ratecast.prepare, source, tmp_path / "spark", engine="spark", **options)
        # First with the ratings cached, and then with their files half written.
        for sign, victims in [("catalogue.parquet", 1), ("ratings/shard=*", 2)]:
            wait_for(lambda sign=sign: job.done() or any(tmp_path.glob(f"spark/*/{sign}")))
            for executor in sorted(standalone.executors())[:victims]:
                os.kill(executor, signal.SIGKILL)
        job.result()
    assert sum(event["Event"] == "SparkListenerExecutorRemoved" for event in events) >= 2
    assert any(event.get("Task End Reason", {}).get("Reason") == "ExecutorLostFailure" for event in events)
    assert_same(tmp_path / "spark", tmp_path / "duckdb")
    assert not list(tmp_path.rglob("*.partial"))


def test_a_folder_that_the_workers_do_not_share(standalone, cluster_session, sample, tmp_path):
    with pytest.raises(InputError, match="every machine has mounted"):
        ratecast.prepare(sample / "ratings.csv", standalone.unshared / "dataset", engine="spark")
    assert not (standalone.unshared / "dataset").exists()
    (standalone.unshared / "r.csv").write_bytes((sample / "ratings.csv").read_bytes())
    with pytest.raises(InputError, match=r"r\.csv.*every machine has mounted"):
        ratecast.prepare(standalone.unshared / "r.csv", tmp_path / "dataset", engine="spark")


def test_spark_submit_prepares(standalone, sample, dataset, tmp_path):
    done = standalone.submit("etl.py", sample / "ratings.csv", "--items", sample / "items.csv", "--out", tmp_path)
    assert done.returncode == 0, done.stdout
    assert f"on {standalone.master}" in done.stdout
    assert_same(tmp_path, dataset)
    assert standalone.submit("etl.py", tmp_path / "absent.csv", "--out", tmp_path).returncode == 2


def test_spark_submit_scores(standalone, model, tmp_path):
    done = standalone.submit("score.py", "recommend", model, "--out", tmp_path / "top.parquet")
    assert done.returncode == 0, done.stdout
    assert f"on {standalone.master}" in done.stdout
    assert_same_rows(pq.read_table(tmp_path / "top.parquet"), ratecast.recommend(model).table)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_driver_leaves_no_dataset(standalone, sample, stop, tmp_path):
    arguments = [sample / "ratings.csv", "--config", config_file(tmp_path, standalone), "--out", tmp_path / "dataset"]
    before = standalone.executors()
    command = [sys.executable, "-m", "ratecast", "prepare", *arguments, "--set", "data.shards=256"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(command, env=os.environ | LOOPBACK, stderr=subprocess.PIPE, preexec_fn=heeding) as job:
        wait_for(lambda: job.poll() is not None or any(tmp_path.glob("dataset/*/ratings/shard=*")))
        job.send_signal(stop)
        assert b"Traceback" not in job.communicate()[1]
    wait_for(lambda: standalone.executors() <= before)  # the cluster gets its cores back
    with pytest.raises(InputError, match=r"not a finished dataset|does not exist"):
        ratecast.train(tmp_path / "dataset", tmp_path / "model")
    assert ratecast.prepare(sample / "ratings.csv", tmp_path / "dataset").kept == 20_000


def test_a_master_with_no_room_is_not_waited_on_for_ever(standalone, cli, sample, tmp_path):
    config = config_file(tmp_path, standalone, {"spark.executor.memory": "99g"})
    arguments = ["--config", config, "--set", "spark.wait_seconds=2", "--out", tmp_path / "dataset"]
    assert "gave no executor in 2 s" in cli("prepare", sample / "ratings.csv", *arguments, status=2).stderr


@pytest.mark.parametrize(("flags", "message"), [("-S", "executors' Python has no"), (None, "have no Python at")])
def test_executors_without_the_libraries(standalone, cli, sample, flags, message, tmp_path):
    if flags:
        (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" {flags} "$@"\n')
        (tmp_path / "python").chmod(0o755)
    config = config_file(tmp_path, standalone, {"spark.pyspark.python": str(tmp_path / "python")})
    done = cli("prepare", sample / "ratings.csv", "--config", config, "--out", tmp_path / "dataset", status=2)
    assert message in done.stderr


def test_partitioned_parquet_from_a_bucket_to_a_bucket(standalone, s3, cli, sample, tmp_path):
    lake, table = Location.of(f"{s3}/spark/lake"), pyarrow.csv.read_csv(sample / "ratings.csv")
    pq.write_to_dataset(table, lake.path, ["rating"], filesystem=lake.filesystem)
    conf = {f"spark.executorEnv.{name}": value for name, value in os.environ.items() if name.startswith("AWS_")}
    cli("prepare", lake, "--config", config_file(tmp_path, standalone, conf), "--out", f"{s3}/spark/dataset")
    ratecast.prepare(table, tmp_path / "dataset")
    assert_same(f"{s3}/spark/dataset", tmp_path / "dataset")

    (lake / "_delta_log/0.json").write_bytes(b"{}")
    with pytest.raises(InputError, match="is a Delta table"):
        ratecast.prepare(f"{lake}/rating=*/*.parquet", tmp_path / "dataset")


def test_one_run_from_spark_through_two_ray_workers_to_recommendations(standalone, cli, sample, tmp_path):
    data = {name: str(sample / f"{name}.csv") for name in ("ratings", "items")}
    common = {"data": data, "recommend": {"top": 3, "file": "top.parquet"}, **QUICK}
    config = config_file(tmp_path, standalone, out=str(tmp_path / "out"), training={"workers": 2}, **common)
    done = cli("run", config, "--json")
    stages = json.loads(done.stdout)["stages"]
    assert done.stderr.count(f"on {standalone.master}") == 2  # to prepare, and to recommend
    assert (stages["train"]["workers"], stages["recommend"]["rows"]) == (2, 900)

    alone = ratecast.run(common | {"out": tmp_path / "alone"})
    assert_same(tmp_path / "out/dataset", tmp_path / "alone/dataset")
    assert stages["train"]["rmse"] == pytest.approx(alone.stages["train"].rmse, abs=1e-3)
    expected = ratecast.recommend(tmp_path / "out/model", top=3).table
    assert_same_rows(pq.read_table(tmp_path / "out/top.parquet"), expected)
