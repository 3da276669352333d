"""Ratings that are off the scale. One 999, a slip or a code for "none", would stretch it and swamp the error."""

import math
from itertools import accumulate, pairwise

from ratecast.config import Data
from ratecast.etl import sql
from ratecast.etl.engine import Engine
from ratecast.etl.times import SERIAL_DAYS
from ratecast.progress import log

NEVER_WILD = 10
GAP = 4  # times the largest of the other ratings
LEAST_RATINGS, MOST_WILD = 30, 0.01


def mark_off_scale(engine: Engine, data: Data, known: float) -> None:
    """Define `raw`: the rows of `typed`, with a problem on those that are off the scale."""
    engine.define("raw", "SELECT * FROM typed")
    if data.scale:
        low, high = data.scale
        reason = f"rating is outside data.scale, {low:g} to {high:g}"
    elif found := _gap(engine, max(known, NEVER_WILD)):
        (low, high), reason = (-found[0], found[0]), f"rating is over {GAP} times as large as the rest"
        log.warning(
            f"Ratings as large as {found[1]:g} are taken for mistakes, as the rest reach {found[0]:g}. If they are "
            f"real, give the range with --set data.scale=[LOW,HIGH]; if one value means 'not rated', with --unrated."
        )
    else:
        return
    engine.define("raw", sql.ON_SCALE.format(low=low, high=high, reason=reason))


def _gap(engine: Engine, tame: float) -> tuple[float, float] | None:
    """The sizes on either side of a wide gap, beyond which lie few ratings or just one value."""
    if (largest := engine.fetch(sql.LARGEST)["size"][0].as_py() or 0) <= tame:
        return None
    bands = engine.fetch(sql.OCTAVES).sort_by("low").to_pylist()
    below = list(accumulate(band["n"] for band in bands))
    for at, (last, beyond) in enumerate(pairwise(bands)):
        wild, is_code = below[-1] - below[at], at >= 2 and beyond["low"] == bands[-1]["high"]
        is_few = wild <= max(1, MOST_WILD * below[-1]) or (is_code and wild < below[at])
        are_dates = last["high"] <= NEVER_WILD and beyond["low"] >= SERIAL_DAYS[0] and largest <= SERIAL_DAYS[1]
        if (
            (is_few or are_dates)  # a spreadsheet takes 4.5 for the 4th of May
            and below[at] >= LEAST_RATINGS
            and beyond["low"] > max(GAP * last["high"], tame)
            and last["high"]
        ):
            return last["high"], beyond["low"]
    return None


def note_lowest(engine: Engine, source: str, summary: dict[str, float], kept: int, mean: float) -> None:
    """Where most ratings are the lowest, it probably stands for "seen, not rated"."""
    lowest = summary["lowest"]
    if mean <= (lowest + summary["highest"]) / 2:  # else they cannot be, and need no counting
        count = engine.fetch(sql.AT_MOST.format(source=source, rating=lowest))["n"][0].as_py()
        is_two_valued = math.isclose(kept * (mean - lowest), (kept - count) * (summary["highest"] - lowest))
        if count > kept / 2 and not is_two_valued:  # which would leave nothing to learn
            log.warning(
                f"{count / kept:.0%} of the ratings are {lowest:g}, the lowest. If that means 'seen, not rated', "
                f"pass --unrated {lowest:g}."
            )
