"""Small runs of each model, and ways to read a report as a user would."""

from functools import cache

import networkx as nx
import numpy as np
import polars as pl

import coterie

AWKWARD = "</script><b>"
MARKUP = '<img src="x.png" onerror="alert(1)">'
SAME_OR_NOT = {
    "names": ["x", MARKUP],
    "relations": [["same", "above"], ["below", "same"]],
    "ties": {"tie": [[2, 1], [1, 2]]},
}


def known(**types):
    return pl.DataFrame({"person": list(types), "variable": "type", "value": list(types.values())})


def chain_tables():
    """Ann is x, so her neighbour is x with 2/3, and the next along with 5/9."""
    return {
        "people": pl.DataFrame({"person": ["Ann", "p2"], "name": [None, "Zoë Ångström"]}),
        "ties": pl.DataFrame({"source": ["Ann", AWKWARD], "target": [AWKWARD, "p2"]}),
        "beliefs": known(Ann="x"),
    }


@cache
def chain():
    return coterie.infer("types", settings={"types": SAME_OR_NOT}, **chain_tables())


@cache
def learned():
    rng = np.random.default_rng(0)
    ids, truth = pl.Series([f"p{n}" for n in range(300)]), np.arange(300) % 2
    first, second = rng.integers(300, size=(2, 2500))
    kept = (first != second) & ((truth[first] == truth[second]) | (rng.random(2500) < 0.2))
    hats = np.where(rng.random(300) < 0.8, truth, 1 - truth)
    return coterie.infer(
        "types",
        people=pl.DataFrame({"person": ids, "hat": np.array(["cap", "beret"])[hats]}),
        ties=pl.DataFrame({"source": ids.gather(first[kept]), "target": ids.gather(second[kept])}),
        beliefs=known(**{ids[n]: "ab"[truth[n]] for n in range(90)}),
    )


@cache
def karate():
    club = nx.relabel_nodes(nx.karate_club_graph(), lambda member: f"member {member + 1}")
    return coterie.infer(
        "types",
        ties=pl.DataFrame(list(club.edges), ["source", "target"], orient="row"),
        beliefs=known(**{"member 1": "Mr. Hi", "member 34": "Officer"}),
        settings={"types": {"names": ["Mr. Hi", "Officer"], "ties": {"tie": [[2, 1], [1, 2]]}}},
    )


@cache
def questionnaire():
    """Eight groups, and questions as long as those of a real survey."""
    rng, truth = np.random.default_rng(0), np.arange(400) % 8
    values = np.array(["Strongly disagree", "Neither agree nor disagree", "Strongly agree"])
    answers = {
        f"How far do you agree that people in your neighbourhood can be trusted with matter {n}?": (
            values[np.where(rng.random(400) < 0.9, rng.integers(3, size=8)[truth], 0)]
        )
        for n in range(8)
    }
    people = pl.DataFrame({"person": [f"p{n}" for n in range(400)], **answers})
    return coterie.infer("groups", people=people, method="em", min=8, max=8)


def survey():
    rng, truth = np.random.default_rng(0), np.arange(200) < 140
    answers = {f"q{n}": np.where(truth ^ (rng.random(200) < 0.1), "yes", "no") for n in range(4)}
    noise = {"coin": rng.choice(["heads", "tails"], 200), "age": rng.normal(30 + 20 * truth, 5)}
    return pl.DataFrame({"person": [f"p{n}" for n in range(200)], **noise, **answers})


@cache
def classes():
    return coterie.infer("groups", people=survey(), method="em", max=3)


@cache
def diners():
    choices = {"person": ["Ann", "Bo", "Cy"], "option": ["soup", "soup", MARKUP], "count": 5}
    return coterie.infer("groups", choices=pl.DataFrame(choices), method="sampling", max=2)


@cache
def experiment():
    arms = [
        coterie.simulate({f"self-absorbed:{alpha}": 8}, rounds=30, treatment=name, seed=1).games
        for name, alpha in (("low", 0.1), ("high", 0.8))
    ]
    return coterie.infer("cooperation", games=pl.concat(arms), by="treatment")


def figure(page, title):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=title, exact=True))


def rows(page, title):
    """The text of each cell of a figure's tables, by row."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return figure(page, title).locator("tr").evaluate_all(cells)


def saved(page, title, format):
    """The bytes of the file that a figure's button saves."""
    with page.expect_download() as download:
        figure(page, title).get_by_label(f"Save as {format}").click()
    assert download.value.suggested_filename.endswith(f".{format.lower()}")
    return download.value.path().read_bytes()


def search(page, text):
    """The lines of each card that the search finds."""
    page.evaluate("document.getElementById('found').hidden = true")
    page.get_by_role("searchbox").fill(text)
    page.locator("#found").wait_for()
    cards = page.locator("#found article").all_inner_texts()
    return [[line for line in card.splitlines() if line] for card in cards]


# How many captions a figure shows, and the pairs of them that overlap.
CAPTIONS = """figure => {
    const shown = [...figure.querySelectorAll(".c-dot text")]
        .map(text => ({ text, box: text.getBoundingClientRect() }))
        .filter(({ box }) => box.width > 8);
    // Firefox counts the white outline of each text in its box.
    const halos = navigator.userAgent.includes("Firefox") ? 4 : 0;
    const overlap = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left) + halos
        && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + halos;
    return [shown.length, shown.flatMap((a, at) => shown.slice(at + 1)
        .filter(b => a.text.parentNode !== b.text.parentNode && overlap(a.box, b.box))
        .map(b => [a.text.textContent, b.text.textContent]))];
}"""

# The text of whatever is wider or taller than the room that it has.
CUT_OFF = """() => [...document.querySelectorAll("figure, .c-scroll, .c-label > span")]
    .filter(e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 3)
    .map(e => e.textContent.trim().slice(0, 60))"""
