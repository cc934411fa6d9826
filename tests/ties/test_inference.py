"""What `infer ties` finds, in networks whose missing ties are known."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from ties.planted import among, frame, geometric, split

import coterie
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.files import read_questions


def predicted(result, rows):
    return result.probabilities("ties", read_questions(rows, "ties")[1]).to_numpy()


def everyone(count):
    return pl.DataFrame({"person": np.arange(count)})


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_the_probabilities_are_calibrated_over_all_pairs(share):
    recorded, missing = split(geometric(600, 14, 0)[1], share, 1)
    result = coterie.infer("ties", people=everyone(600), ties=frame(recorded), missing=share)
    pairs = frame(np.column_stack(np.triu_indices(600, 1)))
    pairs = pairs.filter(~among(pairs, recorded))
    said, tied = predicted(result, pairs), among(pairs, missing)
    assert said.sum() == pytest.approx(len(recorded) * share / (1 - share), rel=0.06)
    bins = np.digitize(said, [0.001, 0.01, 0.05, 0.15, 0.35])
    promised, found = np.bincount(bins, said), np.bincount(bins, tied)
    assert len(promised) >= 5
    assert (np.abs(found - promised) < 0.15 * promised + 2.5 * np.sqrt(promised)).all()

    # The search scores few pairs, and still finds the likeliest of all.
    best = pairs[np.argsort(-said)[:100]].rows()
    assert result.info.scored < len(pairs) / 10
    assert among(result.table("likely-ties", top=200), best).sum() >= 90


def test_it_beats_the_simple_scores():
    scores = coterie.evaluate("ties", ties=frame(geometric(800, 10, 2)[1]))
    for measure in ("auc", "mean_reciprocal_rank"):
        ranked = scores.filter(measure=measure).sort("value")
        assert ranked["method"].to_list()[-1] == "coterie"
        assert ranked["method"].to_list()[0] == "product of degrees"


@pytest.mark.parametrize("form", ["numbers", "tags", "categories", "vector"])
def test_features_find_the_ties_of_people_who_have_none_recorded(form):
    places, pairs = geometric(900, 3, 3)
    recorded, missing = split(pairs, 0.3, 4)
    cells = [f"cell{x}{y}" for x, y in (places * 8).astype(int)]
    features = {
        "numbers": {"people": everyone(900).with_columns(x=places[:, 0], y=places[:, 1])},
        "tags": {"features": everyone(900).with_columns(feature=pl.Series(cells))},
        "categories": {"people": everyone(900).with_columns(town=pl.Series(cells))},
        "vector": {"people": everyone(900).with_columns(at=pl.Series(map(str, places.tolist())))},
    }[form]
    result = coterie.infer("ties", ties=frame(recorded), **features)
    alone = missing[~np.isin(missing[:, 0], recorded)]
    others = np.column_stack([alone[:, 0], np.roll(alone[:, 1], 7)])
    assert (predicted(result, frame(alone)) > predicted(result, frame(others))).mean() > 0.68


def test_in_a_network_of_two_sides_the_likely_ties_cross():
    rng = np.random.default_rng(5)
    buyers, goods = rng.integers(400, size=3000), rng.integers(50, size=3000)
    pairs = np.column_stack([buyers, 400 + 50 * (buyers % 4) + goods])
    likely = coterie.infer("ties", ties=frame(pairs)).table("likely-ties", top=300)
    buyer, good = np.sort(likely.select("source", "target").cast(int).to_numpy()).T
    assert ((buyer < 400) & ((good - 400) // 50 == buyer % 4)).mean() > 0.97


def test_kinds_and_directions_are_told_apart():
    """Friends mostly name each other, and advice goes up the ranks and never back."""
    rng = np.random.default_rng(6)
    friends, advice = geometric(400, 8, 7)[1], rng.integers([50, 0], [400, 50], (1200, 2))
    named, unnamed = split(np.vstack([friends, friends[:, ::-1]]), 0.1, 8)
    ties = pl.concat([frame(named, kind="names"), frame(advice, kind="asks")])
    result = coterie.infer("ties", ties=ties, directed=["names", "Asks"])
    assert np.median(predicted(result, frame(unnamed, kind="names"))) > 0.6
    assert np.median(predicted(result, frame(unnamed, kind="asks"))) < 0.01
    up = frame(rng.integers([50, 0], [400, 50], (200, 2)), kind="asks")
    up = up.filter(~among(up, np.vstack([advice, friends])))
    down = up.rename({"source": "target", "target": "source"})
    assert np.median(predicted(result, up) / predicted(result, down)) > 10
    each = [predicted(result, up.with_columns(kind=pl.lit(kind))) for kind in ("names", "asks")]
    assert predicted(result, up.drop("kind")) == pytest.approx(
        np.tanh(np.arctanh(each).sum(axis=0))
    )
    assert "directed = " in "".join(coterie.infer("ties", ties=ties).run["notices"])


@pytest.fixture(scope="module")
def town():
    places, pairs = geometric(700, 8, 9)
    people = everyone(700).with_columns(x=places[:, 0], side=np.where(places[:, 1] > 0.5, 1, 2))
    born = pl.date(1950, 1, 1) + pl.duration(days=pl.Series((9000 * places[:, 1]).astype(int)))
    people = people.with_columns(born=born, taste=pl.Series(map(str, places.tolist())))
    return people, frame(pairs), coterie.infer("ties", people=people, ties=frame(pairs))


def test_every_question_gives_the_stored_probability_and_explanations_add_up(town):
    _, ties, result = town
    likely = result.likely_ties
    assert set(result.info.importance["name"]) == {None, "x", "side", "born", "taste"}
    assert likely["probability"].is_sorted(descending=True)
    assert not among(likely, ties.rows()).any()
    assert pl.concat([likely["source"], likely["target"]]).value_counts()["count"].min() >= 3
    back = likely.rename({"source": "target", "target": "source"}).drop("probability")
    assert predicted(result, back) == pytest.approx(likely["probability"].to_numpy(), rel=1e-3)
    graph = nx.Graph(ties.rows())
    for a, b, _, chance in likely.gather_every(len(likely) // 5).iter_rows():
        why = result.fitted.explain_pair(b, a)
        rate = np.exp(why.log_typical + why.effects["effect"].sum())
        assert np.tanh(rate) == pytest.approx(chance, rel=1e-3)
        assert result.query([a, b]).ties["probability"].to_list() == [
            pytest.approx(why.probability)
        ]
        assert set(why.shared) == set(graph.adj.get(a, ())) & set(graph.adj.get(b, ()))


def test_neither_the_order_of_rows_nor_the_threads_change_the_answer(town, monkeypatch):
    people, ties, result = town
    monkeypatch.setenv("COTERIE_THREADS", "3")
    turned = ties.reverse().rename({"source": "target", "target": "source"})
    assert_frame_equal(
        coterie.infer("ties", people=people, ties=turned).likely_ties, result.likely_ties
    )


def test_a_newcomer_is_likely_tied_to_the_friends_of_their_friends(town):
    people, ties, result = town
    graph = nx.Graph(ties.rows())
    model = max(graph, key=graph.degree)
    twin = people.filter(person=int(model)).with_columns(person=pl.lit("new"))
    found = coterie.place(
        result, people=twin, ties=frame([("new", friend) for friend in graph[model]])
    )
    assert found["person"].to_list() == ["new"] * 3
    assert model in [*found["source"], *found["target"]]
    with pytest.raises(InputError, match="nobody who is new"):
        coterie.place(result, ties=ties.head(1))


def test_recorded_ties_are_certain_and_bad_questions_are_named(town):
    _, ties, result = town
    assert predicted(result, ties.head(30)).tolist() == [1] * 30
    with pytest.raises(InputError, match="tied already"):
        result.explain(*ties.row(0))
    with pytest.raises(InputError, match=r"line 2: nobody .* 'Zed'"):
        predicted(result, frame([("1", "2"), ("1", "Zed")]))
    with pytest.raises(InputError, match="kind 'owes'"):
        predicted(result, frame([("1", "2")], kind="owes"))
    with pytest.raises(InputError, match="'owes', but no tie"):
        coterie.infer("ties", ties=ties, directed=["owes"])
    with pytest.raises(InputError, match="at least 10"):
        coterie.infer("ties", ties=ties.head(9))


@pytest.mark.parametrize(
    "graph",
    [
        nx.complete_graph(6),
        nx.star_graph(12),
        nx.path_graph(11),
        nx.Graph((2 * n, 2 * n + 1) for n in range(10)),
        nx.complete_bipartite_graph(3, 4),
    ],
    ids=["complete", "star", "path", "couples", "bipartite"],
)
def test_degenerate_networks_give_probabilities(graph):
    ties = pl.concat([frame(list(graph.edges), kind="tie"), frame([(0, 1)], kind="rare")])
    for rows in (ties[:-1], ties):
        result = coterie.infer("ties", Table.of("ties", "ties", rows))
        assert result.likely_ties["probability"].is_between(0, 1).all()
        assert "only" in result.run["notices"][0]
        assert "Missing ties" in repr(result)
        assert "recorded ties" in result._repr_html_()
