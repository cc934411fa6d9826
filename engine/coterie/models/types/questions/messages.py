"""Messages on a few thousand edges, in NumPy, so that a question need not wait for numba."""

from dataclasses import dataclass

import numpy as np

from coterie.mrf.network import Network
from coterie.numerics.arrays import Flags, Reals, log, normalised

_MOST_ROUNDS, _UNDAMPED_ROUNDS, _SETTLED = 100, 15, 1e-6


@dataclass(frozen=True)
class Messages:
    """Logs. `sent`, (2 edges, K): each edge's message to its second person, then to its first.

    `heard`, (people, K), is the sum of the messages to each person.
    """

    sent: Reals
    heard: Reals


def messages_of(network: Network, marginals: Reals, pinned: Flags) -> Messages:
    """Propagate, starting from these marginals. Pinned people keep theirs throughout."""
    count, edges = network.types, network.edges
    senders = np.concatenate([network.first, network.second])
    receivers = np.roll(senders, edges)
    cells = (receivers[:, None].astype(np.int64) * count + np.arange(count)).ravel()
    tables = np.exp(network.factors.tables())[network.factor]
    beliefs = start = np.where(pinned[:, None], log(marginals), log(marginals + 1e-300))
    sent, heard = np.zeros((2 * edges, count)), np.zeros_like(start)
    before = sent
    for turn in range(_MOST_ROUNDS if edges else 0):
        cavity = normalised(beliefs[senders] - np.roll(sent, edges, axis=0))
        forth = np.einsum("ea,eab->eb", cavity[:edges], tables)
        weights = np.concatenate([forth, np.einsum("eab,eb->ea", tables, cavity[edges:])]) + 1e-300
        weights /= weights.sum(axis=1, keepdims=True)
        sent = np.log(weights) if turn < _UNDAMPED_ROUNDS else (np.log(weights) + sent) / 2
        heard = np.bincount(cells, sent.ravel(), start.size).reshape(start.shape)
        beliefs = np.where(pinned[:, None], start, network.logs + heard)
        if np.abs(weights - before).max() < _SETTLED:
            break
        before = weights
    return Messages(sent, heard)


def strengths(network: Network) -> Reals:
    """(edges,): how far knowing one end can move the other, from 0 to 1 for a certain relation."""
    tables = np.exp(network.factors.tables()) + 1e-300
    moves = []
    for table in (tables, tables.transpose(0, 2, 1)):
        given = table / table.sum(axis=2, keepdims=True)
        moves.append(np.abs(given - given.mean(axis=1, keepdims=True)).sum(axis=2).max(axis=1))
    found: Reals = np.maximum(*moves) / 2 / (1 - 1 / network.types)
    return found[network.factor]
