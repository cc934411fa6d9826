"""The walks and the sampling, against dense matrices."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from ties.planted import frame

from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.models.ties import sampling, walks
from coterie.models.ties.design import Design
from coterie.models.ties.inference import encoded
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.numerics import tiers
from coterie.settings import Settings


@pytest.fixture(params=["interpreted", pytest.param("compiled", marks=pytest.mark.kernels)])
def tier(request, monkeypatch):
    compiled = request.param == "compiled"
    monkeypatch.setattr(walks, "sized", lambda loop, _: tiers.compiled(loop) if compiled else loop)


def random_matrix(rng, rows, columns):
    return sparse.csr_array((rng.random((rows, columns)) < 0.2).astype(np.float32))


def test_paths_are_entries_of_the_product(tier):
    rng = np.random.default_rng(0)
    left, middle, right = (random_matrix(rng, *shape) for shape in ((20, 15), (15, 30), (20, 30)))
    near, far, (first, second) = (
        rng.random((15, 2)),
        rng.random((30, 2)),
        rng.integers(20, size=(2, 90)),
    )
    dense = np.einsum(
        "ax,xc,xy,yc,by->abc", left.toarray(), near, middle.toarray(), far, right.toarray()
    )
    found = walks.paths(first, second, (left, middle, right), near, far)
    assert found == pytest.approx(dense[first, second], rel=1e-5)
    other = random_matrix(rng, 20, 30)
    dense = np.einsum("ay,yc,by->abc", other.toarray(), far, right.toarray())
    found = walks.paths_either_way(first, second, other, right, far)
    assert found == pytest.approx(dense[first, second], rel=1e-5)


def test_the_strongest_entries_leave_out_the_barred(tier):
    rng = np.random.default_rng(1)
    left, middle, barred = (random_matrix(rng, 30, 30) for _ in range(3))
    left.data += rng.random(left.nnz, np.float32)
    dense = (left @ middle).toarray() * (1 - barred.toarray()) * (1 - np.eye(30))
    found = walks.strongest(np.arange(30), left, middle, barred, 4).toarray()
    assert np.sort(found)[:, -4:] == pytest.approx(np.sort(dense)[:, -4:], rel=1e-5)
    assert found[found > 0] == pytest.approx(dense[found > 0], rel=1e-5)


def test_paths_through_a_hub_are_counted_rightly_on_average():
    star = nx.to_scipy_sparse_array(nx.star_graph(2000), format="csr")
    ones, leaf, hub = np.ones((2001, 1)), np.array([1]), np.array([0])
    assert walks.paths(leaf, hub, (star, star, star), ones, ones) == pytest.approx(2000, rel=0.01)


def test_pairs_are_drawn_as_often_as_their_chance_says():
    club = list(nx.karate_club_graph().edges)
    tables = [frame(club[:60], kind="knows"), frame(club[45:], kind="pays")]
    data = Dataset.from_tables(Table.of("ties", "", rows) for rows in tables)
    rng, draws = np.random.default_rng(0), 400_000
    network = Network.of(*encoded(data, Settings.of({"ties": {"directed": ["pays"]}})), rng)
    drawn = sampling.draw(network, draws, rng).in_order(network.directed)
    drawn = drawn[drawn.are_open(network.graph)]
    distinct, seen = np.unique([drawn.source, drawn.target, drawn.kind], axis=1, return_counts=True)
    expected = draws * np.exp(Design.of(network, Pairs(*distinct)).chance.sum(axis=1))
    assert len(seen) == 34 * 33 * 3 // 2 - len(network.graph)
    assert ((seen - expected) ** 2 / expected).mean() == pytest.approx(1, abs=0.15)
