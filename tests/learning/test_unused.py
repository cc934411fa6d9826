"""Every model names what it does not use of a study that holds all seven kinds of table."""

import numpy as np
import polars as pl
import pytest

import coterie

PEOPLE, ROWS = 12, 48
SETTINGS = {
    "groups": {"max": 2, "method": "em"},
    "cooperation": {"mind": "objective"},
    "types": {"relations": [["same", "other"], ["other", "same"]], "names": ["a", "b"]},
}
UNUSED = {
    "types": "the games; the column 'channel' of the ties; the column 'shop' of the choices",
    "groups": (
        "the beliefs, relations, games; the columns 'time', 'shop' of the choices; "
        "the columns 'time', 'channel' of the ties"
    ),
    "cooperation": (
        "the beliefs, relations, ties, choices; the column 'session' of the games; "
        "the columns 'age', 'chess' of the features"
    ),
    "ties": (
        "the beliefs, relations, choices, games; "
        "the columns 'weight', 'time', 'channel' of the ties"
    ),
}


def tables():
    rng, everyone = np.random.default_rng(0), [f"p{number}" for number in range(PEOPLE)]

    def drawn(**values):
        return pl.DataFrame({name: rng.choice(own, ROWS) for name, own in values.items()})

    labels = {"person": everyone[:6], "variable": "type", "value": list("ababab")}
    return {
        "people": pl.DataFrame({"person": everyone, "age": rng.normal(40, 9, PEOPLE)}),
        "features": pl.DataFrame({"person": everyone[:5], "feature": "chess"}),
        "beliefs": pl.DataFrame(labels),
        "relations": pl.DataFrame({"source": ["p7"], "target": "p8", "relation": "same"}),
        "ties": drawn(
            source=everyone[:6], target=everyone[6:], weight=[1, 2], time=[1, 2], channel=["x", "y"]
        ),
        "choices": drawn(person=everyone, option=["tea", "ale"], time=[1, 2], shop=["x", "y"]),
        "games": drawn(person=everyone, move=["C", "D"], partner_move=["C", "D"], session=[1, 2]),
    }


def said(result):
    return [notice for notice in result.run["notices"] if notice.startswith("This run did not")]


@pytest.mark.parametrize("model", UNUSED)
def test_unused_tables_and_columns_are_named_in_memory_and_in_the_store(model, study):
    study.ingest(**tables(), settings=SETTINGS)
    study.infer(model)
    for result in (coterie.infer(model, **tables(), settings=SETTINGS), study.result(model)):
        assert said(result) == [f"This run did not use {UNUSED[model]}."]


def test_a_column_that_the_settings_name_is_used():
    games = tables()["games"].with_columns(arm=pl.col("person") < "p5")
    assert not said(coterie.infer("cooperation", games=games, mind="strategies", by="Arm"))
