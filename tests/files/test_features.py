import numpy as np
import polars as pl
import pytest

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.encoding.answers import choose, survey
from coterie.encoding.columns import Column, from_lists, to_lists
from coterie.encoding.features import encode
from coterie.settings.features import FeatureSettings


def people(**columns):
    count = len(next(iter(columns.values())))
    rows = pl.DataFrame({"person": [f"p{i:03}" for i in range(count)], **columns})
    return Table.of("people", "people.csv", rows)


def long(*rows):
    schema = dict.fromkeys(["person", "feature", "value"], pl.String)
    return Table.of("features", "features.csv", pl.DataFrame(rows, schema, orient="row"))


def encoded(*tables, like=None, **settings):
    return encode(Dataset.from_tables(tables), FeatureSettings(**settings), like)


def test_categories_are_ordered_and_blanks_are_missing():
    features = encoded(
        people(
            Q10=["10", "2", "2.0", None],
            Q2=["Agree", "Disagree", "agree", "Agree"],
            hat=["true", "true", None, "TRUE"],
            won=["1", "1", "1", "1"],
        )
    )
    assert features.columns == (
        Column("hat", "categorical", ("false", "true")),
        Column("Q2", "categorical", ("Disagree", "Agree")),
        Column("Q10", "categorical", ("2", "10")),
        Column("won", "categorical", ("0", "1")),
    )
    assert features.codes.tolist() == [[1, 1, 1, 1], [1, 0, 0, 1], [-1, 1, 0, 1], [1, 1, -1, 1]]
    assert features.weights.tolist() == [1, 1, 1, 1]


def test_ten_whole_values_are_categories_and_eleven_are_numbers():
    features = encoded(
        people(
            ten=[i % 10 for i in range(12)],
            eleven=[i % 11 for i in range(12)],
            halves=[i % 2 / 2 for i in range(12)],
        )
    )
    assert [column.name for column in features.categorical] == ["ten"]
    assert features.numeric == ["eleven", "halves"]
    assert features.numbers[11].tolist() == [0, 0.5]


def test_names_times_and_free_text_are_no_evidence():
    features = encoded(
        people(
            Name=["Ann", "Bo"] * 6,
            started=["2026-03-01 10:00", "3/2/2026"] * 6,
            email=["a@b.org", "c@d.org"] * 6,
            comment=[f"remark {i}" for i in range(12)],
            student_id=[7 * i for i in range(12)],
            site=["north"] * 12,
        )
    )
    assert features.used == []
    assert features.left == {
        "comment": "text that differs for nearly everyone",
        "email": "text that differs for nearly everyone",
        "Name": "people's names",
        "site": "only one value",
        "started": "dates or times",
        "student_id": "identifying numbers",
    }


def test_na_is_missing_except_among_two_letter_codes():
    features = encoded(
        people(age=["1.5", "NA", "3"], region=["EU", "NA", "AS"], x=["a", "NA", "b"])
    )
    assert np.isnan(features.numbers[:, 0]).tolist() == [False, True, False]
    assert features.codes.tolist() == [[1, 0], [2, -1], [0, 1]]


def test_tags_and_features_with_several_values():
    features = encoded(
        long(
            ("b", "vegan", None),
            ("b", "vegan", None),
            ("a", "hobby", "go"),
            ("a", "hobby", "chess"),
            ("c", "hobby", "go"),
        )
    )
    assert features.tags == ["hobby=chess", "hobby=go", "vegan"]
    assert features.tag_indptr.tolist() == [0, 2, 3, 4]
    assert features.tag_indices.tolist() == [0, 1, 2, 1]


def test_settings_choose_columns_kinds_missing_codes_and_weights():
    table = people(Q1=[1, 2, 99], Q2=[1, 9, 3], other=[1, 2, 3], n=[99, 2, None])
    features = encoded(table, use="q*", numeric=["Q2"], missing=[99], weight="N")
    assert features.codes[:, 0].tolist() == [0, 1, -1]
    assert features.numbers[:, 0].tolist() == [1, 9, 3]
    assert features.weights.tolist() == [99, 2, 1]
    assert features.left == {"n": "the frequency weights", "other": "not in features.use"}
    features = encoded(table, ignore=["other", "n"], missing={"Q2": [9]})
    assert features.codes.tolist() == [[0, 0], [1, -1], [2, 1]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignore": ["agee"]}, "Did you mean 'age'"),
        ({"weight": "age"}, "one is 'refused'"),
        ({"numeric": ["a*"], "categorical": ["age"]}, "categorical and features.numeric"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        encoded(people(age=["31", "refused"]), **settings)


def test_newcomers_are_encoded_like_a_stored_run():
    first = encoded(people(hat=["red", "blue"], age=[1.5, 2.5]), long(("p000", "vegan", None)))
    like = from_lists(to_lists(first.columns))
    assert tuple(like) == first.columns
    newcomers = people(HAT=["Red", "green"], age=["7", "old"], shoe=["a", "b"])
    features = encoded(newcomers, long(("p001", "vegan", None), ("p001", "new", None)), like=like)
    assert features.codes.tolist() == [[1], [-1]]
    np.testing.assert_equal(features.numbers, [[7], [np.nan]])
    assert (features.tag_indptr.tolist(), features.tag_indices.tolist()) == ([0, 0, 1], [0])


def test_a_stray_word_among_numbers_is_missing_and_listed():
    features = encoded(people(age=[*map(str, range(20, 31)), "refused"]))
    np.testing.assert_equal(features.numbers[:, 0], [*range(20, 31), np.nan])
    assert features.left == {"age=refused": "no number, so taken as missing"}


def test_columns_chosen_from_parts_equal_those_of_the_whole():
    table = people(hat=["red", "Red", "Red", "blue"], region=["NA", "NA", "EU", "AS"])
    settings = FeatureSettings()
    halves = [Table.of("people", "", half) for half in table.rows.iter_slices(2)]
    columns, _ = choose([survey(Dataset.from_tables([h]), settings) for h in halves], settings)
    assert tuple(columns) == encoded(table).columns
    assert encoded(halves[0], like=columns).codes.tolist() == [[1, 2], [1, 2]]


def test_people_without_features():
    features = encoded(Table.of("people", "people.csv", pl.DataFrame({"person": ["a", "b"]})))
    assert features.codes.shape == features.numbers.shape == (2, 0)
    assert features.tag_indptr.tolist() == [0, 0, 0]
