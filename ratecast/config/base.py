"""What every section of the config is built from."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
Texts = Annotated[list[Text], BeforeValidator(listed)]


class Section(BaseModel):
    """A group of settings that refuses keys it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_is_section(cls, given: Any) -> Any:
        if isinstance(given, str | int | float | list | None):
            raise ValueError(f"it is a section, so set one of its keys, such as '{next(iter(cls.model_fields))}'")
        return given
