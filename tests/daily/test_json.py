import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from report import studies

from coterie.present import data


def test_records_become_strict_json():
    class Pair(NamedTuple):
        low: float
        high: float

    @dataclass
    class Record:
        pair: Pair
        values: np.ndarray
        rows: pl.DataFrame

    rows = pl.DataFrame({"name": ["\x1b[31mZoë"], "effect": [-np.inf]})
    text = data.as_json(data.plain(Record(Pair(np.float32(0.5), np.nan), np.eye(2), rows)))
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text, parse_constant=pytest.fail) == {
        "pair": {"low": 0.5, "high": None},
        "values": [[1, 0], [0, 1]],
        "rows": [{"name": "\x1b[31mZoë", "effect": "-Infinity"}],
    }


@pytest.mark.parametrize("make", [studies.learned, studies.diners, studies.experiment])
def test_each_model_s_records_can_be_written(make):
    fitted = make().fitted
    pair = fitted.record.people()["id"].head(2).to_list()
    answers = {
        **data.of_run(fitted),
        **data.of_beliefs(fitted, pair, []),
        **data.of_explanation(fitted, pair[0]),
    }
    assert json.loads(data.as_json(answers)) == answers
    assert answers["info"]["converged"] is fitted.run["converged"]
    assert answers["explanation"].keys() == vars(fitted.explain(pair[0])).keys()


def test_the_commands_print_json_and_nothing_else(study, cli):
    study.ingest(
        beliefs=pl.DataFrame({"person": ["a"], "variable": "type", "value": "x", "weight": 3.0}),
        ties=pl.DataFrame({"source": ["a"], "target": ["b"]}),
        settings={"types": {"names": ["x", "y"], "ties": {"tie": [[2, 1], [1, 2]]}}},
    )

    def answer(*words):
        return json.loads(cli(*words, "--format", "json").stdout)["types"]

    assert answer("infer", "types")["info"]["people"] == 2
    [person] = answer("show", "b", "--given", "a:type=y")["beliefs"]["people"]
    assert person["type"]["before"] == pytest.approx([7 / 12, 5 / 12])
    assert person["type"]["probabilities"] == pytest.approx([1 / 3, 2 / 3])
    rows = answer("explain", "b")["explanation"]["rows"]
    assert sum(row["effect"] for row in rows) == pytest.approx(np.log(7 / 5))
