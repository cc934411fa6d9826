"""Cutting a neighbourhood out of a dataset."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.tables import PERSON_COLUMNS, Table

IDS = [f"p{number}" for number in range(30)]


def dataset(frames):
    return Dataset.from_tables(Table.of(kind, kind, rows) for kind, rows in frames.items())


@pytest.mark.parametrize("seed", range(5))
def test_a_neighbourhood_is_the_dataset_of_the_rows_that_name_its_centre(seed):
    rng = np.random.default_rng(seed)
    one, other = rng.choice(IDS, (2, 40)).tolist()
    games = {"person": other, "partner": [*one[:20], *[None] * 20], "move": "C"}
    frames = {
        "people": pl.DataFrame({"person": IDS}),
        "ties": pl.DataFrame({"source": one, "target": other[::-1], "kind": "tie"}),
        "games": pl.DataFrame(games | {"partner_move": "D", "session": one}),
    }
    centre = rng.choice(IDS, 3).tolist()
    found = dataset(frames).around(centre)
    expected = dataset(
        {
            kind: rows.filter(pl.any_horizontal(pl.col(PERSON_COLUMNS[kind]).is_in(centre)))
            for kind, rows in frames.items()
        }
    )
    assert found.ids.equals(expected.ids)
    assert_frame_equal(found.ties, expected.ties)
    assert_frame_equal(found.games, expected.games)


@pytest.mark.parametrize("stranger", ["a", "p10x", "z"])
def test_a_stranger_is_named_wherever_they_would_sort(stranger):
    with pytest.raises(InputError, match=f"'{stranger}'"):
        dataset({"people": pl.DataFrame({"person": IDS})}).numbers(["p3", stranger])
