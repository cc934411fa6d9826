"""A block model, fitted by expectation-maximisation with belief propagation.

Each person is in one hidden state, and each state belongs to a type. A state has a negative
binomial number of ties in each channel, and a table per kind says which states meet. This finds
what smoothing cannot: types that avoid their own kind, or that only their partners give away.
Arrays have states first, so that sums over states run along memory.
"""

from dataclasses import dataclass, replace

import numpy as np

from coterie.models.types.learning.network import Network
from coterie.models.types.learning.regression import chances
from coterie.models.types.learning.slices import Steps
from coterie.numerics.arrays import Reals, Wholes

_CHUNK = 2**17
_SWEEPS_BEFORE_LEARNING = 2


@dataclass(frozen=True)
class Blocks:
    """owner: (S,) the type of each state. shares: (S,).
    counts: (kinds, S, S) ties by the states of source and target.
    means: (channels, S) ties a person. dispersion: (channels,) the negative binomial's r.
    """

    owner: Wholes
    shares: Reals
    counts: Reals
    means: Reals
    dispersion: Reals

    @classmethod
    def estimate(
        cls, network: Network, owner: Wholes, prior: Reals, beliefs: Reals, counts: Reals
    ) -> "Blocks":
        degrees, sizes = network.degrees, beliefs.sum(axis=1, dtype=np.float64)
        shares = prior[owner] * (sizes + 1) / np.bincount(owner, sizes + 1)[owner]
        sums = degrees @ beliefs.T
        means = (sums + 3 * degrees.mean(axis=1, keepdims=True) + 1e-6) / (sizes + 3)
        # By moments: the variance is mean + mean² / r.
        scale = means**2 @ sizes
        squares = degrees**2 @ beliefs.sum(axis=0) - 2 * (sums * means).sum(axis=1) + scale
        dispersion = scale / np.maximum(squares - means @ sizes, scale / 100)
        return cls(owner, shares, counts, means, dispersion)

    def shaken(self, rng: np.random.Generator) -> "Blocks":
        """Another start, in which the states of one type differ."""
        means = self.means * rng.lognormal(0, 0.5, self.means.shape)
        counts = (self.counts + 1) * rng.lognormal(0, 1, self.counts.shape)
        return replace(self, counts=counts, means=means)

    @property
    def belongs(self) -> Reals:
        """(S, K): 1 where the state is of the type."""
        return np.asarray(self.owner[:, None] == np.arange(self.owner.max() + 1), np.float32)

    @property
    def type_counts(self) -> Reals:
        return np.asarray(self.belongs.T @ self.counts @ self.belongs)

    def log_activity(self, degrees: Reals) -> Reals:
        """(S, people): the log likelihood of the numbers of ties, but for a common factor."""
        r = self.dispersion[:, None]
        none = (r * np.log(r / (self.means + r))).sum(axis=0).astype(np.float32)
        logs: Reals = np.log(self.means / (self.means + r)).T.astype(np.float32) @ degrees
        logs += none[:, None]
        return logs

    def log_common_factor(self, degrees: Reals) -> float:
        from scipy.special import gammaln  # slow to import, and only fitting needs it

        r = self.dispersion[:, None]
        return float((gammaln(degrees + r) - gammaln(r)).sum())


@dataclass(frozen=True)
class Settled:
    """`states`, (people, S), is log evidence without people's own declared beliefs.

    `log_likelihood` is Bethe's approximation, by which starts are compared.
    """

    blocks: Blocks
    states: Reals
    log_likelihood: float


def exchange(first: Reals, second: Reals, table: Reals, messages: Reals) -> tuple[Reals, Reals]:
    """Renew the messages to both ends of some ties, and give what each end thinks without them."""
    first, second = first / messages[0], second / messages[1]
    first /= first.sum(axis=0)
    second /= second.sum(axis=0)
    np.matmul(table, second, out=messages[0])
    np.matmul(table.T, first, out=messages[1])
    return first, second


def tempered(messages: Reals, strengths: Reals) -> Reals:
    """Raise messages to the strengths of their ties, in place, and give their logs."""
    logs: Reals = np.clip(np.log(messages) * strengths, -20, 20)
    np.exp(logs, out=messages)
    return logs


@dataclass(frozen=True)
class Propagation:
    """Sweeps over all ties. With a `prior` to keep to, each sweep also re-estimates the blocks.

    `features` and `declared`, both (people, K), are log weights of types.
    """

    network: Network
    blocks: Blocks
    features: Reals
    declared: Reals
    prior: Reals | None
    sweeps: int

    def steps(self) -> Steps[Settled]:
        network, blocks, owner = self.network, self.blocks, self.blocks.owner
        features, declared = self.features.T[owner], self.declared.T[owner]
        heard, parts = np.zeros_like(features), _parts(network, len(owner))
        log_overlap = 0.0

        def log_states() -> Reals:
            shares = np.log(blocks.shares, dtype=np.float32)[:, None]
            return shares + blocks.log_activity(network.degrees) + features + heard

        for sweep in range(self.sweeps):
            beliefs, tables = chances(log_states() + declared), network.affinities(blocks.counts)
            heard = -_log_usual_messages(network, beliefs, tables).T @ network.degrees
            counts, log_overlap = np.zeros(tables.shape), 0.0
            for place, part in enumerate(parts):
                log_overlap += part.renew(beliefs, tables[part.kind], heard, counts[part.kind])
                yield (sweep + place / len(parts)) / self.sweeps
            if self.prior is not None and sweep >= _SWEEPS_BEFORE_LEARNING:
                blocks = Blocks.estimate(network, owner, self.prior, beliefs, counts)
        states = log_states()
        top = (states + declared).max(axis=0)
        people = (top - np.log(chances(states + declared).max(axis=0))).sum(dtype=np.float64)
        log_likelihood = people + blocks.log_common_factor(network.degrees) - log_overlap
        return Settled(blocks, np.ascontiguousarray(states.T), float(log_likelihood))


@dataclass(frozen=True)
class _Part:
    """Few enough ties of one kind for the cache, with the messages to their two ends."""

    kind: int
    source: Wholes
    target: Wholes
    strengths: Reals | None
    messages: Reals

    def renew(self, beliefs: Reals, table: Reals, heard: Reals, counts: Reals) -> float:
        """Add the new messages to `heard` and the ties to `counts`; give Bethe's log overlap."""
        ends = self.source.astype(np.intp), self.target.astype(np.intp)
        first, second = (beliefs.take(end, axis=1) for end in ends)
        first, second = exchange(first, second, table, self.messages)
        overlap = (first * self.messages[0]).sum(axis=0)
        strengths = 1 if self.strengths is None else self.strengths
        counts += table * ((first * (strengths / overlap)) @ second.T)
        logs = (
            np.log(self.messages)
            if self.strengths is None
            else tempered(self.messages, self.strengths)
        )
        for end, rows in zip(ends, logs, strict=True):
            for own, row in zip(heard, rows, strict=True):
                np.add.at(own, end, row)
        return float((strengths * np.log(overlap)).sum())


def _parts(network: Network, states: int) -> list[_Part]:
    parts, size = [], _CHUNK // states
    for number, (kind, ties) in enumerate(network.ties.items()):
        weighting = network.weightings[kind]
        for first in range(0, len(ties), size):
            part = slice(first, first + size)
            source, target, weight = ties.source[part], ties.target[part], ties.weight[part]
            strengths = weighting.strengths(np.log(weight)) if weighting.exponent else None
            messages = np.ones((2, states, len(source)), np.float32)
            parts.append(_Part(number, source, target, strengths, messages))
    return parts


def _log_usual_messages(network: Network, beliefs: Reals, tables: Reals) -> Reals:
    """(channels, S). A usual neighbour is no news; were it, one state could flood the graph."""
    ends = network.degrees @ beliefs.T + np.float32(1e-6)
    ends /= ends.sum(axis=1, keepdims=True)
    other = {"out": 1, "in": -1, "both": 0}
    facing = enumerate(zip(network.channels, network.facing(tables), strict=True))
    return np.log([table @ ends[at + other[channel.direction]] for at, (channel, table) in facing])
