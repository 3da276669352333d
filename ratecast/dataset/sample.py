"""Generated ratings of any size: long-tailed users and items, planted tastes, and item data that carries signal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ratecast.errors import InputError

GENRES = "Action Adventure Animation Comedy Crime Documentary Drama Fantasy Horror Musical Romance Western".split()  # noqa: SIM905
LANGUAGES = "English French Japanese Spanish German Italian Hindi Korean".split()  # noqa: SIM905
ADJECTIVES = "Silent Crimson Hidden Last Broken Golden Distant Frozen Wild Hollow Bright Lost Iron Quiet Amber".split()  # noqa: SIM905
NOUNS = "Harbour Garden Signal Orchard Empire River Lantern Voyage Mirror Summer Engine Island Letter Bridge".split()  # noqa: SIM905
RESOURCE, ONTOLOGY = "http://example.org/resource/", "http://dbpedia.org/ontology/"
TASTES = 8
BATCH_RATINGS = 1 << 19
START, SPAN = 1_577_836_800, 5 * 365 * 86_400  # five years from 2020


@dataclass(frozen=True)
class Shape:
    ratings: int
    users: int
    items: int

    @classmethod
    def of(cls, ratings: int, users: int | None = None, items: int | None = None) -> Shape:
        """Unless given, users and items grow with the ratings as they do from MovieLens 100K to Netflix."""
        if not 100 <= ratings <= 10**11:
            raise InputError(f"A sample has from 100 to 100 billion ratings, not {ratings:,}.")
        users = max(20, round(0.05 * ratings**0.87)) if users is None else users
        items = max(30, round(12 * ratings**0.41)) if items is None else items
        if not (1 <= users <= ratings <= users * (items // 2) and max(users, items) < 1 << 31):
            raise InputError(
                f"{users:,} users cannot give {ratings:,} ratings of {items:,} items: each rates at least one item, "
                "and at most half of them."
            )
        return cls(ratings, users, items)


class Sample:
    """Memory grows with the users and items, and not with the ratings."""

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        self.shape, self.seed = shape, seed
        random, count = np.random.default_rng([seed, 0]), shape.items
        self.genres = random.integers(len(GENRES), size=(count, 2))
        self.language = np.minimum(random.geometric(0.4, count), len(LANGUAGES)) - 1
        self.director = random.integers(max(2, count // 12), size=count)
        self.year = 2020 - np.minimum(random.geometric(0.05, count), 90)

        def effect(labels: np.ndarray) -> np.ndarray:
            return random.standard_normal((labels.max() + 1, TASTES + 1), np.float32)[labels]

        # An item's tastes and its quality come from its genres, language and director, and a little from itself.
        traits = 0.35 * effect(self.genres).sum(1) + 0.45 * effect(self.language) + 0.6 * effect(self.director)
        traits += 0.4 * effect(np.arange(count))
        self.vectors = traits[:, :TASTES]
        self.quality = 0.35 * traits[:, TASTES] + 0.004 * (2000 - self.year)
        self.by_popularity = random.permutation(count)

    def ratings(self) -> Iterator[pa.RecordBatch]:
        """Exactly `shape.ratings` rows, with no pair repeated."""
        counts = self._ratings_per_user()
        ends = np.cumsum(counts)
        cuts = np.unique([0, *np.searchsorted(ends, range(BATCH_RATINGS, ends[-1], BATCH_RATINGS)), len(counts)])
        for start, stop in pairwise(cuts):
            random, own = np.random.default_rng([self.seed, 2, start]), counts[start:stop]
            user = np.repeat(np.arange(len(own)), own)
            item = self._distinct_items(random, user, own)
            tastes = random.standard_normal((len(own), TASTES), np.float32)
            liking = 0.22 * np.vecdot(tastes[user], self.vectors[item]) + random.normal(0, 0.35, len(own))[user]
            rating = np.clip(np.rint(3.5 + self.quality[item] + liking + random.normal(0, 0.5, len(user))), 1, 5)
            columns = [
                user + start + 1,
                item + 1,
                rating.astype(np.int8),
                START + random.integers(SPAN, size=len(user)),
            ]
            yield pa.record_batch(columns, ["user", "item", "rating", "timestamp"])

    def items(self) -> pa.Table:
        return pa.table(
            {
                "item": np.arange(1, self.shape.items + 1),
                "title": [f"{name} ({year})" for name, year in zip(self.names, self.year, strict=True)],
                "genres": ["|".join(GENRES[at] for at in sorted(set(pair))) for pair in self.genres.tolist()],
            }
        )

    def triples(self) -> Iterator[str]:
        """N-Triples in DBpedia's vocabulary. The language and the director are in the graph alone."""
        for name, year, language, director in zip(self.names, self.year, self.language, self.director, strict=True):
            film = f"<{RESOURCE}{name.replace(' ', '_')}>"
            yield (
                f"{film} <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <{ONTOLOGY}Film> .\n"
                f'{film} <http://www.w3.org/2000/01/rdf-schema#label> "{name}"@en .\n'
                f'{film} <{ONTOLOGY}releaseDate> "{year}-06-01"^^<http://www.w3.org/2001/XMLSchema#date> .\n'
                f"{film} <{ONTOLOGY}language> <{RESOURCE}{LANGUAGES[language]}_language> .\n"
                f"{film} <{ONTOLOGY}director> <{RESOURCE}Director_{director + 1}> .\n"
            )

    @cached_property
    def names(self) -> list[str]:
        names = []
        for item in range(self.shape.items):
            part, pair = divmod(item, len(ADJECTIVES) * len(NOUNS))
            sequel = f" {part + 1}" if part else ""
            names.append(f"The {ADJECTIVES[pair % len(ADJECTIVES)]} {NOUNS[pair % len(NOUNS)]}{sequel}")
        return names

    def _ratings_per_user(self) -> np.ndarray:
        random, most = np.random.default_rng([self.seed, 1]), self.shape.items // 2
        activity, counts = random.lognormal(0, 1, self.shape.users), np.ones(self.shape.users, np.int64)
        while left := self.shape.ratings - counts.sum():
            weights = activity * (counts < most)
            counts = np.minimum(counts + random.multinomial(left, weights / weights.sum()), most)
        return counts

    def _distinct_items(self, random: np.random.Generator, user: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Draw popularity ranks from a long tail, and make them distinct by spreading each user's sorted draws."""
        room = self.shape.items - counts[user] + 1
        head = self.shape.items / 100
        draws = np.minimum(head * np.expm1(random.random(len(user)) * np.log1p(room / head)), room - 1).astype(np.int64)
        ranks = np.sort(user << 32 | draws) & 0xFFFFFFFF
        return self.by_popularity[ranks + np.arange(len(user)) - (np.cumsum(counts) - counts)[user]]
