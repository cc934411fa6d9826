"""A stochastic block model, fitted by EM with belief propagation.

Each person is in one hidden state, and each state belongs to a type. A state has a negative
binomial number of ties in each channel, and a table per kind says which states meet. This finds
what smoothing cannot: types that avoid their own kind, or that only their partners give away.
Arrays have states first, so that sums over states run along memory.

Groups have a block model of their own, in `mixture.couplings`. In this one's place, it raised the
log-loss on unlabelled people by 0.003 ± 0.002 over 40 simulated networks, and took 40% longer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.encoding.ties import TieGraph
from coterie.models.types.learning.regression import LOG_FLOOR
from coterie.models.types.learning.slices import Steps
from coterie.numerics.arrays import Floats, Integers, log, softmax, softmax_and_logsumexp

_MESSAGES_IN_CACHE = 2**17
# Until labels have spread this far, an M-step would learn mostly from the start's guesses.
_SWEEPS_BEFORE_M_STEP = 2
# A weak prior, set by hand: each state's mean degree is shrunk by this many average people.
_PSEUDO_PEOPLE = 3
# At this size a negative binomial is a Poisson for every practical purpose.
_MAX_DISPERSION = 100


@dataclass(frozen=True)
class Blocks:
    """The parameters, for S states.

    owner: (S,) the type of each state. shares: (S,).
    counts: (kinds, S, S) ties by the states of source and target.
    means: (channels, S) ties a person. dispersion: (channels,) the negative binomial's r.
    """

    owner: Integers
    shares: Floats
    counts: Floats
    means: Floats
    dispersion: Floats

    @classmethod
    def m_step(
        cls, graph: TieGraph, owner: Integers, prior: Floats, beliefs: Floats, counts: Floats
    ) -> "Blocks":
        degrees, sizes = graph.degrees, beliefs.sum(axis=1, dtype=np.float64)
        shares = prior[owner] * (sizes + 1) / np.bincount(owner, sizes + 1)[owner]
        sums, overall = degrees @ beliefs.T, degrees.mean(axis=1, keepdims=True)
        means = (sums + _PSEUDO_PEOPLE * overall + 1e-6) / (sizes + _PSEUDO_PEOPLE)
        # By moments: the variance is mean + mean² / r.
        scale = means**2 @ sizes
        squares = degrees**2 @ beliefs.sum(axis=0) - 2 * (sums * means).sum(axis=1) + scale
        dispersion = scale / np.maximum(squares - means @ sizes, scale / _MAX_DISPERSION)
        return cls(owner, shares, counts, means, dispersion)

    def perturbed(self, rng: np.random.Generator) -> "Blocks":
        """Another start, in which the states of one type differ."""
        means = self.means * rng.lognormal(0, 0.5, self.means.shape)
        counts = (self.counts + 1) * rng.lognormal(0, 1, self.counts.shape)
        return replace(self, counts=counts, means=means)

    @property
    def state_to_type(self) -> Floats:
        """(S, K): 1 where the state is of the type."""
        return np.asarray(self.owner[:, None] == np.arange(self.owner.max() + 1), np.float32)

    @property
    def type_counts(self) -> Floats:
        return np.asarray(self.state_to_type.T @ self.counts @ self.state_to_type)

    def degree_log_likelihood(self, degrees: Floats) -> Floats:
        """(S, people), without the part that `degree_log_constant` gives."""
        r = self.dispersion[:, None]
        none = (r * np.log(r / (self.means + r))).sum(axis=0).astype(np.float32)
        logs: Floats = np.log(self.means / (self.means + r)).T.astype(np.float32) @ degrees
        logs += none[:, None]
        return logs

    def degree_log_constant(self, degrees: Floats) -> float:
        from scipy.special import gammaln  # slow to import, and only fitting needs it

        r = self.dispersion[:, None]
        return float((gammaln(degrees + r) - gammaln(r)).sum())


def expected_counts(graph: TieGraph, beliefs: Floats) -> Floats:
    """(kinds, K, K): ties by the types of source and target, were beliefs independent."""
    counts = [
        beliefs.T @ (c.matrix @ beliefs) / (2 if c.direction == "both" else 1)
        for c in graph.channels
        if c.direction != "in"
    ]
    return np.array(counts, np.float64).reshape(-1, beliefs.shape[1], beliefs.shape[1])


def paired_counts(graph: TieGraph, beliefs: Floats, sweeps: int) -> Floats:
    """The same, by EM in which each tie's two beliefs are the margins of its pair of types.

    Unsure beliefs that are taken as independent make every pair look about as likely as chance.
    """
    counts = expected_counts(graph, beliefs)
    chunks = _chunks(graph, beliefs.shape[1]) if sweeps else []
    margins = state_beliefs(log(beliefs.T)).astype(np.float32)
    unused = np.zeros_like(margins)
    for _ in range(sweeps):
        tables, counts = affinities(graph, counts), np.zeros_like(counts)
        for chunk in chunks:
            chunk.update(margins, tables[chunk.kind], unused, counts[chunk.kind])
    return counts


def affinities(graph: TieGraph, counts: Floats) -> Floats:
    """Ties counted over ties expected if types did not matter, with one tie added to each."""
    tables = np.empty(counts.shape, np.float32)
    for table, ties, seen in zip(tables, graph.ties.values(), counts, strict=True):
        seen = seen if ties.directed else seen + seen.T
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / (seen.sum() + 1e-9)
        table[:] = (seen + 1) / (expected + 1)
    return tables


def state_beliefs(log_states: Floats) -> Floats:
    return softmax(log_states, axis=0, floor=LOG_FLOOR)


def update_messages(
    first: Floats, second: Floats, table: Floats, messages: Floats
) -> tuple[Floats, Floats]:
    """Renew the messages to both ends of some ties, and give each end's cavity belief."""
    first, second = first / messages[0], second / messages[1]
    first /= first.sum(axis=0)
    second /= second.sum(axis=0)
    np.matmul(table, second, out=messages[0])
    np.matmul(table.T, first, out=messages[1])
    return first, second


def tempered(messages: Floats, strengths: Floats) -> Floats:
    """Raise messages to the strengths of their ties, in place, and give their logs."""
    logs: Floats = np.clip(np.log(messages) * strengths, LOG_FLOOR / 2, -LOG_FLOOR / 2)
    np.exp(logs, out=messages)
    return logs


@dataclass(frozen=True)
class Course:
    """The parameters in each sweep of a fit, and the (channels, S) log mean messages at its end.

    A fit stops before propagation settles, so only the same course leads to the same states.
    """

    sweeps: Sequence[Blocks]
    mean_messages: Floats


@dataclass(frozen=True)
class BlockFit:
    """`log_states`, (people, S), is log evidence without people's own declared beliefs.

    `log_likelihood` is Bethe's approximation, by which starts are compared.
    """

    blocks: Blocks
    log_states: Floats
    log_likelihood: float
    course: Course


@dataclass(frozen=True)
class Propagation:
    """Sweeps over all ties. With a `prior` to keep to, an M-step follows each sweep.

    `features` and `declared`, both (people, K), are log weights of types. Given the `earlier`
    parameters of each sweep, it follows those.
    """

    graph: TieGraph
    blocks: Blocks
    features: Floats
    declared: Floats
    prior: Floats | None
    sweeps: int
    earlier: Sequence[Blocks] = ()

    def steps(self) -> Steps[BlockFit]:
        graph, blocks, owner = self.graph, self.blocks, self.blocks.owner
        features, declared = self.features.T[owner], self.declared.T[owner]
        incoming, chunks = np.zeros_like(features), _chunks(graph, len(owner))
        log_edges, used = 0.0, []

        def log_states() -> Floats:
            shares = np.log(blocks.shares, dtype=np.float32)[:, None]
            return shares + blocks.degree_log_likelihood(graph.degrees) + features + incoming

        for sweep in range(self.sweeps):
            blocks = self.earlier[sweep] if self.earlier else blocks
            used.append(blocks)
            beliefs = state_beliefs(log_states() + declared)
            tables = affinities(graph, blocks.counts)
            incoming = -_log_mean_messages(graph, beliefs, tables).T @ graph.degrees
            counts, log_edges = np.zeros(tables.shape), 0.0
            for place, chunk in enumerate(chunks):
                log_edges += chunk.update(beliefs, tables[chunk.kind], incoming, counts[chunk.kind])
                yield (sweep + place / len(chunks)) / self.sweeps
            if self.prior is not None and sweep >= _SWEEPS_BEFORE_M_STEP:
                blocks = Blocks.m_step(graph, owner, self.prior, beliefs, counts)
        blocks = self.blocks if self.earlier else blocks
        states = log_states()
        log_people = softmax_and_logsumexp(states + declared, axis=0)[1].sum(dtype=np.float64)
        log_likelihood = log_people + blocks.degree_log_constant(graph.degrees) - log_edges
        beliefs, tables = state_beliefs(states + declared), affinities(graph, blocks.counts)
        course = Course(used, _log_mean_messages(graph, beliefs, tables))
        return BlockFit(blocks, np.ascontiguousarray(states.T), float(log_likelihood), course)


@dataclass(frozen=True)
class _Chunk:
    """Few enough ties of one kind for the cache, with the messages to their two ends."""

    kind: int
    source: Integers
    target: Integers
    strengths: Floats | None
    messages: Floats

    def update(self, beliefs: Floats, table: Floats, incoming: Floats, counts: Floats) -> float:
        """Add the new messages to `incoming` and the ties to `counts`; give Bethe's edge term."""
        ends = self.source.astype(np.intp), self.target.astype(np.intp)
        first, second = (beliefs.take(end, axis=1) for end in ends)
        first, second = update_messages(first, second, table, self.messages)
        normaliser = (first * self.messages[0]).sum(axis=0)
        strengths = 1 if self.strengths is None else self.strengths
        counts += table * ((first * (strengths / normaliser)) @ second.T)
        logs = (
            np.log(self.messages)
            if self.strengths is None
            else tempered(self.messages, self.strengths)
        )
        for end, rows in zip(ends, logs, strict=True):
            for own, row in zip(incoming, rows, strict=True):
                np.add.at(own, end, row)
        return float((strengths * np.log(normaliser)).sum())


def _chunks(graph: TieGraph, states: int) -> list[_Chunk]:
    chunks, size = [], _MESSAGES_IN_CACHE // states
    for number, (kind, ties) in enumerate(graph.ties.items()):
        weighting = graph.weightings[kind]
        for first in range(0, len(ties), size):
            part = slice(first, first + size)
            source, target, weight = ties.source[part], ties.target[part], ties.weight[part]
            strengths = weighting.strengths(np.log(weight)) if weighting.exponent else None
            messages = np.ones((2, states, len(source)), np.float32)
            chunks.append(_Chunk(number, source, target, strengths, messages))
    return chunks


def heard_over(graph: TieGraph, blocks: Blocks, log_beliefs: Floats, sweeps: int) -> Floats:
    """(people, S): the sum of the log messages on these ties, given all else that is believed."""
    people = np.flatnonzero(graph.degree)
    number = np.cumsum(graph.degree > 0) - 1
    chunks = [
        replace(chunk, source=number[chunk.source], target=number[chunk.target])
        for chunk in _chunks(graph, len(blocks.owner))
    ]
    tables, own = affinities(graph, blocks.counts), log_beliefs[people].T
    incoming, unused = np.zeros(own.shape, np.float32), np.zeros(tables.shape[1:])
    for _ in range(sweeps if chunks else 0):
        beliefs, incoming = state_beliefs(own + incoming), np.zeros_like(incoming)
        for chunk in chunks:
            chunk.update(beliefs, tables[chunk.kind], incoming, unused)
    heard = np.zeros_like(log_beliefs)
    heard[people] = incoming.T
    return heard


def _log_mean_messages(graph: TieGraph, beliefs: Floats, tables: Floats) -> Floats:
    """(channels, S). An average neighbour is no news; were it, one state could flood the graph."""
    ends = graph.degrees @ beliefs.T + np.float32(1e-6)
    ends /= ends.sum(axis=1, keepdims=True)
    other = {"out": 1, "in": -1, "both": 0}
    facing = enumerate(zip(graph.channels, graph.by_channel(tables), strict=True))
    return np.log([table @ ends[at + other[channel.direction]] for at, (channel, table) in facing])
