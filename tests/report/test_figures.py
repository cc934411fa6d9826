from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from report import studies
from report.studies import AWKWARD, MARKUP, figure, rows, search

import coterie
from coterie import Result
from coterie.present.report import notebook_view

SHARES_OF_TRACK = """track => {
    const [whole, bar, whisker] = [track, ...track.children].map(e => e.getBoundingClientRect());
    return [bar.right, whisker.left, whisker.right].map(x => (x - whole.left) / whole.width);
}"""


def test_types_show_their_doubt_and_every_relation(open_report):
    page = open_report(studies.chain())
    widths = "paths => paths.map(path => path.getBoundingClientRect().width)"
    dots = figure(page, "The network")
    outline, filling = dots.locator("[data-person=p2] path").evaluate_all(widths)
    assert filling / outline == pytest.approx(5 / 9, abs=0.04)
    assert dots.locator("[data-person=Ann] .c-ring").count() == dots.locator(".c-ring").count() == 1
    assert rows(page, "Relations") == [
        ["", AWKWARD, "Ann", "Zoë Ångström"],
        [AWKWARD, "", "same\n67%", "same\n67%"],
        ["Ann", "same\n67%", "", "same\n56%"],
        ["Zoë Ångström", "same\n67%", "same\n56%", ""],
    ]
    assert "Not measured" in figure(page, "Calibration").inner_text()


@pytest.mark.parametrize("people", [3, 40])
def test_relations_are_read_from_row_to_column(people, open_report):
    ids = [f"p{n:02}" for n in range(people)]
    stated = pl.DataFrame({"source": ids[0], "target": ids[1:], "relation": "above"})
    result = coterie.infer("types", relations=stated, settings={"types": studies.SAME_OR_NOT})
    table = rows(open_report(result), "Relations")
    assert table[1][:3] == ["p00", "", "above\n100%"]
    assert table[2][1] == ("below\n100%" if people == 3 else "")


def test_what_was_learned_and_its_calibration(open_report):
    result = studies.learned()
    page = open_report(result)
    _, (_, alike, unlike), _ = rows(page, "What was learned about ties")
    # Five in six ties join people of one type, where chance would give three.
    assert float(alike[1:]) == pytest.approx(5 / 3, abs=0.15)
    assert float(unlike[1:]) == pytest.approx(1 / 3, abs=0.1)
    features = rows(page, "What was learned about features")
    assert [row[0] for row in features] == ["hat = cap", "hat = beret"]

    calibration = figure(page, "Calibration")
    assert "90 held-out labels" in calibration.inner_text()
    dots = calibration.locator("svg:has(> .c-dot)").all()
    places = np.array([[float(dot.get_attribute(a)[:-1]) / 100 for dot in dots] for a in "xy"])
    assert places[0] == pytest.approx(result.run["calibrationConfidence"], abs=1e-3)
    assert 1 - places[1] == pytest.approx(result.run["calibrationAccuracy"], abs=1e-3)


def test_profiles_draw_their_intervals_with_the_telling_features_first(open_report):
    result = studies.classes()
    page = open_report(result)
    table = rows(page, "Group profiles")
    assert table[-1][0] == "coin"
    (age,) = (row for row in table if row[0] == "age")
    assert [float(age[3]), float(age[5])] == pytest.approx([50, 30], abs=1.5)

    row = figure(page, "Group profiles").locator("tr", has_text="q0")
    drawn = row.locator(".c-track").first.evaluate(SHARES_OF_TRACK)
    value = row.locator(".c-note").inner_text()
    expected = result.profiles.filter(group="G1", variable="q0", value=value)
    assert drawn == pytest.approx(expected.select("mean", "low", "high").row(0), abs=0.005)
    assert "the lowest is at 2" in figure(page, "How many groups").inner_text()


def test_a_sampled_run_shows_its_count_and_its_chains(open_report):
    result = studies.diners()
    page = open_report(result)
    shown = [row[-1].strip("<>%") for row in rows(page, "How many groups")]
    assert list(map(int, shown)) == pytest.approx(100 * result.group_count["occupied"], abs=1)
    assert figure(page, "Convergence").locator(".c-line").count() == result.run["chains"]
    assert {row[0] for row in rows(page, "Group tastes")[1:]} == {"soup", MARKUP}


def test_notices_and_a_failure_to_converge_are_said(open_report):
    record = studies.classes().record
    run = {**record.findings.run, "converged": False, "notices": [f"Mind {MARKUP}.", "Try `this`."]}
    page = open_report(Result(replace(record, findings=replace(record.findings, run=run))))
    assert page.get_by_role("note").all_inner_texts() == [
        f"Note. Mind {MARKUP}.",
        "Note. Try this.",
    ]
    assert "The run did not converge" in figure(page, "Convergence").inner_text()


def test_cooperation_shows_contrasts_paths_and_people(open_report):
    result = studies.experiment()
    page = open_report(result)
    contrast = result.contrasts.row(0, named=True)
    label, *_, difference = rows(page, "Differences by treatment")[0]
    assert label == f"{contrast['second']} − {contrast['first']}"
    assert float(difference.replace("−", "-")) == pytest.approx(contrast["difference"], abs=0.005)

    verdict = {"supported": "Yes", "beaten": "No", "undecided": "cannot tell"}
    assert (
        verdict[result.run["alphaVerdict"]] in figure(page, "Does α earn its place?").inner_text()
    )

    paths = figure(page, "Belief paths").locator(".c-chart").first
    who = paths.locator("[data-person]").get_attribute("data-person")
    person = result.cooperation.filter(person=who).row(0, named=True)
    assert person["rate"] == result.cooperation["rate"].max()
    last = paths.locator(".c-line").first.get_attribute("d").split()[-1]
    assert 1 - float(last) / 100 == pytest.approx(person["p"], abs=1e-3)
    measures = [float(value) for value in search(page, who)[0][4:9:2]]
    assert measures == pytest.approx([person[name] for name in ("p", "q", "alpha")], abs=0.006)


@pytest.mark.parametrize(
    ("model", "tables"),
    [
        ("types", {"beliefs": studies.known(Ann="x"), "names": ["x", "y"]}),
        (
            "types",
            {
                "beliefs": studies.known(**dict.fromkeys(map(str, range(30)), "x")),
                "names": ["x", "y"],
            },
        ),
        (
            "types",
            {
                "ties": pl.DataFrame({"source": ["a"], "target": ["b"]}),
                "settings": {"types": studies.SAME_OR_NOT},
            },
        ),
        ("groups", {"people": studies.survey(), "method": "em", "max": 1}),
        ("groups", {"people": studies.survey(), "method": "variational", "max": 3}),
        (
            "cooperation",
            {"games": pl.DataFrame({"person": ["a"], "move": "C", "partner_move": "D"})},
        ),
    ],
)
def test_the_smallest_runs_draw_themselves(model, tables):
    view = notebook_view(coterie.infer(model, **tables))
    assert "<h3>Convergence</h3>" in view
    assert "nan" not in view
    assert "None" not in view
