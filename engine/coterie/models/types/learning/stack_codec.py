"""The names and the order in which a learned model and its signals are stored.

The model is one NumPy record, so that a question costs one read. A person's signals are one list.
Format 1's are spelled out here. A later term needs no change here: its arrays follow as
`TERM.NAME`, and its signals follow in the list, each with its shape as `signal.NAME`. A run
without them loads without that term.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.encoding.measures import Clock, Measure
from coterie.encoding.ties import Weighting
from coterie.models.types.learning import codec
from coterie.models.types.learning.batch import DEGREE, OUTGOING, UNLABELLED, Signals
from coterie.models.types.learning.block_model import Blocks, Course
from coterie.models.types.learning.inputs import Knots
from coterie.models.types.learning.stack import LearnedModel, Stack
from coterie.models.types.learning.terms import TERMS
from coterie.models.types.learning.terms.activity import Activity
from coterie.models.types.learning.terms.affinity import Affinity
from coterie.models.types.learning.terms.blocks import LOG_STATES, BlockModel
from coterie.models.types.learning.terms.features import OwnFeatures, own_coef, weighted_coef
from coterie.models.types.learning.terms.label_spreading import SPREAD, LabelSpreading
from coterie.models.types.learning.terms.neighbour_features import (
    FEATURE_MESSAGES,
    FEATURE_SCALE,
    NeighbourFeatures,
)
from coterie.models.types.learning.terms.neighbour_identity import IDENTITY, NeighbourIdentity
from coterie.models.types.learning.terms.prior import Prior
from coterie.models.types.learning.terms.self_training import SelfTraining
from coterie.models.types.learning.terms.share import Share
from coterie.models.types.learning.terms.term import Term, find
from coterie.models.types.learning.terms.votes import Votes
from coterie.numerics.arrays import Floats

Arrays = Mapping[str, NDArray[Any]]

_ARRAY, _PROPERTY = "learned", "typeSignals"
_LATER_TERMS, _LATER_SIGNAL, _CLOCK = "later_terms", "signal.", "clock"
_SWEEPS, _OF_A_SWEEP = "sweeps.", ("shares", "counts", "means", "dispersion")
_MEAN_MESSAGES = "mean_messages"
_FORMAT_1_TERMS = (
    *(Prior, OwnFeatures, SelfTraining, Activity, BlockModel, Votes, Share, Affinity),
    *(LabelSpreading, NeighbourIdentity, NeighbourFeatures),
)
_FORMAT_1_SIGNALS = OUTGOING, SPREAD, LOG_STATES, IDENTITY, FEATURE_MESSAGES, DEGREE, FEATURE_SCALE
_STORED_WEIGHT_NAMES = {
    "self_training": "imitation",
    "block_model": "blocks",
    "labelled_votes": "known votes",
    "normalised_share": "close share",
    "affinity": "table",
    "label_spreading": "spread",
    "neighbour_identity": "identity",
    "neighbour_features": "circle",
}
_WEIGHT_NAMES = {stored: name for name, stored in _STORED_WEIGHT_NAMES.items()}
_BY_CHANNEL = ("votes", "share", "affinity")


def arrays(model: LearnedModel, signals: Signals) -> Arrays:
    values = _format_1(model)
    if model.derived or model.conduct or model.clock.strict:
        values |= {
            "derived": np.array(model.derived, np.str_),
            "derived_knots": model.knots.derived,
            "conduct": np.array(model.conduct, np.str_),
            "conduct_knots": model.knots.conduct,
            _CLOCK: np.array(model.clock, np.float64),
        }
    if blocks := find(model.stack.terms, BlockModel):
        values[_MEAN_MESSAGES] = blocks.course.mean_messages
        for name in _OF_A_SWEEP:
            values[_SWEEPS + name] = np.array([getattr(one, name) for one in blocks.course.sweeps])
    if later := [term for term in model.stack.terms if type(term) not in _FORMAT_1_TERMS]:
        values[_LATER_TERMS] = np.array([term.name for term in later])
    for term in later:
        values |= {f"{term.name}.{name}": array for name, array in term.arrays().items()}
    for name in signals:
        if name not in (*_FORMAT_1_SIGNALS, UNLABELLED):
            values[_LATER_SIGNAL + name] = np.array(signals[name].shape[1:], np.int64)
    layout = [(name, array.dtype, array.shape) for name, array in values.items()]
    return {_ARRAY: np.array(tuple(values.values()), layout)}


def _format_1(model: LearnedModel) -> dict[str, NDArray[Any]]:
    """The prior, the own features and the activity are kept with their weights multiplied in."""
    terms, weights, types = model.stack.terms, model.stack.weights, len(model.prior)
    prior, activity = find(terms, Prior), find(terms, Activity)
    neighbours, spreading = find(terms, NeighbourFeatures), find(terms, LabelSpreading)
    own, block_model = own_coef(terms, types), find(terms, BlockModel)
    # Format 1 has every array, whichever terms apply.
    no_rows = np.zeros((0, types), np.float32)
    no_blocks = Blocks(
        np.arange(types), model.prior, np.zeros((0, types, types)), no_rows, np.zeros(0)
    )
    blocks = block_model.blocks if block_model else no_blocks
    no_neighbours = np.zeros((1 + len(blocks.means), *own.shape), np.float32)
    return {
        "prior": model.prior,
        "doubt": model.smoothing,
        "base": np.asarray(model.stack.offset + (prior.intercept(weights) if prior else 0)),
        "feature_knots": model.knots.features,
        "feature_weights": weighted_coef(terms, weights, types),
        "block_weights": own,
        "circle_weights": neighbours.coef if neighbours else no_neighbours,
        "activity_knots": model.knots.activity,
        "activity_weights": weights[activity.name] * activity.coef if activity else no_rows,
        "belief": model.stack.mean_belief,
        "reached": spreading.mean if spreading else np.ones(types, np.float32),
        "owner": blocks.owner,
        "shares": blocks.shares,
        "counts": blocks.counts,
        "means": blocks.means,
        "dispersion": blocks.dispersion,
        "term_names": np.array([_stored_weight_name(name) for name in weights]),
        "term_weights": np.array(list(weights.values())),
        "weightings": np.array([(w.exponent, w.unit) for w in model.weightings.values()]),
    }


class StoredModel:
    """A learned model as it is stored, which also says how its signals are laid out."""

    def __init__(self, arrays: Arrays, kinds: Sequence[str]) -> None:
        self.arrays, stored = arrays, arrays[_ARRAY]
        values = {name: stored[name] for name in stored.dtype.names or ()}
        self.model, self._shapes = _model(values, kinds), _signal_shapes(values)

    @classmethod
    def of(cls, record: Record) -> "StoredModel":
        return cls({_ARRAY: record.array(_ARRAY)}, codec.required_info(record).kinds)

    def at(self, clock: Clock) -> Arrays:
        """The same arrays, for a later time."""
        stored = self.arrays[_ARRAY].copy()
        if _CLOCK in (stored.dtype.names or ()):
            stored[_CLOCK] = clock
        return {_ARRAY: stored}

    def people(self, ids: pl.Series, signals: Signals) -> pl.DataFrame:
        """`id`, and each person's signals as one list."""
        people = ids.alias("id").to_frame()
        if not self._shapes:
            return people
        # A study without features has neither of these, but format 1 has a place for them.
        signals = {FEATURE_MESSAGES: np.zeros(0), FEATURE_SCALE: np.ones(len(ids)), **signals}
        rows = [
            signals[name].reshape(len(ids), _size(shape)) for name, shape in self._shapes.items()
        ]
        return people.with_columns(pl.Series(_PROPERTY, np.hstack(rows, dtype=np.float32)))

    def signals(self, record: Record, ids: pl.Series, *, few: bool = False) -> Signals:
        """With zeros for newcomers. With `few`, only these are read."""
        if not self._shapes:
            return {}
        members = ids.filter(record.knows(ids)).to_list() if few else None
        stored = record.people(members, [_PROPERTY])
        ends = np.cumsum([_size(shape) for shape in self._shapes.values()])
        parts = np.split(aligned(stored, ids, int(ends[-1])), ends[:-1], axis=1)
        return {
            name: part.reshape(len(ids), *shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }


def aligned(stored: pl.DataFrame, ids: pl.Series, width: int) -> Floats:
    """(ids, width), from `id` and a column of lists, with zeros for whoever it lacks."""
    found = stored
    if not stored["id"].equals(ids):
        found = ids.alias("id").to_frame().join(stored, on="id", how="left", maintain_order="left")
    lists, values = found.to_series(1), np.zeros((len(ids), width), np.float32)
    present = lists.drop_nulls().cast(pl.Array(pl.Float32, width))
    values[lists.is_not_null().to_numpy()] = present.to_numpy()
    return values


def _model(values: Arrays, kinds: Sequence[str]) -> LearnedModel:
    has_features, terms = len(values["feature_weights"]) > 0, list[Term]()
    if has_features:
        terms.append(OwnFeatures(values["feature_weights"]))
    if kinds:
        blocks = Blocks(
            owner=values["owner"],
            shares=values["shares"],
            counts=values["counts"],
            means=values["means"],
            dispersion=values["dispersion"],
        )
        sweeps = zip(*(values.get(_SWEEPS + name, ()) for name in _OF_A_SWEEP), strict=True)
        course = Course(
            [Blocks(blocks.owner, *sweep) for sweep in sweeps],
            values.get(_MEAN_MESSAGES, np.zeros(blocks.means.shape, np.float32)),
        )
        terms += [
            Activity(values["activity_weights"]),
            BlockModel(blocks, values["prior"], values["block_weights"], course),
            Votes(),
            Share(),
            Affinity(blocks.type_counts),
            LabelSpreading(values["reached"]),
            NeighbourIdentity(),
        ]
    if kinds and has_features:
        terms.append(NeighbourFeatures(values["circle_weights"]))
    terms += [_later_term(str(name), values) for name in values.get(_LATER_TERMS, ())]
    names = map(_weight_name, values["term_names"].tolist())
    weights = dict(zip(names, values["term_weights"].tolist(), strict=True))
    weights |= {OwnFeatures.name: 1.0, Activity.name: 1.0}
    weightings = zip(kinds, values["weightings"].tolist(), strict=True)
    now, period, strict = values[_CLOCK].tolist() if _CLOCK in values else Clock()
    return LearnedModel(
        stack=Stack(
            [t for t in terms if t.name in weights],
            values["belief"],
            weights,
            offset=values["base"],
        ),
        prior=values["prior"],
        smoothing=values["doubt"],
        knots=Knots(
            features=values["feature_knots"],
            activity=values["activity_knots"],
            derived=values.get("derived_knots", np.zeros(0)),
            conduct=values.get("conduct_knots", np.zeros(0)),
        ),
        derived=[Measure(*map(str, row)) for row in values.get("derived", ())],
        conduct=[Measure(*map(str, row)) for row in values.get("conduct", ())],
        clock=Clock(now=now, period=period, strict=bool(strict)),
        weightings={kind: Weighting(exponent=e, unit=u) for kind, (e, u) in weightings},
    )


def _later_term(name: str, values: Arrays) -> Term:
    for kind in TERMS:
        if kind.name == name:
            return kind.from_arrays(_under(f"{name}.", values))
    raise InputError(f"This run has the term {name!r} of a later release. Upgrade, or infer again.")


def _signal_shapes(values: Arrays) -> dict[str, tuple[int, ...]]:
    """In their stored order. Format 1 keeps none for a run without ties."""
    channels, columns, types = values["circle_weights"][1:].shape
    shapes: dict[str, tuple[int, ...]] = {
        OUTGOING: (types,),
        SPREAD: (types,),
        LOG_STATES: (len(values["owner"]),),
        IDENTITY: (channels, types),
        FEATURE_MESSAGES: (channels if columns else 0, types),
        DEGREE: (),
        FEATURE_SCALE: (),
    }
    later = {name: tuple(shape.tolist()) for name, shape in _under(_LATER_SIGNAL, values).items()}
    return (shapes if channels else {}) | later


def _under(prefix: str, values: Arrays) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in values.items() if name.startswith(prefix)}


def _size(shape: tuple[int, ...]) -> int:
    return int(np.prod(shape))


def _stored_weight_name(name: str) -> str:
    """The correction `affinity:2`, for the third channel, is stored as `channel:2 table`."""
    pooled, _, channel = name.partition(":")
    if channel and pooled in _BY_CHANNEL:
        return f"channel:{channel} {_stored_weight_name(pooled)}"
    return _STORED_WEIGHT_NAMES.get(name, name)


def _weight_name(stored: str) -> str:
    if stored.startswith("channel:"):
        channel, _, pooled = stored.removeprefix("channel:").partition(" ")
        return f"{_weight_name(pooled)}:{channel}"
    return _WEIGHT_NAMES.get(stored, stored)
