"""Any column of an item table as features: what kind it is, and the numbers or tokens that it gives."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.etl.optional import check_gensim
from ratecast.etl.reading import values

Kind = Literal["flag", "number", "date", "title year", "category", "list", "text", "left out"]
MULTI_HOT = 64  # a column's commonest values; the rest join the item's document, for LSI
KNOTS = 33
SAMPLE = 20_000
MISSING = [*values.MISSING, "(no genres listed)"]
TRUE, FALSE = ["1", "1.0", "true", "yes", "y"], ["0", "0.0", "false", "no", "n"]
TITLE_YEAR = r".*\((?P<year>1[5-9]\d\d|20\d\d)(?:[-–/][^)]*)?\)"
ID_WORDS = {"id", "ids", "isbn", "asin", "sku", "ean", "upc", "uuid", "guid", "key", "index", "unnamed"}
VERDICT = r"^([\d.,]+\s*(/\s*\d+|%|stars?.*|out of.*)?|[★☆⭐\x{fe0f}]+(1\x{2044}2)?)\s*(\(.*\))?$"  # 4.1 (120 votes)
SUMMARY = re.compile(r"rating|rated|review|vote|score|stars?\b|likes\b|popular|\brank|\bavg\b|average|\bmean\b")


@dataclass(frozen=True)
class Attribute:
    """A decision about one column, with what is needed to treat a new item's value the same way."""

    name: str
    kind: Kind
    why: str = ""
    separator: str = "|"
    vocabulary: list[str] = field(default_factory=list)
    knots: list[float] = field(default_factory=list)  # quantiles
    is_european: bool = False  # 1.234,5 and 31/12/2024, which a few new values might not show

    @property
    def width(self) -> int:
        return 1 if self.kind == "flag" or self.knots else len(self.vocabulary)

    def describe(self) -> str:
        common = f" ({', '.join(self.vocabulary[:4])}{', ...' * (len(self.vocabulary) > 4)})" if self.vocabulary else ""
        return f"{self.kind}{common}{f' ({self.why})' if self.why else ''}"

    def numbers(self, column: pa.Array) -> np.ndarray:
        """Items x this column's features. A missing value gives zeros."""
        text = cleaned(column)
        if self.kind == "flag":
            return pc.is_in(pc.utf8_lower(text), pa.array(TRUE)).to_numpy(False).astype(np.float32)[:, None]
        if self.knots:
            # By rank, so that neither units nor outliers matter; scaled to unit variance.
            knots, first, ties = np.unique(self.knots, return_index=True, return_counts=True)
            levels = ((first + (ties - 1) / 2) / (len(self.knots) - 1) - 0.5) * 12**0.5
            measured = _measure(text, self.kind, self.is_european)
            return np.nan_to_num(np.interp(measured, knots, levels)).astype(np.float32)[:, None]
        hot = np.zeros((len(text), len(self.vocabulary)), np.float32)
        if self.vocabulary:
            rows, parts = _parts(text, self.kind, self.separator)
            at = pc.index_in(parts, pa.array(self.vocabulary)).fill_null(-1).to_numpy()
            hot[rows[at >= 0], at[at >= 0]] = 1
        return hot

    def tokens(self, column: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """The row and the text of each token that this column adds to the items' documents."""
        if self.kind not in ("category", "list", "text"):
            return np.zeros(0, np.int64), pa.array([], pa.string())
        rows, parts = _parts(cleaned(column), self.kind, self.separator)
        rare = pc.invert(pc.is_in(parts, pa.array(self.vocabulary, pa.string())))
        prefix = "" if self.kind == "text" else f"{self.name}="
        return rows[rare.to_numpy(False)], pc.binary_join_element_wise(prefix, parts.filter(rare), "")


def decide(name: str, column: pa.Array, asked_for: bool = False) -> Attribute:
    """With `asked_for`, a column is used even if it looks like an id, a URL or a summary of the ratings."""
    text = cleaned(column)
    sample = text.drop_null()[:: max(1, len(text) // SAMPLE)]
    distinct = pc.count_distinct(sample).as_py()
    if not len(sample) or (len(pc.unique(text)) == 1):
        return Attribute(name, "left out", "one value" if len(sample) else "empty")

    def share(pattern: str, among: pa.Array = sample) -> float:
        return pc.match_substring_regex(among, pattern).true_count / len(among)

    if not pc.is_in(pc.utf8_lower(sample), pa.array(TRUE + FALSE)).false_count:
        return Attribute(name, "flag")
    figures = _without_placeholders(sample)
    numeric = np.isfinite(_measure(figures, "number")).mean() >= 0.9
    all_differ = distinct == len(sample) >= 50
    words = words_of(name)
    if not asked_for:
        if share(r"^(\w+://|www\.)") > 0.5:
            return Attribute(name, "left out", "URLs")
        # An id that many items share, such as a category's, is a category.
        if (not words or words[-1] in ID_WORDS) and distinct > len(sample) / 2 and (words or not name):
            return Attribute(name, "left out", "ids")
        if share(VERDICT, figures) >= 0.9 and SUMMARY.search(" ".join(words)):
            return Attribute(name, "left out", "a summary of ratings, which would leak the holdout")
        if "title" in words:
            return Attribute(name, "left out", "another title")
    if numeric and not (words and words[-1] in ID_WORDS):
        return _measured(name, "number", text)
    if share(r"^.{6,40}$") >= 0.9 and np.isfinite(_measure(sample[:200], "date")).mean() >= 0.9:
        return _measured(name, "date", text)
    if all_differ and not asked_for and share(r"[\s|;,]") < 0.05:
        return Attribute(name, "left out", "ids")
    separator = next((mark for mark in "|;," if share(re.escape(mark)) >= 0.02), None)
    _, parts = _parts(sample, "list" if separator else "category", separator or "")
    spaces = pc.mean(pc.count_substring(parts, " ")).as_py() or 0
    if spaces >= 4 or (spaces >= 1 and pc.count_distinct(parts).as_py() > 0.9 * len(parts)):
        return Attribute(name, "text", "TF-IDF and LSI")
    return categories(name, text, separator)


def categories(name: str, text: pa.Array, separator: str | None = None) -> Attribute:
    kind: Kind = "list" if separator else "category"
    counts = pc.value_counts(_parts(text, kind, separator or "")[1])
    ranked = pa.Table.from_struct_array(counts).sort_by([("counts", "descending"), ("values", "ascending")])
    common = [row["values"] for row in ranked.slice(0, MULTI_HOT).to_pylist() if row["counts"] > 1]
    return Attribute(name, kind, separator=separator or "|", vocabulary=common)


def title_year(name: str, titles: pa.Array) -> Attribute | None:
    years = _measure(cleaned(titles), "title year")
    return _measured(name, "title year", cleaned(titles)) if np.isfinite(years).mean() >= 0.3 else None


def words_of(name: str) -> list[str]:
    return re.sub(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split()


def cleaned(column: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(values.as_text(column), "NFKC")  # one spelling of accents and full-width characters
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)


def _without_placeholders(text: pa.Array) -> pa.Array:
    """A word or two among many numbers, such as `Unknown` or `tbd`, stand for none."""
    is_word = pc.invert(pc.match_substring_regex(text, r"\d"))
    words, rest = text.filter(is_word), text.filter(pc.invert(is_word))
    return rest if len(pc.unique(words)) <= 2 and len(pc.unique(rest)) > 10 else text


def _measured(name: str, kind: Kind, text: pa.Array) -> Attribute:
    knots = np.nanquantile(_measure(text, kind), np.linspace(0, 1, KNOTS)).tolist()
    return Attribute(name, kind, knots=knots, is_european=_is_european(text, kind))


def _is_european(text: pa.Array, kind: Kind) -> bool:
    if kind == "date":
        return values.date_orders(text) == {"day-first"}  # if that stays open, a date is off by months at most
    if kind != "number":
        return False

    def some(pattern: str) -> bool:
        return pc.match_substring_regex(text, pattern).true_count > 0

    # 850 beside 1.296, and never 1296 or 1.3
    has_thousands = some(r"^\d\d\d$") and some(r"^\d\.\d\d\d$") and not some(r"\d{4}|^0\.|,|\.\d\d?$")
    return has_thousands or some(r"\d\.\d{3},\d|\d,\d\d?\D*$")


def _measure(text: pa.Array, kind: Kind, is_european: bool = False) -> np.ndarray:
    """NaN where there is no value."""
    is_european = is_european or _is_european(text, kind)
    if kind == "date":
        text = pc.replace_substring_regex(text, r"^(\d{4})$", r"\1-01-01")
        return values.as_seconds(text, "day-first" if is_european else None).to_numpy(False)
    if kind == "title year":
        text = pc.struct_field(pc.extract_regex(text, TITLE_YEAR), "year")
    if is_european:
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    return values.as_numbers(pc.replace_substring_regex(text, r"[$€£%,'’ \x{a0}\x{202f}]", "")).to_numpy(False)


def _parts(text: pa.Array, kind: Kind, separator: str) -> tuple[np.ndarray, pa.Array]:
    """Each value, list entry or word, in lower case, and the row that it came from."""
    lower = pc.utf8_lower(text)
    if kind == "category":
        return np.flatnonzero(lower.is_valid().to_numpy(False)), lower.drop_null()
    lists = pc.split_pattern_regex(lower, r"[^\pL\pN\pM]+") if kind == "text" else pc.split_pattern(lower, separator)
    parts = pc.utf8_trim(lists.flatten(), " []'\"")
    keep = pc.greater(pc.binary_length(parts), 1 if kind == "text" else 0)
    if kind == "text":
        check_gensim()
        from gensim.parsing.preprocessing import STOPWORDS

        keep = pc.and_not(keep, pc.is_in(parts, pa.array(list(STOPWORDS))))
    return lists.value_parent_indices().filter(keep).to_numpy(), parts.filter(keep)
