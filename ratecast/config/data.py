"""The `data` and `features` sections."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ratecast.config.base import Section, Text, Texts, listed


def _roles(value: Any) -> Any:
    """`user=A,item=B` as a mapping. A role given twice, as `ignore` may be, collects a list."""
    if not isinstance(value, str):
        return value
    roles: dict[str, Any] = {}
    for part in value.split(","):
        role, equals, column = (text.strip() for text in part.partition("="))
        if not equals:
            raise ValueError(f"'{part}' is not of the form role=column")
        roles[role] = [*listed(roles[role]), column] if role in roles else column
    return roles


def _rising(scale: tuple[float, float]) -> tuple[float, float]:
    if scale[0] >= scale[1]:
        raise ValueError("give the lowest rating and then the highest, such as [1, 5]")
    return scale


class Columns(Section):
    """Which column of a ratings or pairs file plays which role: a name, or a position counted from 1."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    time: str | None = None


class UserColumns(Section):
    """The same for the table of users' attributes. `use` makes features of columns that would be left out."""

    id: str | None = None
    ignore: Texts = Field([])
    use: Texts = Field([])


class ItemColumns(UserColumns):
    title: str | None = None


class Data(Section):
    ratings: Text | None = None
    table: str | None = None  # in place of `ratings`: a table of Spark's catalogue,
    query: str | None = None  # or a Spark SQL query
    items: Text | None = None
    facts: Text | None = None
    test: Text | None = None
    user_attributes: Text | None = None
    seen: Text | None = None  # interactions without a rating
    unrated: float | None = None  # the rating that stands for "seen, not rated"
    columns: Annotated[Columns, BeforeValidator(_roles)] = Columns()
    item_columns: Annotated[ItemColumns, BeforeValidator(_roles)] = ItemColumns()
    user_columns: Annotated[UserColumns, BeforeValidator(_roles)] = UserColumns()
    encoding: str | None = None
    date_order: Literal["day-first", "month-first", "year-first", "serial", "seconds"] | None = None
    exact_ids: bool = False  # 109.0 and 1.2E+15 are ids as they stand, and not a spreadsheet's floats
    scale: Annotated[tuple[float, float], AfterValidator(_rising)] | None = None  # ratings outside it are rejected
    min_user_ratings: int = Field(1, ge=1)
    min_item_ratings: int = Field(1, ge=1)
    max_rejected: float = Field(0.01, ge=0, le=1)
    min_coverage: float = Field(0.5, ge=0, le=1)
    shards: int = Field(64, ge=1, le=4096)


class Features(Section):
    lsi_width: int = Field(100, ge=1, le=1000)
    min_token_items: int = Field(2, ge=1)
