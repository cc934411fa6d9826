"""Everyone's results, packed for the search box."""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from coterie.present.report.chapter import Chapter
from coterie.present.report.marks import BLUE


def packed(chapters: Sequence[Chapter], names: pl.DataFrame) -> str:
    """Columns of JSON, gzipped, in base 64: small, and with no character that HTML would act on."""
    everyone = pl.concat(chapter.cards.people.select("id") for chapter in chapters)
    everyone = everyone.unique().sort("id").join(names, on="id", how="left", maintain_order="left")
    directory = {
        **everyone.to_dict(as_series=False),
        "models": [_model(chapter, everyone.select("id")) for chapter in chapters],
    }
    text = json.dumps(directory, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def _model(chapter: Chapter, everyone: pl.DataFrame) -> dict[str, Any]:
    """Runs may differ in whom they know. Numbers are in thousandths."""
    cards = chapter.cards
    found = everyone.join(cards.people.with_row_index(), on="id", how="left", maintain_order="left")
    numbers = pl.exclude("label")
    rounded = (numbers * 1000).round().clip(numbers > 0, 1000 - (numbers < 1).cast(pl.Int32))
    bars = [bar.with_columns(rounded.cast(pl.Int32))[found["index"]] for bar in cards.bars]
    return {
        "title": chapter.result.model.capitalize(),
        "labels": [label.text for label in cards.labels],
        "colours": [(label.mark or BLUE).colour for label in cards.labels],
        "asPercent": cards.as_percent,
        "note": found["note"].to_list(),
        "bars": [bar.to_dict(as_series=False) for bar in bars],
    }
