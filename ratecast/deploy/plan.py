"""What a config means on a cluster: its stages, its sizes, and the config that its pods read."""

import math
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ratecast import __version__
from ratecast.config import Config
from ratecast.config.kubernetes import Kubernetes
from ratecast.config.paths import change_paths
from ratecast.config.stages import stage_names
from ratecast.deploy.credentials import check_public
from ratecast.deploy.names import SERVE_PORT
from ratecast.errors import InputError
from ratecast.storage.tables import SUFFIXES

# A new node, and its pull of an image of several GB, take longer than anything on a standing cluster.
RAY_PATIENCE = {"grow_seconds": 300, "wait_seconds": 1800}
SPARK_PATIENCE = {"wait_seconds": 1800}
TRIALS_AT_ONCE = 4


@dataclass(frozen=True)
class Plan:
    settings: Kubernetes
    stages: dict[str, str]  # each one's engine, in order: job, spark or ray
    config: dict[str, Any]  # for the pods
    spark_conf: dict[str, str]
    gpus: int  # of each Ray worker pod
    max_pods: int
    versions: Mapping[str, str]  # of ray and pyspark

    @property
    def image(self) -> str:
        return self.settings.image or f"ratecast:{__version__}-cpu"

    @property
    def worker_image(self) -> str:
        return (self.settings.gpu_image or f"ratecast:{__version__}-cuda") if self.gpus else self.image


def stages_of(config: Config) -> dict[str, str]:
    data = config.data
    named = [source for source in (data.ratings, data.table, data.query) if source is not None]
    if len(named) != 1:
        raise InputError("Name the ratings once in the config: as data.ratings, data.table or data.query.")
    if data.ratings is None and config.engine != "spark" and "engine" in config.model_fields_set:
        raise InputError("Only Spark reads data.table and data.query. Set engine: spark.")
    if config.graph and data.items is None:
        raise InputError("The graph section links the items of data.items, which the config does not name.")
    on_spark = {"prepare": config.engine == "spark" or data.ratings is None, "recommend": config.engine == "spark"}
    return {
        name: "ray" if name in ("train", "tune") else "spark" if on_spark.get(name) else "job"
        for name in stage_names(config)
    }


def make_plan(config: Config, versions: Mapping[str, str]) -> Plan:
    if config.out is None:
        raise InputError("`k8s` needs `out` in the config: a bucket's URI, or a folder on kubernetes.volume.")
    if config.graph and not config.graph.sources:
        raise InputError("Name the graph in graph.sources: dbpedia, an endpoint's URL, or RDF files.")
    if config.recommend and not config.recommend.file.lower().endswith(SUFFIXES):
        raise InputError(f"recommend.file must end in {', '.join(SUFFIXES)}.")
    stages, gpus = stages_of(config), _gpus(config)
    tree = config.model_dump(mode="json", exclude_unset=True, exclude={"kubernetes"})
    check_public({name: section for name, section in tree.items() if name not in ("spark", "ray")})
    change_paths(tree, partial(_shared, settings=config.kubernetes))
    # The laptop's addresses mean nothing here, and spark.conf reaches Spark through its operator.
    tree["spark"] = SPARK_PATIENCE | config.spark.model_dump(exclude_unset=True, exclude={"master", "conf"})
    tree["ray"] = RAY_PATIENCE | config.ray.model_dump(exclude_unset=True, exclude={"jobs_address"})
    tree["ray"]["address"] = "auto"
    if config.serve:
        tree["serve"] |= {"host": "0.0.0.0", "port": SERVE_PORT, "wait": True}  # it is applied before the first run
    tree.setdefault("training", {})["device"] = "cuda" if gpus else "cpu"  # `auto` sees only GPUs that are up
    return Plan(config.kubernetes, stages, tree, config.spark.conf, gpus, _size_ray(tree, config, gpus), versions)


def _gpus(config: Config) -> int:
    settings, device = config.kubernetes, config.training.device
    gpus = int(device == "cuda") if settings.worker.gpus is None else settings.worker.gpus
    if device == ("cpu" if gpus else "cuda"):
        raise InputError(f"training.device is {device}, and kubernetes.worker.gpus is {gpus}. Change one of them.")
    if gpus and settings.image and not settings.gpu_image:
        raise InputError("Workers with GPUs need kubernetes.gpu_image: the Dockerfile's cuda target.")
    return gpus


def _size_ray(tree: dict[str, Any], config: Config, gpus: int) -> int:
    """Fill in the threads and the trials at once that suit the pods. Return the most pods to grow to."""
    pod, workers, tune = config.kubernetes.worker, config.training.workers or 1, config.tune
    gpu_slots = int(gpus / (tune.gpu_share if tune and workers == 1 else 1))
    threads = tree["ray"]["cpus_per_worker"] = config.ray.cpus_per_worker or max(1, pod.cpus // (gpu_slots or 1))
    if threads > pod.cpus:
        raise InputError(f"ray.cpus_per_worker is {threads}, more than the {pod.cpus} of kubernetes.worker.cpus.")
    per_pod = min(pod.cpus // threads, gpu_slots or pod.cpus)
    at_once = 1
    if tune:  # left alone, a search keeps to the pods that are up when it starts
        fitting = max(1, pod.max_pods * per_pod // workers) if pod.max_pods else TRIALS_AT_ONCE
        at_once = tree["tune"]["parallel"] = tune.parallel or fitting
    most = pod.max_pods or max(pod.min_pods, math.ceil(workers * at_once / per_pod))
    if most < pod.min_pods:
        raise InputError(f"kubernetes.worker.min_pods is {pod.min_pods}, more than max_pods.")
    if most * per_pod < workers:
        raise InputError(
            f"{workers} training workers need {math.ceil(workers / per_pod)} pods, and kubernetes.worker.max_pods "
            f"is {most}. Raise it, or ask for fewer workers."
        )
    return most


def _shared(path: str, key: str, settings: Kubernetes) -> str:
    """A pod's own disk is lost with it, and no other pod sees it."""
    local, root = path.removeprefix("file://"), settings.volume_path
    if "://" in local:
        return path
    if settings.volume is None:
        raise InputError(
            f"{key} is '{path}', which the cluster's pods cannot see. Give a URI such as s3://BUCKET/..., "
            "or name a ReadWriteMany claim in kubernetes.volume."
        )
    mounted = posixpath.normpath(posixpath.join(root, local))
    if local.startswith("~") or not f"{mounted}/".startswith(f"{root}/"):
        raise InputError(
            f"{key} is '{path}', which is outside the volume at {root}. "
            "Give a path inside it, or change kubernetes.volume_path."
        )
    return mounted
