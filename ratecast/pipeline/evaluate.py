"""`evaluate`: a model's error on a table of ratings, and how many of the liked ones its lists find."""

from dataclasses import dataclass
from typing import Unpack

from ratecast.etl.duckdb_engine import open_engine
from ratecast.etl.job import clean_ratings
from ratecast.etl.later import as_trained, open_later
from ratecast.etl.matching import check_pairs
from ratecast.etl.prepared import prepared_ratings
from ratecast.etl.reading.sources import is_path
from ratecast.evaluation.accuracy import model_scores
from ratecast.pipeline.prepare import stored_dataset
from ratecast.pipeline.request import DataOptions, Path, Source
from ratecast.pipeline.results import Evaluated
from ratecast.pipeline.score import configured, load
from ratecast.pipeline.updates import with_new_items
from ratecast.scoring.model import Model

METRICS = "nDCG {ndcg:.4f}, precision {precision:.4f}, recall {recall:.4f}, MAP {map:.4f}, coverage {coverage:.4f}"


@dataclass(frozen=True, kw_only=True)
class Judged(Evaluated):
    def summary(self) -> list[str]:
        if not self.ranking:
            return ["No rating is high enough to judge lists by. Lower --relevant."] if self.rows else []
        return [
            "Top {top} by {rank_by}, for {users:,} users with ratings of {relevant:g} or more:".format(**self.ranking),
            f"  model       {METRICS.format(**self.ranking)}",
            f"  popularity  {METRICS.format(**self.ranking['popularity'])}",
        ]


def evaluate(
    model: Path | Model,
    ratings: Source,
    *,
    relevant: float | None = None,
    rank_by: str | None = None,
    **options: Unpack[DataOptions],
) -> Evaluated:
    """Score every rating, unknown users and items too, except the pairs that the model trained on.

    Lists of `top` items are judged by the ratings of `relevant` or more. `items` and `facts` describe new items.
    """
    keys = {"ranking.relevant": relevant, "ranking.top": options.get("top"), "recommend.rank_by": rank_by}
    config = configured(options, keys)
    loaded, dataset = with_new_items(load(model), options), stored_dataset(ratings)
    data = as_trained(config.data, loaded.manifest)
    sources = prepared_ratings(dataset, unrated=data.unrated) if dataset else open_later(ratings, data, loaded.manifest)
    if is_path(ratings) and not dataset:
        table, roles = sources[0].table, sources[0].roles
        check_pairs(table, roles["user"], roles["item"], loaded.user_ids, loaded.item_ids, data)
    with open_engine() as engine:
        counts = clean_ratings(engine, sources, data, None, loaded.predictor.scale.size)
        batches = engine.stream("SELECT user_id, item_id, rating FROM merged")
        found = model_scores(loaded, batches, config.ranking, config.rank_by)
    return Judged(**found, merged=counts["merged"], rejected=counts["rejected"])
