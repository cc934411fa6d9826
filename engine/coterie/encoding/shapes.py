"""How groups read numbers: which values are strays, and what shape a column has.

Everything is decided from each column's distinct values and their counts, so shards agree. The
thresholds were set by hand, and checked on simulated and public data.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.encoding.answers import Choice, Survey, answers_of, choose, matching
from coterie.encoding.columns import MOST_WHOLE_CATEGORIES, Column, natural
from coterie.encoding.edges import bounded_scale
from coterie.numerics.arrays import Floats, Mask
from coterie.numerics.scales import LOG, Scale
from coterie.settings.features import FeatureSettings
from coterie.settings.groups import GroupsSettings

# Among fewer people, nothing can be said of a column's shape.
_FEWEST_PEOPLE = 20
# What codebooks use for no answer: -99, 999, 9998, 77, 88 and the like, and -1 to -9.
_CODE = re.compile(r"-?(9+[6-9]|7{2,}|8{2,})(\.9+)?|-[1-9]")
# The gap that sets a value apart, in ranges of the other values: for any number, for one on a log
# scale, for a code among measurements, and for a code among a few categories.
_GAP, _LOG_GAP, _CODE_GAP, _CATEGORY_GAP = 1.5, 0.6, 0.25, 3
# A column is put on another scale if it is at least so skewed, and that halves it.
_SKEWED = 0.5
# A scale has at most so many points. It is heaped if spikes or its top hold this share of people.
_LONGEST_SCALE, _HEAPED = 101, 0.1
# A count or an amount has this share of zeros. A count may have ones instead, has at most this
# median of its other values, and is at least so skewed.
_MANY_ZEROS, _LARGEST_COUNT, _SKEW_OF_A_COUNT = 0.04, 30, 0.3
_ABOVE_ZERO = 1e-300


class _Values(NamedTuple):
    """A column's distinct `numbers`, in rising order, with their `counts` and `spellings`."""

    numbers: Floats
    counts: Floats
    spellings: Floats

    def where(self, kept: Mask) -> "_Values":
        return _Values(*(part[kept] for part in self))

    def on(self, scale: Scale) -> "_Values":
        positive = self.where(self.numbers > 0)
        return positive._replace(numbers=scale.forward(positive.numbers))

    @property
    def skew(self) -> float:
        shares = self.counts / self.counts.sum()
        deviations = self.numbers - shares @ self.numbers
        deviations /= np.abs(deviations).max() + 1e-300
        return float(shares @ deviations**3 / ((shares @ deviations**2) ** 1.5 + 1e-300))


def choose_for_groups(
    groups: GroupsSettings, surveys: Sequence[Survey], features: FeatureSettings
) -> Choice:
    """As `choose`, without strays, and with a shape for the numbers whose kind nobody declared."""
    columns, left = choose(surveys, features)
    keys = {column.name.lower() for column in columns}
    declared = {key for names in features.declared().values() for key in matching(names, keys)}
    checked = (keys - declared | matching(features.numeric, keys)) - matching(
        features.keep_strays, keys
    )
    spellings = pl.concat(part.spellings for part in surveys)
    answers = answers_of(spellings.filter(pl.col("key").is_in(list(keys)))).drop_nulls("number")
    answers = answers.sort("number").select(
        "key", "number", pl.col("count").cast(pl.Float64), "value"
    )
    by_key = answers.partition_by("key", as_dict=True, include_key=False)

    for place, column in enumerate(columns):
        key = column.name.lower()
        if column.kind not in ("numeric", "categorical") or (key,) not in by_key:
            continue
        values = _Values(*(part.to_numpy() for part in by_key[key,]))
        if values.counts.sum() < _FEWEST_PEOPLE:
            continue
        if key in checked:
            # With frequency weights, one row may be many people.
            kept = _usual(values, column.coded, lone=not features.weight)
            left |= _named(column, values.where(~kept))
            column, values = _within(column, values, kept), values.where(kept)
        if column.kind == "numeric" and key not in declared:
            column = _shaped(column, values, sampled=groups.method == "sampling")
            if column.kind == "numeric":
                scale = bounded_scale(values.numbers, values.counts, values.skew > _SKEWED)
                column = replace(column, bounded=scale)
        columns[place] = column
    return columns, {name: left[name] for name in sorted(left, key=natural)}


def _usual(values: _Values, coded: bool, lone: bool) -> Mask:
    """Which values are not strays. The rest lie at one end or both."""
    kept = ~_codes(values, coded)
    if coded:
        kept[kept] = ~_last_digits(values.numbers[kept])
    if coded or not lone:
        return kept
    rest = values.where(kept)
    near = _near(rest, _GAP)
    if rest.numbers[near][0] >= 0 and rest.where(near).skew > _SKEWED and near.sum() > 2:
        # In a long tail, gaps grow with the values.
        logged = rest.on(LOG)
        top = logged.numbers[_near(logged, _LOG_GAP)][-1]
        near = (rest.numbers >= rest.numbers[near][0]) & (rest.numbers <= np.exp(top + 1e-9))
    kept[kept] = near
    return kept


def _codes(values: _Values, coded: bool) -> Mask:
    """Values at either end that look like codes for no answer, and lie apart from the others."""
    numbers, counts = values.numbers, values.counts

    def looks_like_one(place: int) -> bool:
        # Any value is a code if many people have it and nobody has one near it, unless it is 0.
        many = max(2, 5 * np.median(counts)) < counts[place] < counts.sum() / 2
        heap = not coded and many and numbers[place] != 0
        few_zeros = not coded and numbers[place] == 0 and counts[place] < _MANY_ZEROS * counts.sum()
        return bool(few_zeros or (heap and _apart(numbers, place))) or bool(
            _CODE.fullmatch(f"{numbers[place]:.9g}")
        )

    first, last = 0, len(numbers) - 1
    while first < last and looks_like_one(last):
        last -= 1
    while first < last and looks_like_one(first):
        first += 1
    if first == last:
        return np.zeros(len(numbers), bool)
    low, high = numbers[first], numbers[last]
    gap = (_CATEGORY_GAP if coded else _CODE_GAP) * (high - low)
    steps = np.diff(numbers)
    above = np.flatnonzero(steps[last:] > gap) + last
    # A scale from -1 or -3 up has no gap before its 0, as a code of -1 or -9 has before a 1.
    signed = (
        (numbers[:first] < 0) & (low >= 0) & (steps[:first] > 1) & (numbers[1 : first + 1] >= 0)
    )
    below = np.flatnonzero(
        (steps[:first] > gap) | (signed & (steps[:first] > steps[first:last].min()))
    )
    places = np.arange(len(numbers))
    return np.asarray(
        (places > above.min(initial=len(numbers))) | (places <= below.max(initial=-1))
    )


def _last_digits(numbers: Floats) -> Mask:
    """An 8 or a 9 is a code if the rest are a whole scale, and two values between are unused."""
    high = np.isin(numbers, (8, 9))
    scale = numbers[~high]
    plain = len(scale) > 1 and (np.diff(scale) == 1).all()
    return np.asarray(high & (plain and numbers[high].min(initial=9) - scale[-1] > 2))


def _apart(numbers: Floats, place: int) -> bool:
    others = np.delete(numbers, place)
    return bool(np.abs(others - numbers[place]).min() > np.ptp(others))


def _near(values: _Values, gap: float) -> Mask:
    """All but the few people beyond a gap of so many ranges of the rest. More would be a group."""
    numbers, people = values.numbers, values.counts.sum()
    few, below = max(2, np.sqrt(people) / 3), np.cumsum(values.counts)
    first, last = np.searchsorted(below, few, "right"), np.searchsorted(below, people - few)
    if first >= last:
        return np.ones(len(numbers), bool)
    wide = np.flatnonzero(np.diff(numbers) > gap * (numbers[last] - numbers[first]))
    places = np.arange(len(numbers))
    low, high = wide[wide < first].max(initial=-1), wide[wide >= last].min(initial=len(numbers))
    return np.asarray((places > low) & (places <= high))


def _named(column: Column, strays: _Values) -> dict[str, str]:
    reason = "far from the other values, so taken as missing"
    return {f"{column.name}={value}": reason for value in strays.spellings}


def _within(column: Column, values: _Values, kept: Mask) -> Column:
    """The column without the strays. Its limits lie between them and the other values."""
    if kept.all():
        return column
    if column.coded:
        strays = set(values.numbers[~kept])
        numbers = pl.Series(column.values).cast(pl.Float64, strict=False)
        levels = zip(column.values, numbers, strict=True)
        return replace(column, values=tuple(value for value, n in levels if n not in strays))
    low, high = values.numbers[kept][[0, -1]]
    below, above = values.numbers[values.numbers < low], values.numbers[values.numbers > high]
    least = max((below[-1] + low) / 2, 2 * low - high) if len(below) else -np.inf
    most = min((above[0] + high) / 2, 2 * high - low) if len(above) else np.inf
    return replace(column, limits=(float(least), float(most)))


def _shaped(column: Column, values: _Values, sampled: bool) -> Column:
    """The sampler has only numbers that are normal on some scale."""
    numbers, shares = values.numbers, values.counts / values.counts.sum()
    least, most = column.limits
    if numbers[0] > 0 and values.skew > _SKEWED:
        shapes = (replace(column, kind=kind) for kind in ("skewed", "lognormal"))
        best = min(shapes, key=lambda shape: abs(values.on(shape.scale).skew))
        if abs(values.on(best.scale).skew) < values.skew / 2:
            column = replace(best, limits=(max(least, _ABOVE_ZERO), most))
    if sampled:
        return column
    if _heaped(values):
        spelled = tuple(f"{number:.15g}" for number in numbers)
        return Column(column.name, "ordinal", spelled)
    if numbers[0] not in (0, 1) or shares[0] < _MANY_ZEROS or values.counts[0] <= 2:
        return column
    typical = numbers[np.searchsorted(np.cumsum(shares), (1 + shares[0]) / 2)]
    if not (numbers % 1).any() and typical <= _LARGEST_COUNT:
        kind = "dispersed count" if values.skew > _SKEW_OF_A_COUNT else None
    else:
        kind = "amount" if numbers[0] == 0 else None
    return replace(column, kind=kind, limits=(0.0, most)) if kind else column


def _heaped(values: _Values) -> bool:
    """Whether it is a scale of a few points, or with people piled on some or at its top."""
    numbers, counts, people = values.numbers, values.counts, values.counts.sum()
    if len(numbers) <= MOST_WHOLE_CATEGORIES and people >= 5 * len(numbers):
        return True
    if (numbers % 1).any() or np.ptp(numbers) >= _LONGEST_SCALE:
        return False
    on_scale = np.bincount((numbers - numbers[0]).astype(np.intp) + 1, counts)
    beside = np.maximum(on_scale[:-1], np.r_[on_scale[2:], 0])
    own = on_scale[1:]
    spiked = own > 1.5 * beside + 3 * np.sqrt(own)
    # A pile at 0 alone belongs to a count or an amount.
    spiked[0] &= numbers[0] != 0
    # Ratings end at 100. Larger numbers are measurements, which people round.
    spiked &= numbers[-1] < _LONGEST_SCALE
    return bool(max(own[spiked].sum(), counts[-1]) >= _HEAPED * people)
