"""The rows of an explanation: which input each column stands for, and a person's value of it.

Names and details are values of the public table of contributions.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from coterie.core.tables import DEFAULT_TIE_KIND
from coterie.core.times import DAY
from coterie.core.words import counted, duration
from coterie.encoding import conduct, derived
from coterie.encoding.measures import Measure
from coterie.models.types.learning import design
from coterie.models.types.learning.batch import Batch, Cause

_THEIRS = "\0"
"""The detail of a cause for which each person has their own."""

SHARES: Cause = "prior", "shares of the types", None
ACTIVITY: Cause = "ties", "number and weight of ties", _THEIRS
LACKING: Cause = "feature", "tags that they lack", None

_DIRECTIONS = {"both": "", "out": ", outgoing", "in": ", incoming"}
_VERBS = {"both": "had", "out": "sent", "in": "received", conduct.CHOICES: "made"}
_MISSING = "missing"


def channel_name(kind: str, direction: str) -> str:
    return "choices" if direction == conduct.CHOICES else kind + _DIRECTIONS[direction]


def of_everyone(cause: Cause) -> tuple[str, str | None]:
    """The name, and the detail unless each person has their own."""
    return cause[1], None if cause[2] == _THEIRS else cause[2]


class Causes:
    """A column is given by its block and place, as in `Layout.own_places`."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self._attributes = batch, batch.inputs.attributes
        self._people = np.arange(batch.inputs.graph.people)[batch.people]
        self._names = design.feature_names(self._attributes)
        self._details: dict[Cause, Callable[[int], str]] = {ACTIVITY: self._tie_count}
        features = self._attributes.features
        for place, column in enumerate(features.categorical):
            self._details[_feature(column.name)] = partial(self._category, place)
        for place, name in enumerate(features.numeric):
            self._details[_feature(name)] = partial(self._number, place)
        for place, measure in enumerate(self._attributes.derived.measures):
            cause = _feature(design.derived_name(measure))
            self._details.setdefault(cause, partial(self._derived, place))
        for measure in self._attributes.conduct.measures:
            self._details[_of_conduct(measure)] = partial(self._conduct, measure)

    def own(self, block: str, place: int) -> Cause:
        """Any column of the design matrix may be given as a level."""
        if block == "channel":
            return ACTIVITY
        if block == "conduct":
            return _of_conduct(self._attributes.conduct.measures[place])
        if block == "number":
            return _feature(self._attributes.features.numeric[place])
        if block == "derived":
            return _feature(design.derived_name(self._attributes.derived.measures[place]))
        if place == len(self._names):
            return SHARES
        name, value = self._names[place]
        return _feature(name) if _feature(name) in self._details else ("feature", name, value)

    def is_tag(self, block: str, place: int) -> bool:
        return self.own(block, place)[2] != _THEIRS

    def among_neighbours(self, column: tuple[str, int], channel: int, *, further: bool) -> Cause:
        whose = "neighbours' neighbours'" if further else "neighbours'"
        return "ties", f"{whose} {self.own(*column)[1]}", self._channel(channel)

    def neighbours_types(self, channel: int | None) -> Cause:
        return "ties", "the mix of neighbours' types", self._channel(channel)

    def filled(self, cause: Cause, person: int) -> Cause:
        """With the detail of the person who has this place in the batch."""
        return (*cause[:2], self._details[cause](person)) if cause[2] == _THEIRS else cause

    def _channel(self, place: int | None) -> str | None:
        channels = self.batch.inputs.graph.channels
        if place is None or len(channels) == 1:
            return None
        return channel_name(channels[place].kind, channels[place].direction)

    def _tie_count(self, person: int) -> str:
        count = sum(ties.indptr[person + 1] - ties.indptr[person] for ties in self.batch.ties)
        return f"{count:,} in all"

    def _category(self, place: int, person: int) -> str:
        features = self._attributes.features
        code = int(features.codes[self._people[person], place])
        return _MISSING if code < 0 else features.categorical[place].values[code]

    def _number(self, place: int, person: int) -> str:
        number = self._attributes.features.numbers[self._people[person], place]
        return _MISSING if np.isnan(number) else f"{number:g}"

    def _derived(self, place: int, person: int) -> str:
        measured, clock = self._attributes.derived, self._attributes.clock
        value = float(measured.values[self._people[person], place])
        if np.isnan(value):
            return _MISSING
        match measured.measures[place].statistic:
            case derived.DATE:
                return derived.day_of(value, clock)
            case derived.DAYS_BETWEEN:
                return duration(value * DAY)
            case derived.AGREE:
                return "the same" if value else "differ"
        return "a vector"

    def _conduct(self, measure: Measure, person: int) -> str:
        (statistic, kind, way), measured = measure, self._attributes.conduct
        values = zip(measured.measures, measured.values[self._people[person]].tolist(), strict=True)
        own = {each.statistic: value for each, value in values if each[1:] == (kind, way)}
        if measure == conduct.TAG_COUNT:
            return f"{own[statistic]:,.0f}"
        if statistic == conduct.REWARDED:
            return "none known" if np.isnan(own[statistic]) else f"{own[statistic]:.0%} rewarded"
        if statistic in conduct.AMOUNTS:
            total, least, most = (_amount(own[name]) for name in ("total", "least", "most"))
            sizes = f", from {least} to {most}" if least != most else ""
            return f"{total} in all{sizes}"
        noun = "tie" if kind == DEFAULT_TIE_KIND else f"{kind} tie" if kind else "choice"
        detail, dated = (
            f"{_VERBS[way]} {counted(int(own['count']), noun)}",
            self._attributes.clock.dated,
        )
        if own.get("span", 0) > 0:
            detail += f" in {duration(own['span'], dated=dated)}"
        if own.get("last", 0) > 0:
            detail += f", the last {duration(own['last'], dated=dated)} ago"
        return detail


def _feature(name: str) -> Cause:
    return "feature", name, _THEIRS


def _of_conduct(measure: Measure) -> Cause:
    if measure == conduct.TAG_COUNT:
        return _feature("number of tags")
    source, name = "ties" if measure.subject else "choices", channel_name(*measure[1:])
    if measure.statistic == conduct.REWARDED:
        return source, "rewards", _THEIRS
    return source, f"amounts of {name}" if measure.statistic in conduct.AMOUNTS else name, _THEIRS


def _amount(size: float) -> str:
    return f"{size:,.0f}" if size >= 1_000 else f"{size:.4g}"
