"""Split people's learned log evidence among their features, conduct and neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from coterie.core.findings import Record
from coterie.models.types.learning.batch import Batch, Contributions, owners
from coterie.models.types.learning.causes import ACTIVITY, SHARES, Causes, channel_name
from coterie.models.types.learning.stack_codec import StoredModel
from coterie.models.types.learning.stored_run import Neighbourhood
from coterie.numerics.arrays import Floats, Integers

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
    return pl.concat(
        [
            _by_cause(Causes(batch), parts),
            _rows(each, "prior", "allowance for error", None, model.log_evidence(logits) - logits),
            *_by_tie(batch, parts, near.data.ids),
        ]
    )


def _rows(people: Integers, source: Text, name: Text, detail: Text, logs: Floats) -> pl.DataFrame:
    """`people` are places in the batch."""
    centred = (logs - logs.mean(axis=1, keepdims=True)).astype(np.float64)
    texts = {
        column: text
        if isinstance(text, pl.Series)
        else pl.Series([text] * len(logs), dtype=pl.String)
        for column, text in (("source", source), ("name", name), ("detail", detail))
    }
    effect = pl.Series(centred, dtype=pl.Array(pl.Float64, logs.shape[1]))
    return pl.DataFrame({"person": people.astype(np.int64), **texts, "effect": effect})


def _by_cause(causes: Causes, parts: Contributions) -> pl.DataFrame:
    """A row for each person and cause, however many columns and terms have a part in it."""
    batch, each = causes.batch, np.arange(len(parts.baseline))
    further = {SHARES: parts.baseline, **parts.other}
    if batch.inputs.has_ties:
        further[ACTIVITY] = further.get(ACTIVITY, 0) + parts.activity
    used, column = np.unique(batch.design.indices, return_inverse=True)
    of_column = [causes.own("level", place) for place in used.tolist()]
    listed = list(dict.fromkeys([SHARES, *of_column, *further]))
    number = {cause: place for place, cause in enumerate(listed)}
    numbers = np.array([number[cause] for cause in of_column], np.int64)
    keys, effects = [owners(batch.design) * len(listed) + numbers[column]], [parts.features]
    for cause, logs in further.items():
        # Trees give nothing to the many columns on which they never split.
        shown = logs.any(axis=1) | (cause in (SHARES, ACTIVITY))
        keys.append(each[shown] * len(listed) + number[cause])
        effects.append(logs[shown])
    distinct, row = np.unique(np.concatenate(keys), return_inverse=True)
    sums = np.zeros((len(distinct), batch.shape[1]))
    np.add.at(sums, row, np.concatenate(effects))
    people, places = np.divmod(distinct, len(listed))
    pairs = zip(people.tolist(), places.tolist(), strict=True)
    labels = [causes.filled(listed[place], person) for person, place in pairs]
    source, name, detail = (
        pl.Series(texts, dtype=pl.String) for texts in zip(*labels, strict=True)
    )
    return _rows(people, source, name, detail, sums)


def _by_tie(batch: Batch, parts: Contributions, ids: pl.Series) -> Iterator[pl.DataFrame]:
    channels = zip(batch.inputs.graph.channels, batch.ties, parts.neighbours, strict=True)
    for channel, ties, effects in channels:
        detail = channel_name(channel.kind, channel.direction)
        yield _rows(owners(ties), "neighbour", ids.gather(ties.indices), detail, effects)
