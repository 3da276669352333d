"""`train`: ratings or a dataset in, a scored model out."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Unpack

from pyarrow import fs

from ratecast import __version__, models
from ratecast.config import Config
from ratecast.dataset import folder
from ratecast.dataset.folder import Dataset
from ratecast.dataset.splits import split_kind
from ratecast.errors import DivergedError, GateError, InputError
from ratecast.pipeline.engines import load_engine
from ratecast.pipeline.gate import check_data, check_model
from ratecast.pipeline.model_report import write_report
from ratecast.pipeline.prepare import build_dataset, ready_dataset
from ratecast.pipeline.request import Path, Request, Source, TrainOptions
from ratecast.pipeline.results import Trained
from ratecast.storage.location import Location
from ratecast.storage.store import CHECKPOINT, Generation, Store
from ratecast.storage.visibility import marked

WORKING_DATASET = ".ratecast-dataset"  # inside the model's folder, where every worker can reach it


def train(data: Source = None, out: Path | None = None, **options: Unpack[TrainOptions]) -> Trained:
    """Fit a model, score it on a holdout, fit it again on all ratings, and store it in the folder `out`.

    If an earlier call with the same data and settings was interrupted, this one carries on from its checkpoint.
    With a `gate` in the config, a model that is worse than the folder's current one raises `GateError`.
    """
    request = Request.of(options, data)
    return trained(build_model(request, Location.of(request.out(out, "model")), ready_dataset(request)))


def trained(model: Generation) -> Trained:
    return Trained(out=str(model.folder.parent), **model.manifest["result"])


def model_origin(config: Config, dataset: Dataset) -> dict[str, Any]:
    """All that a model depends on."""
    deciding: Any = {"seed": True, "split": True, "model": True, "ranking": True, "training": {"refit", "validation"}}
    return {
        "release": __version__,
        "config": config.model_dump(mode="json", include=deciding),
        "settings": models.resolve(config.model)[1].model_dump(mode="json"),
        "dataset": {key: dataset.manifest[key] for key in ("generation", "config", "inputs", "counts", "features")},
    }


def check_training(config: Config) -> None:
    """Report a wrong setting before any data is read."""
    models.resolve(config.model)
    if config.gate and not config.split.holdout:
        raise InputError("The gate judges a model on its holdout, so split.holdout cannot be 0.")


def build_model(request: Request, out: Location, dataset: Dataset | None, engine: Any = None) -> Generation:
    """`engine` is one that the caller has open; by default, the config decides."""
    from ratecast.pipeline.worker import TrainingJob  # and torch, which a wrong config need not wait for

    config, store, checkpoints = request.config, Store(out, "model"), Store(out / CHECKPOINT, "checkpoint")
    check_training(config)
    with store.writing() as generation:
        checkpoints.sweep()
        (out / WORKING_DATASET).delete()  # a killed run's
        try:
            with nullcontext(engine) if engine else open_engine(config, out) as workers:
                dataset = dataset or build_dataset(request, out / WORKING_DATASET)
                split_kind(config.split, dataset)
                check_data(config, out, dataset)
                with marked(generation):
                    result = workers.train(TrainingJob(dataset.generation, config, checkpoints.folder, generation))
            _carry_over(dataset, generation)
            result |= {"model": config.model.name, "preset": config.model.preset}
            content = model_origin(config, dataset) | {"result": result}
            if config.gate:
                result["gate"] = check_model(config.gate, store, store.draft(generation, content))
            model = store.commit(generation, content)
        except DivergedError, GateError:
            checkpoints.clear()
            raise
        finally:
            (out / WORKING_DATASET).delete()
        checkpoints.clear()
        write_report(model)
    return model


def open_engine(config: Config, out: Location) -> AbstractContextManager[Any]:
    from ratecast.parallel.devices import local_device
    from ratecast.pipeline.worker import InThisProcess

    device = config.training.device if config.ray.address else local_device(config.training.device)
    if config.training.workers is None and config.ray.address is None:
        return nullcontext(InThisProcess(device))
    return load_engine("ray_app.engine").open_engine(config.model_copy(update={"tune": None}), out)


def _carry_over(dataset: Dataset, model: Location) -> None:
    """The LSI projection gives new items the same features; the rejected rows would be lost with a working dataset."""
    source = dataset.generation
    for file in source.files(folder.LSI) + source.files(f"{folder.REJECTED}/"):
        copy = model / file.path.removeprefix(f"{source.folder.path}/")
        copy.parent.make_folder()
        fs.copy_files(file.path, copy.path, file.filesystem, copy.filesystem)
