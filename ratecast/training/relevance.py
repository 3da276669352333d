"""Which ratings count as a liking."""

from typing import TYPE_CHECKING

import numpy as np

from ratecast.models.predictor import Scale

if TYPE_CHECKING:
    from ratecast.parallel.group import Group  # and torch, which `evaluate` does without

TOP = 0.75  # of the scale, or else of the ratings
FEWEST = 0.01  # of the ratings. The top of a scale that holds fewer is a long tail, as of play counts


def relevant_rating(ratings: np.ndarray, scale: Scale, given: float | None, group: Group) -> float:
    """The least rating that is a liking, from each worker's float32 training `ratings`."""
    if given is not None:
        return given
    usual = scale.low + TOP * (scale.high - scale.low)
    reaching, count = group.total([np.count_nonzero(ratings >= np.float32(usual)), len(ratings)])
    if reaching >= FEWEST * count:
        return usual
    # Counted by their leading 16 bits, which keep whole numbers up to 256, so that workers can add their counts.
    counts = group.total(np.bincount(ratings.view(np.uint32) >> 16, minlength=1 << 16))
    values = (np.flatnonzero(counts).astype(np.uint32) << 16).view(np.float32)
    quartile = np.quantile(values, TOP, weights=counts[counts > 0], method="inverted_cdf")
    return float(values[(values >= quartile) & (values > scale.low)].min(initial=usual))
