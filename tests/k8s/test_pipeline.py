"""From raw ratings in a bucket to recommendations, by one `kubectl apply`, with each pod's own command."""

import os
import secrets
from threading import Event

import httpx
import pyarrow.parquet as pq
import pytest

import ratecast
from ratecast.storage.location import Location
from ratecast.storage.store import Store
from tests.k8s.control_plane import eventually
from tests.k8s.examples import CPU, of_kind
from tests.k8s.operators import RAY_DONE, SPARK_DONE, as_pod, ray_node, ray_submitter, spark_submit
from tests.k8s.relay import relay
from tests.ray import nodes
from tests.spark.comparing import assert_same
from tests.tables import assert_same_rows

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1200)]

AWKWARD = 'it\'s $(HOME) `id`; "é" #1'
SETTINGS = {
    "model.name": "mfsae",
    "model.hidden": 16,
    "model.epochs": 3,
    "model.steps": 2,
    "gate.tolerance": 1,  # the search's winner comes first, and is as barely trained
    "serve.poll_seconds": 1,
    "data.shards": 2,
    "training.checkpoint_seconds": 0,
    "kubernetes.executor.pods": 1,
    "ray.cpus_per_worker": 1,
    "spark.conf.spark.sql.shuffle.partitions": 2,
    "spark.conf.spark.sql.codegen.wholeStage": "false",  # compiling takes longer than these few rows do
}
SECRET = "not-for-logs"
TOKEN = f"{SECRET}-either"
SECRET_SETTINGS = f"spark.conf.spark.x.token={SECRET}\nspark.conf.spark.kubernetes.executor.label.from=secret"


def test_one_apply_from_ratings_to_recommendations(programs, apply, namespace, node, s3, sample, tmp_path):
    programs("java")
    bucket = Location.of(f"{s3}/kubernetes/{AWKWARD}")
    for name in ("ratings.csv", "items.csv", "graph.nt"):
        (bucket / name).write_bytes((sample / name).read_bytes())
    out, paths = bucket / "out", {"data.ratings": "ratings.csv", "data.items": "items.csv", "graph.sources": "graph.nt"}
    settings = SETTINGS | {key: (bucket / name).uri for key, name in paths.items()}
    job = apply(CPU, settings | {"out": out.uri})
    credentials = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    namespace.add_secret("object-store", credentials | {"RATECAST_SECRET_SETTINGS": SECRET_SETTINGS})

    order, server = node.run_next(f"job-name={job}"), start_serving(node)

    def started(kind, stage):
        return order.until(lambda: namespace.get(kind, f"ratecast-{stage}"))

    started("Job", "enrich")
    node.run_next("job-name=ratecast-enrich").finish()

    prepare_on_kubernetes(node, started("SparkApplication", "prepare"))
    namespace.set_status("SparkApplication", "ratecast-prepare", SPARK_DONE)

    with nodes.network():
        nodes.ip("address add 10.77.0.2/24 dev nodes")
        train_through_a_preemption(node, started("RayJob", "train")["spec"], out)
    namespace.set_status("RayJob", "ratecast-train", RAY_DONE)

    recommend_in_the_driver(node, started("SparkApplication", "recommend")["spec"])
    namespace.set_status("SparkApplication", "ratecast-recommend", SPARK_DONE)
    order.finish()
    eventually(lambda: namespace.get("Job", job)["status"].get("succeeded"))

    on_laptop = {"out": tmp_path / "laptop", "engine": "duckdb", "training.workers": None}
    alone = ratecast.run(CPU, set=settings | on_laptop)
    assert_same(out.uri + "/dataset", tmp_path / "laptop/dataset")
    result = Store(out / "model", "model").open().manifest["result"]
    assert result["resumed"] and result["workers"] == 2 and result["gate"]["held_out"]["rows"] == result["rows"]
    assert result["rmse"] == pytest.approx(alone.stages["train"].rmse, abs=1e-3)
    table = pq.read_table((out / "recommendations.parquet").open())
    assert len(table) == 3000
    assert_same_rows(table, ratecast.recommend((out / "model").uri).table)
    assert_serves(server, ratecast.load((out / "model").uri))
    logs = "".join(file.read_text(errors="replace") for file in node.folder.glob("*/log"))
    assert SECRET not in logs and credentials["AWS_SECRET_ACCESS_KEY"] not in logs


def start_serving(node):
    """Before there is a model, as after a first `kubectl apply`."""
    node.namespace.add_secret("ratecast-token", {"token": TOKEN})
    template = node.namespace.get("Deployment", "ratecast-serve")["spec"]["template"]
    server = node.run(node.namespace.call("POST", "Pod", "", as_pod(template, "server")))
    server.until(lambda: "Serving" in server.log)
    assert [ask(server, probe).status_code for probe in ("livenessProbe", "readinessProbe")] == [204, 503]
    return server


def ask(server, probe=None, **request):
    (container,) = server.pod["spec"]["containers"]
    method, path = ("GET", container[probe]["httpGet"]["path"]) if probe else ("POST", "/recommend")
    url = f"http://127.0.0.1:{container['ports'][0]['containerPort']}{path}"
    return httpx.request(method, url, timeout=100, trust_env=False, **request)


def assert_serves(server, model):
    server.until(lambda: ask(server, "readinessProbe").json().get("generation") == model.manifest["generation"])
    body = {"user": "1"}
    assert ask(server, json=body).status_code == 401
    rows = ask(server, json=body, headers={"Authorization": f"Bearer {TOKEN}"}).json()["rows"]
    assert [row["item"] for row in rows] == ratecast.recommend(model, ["1"]).table["item"].to_pylist()


def prepare_on_kubernetes(node, application):
    """The driver asks the server for its executor, with its own account."""
    spark_submit(node.namespace, application, node.folder)
    driver = node.run_next("spark-role=driver")
    executor = node.run(driver.until(lambda: node.pending("spark-role=executor"))[0])
    assert "kube-api-access" not in str(executor.pod["spec"]["volumes"])
    assert executor.pod["metadata"]["labels"]["from"] == "secret"
    for pod in (driver.pod, executor.pod):
        assert SECRET not in str(pod)
        assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "2", "memory": "4Gi"}
        assert pod["metadata"]["labels"]["ratecast/engine"] == "spark"
    log = driver.finish()
    assert "20,000 ratings" in log and "on k8s://" in log and "forbidden" not in log.lower() and " ERROR " not in log, (
        log
    )
    assert not node.namespace.find("Pod", "spark-role=executor")


def tuning_entrypoint():
    """With flags for the `tune` section, since the head has the training's config."""
    (job,) = of_kind(ratecast.k8s(CPU, set={"tune.trials": 1}), "RayJob")
    return f"{job['spec']['entrypoint']} --set tune.trials=1 --set training.workers=1 --set model.epochs=2"


def train_through_a_preemption(node, spec, out):
    cluster, token, dashboard = spec["rayClusterSpec"], secrets.token_hex(32), nodes.JOBS_ADDRESS

    def run(pod, address=nodes.HEAD):
        return node.run(node.namespace.call("POST", "Pod", "", pod), address)

    def start(group, name, address, /, **flags):
        running = run(ray_node(group, name, token, node_ip_address=address, **flags), address)
        running.until(lambda: "Ray runtime started" in running.log)
        return running

    def start_worker(name, environment=None):
        flags = {"address": nodes.ADDRESS, "dashboard_agent_listen_port": 0, "min_worker_port": 20000}
        group = cluster["workerGroupSpecs"][0]
        return start(group, name, "10.77.0.2", environment=environment, max_worker_port=29999, **flags)

    def is_second_checkpoint(request):
        """The first worker gets no further, however long the test takes to kill it."""
        if is_training.is_set() and b"/checkpoint/generation-" in request and checkpoint.exists():
            is_held.set()
        return is_held.is_set()

    is_training, is_held, checkpoint = Event(), Event(), out / "model/checkpoint/manifest.json"
    head = start(cluster["headGroupSpec"], "head", nodes.HEAD, head=True, dashboard_host=nodes.HEAD)
    tuner = run(ray_submitter(spec | {"entrypoint": tuning_entrypoint()}, "tuner", token, dashboard))
    with relay(os.environ["AWS_ENDPOINT_URL"], is_second_checkpoint) as store:
        worker = start_worker("worker-1", {"AWS_ENDPOINT_URL": store})  # after the job, as from an autoscaler
        assert "Best of 1" in tuner.finish()

        is_training.set()
        submitter = run(ray_submitter(spec, "submitter", token, dashboard))
        submitter.until(is_held.is_set)
        worker.preempt()
    worker = start_worker("worker-2")
    assert "Starting again from the last checkpoint" in submitter.finish()
    worker.preempt()
    head.preempt()


def recommend_in_the_driver(node, spec):
    """The driver's pod and arguments. `prepare` has shown its executors' pods, and tests/spark scores on a cluster."""
    conf = spec["sparkConf"] | {"spark.driver.host": "127.0.0.1", "spark.pyspark.python": "python"}
    arguments = ["driver", "--master=local[1]", *(f"--conf={key}={value}" for key, value in conf.items())]
    arguments += [spec["mainApplicationFile"], *spec["arguments"]]
    bound = [{"name": "SPARK_DRIVER_BIND_ADDRESS", "value": "127.0.0.1"}]
    pod = as_pod(spec["driver"]["template"], "driver", args=arguments, env=bound)
    assert "on local[1]" in node.run(node.namespace.call("POST", "Pod", "", pod)).finish()
