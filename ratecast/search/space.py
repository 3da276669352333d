"""What a search varies: the model's own space, with the user's changes."""

import math
from dataclasses import dataclass
from typing import Any, get_args

from ratecast import models
from ratecast.config import Config, Model
from ratecast.config.space import Choice, Range, Space
from ratecast.errors import InputError

Point = dict[str, Any]


@dataclass(frozen=True)
class SearchSpace:
    model: Model  # with the pinned settings, which every trial has
    dimensions: Space
    whole: frozenset[str]  # the settings that are whole numbers

    @classmethod
    def of(cls, config: Config) -> SearchSpace:
        """A setting that the config gives a value is pinned, unless `tune.space` names it."""
        trainer, settings = models.resolve(config.model)
        given, extra = config.tune.space if config.tune else {}, config.model.model_extra or {}
        dimensions = {name: own for name, own in trainer.space.items() if name not in extra} | given
        pinned = {name: value for name, value in extra.items() if name not in given}
        kinds = {name: field.annotation for name, field in type(settings).model_fields.items()}
        whole = frozenset(name for name, kind in kinds.items() if int in (kind, *get_args(kind)))
        base = Model(name=config.model.name, preset=config.model.preset)
        for name, dimension in given.items():
            values = dimension.choices if isinstance(dimension, Choice) else [dimension.low, dimension.high]
            checked = list(dict.fromkeys(_checked(base, name, value) for value in values))
            if len(checked) == 1:
                pinned[name] = checked[0]
                del dimensions[name]
            elif isinstance(dimension, Choice):
                dimensions[name] = Choice(choices=checked)
        if not dimensions:
            raise InputError("Every setting of the search space is pinned. Free one, or use `ratecast train`.")
        return cls(base.model_copy(update=pinned), dimensions, whole)

    @property
    def presets(self) -> list[str]:
        """The first trials run these as they are."""
        return list(dict.fromkeys(["default", self.model.preset]))

    def model_at(self, preset: str, point: Point) -> Model:
        return Model(**self.model.model_dump() | {"preset": preset} | point)

    def point_of(self, preset: str) -> Point:
        settings = models.resolve(self.model_at(preset, {}))[1]
        return {name: getattr(settings, name) for name in self.dimensions}

    def value(self, name: str, position: float) -> Any:
        """A position is a choice's index, or lies between 0 and 1 along a range."""
        dimension = self.dimensions[name]
        if isinstance(dimension, Choice):
            return dimension.choices[int(position)]
        low, high = _ends(dimension)
        value = (math.exp if dimension.log else float)(low + position * (high - low))
        short = float(f"{value:.4g}") if abs(value) < 100 * (dimension.high - dimension.low) else value
        return round(value) if name in self.whole else min(max(short, dimension.low), dimension.high)

    def position(self, name: str, value: Any) -> float | None:
        """None for a value outside the space, as a preset's may be."""
        dimension = self.dimensions[name]
        if isinstance(dimension, Choice):
            return dimension.choices.index(value) if value in dimension.choices else None
        if value is None or not dimension.low <= value <= dimension.high:
            return None
        low, high = _ends(dimension)
        return ((math.log(value) if dimension.log else value) - low) / (high - low)


def _ends(dimension: Range) -> tuple[float, float]:
    return (math.log(dimension.low), math.log(dimension.high)) if dimension.log else (dimension.low, dimension.high)


def _checked(model: Model, name: str, value: Any) -> Any:
    try:
        if name in Model.model_fields:
            raise InputError(f"Config key 'model.{name}' cannot be searched. Run a search for each.")
        return getattr(models.resolve(model.model_copy(update={name: value}))[1], name)
    except InputError as error:
        raise InputError(str(error).replace("'model.", "'tune.space.")) from None
