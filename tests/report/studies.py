"""Small runs of each model, and ways to read a report as a user would."""

from functools import cache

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


def search(page, text):
    """The lines of each card that the search finds."""
    page.evaluate("document.getElementById('found').hidden = true")
    page.get_by_role("searchbox").fill(text)
    page.locator("#found").wait_for()
    cards = page.locator("#found article").all_inner_texts()
    return [[line for line in card.splitlines() if line] for card in cards]
