"""Groups in networks whose ties have kinds, directions and weights."""

import uuid

import networkx as nx
import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, ids, survey, tables, ties, truth_of
from polars.testing import assert_frame_equal

import coterie
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.models import groups
from coterie.settings import Settings

TRUTH = truth_of(70, 60, 50)


def rows_of(source, target, **columns):
    return pl.DataFrame({"source": ids(source), "target": ids(target), **columns})


def sent(chances, seed=0):
    drawn = np.random.default_rng(seed).random((len(TRUTH),) * 2) < chances[TRUTH][:, TRUTH]
    return rows_of(*np.nonzero(drawn & ~np.eye(len(TRUTH), dtype=bool)))


def labels(result):
    return [layer.label for layer in groups.load(result.record).info.tie_layers]


@pytest.fixture(scope="module")
def office():
    """Each group pays the next, which alone tells the three apart, and avoids the others."""
    paid = sent(0.002 + 0.1 * np.roll(np.eye(3), 1, axis=1)).with_columns(kind=pl.lit("paid"))
    avoids = ties(TRUTH, 0.002, 0.02).with_columns(kind=pl.lit("avoids"))
    return fit(dataset(ties=pl.concat([paid, avoids])), directed=["Paid"])


def test_each_kind_has_its_own_affinities_and_direction(office):
    assert accuracy(office, TRUTH) > 0.98
    paid, avoids = (
        office.profiles.filter(variable=f"affinity: {name}")["mean"].to_numpy().reshape(3, 3)
        for name in ("Paid, directed", "avoids")
    )
    assert (paid > 1).tolist() == np.roll(np.eye(3, dtype=bool), 1, axis=1).tolist()
    assert (avoids == avoids.T).all()
    assert (avoids.diagonal() < 0.5).all()
    assert "Ties told apart" in " ".join(office.summary()[0].text)


def test_newcomers_are_placed_by_the_direction_of_their_ties(office):
    known = ids(range(3))
    rows = {"source": ["payer"] * 3 + known, "target": known + ["payee"] * 3, "kind": ["paid"] * 6}
    placed = (
        groups.load(office.record).score(dataset(ties=rows)).filter(pl.col("probability") > 0.9)
    )
    assert dict(placed.select("person", "group").rows()) == {"payer": "G3", "payee": "G2"}
    with pytest.raises(InputError, match="no tie of the kind 'likes'"):
        groups.load(office.record).score(dataset(ties=rows | {"kind": ["likes"] * 6}))


def test_an_explanation_names_each_ties_layer_and_adds_up(office):
    effects = office.explanation("p00000")
    arrows = effects.filter(pl.col("evidence").str.ends_with("(Paid, directed)"))["evidence"]
    assert {name[0] for name in arrows} == {"→", "←"}
    assert effects.filter(kind="rest")["effect"].abs().sum() < 0.01


def test_a_supposed_group_reaches_a_neighbour_along_the_ties_direction():
    paid = pl.concat([sent(0.002 + 0.1 * np.roll(np.eye(3), 1, axis=1)), rows_of([0], [999])])
    result = groups.load(fit(dataset(ties=paid), directed=["tie"]).record)
    assert result.query(["p00999"]).memberships.argmax() == 1
    assert result.query(["p00999"], ["p00000:group=G2"]).memberships.argmax() == 2


def test_direction_counts_unasked_only_if_it_is_plain_and_tells():
    cycle = fit(dataset(ties=sent(0.002 + 0.1 * np.roll(np.eye(3), 1, axis=1))))
    assert labels(cycle) == ["tie, directed"]
    assert accuracy(cycle, TRUTH) > 0.98
    # A sorted list has a direction that means nothing.
    assert fit(dataset(ties=ties(TRUTH, 0.08, 0.08))).run["groups"] == 1
    rows = ties(TRUTH, 0.12, 0.01)
    mixed = pl.concat([rows[::2], rows[1::2].select(source="target", target="source")])
    assert fit(dataset(ties=mixed)).memberships.equals(fit(dataset(ties=rows)).memberships)


def test_returned_nominations_are_no_evidence_of_groups():
    once = sent(np.full((3, 3), 0.02))
    both = pl.concat([once, once.gather_every(2).select(source="target", target="source")])
    assert fit(dataset(ties=both), directed=["tie"]).run["groups"] == 1


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_weights_alone_show_groups_in_any_unit(unit):
    rows = ties(TRUTH, 0.2, 0.2)
    source, target = (TRUTH[end.str.slice(1).cast(int)] for end in rows)
    weights = unit * np.random.default_rng(0).lognormal(2.0 * (source == target))
    data = dataset(ties=rows.with_columns(weight=weights))
    result = fit(data)
    assert accuracy(result, TRUTH) > 0.98
    assert result.profiles["variable"].str.contains("weight").any()
    assert fit(data, ties="alike").run["groups"] == 1


def test_weights_that_mean_nothing_change_nothing():
    rows = ties(TRUTH, 0.12, 0.01)
    weights = np.random.default_rng(0).lognormal(0, 3, len(rows))
    plain, weighted = (fit(dataset(ties=own)) for own in (rows, rows.with_columns(weight=weights)))
    assert plain.memberships.equals(weighted.memberships)


def test_answers_and_hostile_ties_share_one_posterior():
    people = survey(TRUTH, items=5, loyalty=0.45)
    avoids = ties(TRUTH, 0.0, 0.05).with_columns(kind=pl.lit("avoids"))
    likes = ties(TRUTH, 0.04, 0.003, seed=1).with_columns(kind=pl.lit("likes"))
    data = dataset(people=people, ties=pl.concat([avoids, likes]))
    assert accuracy(fit(data), TRUTH) > accuracy(fit(data, ties="alike"), TRUTH) + 0.1


def test_the_range_and_the_form_can_be_set():
    data = dataset(ties=rows_of(*np.array(nx.ring_of_cliques(12, 5).edges).T))
    assert fit(data).run["groups"] == 12
    assert fit(data, max=5).run["groups"] <= 5
    assert fit(data, min=14, max=14).run["fitGroups"] == [14]
    between = fit(data, affinities="full").profiles.filter(pl.col("group") != pl.col("value"))
    assert between["mean"].n_unique() > 1


def test_a_directed_kind_must_exist():
    with pytest.raises(InputError, match=r"groups\.directed names 'pays'"):
        fit(dataset(ties=ties(TRUTH, 0.1, 0.01)), directed=["pays"])


def test_ties_alone_are_evaluated_on_hidden_ties():
    data = dataset(ties=ties(TRUTH, 0.25, 0.001))
    scores = dict(groups.evaluate(data, Settings.of({}), Job(), 0.2)["method", "value"].rows())
    # Without groups the far end is anyone; with them, it is one of about a third.
    assert scores["one group"] == pytest.approx(np.log(180), abs=0.15)
    assert scores["one group"] - scores["groups"] == pytest.approx(np.log(3), abs=0.15)


def test_layers_are_stored_and_replaced_whole(connection):
    paid = sent(0.002 + 0.1 * np.roll(np.eye(3), 1, axis=1)).with_columns(
        kind=pl.lit("it's `paid`")
    )
    rows = pl.concat([paid, ties(TRUTH, 0.05, 0.002).with_columns(kind=pl.lit("likes"))])
    study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
    try:
        study.ingest(*tables(ties=rows))
        earlier = None
        for how in ("layered", "alike", "layered"):
            stored = study.infer("groups", ties=how)
            earlier = fit(dataset(ties=rows), earlier, ties=how)
            assert_frame_equal(stored.profiles, earlier.profiles, abs_tol=2e-4)
            assert_frame_equal(
                stored.explanation("p00003"), earlier.explanation("p00003"), abs_tol=2e-4
            )
    finally:
        study.drop()
