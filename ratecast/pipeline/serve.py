"""`serve`: a model folder behind HTTP."""

from dataclasses import dataclass
from typing import Unpack

from ratecast.config import load_config
from ratecast.config.serve import Serve
from ratecast.pipeline.engines import missing_extra
from ratecast.pipeline.request import Options, Path, Request
from ratecast.pipeline.results import Result
from ratecast.pipeline.rollback import model_folder


@dataclass(frozen=True)
class Served(Result):
    url: str


def serve(
    model: Path | None = None, host: str | None = None, port: int | None = None, **options: Unpack[Options]
) -> Served:
    """Answer requests until interrupted, with whichever generation of the folder is current."""
    given = {f"serve.{name}": value for name, value in {"host": host, "port": port}.items() if value is not None}
    request = Request.of(options)
    settings, folder = load_config(request.config, given).serve or Serve(), model_folder(request, model)
    try:
        from ratecast.serving.server import serve_folder
    except ModuleNotFoundError as error:
        raise missing_extra("serve", error.name) from None
    return Served(serve_folder(folder, settings))
