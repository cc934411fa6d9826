from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import binomtest

from coterie.numerics.metrics import Reliability
from coterie.present import words
from coterie.present.report import layout
from coterie.present.report.charts import Axis
from coterie.present.report.checks import wilson_interval
from coterie.present.report.marks import REST, marks_for
from coterie.present.report.names import Names
from coterie.present.report.network import mixing_ratios

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(TO_XYZ @ (vision @ linear).clip(0, 1) / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISIONS)
def test_forty_marks_differ_in_shape_or_clearly_in_colour(vision):
    for first, second in combinations([*marks_for(np.ones(40)), REST], 2):
        if first.shape == second.shape:
            gap = cielab(first.colour, VISIONS[vision]) - cielab(second.colour, VISIONS[vision])
            assert np.linalg.norm(gap) > 15


def test_the_largest_get_colours_of_their_own_and_the_smallest_share_a_mark():
    marks = marks_for(np.arange(45.0))
    assert len({mark.colour for mark in marks[-8:]}) == 8
    assert [mark == REST for mark in marks] == [True] * 5 + [False] * 40


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=1, max_size=4))
def test_an_axis_holds_its_values_under_a_few_distinct_ticks(values):
    axis = Axis.around(values)
    slack = 1e-9 * (axis.high - axis.low)
    assert axis.low - slack <= min(values) <= max(values) <= axis.high + slack
    assert 2 <= len({axis.text(tick) for tick in axis.ticks}) == len(axis.ticks) <= 7


def test_only_certainty_reads_as_certainty():
    chances = (0, 1e-9, 0.5, 0.9999, 1)
    assert [words.percent(p) for p in chances] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_name_replaces_an_id_but_never_a_number():
    names = Names({"7": "Ann"})
    assert (
        names.within("Why 7 is x (7%), by 0.7 and 7.5", "7") == "Why Ann is x (7%), by 0.7 and 7.5"
    )
    assert names.within("7 has 7 neighbours", "7") == "7 has 7 neighbours"


def test_reliability_bins_count_what_came_true():
    bins = Reliability.of(np.array([0.52, 0.58, 0.9, 1.0]), np.array([1, 0, 1, 1], bool))
    assert bins.counts == [2, 2]
    assert bins.confidence == pytest.approx([0.55, 0.95])
    assert bins.accuracy == [0.5, 1]


def test_whiskers_are_wilsons_intervals():
    hits, count = np.array([0, 3, 40]), np.array([4, 10, 40])
    expected = [
        binomtest(*case).proportion_ci(method="wilson") for case in zip(hits, count, strict=True)
    ]
    assert wilson_interval(hits / count, count) == pytest.approx(np.array(expected), abs=1e-4)


def test_mixing_agrees_with_networkx():
    club = nx.karate_club_graph()
    sides = {"Mr. Hi": 0, "Officer": 1}
    shares = nx.attribute_mixing_matrix(club, "club", mapping=sides)
    chances = np.eye(2)[[sides[side] for _, side in club.nodes(data="club")]]
    ratios = mixing_ratios(layout.adjacency(np.array(club.edges), len(club)), chances)
    assert ratios == pytest.approx(shares / np.outer(shares.sum(1), shares.sum(0)))


def planted(size, within, between):
    graph = nx.planted_partition_graph(4, size, within, between, seed=0)
    return layout.adjacency(np.array(graph.edges), len(graph)), np.arange(len(graph)) // size


def test_a_layout_keeps_clusters_together_and_marks_apart():
    linked, truth = planted(40, 0.2, 0.005)
    places = layout.arranged(linked, aspect=1.7, room=0.5)
    centres = np.array([places[truth == own].mean(axis=0) for own in range(4)])
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    assert (nearest == truth).mean() > 0.95
    assert pdist(places).min() > 0.4 * np.sqrt(1.7 / 160)


def test_an_excerpt_has_every_class_and_far_more_ties_than_a_random_sample():
    linked, truth = planted(1000, 0.006, 0.0002)
    people = layout.excerpt(linked, truth, 200)
    assert 196 <= len(people) <= 200
    assert np.bincount(truth[people]).min() > 20
    assert linked[people][:, people].nnz > 5 * linked.nnz * (200 / 4000) ** 2
