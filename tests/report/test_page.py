import numpy as np
import polars as pl
import pytest
from report import studies
from report.studies import AWKWARD, MARKUP, figure, rows, search

import coterie
from coterie.core.errors import InputError
from coterie.present.report import write_report


def test_users_text_stays_text_and_is_found(open_report):
    page = open_report(studies.chain(), studies.diners(), study="</title><b>bold")
    assert page.title() == "</title><b>bold · Coterie"
    assert rows(page, "Each person's type")[:2] == [["", "x", MARKUP], [AWKWARD, "67%", "33%"]]
    assert AWKWARD in figure(page, "The network").locator("text").all_text_contents()
    types = ["Types", "x", "67%", MARKUP, "33%"]
    [card] = search(page, "</SCRIPT>")
    assert card[:6] + card[-2:] == [AWKWARD, *types, "Groups", "Not in this run."]
    assert page.locator("b, img").count() == 0


def test_search_knows_names_and_follows_clicks(open_report):
    page = open_report(studies.chain())
    [card] = search(page, "angstrom")
    assert card[:6] == ["Zoë Ångström p2", "Types", "x", "56%", MARKUP, "44%"]
    assert search(page, "nobody") == []
    assert "Nobody has such an id or name" in page.locator("#found").inner_text()

    page.get_by_role("heading", name="The network").click()
    assert page.locator("#found").is_hidden()
    figure(page, "The network").locator("[data-person=Ann] path").last.click()
    page.get_by_text("Known for certain.").wait_for()
    assert page.get_by_role("searchbox").input_value() == "Ann"


def test_the_policy_stops_any_script_but_the_search(browser_page, tmp_path):
    path = tmp_path / "report.html"
    write_report("school", [studies.chain()], path)
    intruder = "<script>document.title = 'ran'</script></main>"
    path.write_text(path.read_text("utf-8").replace("</main>", intruder), "utf-8")
    browser_page.goto(path.as_uri())
    assert browser_page.title() == "school · Coterie"
    assert search(browser_page, "Ann")[0][0] == "Ann"


def test_every_figure_has_a_sentence_and_fits_a_phone_and_paper(open_report):
    page = open_report(studies.learned(), studies.classes(), studies.experiment())
    sentences = page.locator("figcaption p").all_inner_texts()
    assert len(sentences) == page.locator("figure").count() > 20
    assert all(text[0] != " " and text.endswith(".") for text in sentences)
    assert "nan" not in page.locator("main").inner_html()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert page.get_by_role("searchbox").is_hidden()


def test_100_000_people_are_summarised_and_each_can_be_found(open_report):
    count, rng = 100_000, np.random.default_rng(0)
    ids = pl.Series([f"customer-{n}" for n in range(count)])
    hunches = {"person": ids, "variable": "type", "value": "x", "weight": rng.uniform(0, 3, count)}
    ties = {"source": ids[1:], "target": ids.gather(np.arange(count - 1) // 3)}
    result = coterie.infer(
        "types",
        beliefs=pl.DataFrame(hunches),
        ties=pl.DataFrame(ties),
        settings={"types": studies.SAME_OR_NOT},
    )
    page = open_report(result)
    assert open_report.path.stat().st_size < 2_000_000
    assert 800 < figure(page, "The network").locator(".c-dot").count() <= 900
    assert "Of 100,000 people" in figure(page, "The network").inner_text()
    assert sum(int(row[-1].replace(",", "")) for row in rows(page, "How sure")) == count

    card = search(page, "customer-9999")[0]
    shown = int(card[card.index("x") + 1].removesuffix("%"))
    assert card[0] == "customer-9999"
    assert shown == pytest.approx(100 * result.marginal("customer-9999")[0], abs=0.56)
    assert "And 5 more" in page.locator("#found").inner_text()


def test_a_notebook_view_styles_nothing_else(browser_page):
    notebook = """<div id=own><h2>a</h2><p><code>b</code></p>
        <figure><table><tr><th>c<td><small>d</small></table></figure></div>"""
    styles = """() => [...document.querySelectorAll('html, body, #own *')].map(element => {
        const style = getComputedStyle(element);
        return [...style].filter(name => !/(block|inline)-size|width|height|origin/.test(name))
            .map(name => style.getPropertyValue(name)).join();
    })"""
    browser_page.set_content(notebook)
    before = browser_page.evaluate(styles)
    results = (studies.chain(), studies.classes(), studies.experiment())
    browser_page.set_content(notebook + "".join(result._repr_html_() for result in results))
    assert browser_page.evaluate(styles) == before
    assert browser_page.locator("script, b, img").count() == 0
    assert rows(browser_page, "Each person's type")[1] == [AWKWARD, "67%", "33%"]
    assert figure(browser_page, "Belief paths").is_visible()


def test_the_same_results_give_the_same_file(tmp_path):
    for name in "ab":
        write_report("school", [studies.learned()], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_place_that_cannot_be_written_is_explained(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_report("school", [studies.classes()], tmp_path / "missing" / "report.html")
    assert list(tmp_path.iterdir()) == []


def test_the_command_draws_a_stale_run_anew_and_says_so(study, cli, open_report):
    study.ingest(settings={"types": studies.SAME_OR_NOT}, **studies.chain_tables())
    study.infer("types")
    cli("report", "-o", open_report.path)
    page = open_report()
    assert rows(page, "Relations")[1] == [AWKWARD, "", "same\n67%", "same\n67%"]
    assert search(page, "zoe")[0][:4] == ["Zoë Ångström p2", "Types", "x", "56%"]
    assert page.get_by_role("note").count() == 0

    study.ingest(ties=pl.DataFrame({"source": ["Ann"], "target": ["p2"]}), append=True)
    study.forget(AWKWARD)
    study.report(open_report.path)
    page = open_report()
    assert f"coterie infer types --study {study.name}" in page.get_by_role("note").inner_text()
    assert search(page, "zoe")[0][:4] == ["Zoë Ångström p2", "Types", "x", "67%"]
    assert search(page, AWKWARD) == []
    stored = study.export("types").filter(person="p2", value="x")
    assert stored["probability"][0] == pytest.approx(5 / 9)
    assert "Not stored" in study.result("types")._repr_html_()

    study.forget("Ann")
    study.forget("p2")
    with pytest.raises(InputError, match="nobody in it"):
        study.report(open_report.path)
    assert search(open_report(), "Ann")[0][0] == "Ann"
