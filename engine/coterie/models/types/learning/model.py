"""What was learned, and how it turns people's signals into log evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.findings import Record
from coterie.models.types.arrays import Reals, normalised
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.network import Channel, Network, Sparse, Weighting
from coterie.models.types.learning.terms import PULL_POWER, Term, blocks_term, neighbour_terms


def stored_lists(lists: pl.Series, width: int) -> Reals:
    """(people, width), with zeros for whoever the run does not have."""
    values = np.zeros((len(lists), width), np.float32)
    stored = lists.drop_nulls().cast(pl.Array(pl.Float32, width))
    values[lists.is_not_null().to_numpy()] = stored.to_numpy()
    return values


@dataclass(frozen=True)
class Signals:
    """What the rest of the network hears of each person. None of it includes their own beliefs.

    voice: (people, K) log evidence, as of the last round but one.
    states: (people, S) the block model's log evidence.
    pull: (people, channels, K) what a tie to the person says, from their features and identity.
    degree: (people,).
    """

    voice: Reals
    states: Reals
    pull: Reals
    degree: Reals

    def packed(self) -> Reals:
        voice, states = (a - a.max(axis=1, keepdims=True) for a in (self.voice, self.states))
        return np.column_stack([voice, states, self.pull.reshape(len(voice), -1), self.degree])

    @classmethod
    def unpacked(cls, packed: Reals, blocks: Blocks) -> "Signals":
        states, types = blocks.belongs.shape
        voice, own, pull = np.split(packed[:, :-1], [types, types + states], axis=1)
        return cls(voice, own, pull.reshape(len(packed), -1, types), packed[:, -1])


@dataclass(frozen=True)
class Model:
    """A person's log evidence is `base`, plus their features and activity times their weights,
    plus the block model's verdict and what their neighbours say, each times its term's weight.

    Weights of features are (columns, K): `feature_weights` for the person, `block_weights` for
    the block model and, by channel, `pull_weights` for their neighbours.
    """

    prior: Reals
    base: Reals
    usual: Reals
    feature_knots: Reals
    feature_weights: Reals
    block_weights: Reals
    pull_weights: Reals
    activity_knots: Reals
    activity_weights: Reals
    term_weights: Mapping[str, float]
    weightings: Mapping[str, Weighting]
    blocks: Blocks

    @property
    def signal_width(self) -> int:
        return len(self.prior) * (1 + len(self.pull_weights)) + len(self.blocks.owner) + 1

    def verdict(self, states: Reals) -> Reals:
        chances = normalised(states) @ self.blocks.belongs
        return np.float32(self.term_weights["blocks"]) * blocks_term(chances, self.prior)

    def terms(
        self, network: Network, signals: Signals, declared: Reals
    ) -> Iterator[tuple[float, Term]]:
        beliefs, known = normalised(signals.voice + declared), known_types(declared) >= 0
        tables = network.facing(network.affinities(self.blocks.type_counts))
        for term in neighbour_terms(beliefs, known, signals.degree, self.usual, tables):
            yield self.term_weights[term.name], term
        yield 1.0, Term("pull", dict(enumerate(signals.pull.swapaxes(0, 1))), PULL_POWER)

    def heard(
        self, network: Network, listeners: Sequence[Channel], signals: Signals, declared: Reals
    ) -> Reals:
        """(listeners, K): the log evidence that comes from neighbours directly."""
        total = np.zeros((listeners[0].matrix.shape[0], len(self.prior)), np.float32)
        for weight, term in self.terms(network, signals, declared):
            total += weight * term.value(listeners)
        return total

    def alone(self, features: Sparse, activity: Reals) -> Reals:
        """(people, K): the log evidence that needs nobody else."""
        logs: Reals = self.base + features @ self.feature_weights + activity @ self.activity_weights
        return logs

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The model as one record, so that a question costs one read."""
        values = {name: getattr(self, name) for name in _PLAIN} | asdict(self.blocks)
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
            blocks=Blocks(*(values[field.name] for field in fields(Blocks))),
        )


_PLAIN = [f.name for f in fields(Model) if f.name not in ("term_weights", "weightings", "blocks")]
