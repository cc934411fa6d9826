import numpy as np
import polars as pl
import pytest
from enumeration import Case, Enumeration, alike_or_not

import coterie
from coterie.core.errors import InputError, ModelError

SCHEMA = alike_or_not(3) | {"prior": [3, 2, 1], "ties": {"tie": (1 + 2 * np.eye(3)).tolist()}}
RUN = Case(
    SCHEMA,
    [("p", "type", "a", 4.0), ("k", "type", "b", None), ("t", "type", "c", 2.0)],
    [(*pair, "same", 3.0) for pair in ("pq", "qr", "rp")],
)


def test_newcomers_get_what_a_new_run_would_give_where_their_neighbours_are_independent():
    new = Case(
        SCHEMA,
        [("x", "type", "c", 5.0)],
        [("x", "q", "same", 6.0), ("y", "x", "other", 2.0), ("y", "k", "same", 2.0)],
        [("y", "t", "tie", None)],
    )
    truth = Enumeration(
        Case(SCHEMA, RUN.beliefs + new.beliefs, RUN.relations + new.relations, new.ties)
    )
    scored = RUN.infer().place(new.data())
    assert scored["person"].to_list() == [*"xxxyyy"]
    assert scored["probability"].to_numpy() == pytest.approx(truth.marginals()[-2:].ravel())


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        ({"beliefs": [("p", "type", "a", 2.0)]}, InputError, "nobody who is new"),
        ({"ties": [("x", "p", "tie", None), ("p", "q", "tie", None)]}, InputError, "p and q"),
        ({"ties": [("x", "p", "pays", None)]}, InputError, "kind 'pays'"),
        (
            {"beliefs": [("x", "type", "a", None)], "relations": [("x", "k", "same", None)]},
            ModelError,
            "about k, x cannot all hold",
        ),
    ],
)
def test_rows_that_cannot_be_used_are_refused(rows, error, message):
    with pytest.raises(error, match=message):
        RUN.infer().place(Case(SCHEMA, **rows).data())


def test_a_run_that_learned_scores_newcomers_by_their_features_and_ties():
    rng, size = np.random.default_rng(0), 300
    truth, ids = np.arange(size) % 2, np.array([f"p{number:03}" for number in range(size)])
    colour = np.where(rng.random(size) < 0.85, truth, 1 - truth)
    people = pl.DataFrame({"person": ids, "colour": np.array(["red", "blue"])[colour]})
    source, target = rng.integers(size, size=(2, 2000))
    kept = (source != target) & ((truth[source] == truth[target]) | (rng.random(2000) < 0.1))
    ties = pl.DataFrame({"source": ids[source[kept]], "target": ids[target[kept]]})
    labels = {"person": ids[:100], "variable": "type", "value": np.array(["x", "y"])[truth[:100]]}
    result = coterie.infer("types", people=people, ties=ties, beliefs=pl.DataFrame(labels))
    scored = coterie.place(
        result,
        people=pl.DataFrame({"person": ["blue", "red"], "colour": ["blue", "red"]}),
        ties=pl.DataFrame({"source": "friend of y", "target": ids[1:12:2]}),
    )
    of_y = dict(scored.filter(value="y").select("person", "probability").iter_rows())
    assert of_y.keys() == {"blue", "red", "friend of y"}
    assert of_y["red"] < 0.4 and of_y["blue"] > 0.6 and of_y["friend of y"] > 0.8
