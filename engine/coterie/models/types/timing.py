"""What a study knew at a given time, and the clock by which its ages are counted."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Notice
from coterie.core.overruling import in_force
from coterie.core.tables import Kind
from coterie.core.times import DAY, seconds
from coterie.encoding.measures import Clock
from coterie.models.types.schema import TYPE
from coterie.settings.types import TypesSettings

TIMED: tuple[Kind, ...] = ("beliefs", "ties", "choices")
IS_LABEL = (pl.col("variable").str.to_lowercase() == TYPE) & pl.col("weight").is_null()

_UNITS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_LENGTH = re.compile(rf"([0-9]*\.?[0-9]+) *(?:({'|'.join(_UNITS)})s?)?", re.IGNORECASE)
_USUAL_DAYS = (1 / 1440, 1 / 24, 1 / 4, 1, 3, 7, 14, 30, 60, 90, 180, 365)
# Set by hand: a period is so short that the history holds at least this many.
_PERIODS = 5


@dataclass(frozen=True)
class AsOf(Notice):
    """So many `later` rows were left out. `undated` counts, by kind, the rows that were kept."""

    time: float
    dated: bool
    later: int
    undated: tuple[tuple[Kind, int], ...]


def as_of(settings: TypesSettings) -> float | None:
    if not isinstance(given := settings.as_of, str):
        return given
    try:
        [time] = seconds(pl.Series([given]), None, pl.Series([0]))
    except InputError:
        time = None
    if time is None:
        raise InputError(f"`as_of` should be a number or a date such as 2024-03-31, not {given!r}.")
    return float(time)


def until(data: Dataset, time: float | None) -> Dataset:
    """Without the rows of a later time. Of a person's dated labels, the latest stands."""
    data = replace(data, beliefs=in_force(data.beliefs, time))
    if time is not None:
        later = pl.col("time") > time
        data = replace(data, **{kind: getattr(data, kind).remove(later) for kind in TIMED})
    if not data.beliefs["time"].count():
        return data
    when, value = pl.when(IS_LABEL).then("time"), pl.col("value").str.to_lowercase()
    latest = value.filter(when == when.max()).min().over("person")
    superseded = (when < when.max().over("person")) & (value != latest)
    return replace(data, beliefs=data.beliefs.remove(superseded))


def cut_notices(data: Dataset, settings: TypesSettings) -> list[Notice]:
    """What `as_of` does to the whole of a study's rows."""
    if (time := as_of(settings)) is None:
        return []
    times = pl.concat(getattr(data, kind)["time"] for kind in TIMED)
    if not times.count():
        raise InputError(
            "`as_of` needs a `time` in the beliefs, ties or choices, but none has one."
        )
    # Verdicts have dates, even where all other times are plain numbers.
    given, dated = times.drop_nulls().to_numpy(), Clock(time).dated
    if dated not in (Clock(np.min(given)).dated, Clock(np.max(given)).dated):
        sort = "plain numbers" if dated else "dates"
        raise InputError(f"The study's times are {sort}, but `as_of` is {settings.as_of!r}.")
    undated: dict[Kind, int] = {"features": len(data.features), "relations": len(data.relations)}
    undated |= {kind: getattr(data, kind)["time"].null_count() for kind in TIMED}
    kept = tuple((kind, count) for kind, count in undated.items() if count)
    return [AsOf(time, dated, int((times > time).sum()), kept)]


def activity_span(data: Dataset) -> tuple[float, float] | None:
    """The times of the first and the last tie or choice."""
    times = pl.concat([data.ties["time"], data.choices["time"]]).drop_nulls().to_numpy()
    return (times.min(), times.max()) if len(times) else None


def clock_of(data: Dataset, settings: TypesSettings) -> Clock:
    """Its `now` is the last tie or choice, so that a verdict entered years later ages nobody."""
    time = as_of(settings)
    first, now = activity_span(data) or (time or 0.0, time or 0.0)
    return Clock(now, usual_period(now - first, Clock(now).dated), strict=time is not None)


def usual_period(history: float, dated: bool) -> float:
    """The longest round length of time of which the history holds several."""
    if not (most := history / _PERIODS):
        return 1.0
    if dated:
        return DAY * max((days for days in _USUAL_DAYS if days * DAY <= most), default=1 / DAY)
    unit = 10.0 ** math.floor(math.log10(most))
    return unit * math.floor(most / unit + 1e-9)


def horizon(settings: TypesSettings, dated: bool) -> float | None:
    """As declared, on the study's clock. Among dates, a plain number is in days."""
    if (given := settings.horizon) is None:
        return None
    length, unit = given, None
    if isinstance(given, str) and (found := _LENGTH.fullmatch(given.strip())):
        length, unit = float(found[1]), found[2]
    if isinstance(length, str) or length <= 0 or (unit and not dated):
        wanted = (
            'a length of time such as "90 days"' if dated else "a number above 0, like the times"
        )
        raise InputError(f"`horizon` should be {wanted}, not {given!r}.")
    return length * (DAY * _UNITS[(unit or "day").lower()] if dated else 1)
