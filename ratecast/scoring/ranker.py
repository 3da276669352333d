"""Users' best items, by index: by exposure times the chance of liking, or by predicted rating."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ratecast.config.recommend import RankBy
from ratecast.models.exposure import Exposure
from ratecast.models.predictor import Predictor
from ratecast.models.scorer import Scorer
from ratecast.scoring import selection
from ratecast.scoring.folded import Folded, Rank

BLOCK_SCORES, MOST_SCORES = 1 << 21, 1 << 25  # the first stay in cache; the second bound the memory
LEAST_BLOCK = 192  # users: fewer would wait on memory for the items' vectors
LEAST_EXPOSURE = np.float32(1e-9)  # below it exposures tie, and the chance of liking decides
SOFTNESS = 0.75  # of the step from disliking to liking, on 1..5
RESCORED, RESCORED_PER_ITEM = 1000, 10  # the most exposed items that can be listed, in all and for each one wanted


class Shelf:
    """The items to choose from, with what ranking them needs. It is kept between calls, and shared by threads."""

    def __init__(self, items: np.ndarray, scorer: Scorer, exposure: Exposure) -> None:
        """`items` is sorted."""
        self.items, self.catalogue = items, exposure.item_vectors
        self.scorer = scorer.base if isinstance(scorer, Folded) else scorer
        self.columns = np.full(len(self.catalogue), -1, np.int32)
        self.columns[items] = np.arange(len(items))
        self.uncovered = np.flatnonzero(~scorer.item_covered[items])
        self.features: np.ndarray | None = None

    @property
    def block_size(self) -> int:
        """How many users are scored at once."""
        width = max(len(self.items), 256)
        return max(1, min(max(LEAST_BLOCK, BLOCK_SCORES // width), MOST_SCORES // width))

    @cached_property
    def vectors(self) -> np.ndarray:
        return self._own(self.catalogue)

    @cached_property
    def rank(self) -> Rank:
        return self.scorer.ranker(self.items)

    def ranker(self, scorer: Scorer) -> Rank:
        if not isinstance(scorer, Folded):
            return self.rank
        if self.features is None:
            self.features = self._own(scorer.change.item_vectors)
        return scorer.ranker_from(self.rank, self.features, self.items)

    def rule_out(self, scores: np.ndarray, rows: np.ndarray, items: np.ndarray) -> None:
        columns = items if len(self.items) == len(self.columns) else self.columns[items]
        cells = rows * len(self.items) + columns
        scores.reshape(-1)[cells if columns is items else cells[columns >= 0]] = -np.inf

    def _own(self, table: np.ndarray) -> np.ndarray:
        return table if len(self.items) == len(table) else table[self.items]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("vectors", "rank")}


@dataclass(frozen=True)
class Lists:
    """An entry for each listed item, by user and then rank."""

    rows: np.ndarray  # positions among the users asked about
    ranks: np.ndarray  # from 0
    items: np.ndarray
    scores: np.ndarray  # what they were ranked by
    predicted: np.ndarray  # on 1..5, unclipped


@dataclass(frozen=True)
class Ranker:
    predictor: Predictor
    exposure: Exposure
    shelf: Shelf
    relevant: float  # on the user's scale
    rank_by: RankBy

    def best(self, users: np.ndarray, ruled_out: tuple[np.ndarray, np.ndarray], top: int) -> Lists:
        """For a block of users; -1 is a stranger. `ruled_out` holds positions in `users`, and items."""
        if not len(users) or not len(self.shelf.items):
            none = np.zeros(0, np.int64)
            return Lists(none, none, none, np.zeros(0), np.zeros(0, np.float32))
        by_rating, top = self.rank_by == "rating", min(top, len(self.shelf.items))
        table = self._ratings(users) if by_rating else self.exposure.of_users(users) @ self.shelf.vectors.T
        self.shelf.rule_out(table, *ruled_out)
        rows, items, scores, predicted = (self._by_rating if by_rating else self._by_blend)(users, table, top)
        kept, ranks = selection.leading(rows, scores, top)
        shown = self.predictor.scale.outward(scores[kept], clip=False) if by_rating else scores[kept].astype(np.float64)
        return Lists(rows[kept], ranks, items[kept], shown, predicted[kept])

    def liking(self, predicted: np.ndarray) -> np.ndarray:
        """The chance of a relevant rating: even at half a step of 1..5 below it."""
        even = self.predictor.scale.inward(np.array(self.relevant)) - np.float32(0.5)
        return 1 / (1 + np.exp(np.minimum((even - predicted) / SOFTNESS, 30)))

    def _ratings(self, users: np.ndarray) -> np.ndarray:
        """Right but for a constant in each row, or close enough for the scorer's shortlist."""
        predictor, items, uncovered = self.predictor, self.shelf.items, self.shelf.uncovered
        table = np.ascontiguousarray(self.shelf.ranker(predictor.scorer)(users), np.float32)
        if len(uncovered):
            column = predictor.scorer.item_covered[items].argmax()
            constant = table[:, column] - predictor.scores(users, np.full(len(users), items[column]))
            offsets = constant + predictor.baseline.mean + predictor.baseline.user[users]
            table[:, uncovered] = offsets[:, None] + predictor.baseline.item[items[uncovered]]
        if (strangers := (users < 0) | ~predictor.user_known[users]).any():
            table[strangers] = predictor.baseline.item[items]
        return table

    def _by_rating(self, users: np.ndarray, table: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
        floor = selection.floors(table, self.predictor.scorer.shortlist(top))
        rows, items = self._pairs(selection.reaching(table, floor))
        predicted = self.predictor.scores(users[rows], items)
        return rows, items, predicted, predicted

    def _by_blend(self, users: np.ndarray, table: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
        """No item scores above its exposure. So the most exposed set a bar, and only those above it need a rating."""
        most, exposures = max(RESCORED, RESCORED_PER_ITEM * top), table.reshape(-1)
        maxima = selection.condensed(table, most)
        # A wide table is read once, for all the cells that may be needed.
        pool = None if maxima is table else selection.reaching(table, selection.floors(maxima, most))

        def reaching(floor: np.ndarray) -> np.ndarray:
            if pool is None:
                return selection.reaching(table, floor)
            return pool[exposures[pool] >= floor[pool // table.shape[1]]]

        first_floor = selection.floors(maxima, 2 * top)
        cells = reaching(first_floor)
        rows, items = self._pairs(cells)
        first = self.predictor.scores(users[rows], items)
        scores = np.maximum(exposures[cells], LEAST_EXPOSURE) * self.liking(first)
        bar = selection.least_leading(rows, scores, top, len(users))

        floor = np.minimum(np.where(bar > LEAST_EXPOSURE, bar, selection.LOWEST), first_floor)
        cells = reaching(floor)
        counts = np.diff(np.searchsorted(cells, np.arange(len(users) + 1) * table.shape[1]))
        if pool is None and len(crowded := np.flatnonzero(counts > most)):
            floor[crowded] = np.minimum(selection.floors(table[crowded], most), first_floor[crowded])
            cells = reaching(floor)
        (rows, items), exposed = self._pairs(cells), exposures[cells]
        predicted, is_first = np.empty(len(cells), np.float32), exposed >= first_floor[rows]
        rest = np.flatnonzero(~is_first)
        predicted[is_first], predicted[rest] = first, self.predictor.scores(users[rows[rest]], items[rest])
        scores = np.maximum(exposed, LEAST_EXPOSURE) * self.liking(predicted)
        kept = np.flatnonzero(scores >= bar[rows] * np.float32(1 - 1e-6))
        return rows[kept], items[kept], scores[kept], predicted[kept]

    def _pairs(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = cells // len(self.shelf.items)
        return rows, self.shelf.items[cells - rows * len(self.shelf.items)]
