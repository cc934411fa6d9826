"""The search for partitions and the chains over labels, against enumeration and integration."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import quad

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph, Ties
from coterie.mixture.couplings.affinities import Cells, Tally, log_prior
from coterie.mixture.couplings.block_model import BlockModel
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.checking import checked
from coterie.mixture.couplings.labels import Relabelling
from coterie.mixture.couplings.partition import Partition, find_partition
from coterie.mixture.couplings.spectral import softened
from coterie.numerics.arrays import softmax


def graph_of(people, **kinds):
    """The kind `paid` is directed."""
    ties = {
        kind: Ties(*np.array(pairs).T, np.ones(len(pairs)), directed=kind == "paid")
        for kind, pairs in kinds.items()
    }
    return TieGraph.from_ties(people, ties)


def channels_of(network):
    return Channels(graph_of(len(network), tie=list(network.edges)).channels)


def log_likelihood(graph, tables, labels):
    """Summed over every pair of people, straight from the model's definition."""
    total = 0.0
    for ties, table in zip(graph.ties.values(), tables, strict=True):
        counts = np.zeros((graph.people, graph.people))
        counts[ties.source, ties.target] = 1
        counts += counts.T * (not ties.directed)
        mean = np.outer(counts.sum(1), counts.sum(0)) / counts.sum() * table[labels][:, labels]
        terms = counts * np.log(table[labels][:, labels]) - mean
        total += (terms.sum() - terms.trace()) / (1 if ties.directed else 2)
    return total


def partitions(people):
    found = [[0]]
    for _ in range(people - 1):
        found = [[*labels, own] for labels in found for own in range(max(labels) + 2)]
    return np.array(found)


def test_a_cells_evidence_is_the_integral_over_its_affinity():
    def integrand(affinity):
        return affinity**7 * np.exp(-(affinity - 1) * 2.5) * 0.2 * np.exp(-0.2 * affinity)

    cells = Cells(np.array([7.0]), np.array([2.5]), 0.2, 1.0)
    assert cells.evidence[0] == pytest.approx(np.log(quad(integrand, 0, 100)[0]))


def test_the_prior_adds_up_over_partitions():
    """Of three names, a partition into one group has 3 namings, and any other has 6."""
    total = 0.0
    for labels in partitions(5):
        if (groups := labels.max() + 1) <= 3:
            members = np.bincount(labels, minlength=3).astype(float)
            total += np.exp(log_prior(members)) / (2 if groups == 1 else 1)
    assert total == pytest.approx(1)


@pytest.mark.kernels
def test_the_search_reaches_the_best_of_all_planted_partitions():
    friends = [pair for team in ((0, 1, 2, 3), (4, 5, 6)) for pair in combinations(team, 2)]
    paid = [(0, 4), (1, 5), (2, 6), (3, 4), (5, 0), (6, 1), (4, 2), (5, 3), (0, 6)]
    ties = Channels(graph_of(7, friend=friends, paid=paid).channels)
    best = max(Partition.of(ties, labels, True).evidence for labels in partitions(7))
    assert best > 0
    assert find_partition(ties, Job(), form="planted").evidence == pytest.approx(best)


@pytest.mark.kernels
@pytest.mark.parametrize("planted", [False, True])
def test_chains_that_move_teams_agree_with_enumeration(planted):
    graph = graph_of(5, friend=[(0, 1), (1, 2), (0, 2), (3, 4)], paid=[(1, 3), (4, 3), (0, 1)])
    rng = np.random.default_rng(0)
    tables = rng.uniform(0.3, 3, (2, 3, 3))
    tables[0] = (tables[0] + tables[0].T) / 2
    if planted:
        tables = np.where(np.eye(3), tables, 0.4)
    outside = rng.normal(size=(5, 3))
    every = np.array(list(product(range(3), repeat=5)))
    logs = [log_likelihood(graph, tables, own) + outside[range(5), own].sum() for own in every]
    exact = np.einsum("a,apg->pg", softmax(np.array(logs)), np.eye(3)[every])

    ties = Channels(graph.channels)
    moves = Relabelling(ties, np.array(graph.by_channel(tables)), planted, outside)
    labels, record, teams = np.zeros(5, np.int64), np.zeros((5, 3)), (np.r_[0, 3, 5], np.arange(5))
    for _ in range(4_000):
        moves.sweep(labels, rng, teams)
        moves.sweep(labels, rng, record=record)
    assert record / 4_000 == pytest.approx(exact, abs=0.02)


def test_a_team_between_two_groups_is_not_sure_of_either():
    """Two equal groups, and a clique with a tie to each: by symmetry, its chances are even."""
    half = nx.random_regular_graph(8, 60, seed=0)
    network = nx.disjoint_union_all([half, half, nx.complete_graph(5)])
    network.add_edges_from([(n, n + 60) for n in range(30)] + [(120, 40), (121, 100)])
    ties, labels = channels_of(network), np.repeat([0, 1, 0], [60, 60, 5])
    tables, outside = np.array([[[1.85, 0.15], [0.15, 1.85]]]), np.zeros((125, 2))
    model = BlockModel(ties, softened(labels, 2), guided=1_000)
    model.affinity = tables
    for _ in range(30):
        model.step(outside)
    assert model.memberships[120:, 0].min() > 0.95
    mended = checked(Relabelling(ties, tables, False, outside), model.memberships, Job())
    assert mended[120:, 0] == pytest.approx(0.5, abs=0.08)
    assert mended[:120] == pytest.approx(model.memberships[:120], abs=0.01)


def test_a_ring_of_cliques_has_no_limit_of_resolution_or_number():
    ties = channels_of(nx.ring_of_cliques(300, 5))
    found = find_partition(ties, Job())
    assert found.groups == 300
    assert (found.labels.reshape(300, 5) == found.labels[::5, None]).all()
    assert find_partition(ties, Job(), most=40).groups <= 40


@pytest.mark.parametrize("planted", [False, True])
def test_counted_and_expected_tallies_agree_on_certain_memberships(planted):
    ties, labels = channels_of(nx.karate_club_graph()), np.arange(34) % 3
    model = BlockModel(ties, np.eye(3)[labels], planted=planted)
    assert model.tally.evidence == pytest.approx(Tally.of(ties, labels, planted).evidence)
