"""`run`: every stage that a config names, skipping those whose inputs have not changed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

from ratecast.config import ConfigSource, load_config
from ratecast.config.paths import LISTS
from ratecast.config.stages import stage_names
from ratecast.dataset.folder import Dataset
from ratecast.errors import InputError
from ratecast.etl.facts import joined_facts, read_facts
from ratecast.etl.reading.sources import find_files, is_path
from ratecast.pipeline.enrich import FACTS, build_facts, facts_origin
from ratecast.pipeline.prepare import prepared, ready_dataset
from ratecast.pipeline.request import Request, TrainOptions
from ratecast.pipeline.results import Enriched, Ran, Result, Rows
from ratecast.pipeline.score import recommend
from ratecast.pipeline.stages import current_dataset, current_model
from ratecast.pipeline.train import check_training, trained
from ratecast.pipeline.tune import check_search, search_and_train
from ratecast.pipeline.written import Written
from ratecast.progress import log
from ratecast.storage.fingerprints import fingerprint
from ratecast.storage.location import Location
from ratecast.storage.locks import exclusive
from ratecast.storage.store import Generation, Store

ALL_FACTS = ".ratecast-all-facts.parquet"


def run(config: ConfigSource, /, **options: Unpack[TrainOptions]) -> Ran:
    """Prepare into `out/dataset` and train into `out/model`.

    A `graph` section first enriches the items into `out/facts.parquet`; a `tune` section searches for the model's
    settings; a `recommend` section recommends for all users.
    """
    request = Request.of({**options, "config": config})
    if request.config.out is None:
        raise InputError("`run` needs `out` in the config: the folder for its dataset, model and recommendations.")
    return Stages(request, Location.of(request.config.out)).carry_out(stage_names(request.config))


@dataclass
class Stages:
    """A config's stages. Each works on what the one before it made, here or in another process.

    Each returns its result, and whether it had been done before.
    """

    request: Request
    out: Location

    def carry_out(self, names: list[str]) -> Ran:
        config, ran = self.request.config, Ran({}, [])
        if {"train", "tune"} & set(names):  # a wrong setting is reported before any stage starts
            check_training(config)
        if "tune" in names:
            check_search(config, self.out)
        with exclusive(self.out, "run"):  # else two runs could leave one's dataset with the other's model
            for name in names:
                if name == "prepare" and ready_dataset(self.enriched):
                    log.info("Nothing to prepare: the ratings are a dataset already")
                    continue
                ran.stages[name], skipped = getattr(self, name)()
                if skipped:
                    log.info(f"Skipping {name}: its inputs have not changed")
                    ran.skipped.append(name)
        return ran

    def enrich(self) -> tuple[Result, bool]:
        assert self.request.config.graph
        file, refresh = self.out / FACTS, self.request.config.graph.refresh
        stored = None if refresh else Written(file).result(facts_origin(self.request))
        return (Enriched(**stored), True) if stored else (build_facts(self.request, file), False)

    def prepare(self) -> tuple[Result, bool]:
        self.dataset, skipped = current_dataset(self.enriched, self.out)
        return prepared(self.dataset), skipped

    def train(self) -> tuple[Result, bool]:
        self.model, skipped = current_model(self.enriched, self.out, self.dataset)
        return trained(self.model), skipped

    def tune(self) -> tuple[Result, bool]:
        self.model, tuned, skipped = search_and_train(self.enriched, self.out, self.dataset)
        return tuned, skipped

    def recommend(self) -> tuple[Result, bool]:
        config = self.request.config
        assert config.recommend
        written = Written(self.out / config.recommend.file)
        settings = config.recommend.model_dump(mode="json")
        lists = [fingerprint(find_files(settings[name], name)) for name in LISTS if settings[name] is not None]
        origin = [self.model.folder.name, settings, lists]
        if (rows := written.result(origin)) is not None:
            return Rows(rows, str(written.file)), True
        result = recommend(self.model.folder.parent.uri, out=written.file.uri, config=config)
        written.finish(origin, result.rows)
        return result, False

    @cached_property
    def enriched(self) -> Request:
        if self.request.config.graph is None:
            return self.request
        found = Written(self.out / FACTS).finished.get("result")
        if found is None:
            raise InputError(f"{self.out / FACTS} is missing or unfinished. Run the stage `enrich` first.")
        return with_facts(self.request, self.out / FACTS) if found["facts"] else self.request

    @cached_property
    def dataset(self) -> Dataset:
        return ready_dataset(self.enriched) or Dataset.open(self.out / "dataset")

    @cached_property
    def model(self) -> Generation:
        return Store(self.out / "model", "model").open()


def with_facts(request: Request, file: Location) -> Request:
    """The request with the graph's facts in `file` added to its own."""
    data, own = request.config.data, request.source("facts")
    if own is not None:
        both = Written(file.parent / ALL_FACTS)
        origin = [fingerprint([file, *find_files(own, "facts")]), data.encoding] if is_path(own) else None
        if both.result(origin) is None:  # else the new file's time of change would make the dataset look stale
            both.write(both.file, joined_facts(read_facts(file, data), read_facts(own, data)))
            both.finish(origin, True)
        file = both.file
    frames = {name: frame for name, frame in request.frames.items() if name != "facts"}
    return Request(load_config(request.config, {"data.facts": file.uri}), frames)
