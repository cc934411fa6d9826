"""Belief propagation over channels, against enumeration and planted affinities."""

from itertools import product

import numpy as np
import pytest

from coterie.encoding.ties import TieGraph, Ties
from coterie.mixture.couplings.block_model import BlockModel
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.coupled import Schedule, fit_coupled
from coterie.mixture.families.fixed import Fixed
from coterie.mixture.mcmc.cost import without_kernels
from coterie.mixture.model import Mixture
from coterie.mixture.params import TIES
from coterie.numerics.arrays import log, softmax


def edges(rows, directed):
    source, target, weight = np.array(rows).T
    return Ties(source.astype(np.int32), target.astype(np.int32), weight, directed)


@pytest.mark.kernels
def test_messages_on_a_tree_agree_with_enumeration():
    kinds = {
        "friend": edges([(0, 1, 1.0), (1, 2, 1.0)], directed=False),
        "paid": edges([(1, 3, 1.0), (4, 3, 1.0)], directed=True),
    }
    tables = np.array([[[1.3, 0.6], [0.6, 1.1]], [[0.5, 1.7], [0.8, 1.2]]])
    graph = TieGraph.from_ties(5, kinds)
    ties, outside = Channels(graph.channels), np.random.default_rng(0).normal(size=(5, 2))
    model = BlockModel(ties, np.full((5, 2), 0.5), guided=1_000)
    model.affinity = np.array(graph.by_channel(tables))
    for _ in range(100):
        model.step(outside)

    # Absent ties to everyone else act as a field, which is taken at the beliefs that were reached.
    parts = (ties.degrees / ties.ends[:, None])[[0, 2, 1], :, None] * model.memberships
    others = parts.sum(axis=1, keepdims=True) - parts
    own = outside - np.einsum("cp,cgh,cph->pg", ties.degrees, model.affinity, others)
    exact = np.zeros((5, 2))
    for labels in map(np.array, product(range(2), repeat=5)):
        factors = [
            table[labels[kind.source], labels[kind.target]]
            for kind, table in zip(kinds.values(), tables, strict=True)
        ]
        exact[range(5), labels] += np.exp(own[range(5), labels].sum()) * np.prod(factors)
    wanted = exact / exact.sum(axis=1, keepdims=True)
    assert softmax(outside + model.log_field) == pytest.approx(wanted, abs=1e-5)


def test_a_few_known_labels_and_directed_ties_give_the_rest():
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    # Each group pays the next, so that without direction the three are alike.
    paid = rng.random((600, 600)) < np.where((truth[:, None] + 1) % 3 == truth, 0.03, 0.003)
    source, target = np.nonzero(paid & ~np.eye(600, dtype=bool))
    graph = TieGraph.from_ties(600, {"paid": Ties(source, target, np.ones(len(source)), True)})
    known = np.where(np.arange(600)[:, None] < 150, np.eye(3)[truth], 1 / 3)
    mixture, ties = Mixture.of(np.ones(600), Fixed((), log(known))), Channels(graph.channels)
    couplings = {TIES: BlockModel(ties, known)}
    found = fit_coupled(mixture, couplings, known, Schedule(100, 2, 1e-6), prior=True)
    assert found.converged
    assert (found.memberships.argmax(axis=1) == truth).mean() > 0.98
    wanted = 0.25 + 2.25 * np.roll(np.eye(3), 1, axis=1)
    assert found.parameters[TIES]["paid"][0] == pytest.approx(wanted, abs=0.1)
    assert without_kernels(mixture, ties) == ["fixed", TIES]
