"""What a report holds about one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from coterie.models.model import AnyFitted
from coterie.present.report.charts import Chart, Label


@dataclass(frozen=True)
class Figure:
    """Charts under sentences that say what they show. `command` gives the numbers in full.

    `rows` are what it saves as CSV. Without them, it saves the numbers of its bars and matrices.
    """

    title: str
    says: str
    charts: Sequence[Chart] = ()
    key: Sequence[Label] = ()
    wide: bool = False
    command: str = ""
    rows: pl.DataFrame | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Cards:
    """What the search shows of each person.

    `people` has `id` and `note`. Each frame of `bars` is one bar of every card, in the same order
    of people: `label`, a place in `labels`; `value`; and perhaps `low` and `high`. `text`
    words a value.
    """

    people: pl.DataFrame
    labels: Sequence[Label]
    bars: Sequence[pl.DataFrame]
    text: Callable[[float], str]


@dataclass(frozen=True)
class Details:
    """What a card holds besides its bars. Each frame has `person`, an id.

    verdicts: `verdict`, a few words that follow the person's name on a neighbour's card.
    neighbours: `other`, an id, and `degree`, which counts them all. `linked` is their heading.
    reasons: `heading, other, text, effect`, in the order shown. `other` is an id, or null.
    paths: `game`, then a column for each of the first labels of the cards.
    """

    verdicts: pl.DataFrame
    linked: str
    neighbours: pl.DataFrame
    reasons: pl.DataFrame
    paths: pl.DataFrame | None = None


@dataclass(frozen=True)
class Chapter:
    """`facts` are the headline figures, each with what it counts. `details` take time."""

    result: AnyFitted
    facts: Sequence[tuple[str, str]]
    lead: Sequence[str]
    figures: Sequence[Figure]
    cards: Cards
    details: Callable[[], Details]
