"""What was learned, how it turns people's signals into log evidence, and how both are stored."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.findings import Record
from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.network import Listeners, Network, Sparse, Weighting
from coterie.models.types.learning.terms import Signals, Term, Usual, blocks_term, tie_terms
from coterie.numerics.arrays import Reals, normalised


@dataclass(frozen=True)
class Model:
    """A person's log evidence is what is known of them `alone`, plus the block model's `verdict`,
    plus what they have `heard` from their neighbours, and then a little `doubted`.

    Weights of features are (columns, K): `feature_weights` for the person, `block_weights` for
    the block model, and `circle_weights` as in a view.
    """

    prior: Reals
    doubt: Reals
    base: Reals
    feature_knots: Reals
    feature_weights: Reals
    block_weights: Reals
    circle_weights: Reals
    activity_knots: Reals
    activity_weights: Reals
    term_weights: Mapping[str, float]
    weightings: Mapping[str, Weighting]
    usual: Usual
    blocks: Blocks

    def doubted(self, logs: Reals) -> Reals:
        """Log probabilities, mixed with `doubt`: few labels cannot rule any type out."""
        return np.asarray(np.log((1 - self.doubt.sum()) * normalised(logs) + self.doubt))

    def own_circle_weights(self) -> Reals:
        weights: Reals = self.term_weights.get("circle", 0.0) * self.circle_weights[0]
        return weights

    def alone(self, features: Sparse, activity: Reals, circle_scale: Reals) -> Reals:
        logs: Reals = self.base + features @ self.feature_weights + activity @ self.activity_weights
        logs += features @ self.own_circle_weights() * circle_scale[:, None]
        return logs

    def verdict(self, states: Reals) -> Reals:
        return self.term_weights["blocks"] * blocks_term(states, self.blocks.belongs, self.prior)

    def terms(
        self, network: Network, signals: Signals, declared: Reals
    ) -> Iterator[tuple[float, Term]]:
        tables = network.facing(network.affinities(self.blocks.type_counts))
        for term in tie_terms(network, signals, declared, self.usual, tables):
            yield self.term_weights[term.name], term

    def heard(
        self, network: Network, listeners: Listeners, signals: Signals, declared: Reals
    ) -> Reals:
        total = np.zeros_like(signals.voice[listeners.people])
        for weight, term in self.terms(network, signals, declared):
            total += weight * term.value(listeners)
        return total

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The model as one record, so that a question costs one read."""
        values = {name: getattr(self, name) for name in _PLAIN}
        values |= asdict(self.usual) | asdict(self.blocks)
        values["term_names"] = np.array(list(self.term_weights))
        values["term_weights"] = np.array(list(self.term_weights.values()))
        values["weightings"] = np.array([(w.exponent, w.unit) for w in self.weightings.values()])
        layout = [(name, array.dtype, array.shape) for name, array in values.items()]
        return {"learned": np.array(tuple(values.values()), layout)}

    @classmethod
    def stored_in(cls, record: Record) -> "Model":
        values = record.array("learned")
        terms = zip(values["term_names"].tolist(), values["term_weights"].tolist(), strict=True)
        weightings = zip(record.run["learnedKinds"], values["weightings"].tolist(), strict=True)
        return cls(
            **{name: values[name] for name in _PLAIN},
            term_weights=dict(terms),
            weightings={kind: Weighting(*pair) for kind, pair in weightings},
            usual=Usual(*(values[field.name] for field in fields(Usual))),
            blocks=Blocks(*(values[field.name] for field in fields(Blocks))),
        )

    def unpacked(self, lists: pl.Series) -> Signals:
        """From what `packed` made."""
        (states, types), channels = self.blocks.belongs.shape, len(self.circle_weights) - 1
        with_features = channels if len(self.feature_weights) else 0
        shapes = [(types,), (types,), (states,), (channels, types), (with_features, types), (), ()]
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
        parts = zip(np.split(stored_lists(lists, ends[-1]), ends[:-1], axis=1), shapes, strict=True)
        return Signals(*(part.reshape(len(lists), *shape) for part, shape in parts))


_PLAIN = [field.name for field in fields(Model) if field.type is Reals]


def packed(signals: Signals) -> pl.Series:
    """One list for each person."""
    parts = [getattr(signals, field.name) for field in fields(signals)]
    rows = [part.reshape(len(part), part[0].size) for part in parts]
    return pl.Series(np.hstack(rows, dtype=np.float32))


def stored_lists(lists: pl.Series, width: int) -> Reals:
    """(people, width), with zeros for whoever the run does not have."""
    values = np.zeros((len(lists), width), np.float32)
    stored = lists.drop_nulls().cast(pl.Array(pl.Float32, int(width)))
    values[lists.is_not_null().to_numpy()] = stored.to_numpy()
    return values
