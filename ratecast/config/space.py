"""The values that a search may give one setting."""

from pydantic import Field, model_validator

from ratecast.config.base import Section

Value = bool | int | float | str | None


class Range(Section):
    """From `low` to `high`, both included. A setting that is a whole number gets whole numbers."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _check_order(self) -> Range:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


class Choice(Section):
    choices: list[Value] = Field(min_length=1)


Space = dict[str, Range | Choice]
