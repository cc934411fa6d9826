"""Split a person's learned log evidence among their features and their neighbours."""

import numpy as np
import polars as pl

from coterie.core.findings import Record
from coterie.encoding.columns import from_lists
from coterie.encoding.features import encode
from coterie.models.types.learning import design
from coterie.models.types.learning.model import Model
from coterie.models.types.learning.neighbourhood import Neighbourhood
from coterie.numerics.arrays import Reals

_PATH_POINTS = 200
_DIRECTIONS = {"both": "", "out": ", outgoing", "in": ", incoming"}

Row = tuple[str, str, str | None, Reals]


def contributions_to(record: Record, person: str) -> pl.DataFrame:
    model = Model.stored_in(record)
    near = Neighbourhood.around(record, model, [person])
    own, weights, base = near.number(person), model.feature_weights, model.base
    features = encode(near.data, record.settings.features, from_lists(record.run))
    held = design.feature_rows(features, model.feature_knots)[[own]]
    by_ties: list[Row] = []
    if near.network.ties:
        start = np.log(model.blocks.shares)
        slope = _average_slope(model, start, near.signals.states[own])
        through_blocks = model.block_weights[:, model.blocks.owner]
        weights, base = weights + through_blocks @ slope, base + model.verdict(start)
        weights += model.own_circle_weights() * near.signals.circle_scale[own]
        by_ties = _by_ties(near, own, slope, (held @ through_blocks)[0])
    names = design.feature_names(features)
    effects: dict[tuple[str, str | None], Reals] = {}
    numbers = dict(zip(features.numeric, features.numbers[own], strict=True))
    for column, effect in zip(
        held.indices, held.data[:, None] * weights[held.indices], strict=True
    ):
        if column == len(names):
            base = base + effect
        else:
            name, value = names[column]
            key = name, f"{numbers[name]:g}" if name in numbers else value
            effects[key] = effects.get(key, 0) + effect
    by_features = (("feature", *key, effect) for key, effect in effects.items())
    rows = [("prior", "shares of the types", None, base), *by_features, *by_ties]
    total = np.sum([row[3] for row in rows], axis=0)
    rows.insert(1, ("prior", "allowance for error", None, model.doubted(total) - total))
    logs = np.array([row[3] for row in rows], np.float64)
    text = dict.fromkeys(("source", "name", "detail"), pl.String)
    centred = pl.Series(logs - logs.mean(axis=1, keepdims=True)).cast(pl.List(pl.Float64))
    return pl.DataFrame([row[:3] for row in rows], text, orient="row").with_columns(effect=centred)


def _average_slope(model: Model, start: Reals, end: Reals) -> Reals:
    """(S, K): how the block model's verdict moves with each state's log evidence.

    It is the average on the way from `start` to `end`, so that the parts of the way, each times
    this, add up to the change in the verdict (Aumann and Shapley's rule).
    """
    along = (np.arange(_PATH_POINTS)[:, None, None] + 0.5) / _PATH_POINTS
    points, step = start + along * (end - start), 1e-3 * np.eye(len(start))
    slopes = (model.verdict(points + step) - model.verdict(points - step)) / 2e-3
    return np.asarray(slopes.mean(axis=0))


def _by_ties(near: Neighbourhood, own: int, slope: Reals, by_features: Reals) -> list[Row]:
    """`by_features`, (S,), is what the person's features told the block model."""
    model, network, listener = near.model, near.network, near.listener(own)
    messages = near.block_messages(own, np.zeros_like(near.declared))
    effects = [logs @ slope for logs in messages]
    for weight, term in model.terms(network, near.signals, near.declared):
        for at, part in term.parts(listener).items():
            effects[at] += weight * part
    rows: list[Row] = [
        ("neighbour", other, channel.kind + _DIRECTIONS[channel.direction], effect)
        for channel, matrix, parts in zip(network.channels, listener.matrices, effects, strict=True)
        for other, effect in zip(near.data.ids.gather(matrix.indices), parts, strict=True)
    ]
    counted = model.blocks.log_activity(network.degrees[:, [own]])[:, 0]
    activity = design.activity_rows(design.activity(network)[[own]], model.activity_knots)[0]
    effect = activity @ model.activity_weights + counted @ slope
    rows.append(("ties", "number and weight of ties", f"{len(rows):,} in all", effect))
    # What is left of the verdict: propagation may not have settled when the run ended.
    told = counted + by_features + sum(logs.sum(axis=0) for logs in messages)
    change = model.verdict(near.signals.states[own]) - model.verdict(np.log(model.blocks.shares))
    return [*rows, ("ties", "the wider network", None, change - told @ slope)]
