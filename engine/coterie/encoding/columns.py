"""What each feature is: a category, a tag, a number, or no evidence at all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

import polars as pl

from coterie.numerics.scales import CUBE_ROOT, LOG, PLAIN, Bounded, Scale

# Set by hand, as are the shares in `classify`. Rating scales seldom have more than ten points.
MOST_WHOLE_CATEGORIES = 10
MOST_CATEGORIES = 1_000

COVARIATE = "covariate"
"""The kind of a column that predicts the groups, whether it holds values or numbers."""

_NO_LIMITS = (-inf, inf)
_SCALE_OF_KIND = {"skewed": CUBE_ROOT, "lognormal": LOG, "amount": LOG}
_TWO_VALUES = (("false", "true"), ("no", "yes"), ("0", "1"))
_SCALES = (
    (
        *("strongly disagree", "disagree", "somewhat disagree", "slightly disagree"),
        *("neither agree nor disagree", "neutral", "unsure"),
        *("slightly agree", "somewhat agree", "agree", "strongly agree"),
    ),
    ("never", "rarely", "seldom", "sometimes", "often", "usually", "always"),
    ("very low", "low", "medium", "moderate", "high", "very high"),
    ("very poor", "poor", "fair", "average", "good", "very good", "excellent"),
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIMESTAMP = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d:\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([t ,.].*)?$"
)
_ADDRESS = r"^(\S+@\S+\.\S+|https?://\S+)$"
_TIME_NAME = re.compile(
    r"(.*[ _.])?(date|timestamp)|date[ _.].*|(created|updated|submitted|started|finished)[ _]?at"
)
_CODE_NAME = re.compile(r"(.*[ _.])?(id|phone|telephone|mobile|zip|zipcode|postcode)")


@dataclass(frozen=True)
class Column:
    """A feature that is evidence. `kind` is "tag", or the name of one of the settings' `KINDS`.

    `values` are a categorical feature's, in the order of their codes. A tag has none, unless
    people hold several values of the feature at once: then each value is a tag. A number
    outside the `limits` is a stray, and is taken as missing. Plain numbers with a hard edge are
    `bounded`.
    """

    name: str
    kind: str
    values: tuple[str, ...] = ()
    limits: tuple[float, float] = _NO_LIMITS
    bounded: Bounded | None = None

    @property
    def coded(self) -> bool:
        """Whether each person has one of its `values`."""
        return self.kind != "tag" and bool(self.values)

    @property
    def numeric(self) -> bool:
        """Whether each person has a number, of whichever kind."""
        return self.kind != "tag" and not self.values

    @property
    def scale(self) -> Scale:
        """The scale on which its numbers are taken to be normal."""
        return self.bounded or _SCALE_OF_KIND.get(self.kind, PLAIN)


def is_yes_or_no(column: Column) -> bool:
    return tuple(value.lower() for value in column.values) in _TWO_VALUES


def scores_of(column: Column) -> list[float] | None:
    """Where each value lies on a scale: at the number that it begins with, or else at its rank.

    None if the order of the values is unknown.
    """
    begun = [re.match(r"[-+]?\d+(\.\d+)?(e[-+]\d+)?", value) for value in column.values]
    numbers = [float(match[0]) for match in begun if match]
    if len(set(numbers)) == len(column.values):
        return numbers
    answers = {value.lower() for value in column.values}
    known = len(answers) == 2 or any(answers <= set(scale) for scale in _SCALES)
    return [float(rank) for rank in range(len(answers))] if known else None


def to_lists(columns: Sequence[Column]) -> dict[str, list[Any]]:
    """The columns as properties of a run. Limits and bounds are kept only if there are any."""
    limits = {"featureLimits": [repr(end) for column in columns for end in column.limits]}
    limited = any(column.limits != _NO_LIMITS for column in columns)
    bounds = {"featureBounds": [" ".join(map(str, column.bounded or ())) for column in columns]}
    return {
        **(limits if limited else {}),
        **(bounds if any(column.bounded for column in columns) else {}),
        "featureNames": [column.name for column in columns],
        "featureKinds": [column.kind for column in columns],
        "featureValueCounts": [len(column.values) for column in columns],
        "featureValues": [value for column in columns for value in column.values],
    }


def from_lists(run: Mapping[str, Any]) -> list[Column]:
    """The columns that `to_lists` put among a run's properties."""
    values = iter(run["featureValues"])
    described = zip(
        run["featureNames"], run["featureKinds"], run["featureValueCounts"], strict=True
    )
    ends = map(float, run.get("featureLimits") or _NO_LIMITS * len(run["featureNames"]))
    bounds = (
        Bounded(*map(float, own.split())) if own else None
        for own in run.get("featureBounds") or [""] * len(run["featureNames"])
    )
    return [
        Column(name, kind, tuple(islice(values, count)), (next(ends), next(ends)), next(bounds))
        for name, kind, count in described
    ]


def natural(text: str) -> list[Any]:
    """A sort key under which Q2 comes before Q10."""
    parts = re.split(r"([0-9]+)", text.lower())
    return [[int(part) if place % 2 else part for place, part in enumerate(parts)], text]


def summarise(answers: pl.DataFrame) -> Iterable[dict[str, Any]]:
    """What `classify` needs of each feature, from its distinct answers and their counts."""
    answer, number = pl.col("answer"), pl.col("number")
    return (
        answers.with_columns(
            dated=answer.str.contains(_TIMESTAMP),
            address=answer.str.contains(_ADDRESS),
            whole=number == number.floor(),
            length=answer.str.len_chars(),
        )
        .group_by("key")
        .agg(
            pl.col("dated", "address", "length").mean(),
            pl.col("whole").all(),
            numbers=pl.col("count").filter(number.is_not_null()).sum() / pl.col("count").sum(),
            distinct_numbers=number.count(),
            span=number.max() - number.min() + 1,
            distinct=pl.len(),
            filled=pl.col("count").sum(),
        )
        .iter_rows(named=True)
    )


def classify(summary: Mapping[str, Any]) -> tuple[str | None, str]:
    """The kind of a feature that has values; else None, and why it is no evidence."""
    key, distinct, filled = summary["key"], summary["distinct"], summary["filled"]
    many = distinct > MOST_WHOLE_CATEGORIES
    if summary["dated"] > 0.5 or (many and _TIME_NAME.fullmatch(key)):
        return None, "dates or times"
    measured = not summary["whole"] or summary["distinct_numbers"] > MOST_WHOLE_CATEGORIES
    if measured and summary["numbers"] > 0.5:
        counts_rows = summary["span"] == distinct == filled > 10 * MOST_WHOLE_CATEGORIES
        if summary["whole"] and (counts_rows or _CODE_NAME.fullmatch(key)):
            return None, "identifying numbers"
        return ("numeric", "") if summary["distinct_numbers"] > 1 else (None, "only one value")
    sentences = summary["length"] > 30 and distinct > (0.4 if many else 0.99) * filled
    if summary["address"] > 0.5 or sentences or (many and distinct > 0.8 * filled):
        return None, "text that differs for nearly everyone"
    if distinct > MOST_CATEGORIES:
        return None, f"more than {MOST_CATEGORIES:,} different values"
    return "categorical", ""


def ordered(spelled: Mapping[str, str], numbers: bool) -> tuple[str, ...]:
    """A feature's values in order, from the usual spelling of each lower-case answer."""
    for pair in _TWO_VALUES:
        if spelled.keys() <= set(pair):
            return pair if numbers else tuple(spelled.get(answer, answer) for answer in pair)
    if numbers:
        return tuple(sorted(spelled, key=float))
    for scale in _SCALES:
        if spelled.keys() <= set(scale):
            return tuple(spelled[answer] for answer in scale if answer in spelled)
    return tuple(spelled[answer] for answer in sorted(spelled, key=natural))
