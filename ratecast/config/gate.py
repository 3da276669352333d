"""The `gate` section."""

from pydantic import Field

from ratecast.config.base import Section


class Gate(Section):
    """When a new model may replace the current one."""

    max_shrink: float = Field(0.05, ge=0, le=1)  # the share of the ratings, users or items that may have gone
    tolerance: float = Field(0.002, ge=0)  # the share by which the RMSE may rise
    confidence: float = Field(0.99, ge=0.5, lt=1)  # how sure it must be that the RMSE has risen by more
