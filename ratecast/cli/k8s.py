"""The arguments of `k8s`, and of `stage`, which its pods run."""

from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags
from ratecast.cli.app import ConfigFile, command

Part = Annotated[str, typer.Option(metavar="NAME", help="all, access (namespace, accounts, policies) or pipeline.")]
StageName = Annotated[str, typer.Argument(metavar="STAGE", help="enrich, prepare, train, tune, recommend or serve.")]


@command(flags.TRAINING)
def k8s(file: ConfigFile = None, part: Part = "all", **options: Any) -> Any:
    """Print Kubernetes manifests that run a config's stages on a cluster."""
    return ratecast.k8s(flags.config_file(file, options), part, **options)


@command()
def stage(name: StageName, **options: Any) -> Any:
    """Run one stage of a config, on what the stages before it have stored."""
    from ratecast.pipeline.pod import stage

    return stage(name, **options)
