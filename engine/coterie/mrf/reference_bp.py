"""Loopy belief propagation in plain NumPy, for a few thousand edges.

It gives the messages themselves, which explanations need, and it does not wait for numba. The
tests hold the compiled `loopy_bp` to its answers.
"""

from dataclasses import dataclass

import numpy as np

from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Mask, log, softmax

# Chosen by hand. The start is a run's marginals, so it is already near the fixed point.
_MAX_SWEEPS, _UNDAMPED_SWEEPS, _TOLERANCE = 100, 15, 1e-6


@dataclass(frozen=True)
class Messages:
    """In logs. `sent`, (2 edges, K): each edge's message to its second node, then to its first.

    `incoming`, (nodes, K), is the sum of the messages to each node.
    """

    sent: Floats
    incoming: Floats


def messages_of(network: Network, marginals: Floats, clamped: Mask) -> Messages:
    """Propagate, starting from these marginals. Clamped nodes keep theirs throughout."""
    n_states, edges = network.n_states, network.n_edges
    senders = np.concatenate([network.first, network.second])
    receivers = np.roll(senders, edges)
    cells = (receivers[:, None].astype(np.int64) * n_states + np.arange(n_states)).ravel()
    tables = np.exp(network.factors.tables())[network.factor]
    beliefs = start = np.where(clamped[:, None], log(marginals), log(marginals + 1e-300))
    sent, incoming = np.zeros((2 * edges, n_states)), np.zeros_like(start)
    before = sent
    for sweep in range(_MAX_SWEEPS if edges else 0):
        cavity = softmax(beliefs[senders] - np.roll(sent, edges, axis=0))
        forth = np.einsum("ea,eab->eb", cavity[:edges], tables)
        weights = np.concatenate([forth, np.einsum("eab,eb->ea", tables, cavity[edges:])]) + 1e-300
        weights /= weights.sum(axis=1, keepdims=True)
        sent = np.log(weights) if sweep < _UNDAMPED_SWEEPS else (np.log(weights) + sent) / 2
        incoming = np.bincount(cells, sent.ravel(), start.size).reshape(start.shape)
        beliefs = np.where(clamped[:, None], start, network.log_potentials + incoming)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
        before = weights
    return Messages(sent, incoming)


def coupling_strengths(network: Network) -> Floats:
    """(edges,): how far knowing one end can move the other, from 0 to 1 for a certain relation."""
    tables = np.exp(network.factors.tables()) + 1e-300
    moves = []
    for table in (tables, tables.transpose(0, 2, 1)):
        given = table / table.sum(axis=2, keepdims=True)
        moves.append(np.abs(given - given.mean(axis=1, keepdims=True)).sum(axis=2).max(axis=1))
    found: Floats = np.maximum(*moves) / 2 / (1 - 1 / network.n_states)
    return found[network.factor]
