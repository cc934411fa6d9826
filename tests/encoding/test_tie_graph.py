"""The graph of ties, against dense matrices filled in row by row."""

import numpy as np
import polars as pl
import pytest

from coterie.core.dataset import Dataset
from coterie.encoding.ties import MAX_STRENGTH, TieGraph, Weighting

PEOPLE = 9


def dataset(rows):
    schema = {"source": pl.Int32, "target": pl.Int32, "kind": pl.String, "weight": pl.Float64}
    ids = pl.Series("id", [f"p{number}" for number in range(PEOPLE)])
    return Dataset.of(ids, {"ties": pl.DataFrame(rows, schema, orient="row")})


@pytest.mark.parametrize("seed", range(5))
def test_channels_and_the_collapsed_graph_hold_the_rows(seed):
    rng = np.random.default_rng(seed)
    kinds, weights = ["knows", "Knows", "pays"], [None, 0.0, 0.5, 2.0]
    rows = [
        (*rng.integers(PEOPLE, size=2).tolist(), kinds[rng.integers(3)], weights[rng.integers(4)])
        for _ in range(60)
    ]
    dense = {"knows": np.zeros((PEOPLE, PEOPLE)), "pays": np.zeros((PEOPLE, PEOPLE))}
    for source, target, kind, weight in rows:
        dense[kind.lower()][source, target] += (source != target) * (
            1 if weight is None else weight
        )
    expected = {
        ("knows", "both"): np.maximum(dense["knows"], dense["knows"].T),
        ("pays", "out"): dense["pays"],
        ("pays", "in"): dense["pays"].T,
    }

    graph = TieGraph.of(dataset(rows), directed=["pays"], declared=["knows"])
    weighted = graph.weighted(dict.fromkeys(dense, Weighting(1.0, 1.0)))

    assert [(c.kind, c.direction) for c in graph.channels] == list(expected)
    for plain, heavy, own in zip(graph.channels, weighted.channels, expected.values(), strict=True):
        assert (plain.matrix.toarray() == (own > 0)).all()
        assert np.allclose(heavy.matrix.toarray(), np.minimum(own, MAX_STRENGTH))
    assert (graph.adjacency().toarray() == (sum(expected.values()) > 0)).all()
    assert graph.adjacency().has_canonical_format


def test_a_study_without_ties_has_an_empty_graph():
    graph = TieGraph.of(dataset([(0, 0, "tie", None), (0, 1, "tie", 0.0)]))
    assert (len(graph), graph.channels, graph.adjacency().nnz) == (0, [], 0)
    assert graph.degree.tolist() == [0] * PEOPLE
    assert len(set(graph.components)) == PEOPLE
