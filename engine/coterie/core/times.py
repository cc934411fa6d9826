"""Dates and times as seconds since 1970 UTC. The order of day and month is settled here."""

import re
from datetime import date
from typing import Literal

import polars as pl

from coterie.core.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
DAY = 86_400.0

_STAMP = (
    r"(?i)^(?<day>.*?)(?:(?:^|T|,? +(?:at +)?)(?<hour>[0-9][0-9]?):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? *(?:(?<half>[ap])\.?m\.?)? *(?:Z|UTC|GMT)?"
    r"(?:(?<sign>[+-])(?<hours>[0-9][0-9]?):?(?<minutes>[0-5][0-9])?)?)?$"
)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)( of)?\b")
_EPOCH = date(1970, 1, 1)


def seconds(text: pl.Series, order: DateOrder | None, lines: pl.Series) -> pl.Series:
    """Null where a cell is no date or time. A time without a zone is taken as UTC."""
    # Large files hold ISO times, which polars reads far faster by itself.
    iso = text.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    iso = iso.set(~iso.str.contains("^[0-9]{4}-"), None)
    read = iso.str.to_datetime("%F %T%.f", strict=False, cache=False).dt.epoch("us") / 1e6
    others = (read.is_null() & text.is_not_null()).arg_true()
    if len(others):
        read.scatter(others, _spelled_out(text[others], order, lines[others]))
    return read


def _spelled_out(text: pl.Series, order: DateOrder | None, lines: pl.Series) -> pl.Series:
    parts = text.unique().to_frame("text")
    parts = parts.with_columns(pl.col("text").str.extract_groups(_STAMP).struct.unnest())
    days = sorted(parts["day"].drop_nulls().unique())
    orders = [order] if order else _possible_orders(days)
    readings = {o: [_day(day, o) for day in days] for o in orders}
    fewest = min(reading.count(None) for reading in readings.values())
    best = {o: reading for o, reading in readings.items() if reading.count(None) == fewest}
    for day, *dates in zip(days, *best.values(), strict=True):
        if len(set(dates)) > 1:
            line = lines.filter(text.str.starts_with(day))[0]
            ways = " or ".join(
                f"{d} (--date-order {o})" for o, d in zip(best, dates, strict=True) if d
            )
            raise InputError(f"on line {line}, the date {day!r} may be {ways}. Say which.")
    midnights = [day and DAY * (day - _EPOCH).days for day in next(iter(best.values()))]
    midnight = pl.col("day").replace_strict(
        days, pl.Series(midnights, dtype=pl.Float64), default=None
    )
    parts = parts.select("text", seconds=midnight + _clock())
    found = text.to_frame("text").join(parts, on="text", how="left", maintain_order="left")
    return found["seconds"]


def _possible_orders(days: list[str]) -> list[DateOrder]:
    """With points the day always comes first; a short year comes first only with dashes."""
    if all("." in day for day in days):
        return ["dmy"]
    return ["dmy", "mdy", "ymd"] if any("-" in day for day in days) else ["dmy", "mdy"]


def _clock() -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half, hour = pl.col("half").str.to_lowercase(), number("hour")
    hour = (
        pl.when(half.is_not_null() & (hour <= 12))
        .then(hour % 12 + 12 * (half == "p"))
        .otherwise(hour)
    )
    zone = pl.when(pl.col("sign") == "-").then(-60).otherwise(60) * (
        60 * number("hours") + number("minutes")
    )
    return pl.when(hour <= 24).then(3600 * hour + 60 * number("minute") + number("second") - zone)


def _day(text: str, order: DateOrder) -> date | None:
    """The date, if the text can be read in this order. A form that tells its own order keeps it."""
    if not text:
        return _EPOCH
    parts = re.findall(r"[^\W\d]+|\d+", _DECORATION.sub("", text.lower()))
    if len(parts) == 2 and len(parts[0]) == 4 and "-" in text:
        parts.append("1")
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif parts[0].isalpha():
        order = "mdy"
    elif parts[1].isalpha():
        order = "dmy"
    fields = dict(zip(order, parts, strict=True))
    named = [
        n
        for n, month in enumerate(_MONTHS, 1)
        if len(fields["m"]) > 2 and month.startswith(fields["m"])
    ]
    try:
        year = int(fields["y"])
        if len(fields["y"]) == 2:
            year += 2000 if year < 69 else 1900
        elif len(fields["y"]) != 4:
            return None
        return date(year, named[0] if named else int(fields["m"]), int(fields["d"]))
    except (ValueError, OverflowError):
        return None
