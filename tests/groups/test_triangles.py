"""Groups in networks with more triangles than the groups explain, and with hubs."""

from itertools import product

import networkx as nx
import numpy as np
import polars as pl
import pytest
from benchmarks.network_groups import said_and_right
from benchmarks.planted_networks import Known, closed, communities, in_teams
from groups.planted import dataset, fit

from coterie.core.job import Job
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.closure import without_closures
from coterie.mixture.couplings.teams import Leanings
from coterie.models import groups
from coterie.numerics.arrays import softmax
from coterie.settings import Settings


def calibration(result, truth):
    return said_and_right(result.record.people()["groupProbabilities"].to_numpy(), truth)


def test_leanings_agree_with_enumeration():
    beliefs = np.random.default_rng(0).dirichlet(np.ones(3), 5)
    teams, shares = np.array([0, 0, 0, 1, 1]), beliefs.mean(axis=0)
    leanings = Leanings(teams, 3)
    given = leanings.straying * shares + (1 - leanings.straying) * np.eye(3)
    leanings.step(np.log(beliefs))
    exact = np.zeros((5, 3))
    for *own, one, other in product(range(3), repeat=7):
        prior = shares[one] * shares[other] * given[np.array([one, other])[teams], own].prod()
        exact[range(5), own] += prior * (beliefs / shares)[range(5), own].prod()
    assert softmax(np.log(beliefs) + leanings.log_field) == pytest.approx(exact / exact[0].sum())
    scores = np.log((beliefs * np.exp(leanings.log_field)).sum(axis=1))
    assert scores.sum() + leanings.correction == pytest.approx(np.log(exact[0].sum()))


@pytest.mark.parametrize("strays", [0, 0.1])
def test_members_of_teams_are_as_often_right_as_is_said(strays):
    network = in_teams(1200, 8, 2, strays, seed=3)
    result = fit(network.dataset(), max=4)
    said, right = calibration(result, network.truth)
    assert result.run["tieTeams"] == 150 and len(result.groups) == 2
    assert right > 0.85 and said == pytest.approx(right, abs=0.04)
    assert "150 tight teams" in " ".join(result.summary()[0].text)


def test_a_kind_that_never_leaves_a_team_does_not_make_a_newcomer_certain():
    network = in_teams(800, 8, 3, 0.1, seed=4)
    kind = (np.diff(network.ends // 8)[:, 0] == 0).astype(int)
    data = Known(network.truth, network.ends, kind, network.weight, False).dataset()
    result = fit(data, min=2, max=2)
    said, right = calibration(result, network.truth)
    assert right > 0.85 and said == pytest.approx(right, abs=0.04)
    rows = {"source": ["new"] * 8, "target": data.ids[:8].to_list(), "kind": ["1"] * 8}
    placed = groups.load(result.record).score(dataset(ties=rows))
    assert placed.select(pl.col("probability").max()).item() < 0.97


def test_friends_of_friends_add_no_groups_and_no_certainty():
    network = closed(communities([300] * 3, 7, 0.4, seed=5), 0.5, seed=5)
    result = fit(network.dataset())
    assert len(result.groups) == 3 and 0.6 < result.run["tiesCounted"] < 0.85
    said, right = calibration(result, network.truth)
    assert right > 0.8 and said == pytest.approx(right, abs=0.04)


@pytest.mark.kernels
def test_thinning_leaves_no_triangle_and_every_tie_outside_one():
    graph = nx.powerlaw_cluster_graph(400, 3, 0.5, seed=0)
    ties = Channels.of_adjacency(nx.to_scipy_sparse_array(graph, range(400), np.float32))
    left = nx.Graph(without_closures(ties, np.inf, np.random.default_rng(0)).adjacency)
    assert not any(nx.triangles(left).values()) and nx.is_connected(left)
    assert all(left.has_edge(a, b) or graph[a].keys() & graph[b].keys() for a, b in graph.edges)


@pytest.mark.parametrize(("degree", "count"), [(6, 1), (0, 2)])
def test_hubs_are_a_group_only_if_nobody_else_is_tied(degree, count):
    network = communities([400], 6, 1, seed=0)
    spokes = np.argwhere(np.random.default_rng(0).random((8, 400)) < 0.5)
    ends = np.r_[network.ends, spokes] if degree else spokes[spokes[:, 1] >= 8]
    found = groups.fit(Known.of(network.truth, ends).dataset(), Settings.of({}), Job())
    assert len(found.nodes["Group"]) == count
