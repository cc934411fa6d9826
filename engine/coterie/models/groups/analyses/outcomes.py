"""What follows from being in each group: means and shares, corrected for misclassification."""

import numpy as np
import polars as pl

from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import Column
from coterie.encoding.features import encode
from coterie.encoding.roles import outcome_columns
from coterie.mixture.intervals import Z, wilson
from coterie.mixture.three_step import Classification
from coterie.mixture.wald import Estimated
from coterie.numerics.arrays import Floats


def outcome_table(source: Encoded, classification: Classification) -> pl.DataFrame:
    """`wald` tests that a variable has the same mean, or the same shares, in every group."""
    columns = outcome_columns(source.data, source.settings)[0]
    features = encode(source.data, source.settings.features, columns)
    codes, numbers = iter(features.codes.T), iter(features.numbers.T)
    parts = []
    for column in columns:
        own = next(codes if column.coded else numbers)[:, None]
        if column.coded:
            own = np.where(own < 0, np.nan, own == np.arange(len(column.values)))
        parts.append(_rows(column, own, classification))
    return pl.concat(parts)


def _rows(column: Column, values: Floats, classification: Classification) -> pl.DataFrame:
    groups, levels = len(classification.counts), values.shape[1]
    if classification.invertible:
        means = classification.means(values)
    else:
        unknown = np.full((groups, levels), np.nan)
        means = Estimated(unknown, np.eye(unknown.size), np.isnan(unknown))
    numbers = means.columns("mean")
    if column.coded:
        # The correction can carry a share past 0 or 1.
        shares, error = numbers["mean"].clip(0, 1), means.margin.ravel() / Z
        answering = classification.weights @ ~np.isnan(values[:, 0])
        trials = classification.counts.sum(axis=0) * answering / classification.weights.sum()
        ends = wilson(shares, np.repeat(trials, levels), error)
        numbers |= {"mean": shares, "low": ends.low, "high": ends.high}
    # Shares add up to 1, so one of the values that occur says nothing new.
    tested = np.flatnonzero(classification.weights @ np.nan_to_num(values))[1:]
    each = np.eye(levels)[tested] if column.coded else np.eye(1)
    test = means.test(np.kron(np.eye(groups)[1:] - np.eye(groups)[0], each))
    keys = {
        "group": np.repeat(np.arange(groups), levels),
        "variable": column.name,
        "value": pl.Series([*(column.values or [None])] * groups, dtype=pl.String),
    }
    return pl.DataFrame(keys | numbers).with_columns(wald=test.statistic, df=test.df, p=test.p)
