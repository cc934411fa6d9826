"""Reasons, neighbours and belief paths, which are computed for everyone at once."""

import re

import numpy as np
import polars as pl
import pytest
from report import studies
from report.studies import AWKWARD, MARKUP, search

import coterie


def assert_same_effects(rows, wanted, keys, tolerance):
    both = rows.join(wanted, on=keys, how="full", nulls_equal=True).fill_null(0)
    assert both["effect"].to_list() == pytest.approx(both["effect_right"].to_list(), abs=tolerance)


@pytest.mark.parametrize("study", [studies.chain, studies.learned])
def test_everyones_reasons_for_a_type_are_those_of_explain(study):
    result = study()
    reasons = result.reasons().filter(pl.col("source") != "belief")
    for person in reasons["person"].unique().sort()[-3:]:
        wanted = result.fitted.explain(person)
        if wanted.marginal.max() < 1:
            own = reasons.filter(person=person)
            assert_same_effects(own, wanted.rows, ["source", "name", "detail"], 1e-4)


def test_reasons_for_a_named_type_add_up_to_its_log_odds():
    rows = studies.chain().reasons(["p2"], MARKUP)
    assert rows.select("person", "type", "rival").unique().rows() == [("p2", MARKUP, "x")]
    assert rows.filter(name=AWKWARD)["effect"].item() == pytest.approx(np.log(4 / 5))
    assert rows["effect"].sum() == pytest.approx(np.log(4 / 5))


@pytest.mark.parametrize("study", [studies.classes, studies.diners])
def test_everyones_reasons_for_a_group_are_those_of_explain(study):
    result = study()
    reasons = result.reasons()
    for person in reasons["person"].unique().sort()[-3:]:
        own, wanted = reasons.filter(person=person), result.explanation(person)
        assert_same_effects(own, wanted, ["kind", "evidence"], 0.02)


@pytest.mark.parametrize("taste", ["utility", "shares"])
def test_reasons_from_choices_and_ties_do_not_depend_on_who_else_is_asked_about(taste):
    rng, ids = np.random.default_rng(0), np.array([f"p{n:02}" for n in range(40)])
    side, (first, second) = np.arange(40) % 2, rng.integers(40, size=(2, 150))
    options = np.array(list("abcd"))[(2 * side + rng.integers(3, size=(4, 40))).ravel() % 4]
    kept = (first != second) & (side[first] == side[second])
    result = coterie.infer(
        "groups",
        choices=pl.DataFrame({"person": np.tile(ids, 4), "option": options}),
        features=pl.DataFrame({"person": ids[::4], "feature": "tall"}),
        ties=pl.DataFrame({"source": ids[first[kept]], "target": ids[second[kept]]}),
        settings={"groups": {"method": "em", "min": 2, "max": 2, "taste": taste}},
    )
    reasons = result.reasons()
    assert {"choice", "feature", "neighbour"} <= set(reasons["kind"])
    for person in ids[-4:].tolist():
        own = reasons.filter(person=person)
        assert_same_effects(own, result.explanation(person), ["kind", "evidence"], 1e-6)


def test_everyones_histories_are_those_of_one_person():
    result = studies.experiment()
    histories, person = result.histories(10), result.cooperation["person"][11]
    path = result.belief_path(person, 10).select("game", "p", "q").to_numpy()
    assert histories.paths.filter(person=person)[:, 1:].to_numpy() == pytest.approx(path)
    shifts = histories.outcomes.filter(person=person)
    assert 0.5 + shifts["p"].sum() == pytest.approx(result.cooperation["p"][11])
    assert histories.partners.filter(person=person)["games"].sum() == path[-1, 0]


def test_a_card_gives_reasons_and_leads_to_neighbours(open_report):
    page = open_report(studies.chain())
    [card] = search(page, AWKWARD)
    assert card[6:9] == [f"Why x rather than {MARKUP}, in log odds", "Ann", "+0.69"]
    assert card[9:] == ["Neighbours (2)", "Ann x, known", "Zoë Ångström x 56%"]
    page.locator("#found").get_by_role("button", name="Zoë").click()
    page.locator("#found h3", has_text="Zoë").wait_for()
    assert page.locator("b, img").count() == 0


def test_a_card_names_the_neighbours_whose_directed_ties_place_someone(open_report):
    pairs = [(a, b) for a in range(16) for b in range(a) if a // 8 == b // 8]
    ties = pl.DataFrame(
        [(f"p{a} (x)", f"p{b} (x)", "pays (cash)") for a, b in pairs]
        + [(f"p{b} (x)", f"p{a} (x)", "calls") for a, b in pairs],
        ["source", "target", "kind"],
        orient="row",
    )
    page = open_report(coterie.infer("groups", ties=ties, min=2, max=2))
    search(page, "p3 (x)")
    reasons = page.locator("#found article").first.locator(".c-row:has(.c-link)").all_inner_texts()
    assert reasons and all(
        re.match(r"p[0-7] \(x\) ([←→] )?(pays \(cash\)|calls)", r) for r in reasons
    )


def test_a_card_draws_the_belief_path(open_report):
    result = studies.experiment()
    page, person = open_report(result), result.cooperation.row(3, named=True)
    card = search(page, person["person"])[0]
    assert "Games that moved p from 0.50" in card
    assert any(line.startswith("Partners (") for line in card)
    for line, belief in zip(page.locator("#found polyline").all(), "pq", strict=True):
        first, *_, last = line.get_attribute("points").split()
        assert (first, last) == ("0,50", f"100,{100 - round(100 * person[belief])}")


def test_each_of_10_000_people_has_reasons_in_a_file_that_can_be_sent(open_report):
    count, rng = 10_000, np.random.default_rng(0)
    ids = pl.Series([f"p{n}" for n in range(count)])
    ties = {"source": ids[1:], "target": ids.gather(np.arange(count - 1) // 3)}
    hunches = {"person": ids, "variable": "type", "value": "x", "weight": rng.uniform(0, 3, count)}
    result = coterie.infer(
        "types",
        ties=pl.DataFrame(ties),
        beliefs=pl.DataFrame(hunches),
        settings={"types": studies.SAME_OR_NOT},
    )
    page = open_report(result)
    assert open_report.path.stat().st_size < 2_000_000
    card = search(page, "p9999")[0]
    assert "belief about type x" in card
    assert card[-2] == "Neighbours (1)"
    assert card[-1].startswith("p3332 ")
