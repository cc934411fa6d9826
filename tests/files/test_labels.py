import numpy as np
import polars as pl
import pytest

import coterie
from coterie.core.errors import InputError

PEOPLE = [f"p{n}" for n in range(8)]
TIES = pl.DataFrame({"source": PEOPLE[:-1], "target": PEOPLE[1:]})
KNOWN = {"p0": "x", "p1": "x", "p7": "y"}
DECLARED = {"types": {"names": ["x", "y"], "ties": {"tie": [[3, 1], [1, 3]]}}}


def beliefs(known):
    return pl.DataFrame({"person": list(known), "variable": "type", "value": list(known.values())})


def column(known, blank=None):
    return pl.DataFrame({"person": PEOPLE, "Club": [known.get(p, blank) for p in PEOPLE]})


def chances(settings=DECLARED, **given):
    return coterie.infer("types", settings=settings, ties=TIES, **given).types["probability"]


@pytest.mark.parametrize("blank", [None, "NA", "?", "Unknown"])
def test_a_column_of_labels_is_as_good_as_beliefs(blank):
    expected = chances(beliefs=beliefs(KNOWN))
    assert np.allclose(chances(people=column(KNOWN, blank), labels="club"), expected)
    assert np.allclose(chances(beliefs=beliefs(KNOWN | {"p4": blank})), expected)


def test_na_is_a_type_only_if_declared():
    given = {"beliefs": beliefs(KNOWN | {"p4": "NA"})}
    result = coterie.infer("types", **given)
    assert set(result.types["value"]) == {"x", "y"}
    assert "Took 1 label as unknown: NA." in result.run["notices"][0]
    declared = coterie.infer("types", names=["x", "y", "NA"], **given).types
    assert declared.filter(person="p4", value="NA")["probability"].item() == 1


def test_minus_one_may_be_either():
    given = {"people": column({"p0": "0.0", "p7": "1.0"}, "-1.0"), "labels": "Club"}
    with pytest.raises(InputError, match=r'unknown = \[-1\] or names = \["-1", "0", "1"\]'):
        coterie.infer("types", **given)
    assert set(coterie.infer("types", unknown=[-1], **given).types["value"]) == {"0", "1"}
    assert coterie.infer("types", names=["-1", "0", "1"], **given).types["value"].n_unique() == 3


def test_the_likely_columns_are_named():
    people = column(KNOWN).with_columns(age=pl.int_range(8), sex=pl.int_range(8) % 2)
    with pytest.raises(InputError, match=r"name it: --labels Club, --labels sex\. "):
        coterie.infer("types", people=people)
    with pytest.raises(InputError, match="Did you mean 'Club'"):
        coterie.infer("types", people=people, labels="clubs")


def test_a_certain_belief_overrules_the_column():
    given = {"people": column(KNOWN), "beliefs": beliefs({"p1": "y"}), "labels": "Club"}
    result = coterie.infer("types", **given)
    assert result.types.filter(person="p1", value="y")["probability"].item() == 1
    assert "such as 'p1'" in result.run["notices"][0]


def test_a_stored_run_is_explained_with_its_labels(study):
    study.ingest(people=column(KNOWN, "NA"), ties=TIES, settings=DECLARED)
    study.infer("types", labels="club")
    expected = coterie.infer("types", settings=DECLARED, ties=TIES, beliefs=beliefs(KNOWN))
    for person in ("p0", "p4"):
        assert study.explain(person)[0].rows.equals(expected.explain(person)[0].rows)


def test_the_advice_works_on_a_study_and_later_labels_know_the_types(study):
    study.ingest(people=column(KNOWN))
    for job in (study.infer, study.evaluate):
        with pytest.raises(InputError, match=r"--labels Club\."):
            job("types")
    study.infer("types", labels="Club")
    study.label("p4", "Y")
    types = study.infer("types", labels="Club").types
    assert types.filter(person="p4", value="y")["probability"].item() == 1
