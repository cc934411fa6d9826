"""Split people's learned log evidence among their features and their neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from coterie.core.findings import Record
from coterie.models.types.learning import design
from coterie.models.types.learning.stack_codec import StoredModel
from coterie.models.types.learning.stored_run import Neighbourhood
from coterie.models.types.learning.terms.batch import Batch, Contributions, owners
from coterie.numerics.arrays import Floats, Integers

# Names and details are values of the public table of contributions.
_DIRECTIONS = {"both": "", "out": ", outgoing", "in": ", incoming"}
_PEOPLE_AT_ONCE = 1000

Text = str | pl.Series | None


def contributions(record: Record, people: Sequence[str] | None) -> Iterator[pl.DataFrame]:
    near = Neighbourhood.around(record, StoredModel.of(record), people)
    numbers = np.arange(len(near.data)) if people is None else near.data.numbers(people)
    for start in range(0, len(numbers), _PEOPLE_AT_ONCE):
        some = numbers[start : start + _PEOPLE_AT_ONCE]
        rows = _of_batch(near, near.model.stack.batch(near.inputs, near.signals, some))
        yield rows.with_columns(person=near.data.ids.gather(some[rows["person"].to_numpy()]))


def _of_batch(near: Neighbourhood, batch: Batch) -> pl.DataFrame:
    model, each = near.model, np.arange(batch.shape[0])
    logits, parts = model.stack.logits(batch).astype(np.float64), model.stack.contributions(batch)
    features, constant = _by_feature(batch, parts)
    return pl.concat(
        [
            _rows(each, "prior", "shares of the types", None, parts.baseline + constant),
            _rows(each, "prior", "allowance for error", None, model.log_evidence(logits) - logits),
            features,
            *_by_tie(batch, parts, near.data.ids),
            *(_rows(each, *label, logs) for label, logs in parts.other.items()),
        ]
    )


def _rows(people: Integers, source: str, name: Text, detail: Text, logs: Floats) -> pl.DataFrame:
    """`people` are places in the batch."""
    centred = (logs - logs.mean(axis=1, keepdims=True)).astype(np.float64)
    return pl.DataFrame({"person": people.astype(np.int64)}).with_columns(
        source=pl.lit(source),
        name=pl.lit(name).cast(pl.String),
        detail=pl.lit(detail).cast(pl.String),
        effect=pl.Series(centred, dtype=pl.Array(pl.Float64, logs.shape[1])),
    )


def _by_feature(batch: Batch, parts: Contributions) -> tuple[pl.DataFrame, Floats]:
    """A row for each feature, however many columns it has, and the constant column's effect."""
    features = batch.inputs.features
    numeric = {name: place for place, name in enumerate(features.numeric)}
    columns = [(name, None if name in numeric else v) for name, v in design.feature_names(features)]
    first = {label: place for place, label in reversed(list(enumerate(columns)))}
    merged = np.array([*(first[label] for label in columns), len(columns)])
    keys = owners(batch.design) * len(merged) + merged[batch.design.indices]
    keys, row = np.unique(keys, return_inverse=True)
    effects = np.zeros((len(keys), batch.shape[1]))
    np.add.at(effects, row, parts.features)

    person, column = np.divmod(keys, len(merged))
    named, constant = column < len(columns), np.zeros(batch.shape)
    constant[person[~named]] = effects[~named]
    numbers, labels = features.numbers[batch.people], [columns[c] for c in column[named].tolist()]
    details = [
        f"{numbers[who, numeric[name]]:g}" if name in numeric else value
        for who, (name, value) in zip(person[named].tolist(), labels, strict=True)
    ]
    names = pl.Series([name for name, _ in labels], dtype=pl.String)
    values = pl.Series(details, dtype=pl.String)
    return _rows(person[named], "feature", names, values, effects[named]), constant


def _by_tie(batch: Batch, parts: Contributions, ids: pl.Series) -> Iterator[pl.DataFrame]:
    if not batch.inputs.has_ties:
        return
    channels = zip(batch.inputs.graph.channels, batch.ties, parts.neighbours, strict=True)
    for channel, ties, effects in channels:
        detail = channel.kind + _DIRECTIONS[channel.direction]
        yield _rows(owners(ties), "neighbour", ids.gather(ties.indices), detail, effects)
    counts = np.sum([np.diff(ties.indptr) for ties in batch.ties], axis=0)
    details = pl.Series([f"{count:,} in all" for count in counts.tolist()])
    yield _rows(
        np.arange(len(counts)), "ties", "number and weight of ties", details, parts.activity
    )
