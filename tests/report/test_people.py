"""How people and groups are named, counted and found."""

import polars as pl
from report import studies
from report.studies import figure, rows, search

import coterie


def hunches(names=None, **weights):
    """People who are each x with so many times the odds of y and of z."""
    beliefs = {
        "person": [*weights],
        "variable": "type",
        "value": "x",
        "weight": [*weights.values()],
    }
    people = pl.DataFrame({"person": [*weights], "name": names or [*weights]})
    return coterie.infer(
        "types", people=people, beliefs=pl.DataFrame(beliefs), names=["x", "y", "z"]
    )


def test_a_card_rounds_as_the_table_does(open_report):
    page = open_report(hunches(Ann=2 * 0.1448 / (1 - 0.1448)))
    assert rows(page, "Each person's type")[1] == ["Ann", "14%", "43%", "43%"]
    told = ["2 types tie for likeliest.", "y", "43%", "z", "43%", "x", "14%"]
    assert search(page, "Ann")[0][2:9] == told


def test_a_tie_for_likeliest_is_drawn_as_neither_type(open_report):
    page = open_report(hunches(**{f"p{n}": 0.5 if n < 10 else 8.0 for n in range(30)}))
    discs = figure(page, "People by type")
    assert discs.locator("h4").all_inner_texts() == [
        "x\n20 people",
        "a tie for likeliest\n10 people",
    ]
    assert discs.locator("[data-person=p0] title").text_content() == "p0: y or z, 40% each"


def test_search_passes_over_accents_strokes_hyphens_and_order(open_report):
    names = ["Søren Kjær", "María-José Ruiz", "Łukasz Strauß", "Siobhán O’Brien", "Al", "Al"]
    page = open_report(hunches(names, **{f"p{n}": 2.0 for n in range(6)}))
    for typed, person in (
        ("soren", 0),
        ("kjaer søren", 0),
        ("maria jose", 1),
        ("lukasz strauss", 2),
        ("o'brien", 3),
    ):
        assert [card[0] for card in search(page, typed)] == [f"{names[person]} p{person}"]
    assert search(page, "-") == []
    shown = [row[0] for row in rows(page, "Each person's type")[1:]]
    assert shown == [*names[:4], "Al (p4)", "Al (p5)"]


def test_groups_have_their_marks_their_two_sizes_and_those_in_doubt(open_report):
    result = studies.classes()
    page = open_report(result)
    apart = dict(rows(page, "What sets each group apart")[1:])
    assert "=yes" in apart["G1"]
    assert "=no" in apart["G2"]

    members, share = result.groups.select("members", "size").row(0)
    group, count, _, estimate = rows(page, "Group sizes")[1]
    assert (group, int(count), estimate.split()[0]) == ("G1", members, f"{share:.0%}")

    page = open_report(result := studies.learned())
    sureness = result.types.group_by("person").agg(pl.max("probability")).sort("probability")
    doubted = rows(page, "Most in doubt")[1:]
    assert [row[0] for row in doubted] == sureness["person"].head(len(doubted)).to_list()
    shown = [int(row[-1][:-1]) for row in doubted]
    assert shown == (100 * sureness["probability"].head(10)).round().to_list()
