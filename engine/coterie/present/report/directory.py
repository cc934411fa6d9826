"""Everyone's results, packed for the search box."""

import base64
import gzip
import json
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from coterie.present import words
from coterie.present.report.chapter import Chapter, Details
from coterie.present.report.details import MOST_PEOPLE
from coterie.present.report.marks import BLUE

Columns = dict[str, list[Any]]


def packed(chapters: Sequence[Chapter], names: pl.DataFrame) -> str:
    """Columns of JSON, gzipped, in base 64: small, and with no character that HTML would act on."""
    everyone = pl.concat(chapter.cards.people.select("id") for chapter in chapters)
    everyone = everyone.unique().sort("id").join(names, on="id", how="left", maintain_order="left")
    directory = {
        **everyone.to_dict(as_series=False),
        "models": [_model(chapter, everyone["id"]) for chapter in chapters],
    }
    text = json.dumps(directory, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def _model(chapter: Chapter, ids: pl.Series) -> dict[str, Any]:
    """Runs may differ in whom they know."""
    cards = chapter.cards
    found = _for_each(ids, cards.people.rename({"id": "person"}).with_row_index())
    return {
        "title": chapter.result.model.capitalize(),
        "labels": [label.text for label in cards.labels],
        "colours": [(label.mark or BLUE).colour for label in cards.labels],
        "note": found["note"].to_list(),
        "bars": [_bar(bar[found["index"]], cards.text) for bar in cards.bars],
        "details": _details(chapter.details(), ids) if len(cards.people) <= MOST_PEOPLE else None,
    }


def _bar(bar: pl.DataFrame, text: Callable[[float], str]) -> Columns:
    """Values are worded here, as they are in the figures, so that they are rounded once."""
    lengths = bar.with_columns(_hundredths(pl.exclude("label")))
    worded = [None if value is None else text(value) for value in bar["value"].to_list()]
    return {**lengths.to_dict(as_series=False), "text": worded}


def _details(details: Details, ids: pl.Series) -> dict[str, Any]:
    degrees = details.neighbours.select("person", "degree").unique()
    paths = {}
    if details.paths is not None:
        rows = details.paths.with_columns(_hundredths(pl.exclude("person", "game")))
        paths = _for_each(ids, rows.group_by("person").all()).to_dict(as_series=False)
    return {
        "verdict": _for_each(ids, details.verdicts)["verdict"].to_list(),
        "linked": details.linked,
        "degree": _for_each(ids, degrees)["degree"].to_list(),
        "neighbours": _by_place(ids, details.neighbours.select("person", "other")),
        "reasons": _by_place(ids, _drawn(details.reasons)),
        "paths": paths,
    }


def _drawn(reasons: pl.DataFrame) -> pl.DataFrame:
    """A person's largest finite effect reaches from the middle of its track to the end."""
    effect = pl.col("effect")
    reach = effect.abs().filter(effect.is_finite()).max().over("person").fill_null(1)
    worded = [words.signed(value).replace("inf", "∞") for value in reasons["effect"].to_list()]
    return reasons.with_columns(
        length=_hundredths((effect / reach).clip(-1, 1).fill_nan(0) / 2),
        effect=pl.Series(worded, dtype=pl.String),
    )


def _hundredths(numbers: pl.Expr) -> pl.Expr:
    return (numbers * 100).round().cast(pl.Int32)


def _for_each(ids: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each id, of nulls if there is none."""
    people = ids.to_frame("person")
    return people.join(rows, on="person", how="left", maintain_order="left").drop("person")


def _by_place(ids: pl.Series, rows: pl.DataFrame) -> Columns:
    """With people's places in the directory for their ids, and sorted by person."""
    places = pl.int_range(len(ids), eager=True)
    rows = rows.with_columns(pl.col("person", "other").replace_strict(ids, places, default=None))
    return rows.drop_nulls("person").sort("person", maintain_order=True).to_dict(as_series=False)
