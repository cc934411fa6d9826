"""Split a person's learned log evidence among their features and their neighbours."""

import numpy as np
import polars as pl

from coterie.core.findings import Record
from coterie.models.types.learning import design
from coterie.models.types.learning.stack_codec import StoredModel
from coterie.models.types.learning.stored_run import Neighbourhood
from coterie.models.types.learning.terms.batch import Batch, Contributions
from coterie.numerics.arrays import Floats

# Names and details are values of the public table of contributions.
_DIRECTIONS = {"both": "", "out": ", outgoing", "in": ", incoming"}
_TEXT = dict.fromkeys(("source", "name", "detail"), pl.String)

Row = tuple[str, str, str | None, Floats]


def contributions(record: Record, person: str) -> pl.DataFrame:
    near = Neighbourhood.around(record, StoredModel.of(record), [person])
    model, batch = near.model, near.batch(person)
    [logits], parts = model.stack.logits(batch).astype(np.float64), model.stack.contributions(batch)
    features, constant = _by_feature(batch, parts)
    rows: list[Row] = [
        ("prior", "shares of the types", None, parts.baseline + constant),
        ("prior", "allowance for error", None, model.log_evidence(logits) - logits),
        *features,
        *_by_tie(batch, parts, near.data.ids),
        *((*label, effect) for label, effect in parts.other.items()),
    ]
    logs = np.array([row[3] for row in rows], np.float64)
    centred = pl.Series(logs - logs.mean(axis=1, keepdims=True)).cast(pl.List(pl.Float64))
    return pl.DataFrame([row[:3] for row in rows], _TEXT, orient="row").with_columns(effect=centred)


def _by_feature(batch: Batch, parts: Contributions) -> tuple[list[Row], Floats]:
    """A row for each feature, however many columns it has, and the constant column's effect."""
    features, constant = batch.inputs.features, np.zeros_like(parts.baseline)
    names = design.feature_names(features)
    numbers = dict(zip(features.numeric, features.numbers[batch.people][0], strict=True))
    effects: dict[tuple[str, str | None], Floats] = {}
    for column, effect in zip(batch.design.indices, parts.features, strict=True):
        if column == len(names):
            constant = effect
        else:
            name, value = names[column]
            key = name, f"{numbers[name]:g}" if name in numbers else value
            effects[key] = effects.get(key, 0) + effect
    return [("feature", *key, effect) for key, effect in effects.items()], constant


def _by_tie(batch: Batch, parts: Contributions, ids: pl.Series) -> list[Row]:
    if not batch.inputs.has_ties:
        return []
    channels = zip(batch.inputs.graph.channels, batch.ties, parts.neighbours, strict=True)
    rows: list[Row] = [
        ("neighbour", other, channel.kind + _DIRECTIONS[channel.direction], effect)
        for channel, ties, effects in channels
        for other, effect in zip(ids.gather(ties.indices), effects, strict=True)
    ]
    return [*rows, ("ties", "number and weight of ties", f"{len(rows):,} in all", parts.activity)]
