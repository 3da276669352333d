"""The dataset and the model inside an output folder, made again only if their inputs have changed."""

from ratecast.dataset.folder import Dataset
from ratecast.pipeline.model_report import write_report
from ratecast.pipeline.prepare import build_dataset, dataset_origin
from ratecast.pipeline.request import Request
from ratecast.pipeline.train import build_model, model_origin
from ratecast.progress import log
from ratecast.storage.location import Location
from ratecast.storage.store import Generation, Store


def current_dataset(request: Request, out: Location) -> tuple[Dataset, bool]:
    """Also whether it was there already."""
    origin = dataset_origin(request)
    stored = None if origin["inputs"] is None else Store(out / "dataset", "dataset").made_from(origin)
    return (Dataset(stored), True) if stored else (build_dataset(request, out / "dataset"), False)


def current_model(request: Request, out: Location, dataset: Dataset) -> tuple[Generation, bool]:
    stored = Store(out / "model", "model").made_from(model_origin(request.config, dataset))
    if stored is None:
        return build_model(request, out / "model", dataset), False
    if "withdrawn" in stored.manifest:
        log.info(f"{out / 'model'} has been rolled back, and stays so until its inputs change")
    write_report(stored)  # the run that stored the model may have been killed before this
    return stored, True
