"""`sample`: generated ratings, items and a graph, for trying things out and for tests at scale."""

from collections.abc import Iterator
from itertools import islice
from typing import Unpack

import pyarrow as pa

from ratecast.dataset.sample import Sample, Shape
from ratecast.pipeline.request import Options, Path, Request
from ratecast.pipeline.results import Files
from ratecast.pipeline.written import Written
from ratecast.progress import progress
from ratecast.storage.location import Location
from ratecast.storage.tables import write_output

NAMES = ["ratings.csv", "items.csv", "graph.nt"]


def sample(
    out: Path,
    ratings: int = 100_000,
    users: int | None = None,
    items: int | None = None,
    **options: Unpack[Options],
) -> Files:
    """Write `ratings.csv`, `items.csv` and `graph.nt` into the folder `out`. The numbers are counts."""
    made = Sample(Shape.of(ratings, users, items), Request.of(options).config.seed)
    folder = Location.of(out)
    ratings_file, items_file, graph_file = NAMES
    written = Written(folder / ratings_file)  # these names are common, so note which files are ours to replace

    def counted() -> Iterator[pa.RecordBatch]:
        done = 0
        with progress("Generating", ratings) as advance:
            for batch in made.ratings():
                yield batch
                advance(done := done + len(batch))

    with written.together() as stage:
        written.check_replaceable(NAMES)
        write_output(stage / ratings_file, counted())
        written.write(folder / items_file, made.items())
        with (stage / graph_file).create() as graph:
            triples = made.triples()
            while text := "".join(islice(triples, 10_000)):
                graph.write(text.encode())
    return Files(str(folder), NAMES)
