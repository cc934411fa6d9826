"""Everyone's results, packed for the search box."""

import base64
import gzip
import json
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from coterie.present.report.chapter import Chapter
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
    }


def _bar(bar: pl.DataFrame, text: Callable[[float], str]) -> Columns:
    """Values are worded here, as they are in the figures, so that they are rounded once."""
    lengths = bar.with_columns(_hundredths(pl.exclude("label")))
    worded = [None if value is None else text(value) for value in bar["value"].to_list()]
    return {**lengths.to_dict(as_series=False), "text": worded}


def _hundredths(numbers: pl.Expr) -> pl.Expr:
    return (numbers * 100).round().cast(pl.Int32)


def _for_each(ids: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each id, of nulls if there is none."""
    people = ids.to_frame("person")
    return people.join(rows, on="person", how="left", maintain_order="left").drop("person")
