"""Finding a survey's sampling weights, which say how people were drawn and not what they are."""

import polars as pl

_NAME = r"weight|(^|[^a-z])(wt|wgt|wght|pond|peso|gewicht)|(wt|wgt|wght)([^a-z]|$)"
_MEAN = (0.8, 1.25)
"""Weights are scaled to a mean of 1, and leaving out some respondents moves it a little."""


def sampling_weights(answers: pl.DataFrame) -> list[str]:
    """The keys of such features, from rows of each `key`, distinct `number` and its `count`."""
    number, count = pl.col("number"), pl.col("count")
    named = answers.filter(pl.col("key").str.contains(_NAME), number > 0)
    means = named.group_by("key").agg(
        mean=(number * count).sum() / count.sum(), whole=(number == number.floor()).all()
    )
    # A column of 0s and 1s, such as overweight, has positive values that average 1.
    return means.filter(pl.col("mean").is_between(*_MEAN), ~pl.col("whole"))["key"].to_list()
