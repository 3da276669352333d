"""`k8s`: a config as Kubernetes manifests."""

from importlib import metadata
from typing import Unpack

from ratecast.config import Config, ConfigSource
from ratecast.deploy.access import access
from ratecast.deploy.manifests import as_yaml, pipeline
from ratecast.deploy.plan import make_plan, stages_of
from ratecast.errors import InputError, suggest
from ratecast.pipeline.request import Request, TrainOptions
from ratecast.pipeline.results import Manifests

PARTS = ("all", "access", "pipeline")
LIBRARIES = {"ray": "ray", "spark": "pyspark"}  # of each engine, which is also its extra's name


def k8s(config: ConfigSource, /, part: str = "all", **options: Unpack[TrainOptions]) -> Manifests:
    """Manifests that do on a cluster what `run` does here. No data is read, and no cluster is contacted.

    `part` picks the namespace, accounts and network policies (`access`), or all the rest (`pipeline`).
    """
    request = Request.of({**options, "config": config})
    if part not in PARTS:
        raise InputError(f"There is no part '{part}'. {suggest(part, PARTS)}")
    if request.frames:
        raise InputError("A cluster cannot be given a table in memory. Save it where the pods can read it.")
    engines = set(stages_of(request.config).values()) & LIBRARIES.keys()
    plan = make_plan(request.config, {LIBRARIES[engine]: _version(engine) for engine in sorted(engines)})
    parts = {"access": access(plan.settings), "pipeline": pipeline(plan)}
    _check_model(request.config)
    manifests = [own for name, held in parts.items() if part in ("all", name) for own in held]
    return Manifests(list(plan.stages), manifests, as_yaml(manifests))


def _version(engine: str) -> str:
    try:
        return metadata.version(LIBRARIES[engine])
    except metadata.PackageNotFoundError:
        raise InputError(
            f"The manifests state the version of {LIBRARIES[engine]}, which is not installed. "
            f"In ratecast's checkout: pip install -c constraints.txt '.[{engine}]'"
        ) from None


def _check_model(config: Config) -> None:
    """Here a wrong setting costs seconds; on the cluster, every stage before training."""
    from ratecast.pipeline.train import check_training
    from ratecast.search.space import SearchSpace

    check_training(config)
    if config.tune:
        SearchSpace.of(config)
