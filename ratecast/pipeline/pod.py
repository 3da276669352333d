"""`stage`: what each Kubernetes pod runs."""

import os
from typing import Any, Unpack

from ratecast.config import load_config, parse_assignment
from ratecast.deploy.credentials import SECRET_SETTINGS
from ratecast.deploy.names import SERVE
from ratecast.deploy.plan import stages_of
from ratecast.errors import InputError, suggest
from ratecast.pipeline.request import Request, TrainOptions
from ratecast.pipeline.results import Ran
from ratecast.pipeline.serve import Served, serve
from ratecast.storage.location import Location


def stage(name: str, /, **options: Unpack[TrainOptions]) -> Ran | Served:
    """One stage of `run`, on what the stages before it have stored, even if their inputs have changed since.

    `serve` is no stage of a run, but its pods need the same settings.
    """
    request = Request.of({**options, "config": load_config(options.get("config"), _secret_settings())})
    if name == SERVE:
        return serve(config=request.config)
    from ratecast.pipeline.run import Stages

    stages = stages_of(request.config)
    if name not in stages:
        raise InputError(f"The config has no stage '{name}'. {suggest(name, stages)}")
    return Stages(request, Location.of(request.out(None, ""))).carry_out([name])


def _secret_settings() -> dict[str, Any]:
    """A line for each, as `--set` takes it. The usual messages would show the values."""
    try:
        settings = dict(map(parse_assignment, filter(str.strip, os.environ.get(SECRET_SETTINGS, "").splitlines())))
        load_config(settings)
    except InputError:
        raise InputError(f"Each line of {SECRET_SETTINGS} must be a config key, '=' and a valid value.") from None
    return settings
