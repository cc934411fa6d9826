"""A block model, fitted by expectation-maximisation with belief propagation.

Each person is in one hidden state, and each state belongs to a type. A state has a negative
binomial number of ties in each channel, and a table per kind says which states meet. This finds
what smoothing cannot: types that avoid their own kind, or that only their partners give away.
Arrays have states first, so that sums over states run along memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, logsumexp

from coterie.models.types.arrays import Reals, Wholes
from coterie.models.types.learning.network import Network
from coterie.models.types.learning.regression import chances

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
        return np.eye(self.owner.max() + 1, dtype=np.float32)[self.owner]

    @property
    def type_counts(self) -> Reals:
        return self.belongs.T @ self.counts @ self.belongs

    def log_activity(self, degrees: Reals) -> Reals:
        """(S, people): the log likelihood of the numbers of ties, but for a common factor."""
        r = self.dispersion[:, None]
        none = (r * np.log(r / (self.means + r))).sum(axis=0).astype(np.float32)
        logs: Reals = np.log(self.means / (self.means + r)).T.astype(np.float32) @ degrees
        return logs + none[:, None]

    def log_common_factor(self, degrees: Reals) -> float:
        r = self.dispersion[:, None]
        return float((gammaln(degrees + r) - gammaln(r)).sum())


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


class Propagation:
    """Sweeps over all ties. With a `prior` to keep to, each sweep also re-estimates the blocks.

    `features` and `declared`, both (people, K), are log weights of types.
    """

    def __init__(
        self,
        network: Network,
        blocks: Blocks,
        features: Reals,
        declared: Reals,
        prior: Reals | None,
    ) -> None:
        self.network, self.blocks, self.prior = network, blocks, prior
        self.features, self.declared = (a.T[blocks.owner] for a in (features, declared))
        self.heard = np.zeros_like(self.features)
        states = len(blocks.owner)
        self.messages = [
            np.ones((2, states, len(ties.source[part])), np.float32)
            for ties in network.ties.values()
            for part in self._parts(len(ties))
        ]
        self.sweeps, self.log_overlap = 0, 0.0

    def _parts(self, count: int) -> Iterator[slice]:
        size = _CHUNK // len(self.blocks.owner)
        return (slice(first, first + size) for first in range(0, count, size))

    def log_states(self) -> Reals:
        """(S, people): each person's log evidence, without their own declared beliefs."""
        shares = np.log(self.blocks.shares, dtype=np.float32)[:, None]
        return shares + self.blocks.log_activity(self.network.degrees) + self.features + self.heard

    def log_likelihood(self) -> float:
        """Bethe's approximation, by which starts are compared."""
        people = logsumexp(self.log_states() + self.declared, axis=0).sum(dtype=np.float64)
        return float(
            people + self.blocks.log_common_factor(self.network.degrees) - self.log_overlap
        )

    def advanced(self, sweeps: int) -> "Propagation":
        for _ in range(sweeps):
            beliefs = chances(self.log_states() + self.declared)
            tables = self.network.affinities(self.blocks.counts)
            counts = self._sweep(beliefs, tables)
            self.heard -= self._log_usual_messages(beliefs, tables).T @ self.network.degrees
            self.sweeps += 1
            if self.prior is not None and self.sweeps > _SWEEPS_BEFORE_LEARNING:
                owner = self.blocks.owner
                self.blocks = Blocks.estimate(self.network, owner, self.prior, beliefs, counts)
        return self

    def _log_usual_messages(self, beliefs: Reals, tables: Reals) -> Reals:
        """(channels, S). A usual neighbour is no news; were it, one state could flood the graph."""
        ends = self.network.degrees @ beliefs.T + np.float32(1e-6)
        ends /= ends.sum(axis=1, keepdims=True)
        facing = zip(self.network.channels, self.network.facing(tables), strict=True)
        other = {"out": 1, "in": -1, "both": 0}
        return np.log(
            [table @ ends[at + other[c.direction]] for at, (c, table) in enumerate(facing)]
        )

    def _sweep(self, beliefs: Reals, tables: Reals) -> Reals:
        """Renew every message, and count the ties between states."""
        self.heard[:], self.log_overlap = 0, 0.0
        counts, stored = np.zeros(tables.shape), iter(self.messages)
        for (kind, ties), table, count in zip(
            self.network.ties.items(), tables, counts, strict=True
        ):
            weighting = self.network.weightings[kind]
            for part in self._parts(len(ties)):
                ends, messages = (ties.source[part], ties.target[part]), next(stored)
                first, second = (beliefs.take(end, axis=1) for end in ends)
                first, second = exchange(first, second, table, messages)
                pairing = first / (first * messages[0]).sum(axis=0)
                if weighting.exponent:
                    strengths = weighting.strengths(np.log(ties.weight[part]))
                    pairing *= strengths
                    logs = tempered(messages, strengths)
                else:
                    logs = np.log(messages)
                count += table * (pairing @ second.T)
                self.log_overlap += float(np.log((first * messages[0]).sum(axis=0)).sum())
                for end, rows in zip(ends, logs, strict=True):
                    for heard, row in zip(self.heard, rows, strict=True):
                        np.add.at(heard, end, row)
        return counts
