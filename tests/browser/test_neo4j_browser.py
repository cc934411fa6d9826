"""Neo4j Browser in headless Chromium, from the address that `coterie db browser` prints."""

import json
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect

import coterie
from coterie.present.report.classes import Classes
from coterie.server.favourites import for_study
from coterie.store.saved import saved_queries

MARKUP = "</script><b>"
PATIENCE = 60_000


@pytest.fixture
def visit(browser_page, bare_cli, connection):
    """Log in as a user is told to. Afterwards, checks that no request left the machine."""
    sent = []
    # The page's policy stops a request before it is routed; one that got by is stopped here.
    browser_page.route(
        lambda url: urlsplit(url).hostname != "127.0.0.1",
        lambda route: (sent.append(route.request.url), route.abort()),
    )
    sockets = []
    browser_page.on("websocket", lambda socket: sockets.append(socket.url))
    browser_page.set_default_timeout(PATIENCE)

    def visit(study):
        told = bare_cli("db", "browser", "--no-open", "--study", study)
        assert connection.password not in told.stdout + told.stderr
        assert "coterie db password" in told.stderr
        browser_page.goto(told.stdout.strip())
        expect(browser_page.get_by_test_id("username")).to_have_value("neo4j", timeout=PATIENCE)
        browser_page.get_by_test_id("password").fill(bare_cli("db", "password").stdout.strip())
        browser_page.get_by_test_id("connect").click()
        browser_page.locator("g.node").first.wait_for()
        return browser_page

    yield visit
    assert sent == []
    assert {urlsplit(url).netloc for url in sockets} == {urlsplit(connection.uri).netloc}


def drawn(page):
    """The colour of each node, by its caption without the spaces at which lines may break."""
    return {
        "".join(node.text_content().split()): node.locator(".b-outline")
        .get_attribute("fill")
        .lower()
        for node in page.locator("g.node").all()
    }


def expect_answer(page, text):
    expect(page.get_by_test_id("frameContents").first).to_contain_text(text, timeout=PATIENCE)


@pytest.fixture(scope="module")
def awkward(connection):
    """Two people who played a game, in a study whose name needs every kind of escape."""
    study = coterie.Study("""it's a "study" \\u0022; </script> $top""")
    study.ingest(
        people=pl.DataFrame({"person": ["p1", "p2"], "name": [MARKUP, "Zoë"]}),
        games=pl.DataFrame(
            {"person": ["p1", "p2"], "partner": ["p2", "p1"], "move": "C", "partner_move": "C"}
        ),
    )
    study.infer("cooperation", mind="superrational", u=-0.1, v=1.1)
    yield study
    study.drop()


@pytest.mark.parametrize("demo", ["socionics", "karate"])
def test_a_demo_opens_with_whole_captions_and_the_colours_of_the_report(visit, demo):
    study = coterie.demo(demo).study
    people = study.query(
        """MATCH (p:Person {study: $study})
        RETURN p.id AS id, p.typeProbabilities AS chances, p.typeKnown AS known, p.type AS type"""
    )
    types = Classes.of("type", study.result("types").info.types, people.drop("type"))
    page = visit(study.name)

    assert drawn(page) == {
        "".join((id_ + type_).split()): "#dddddd" if tied else types.marks[own].colour
        for (id_, *_, type_), own, tied in zip(
            people.iter_rows(), types.likeliest, types.tied, strict=True
        )
    }


def test_a_query_runs_and_an_edit_to_a_favourite_outlasts_a_reload(visit):
    study = coterie.demo("socionics").study
    page = visit(study.name)

    def favourite(name):
        page.get_by_test_id("navigationFavorites").click()
        page.get_by_text(f"Study {study.name}").click()
        return page.get_by_test_id("savedScriptListItem").filter(has_text=name)

    favourite("Type counts").get_by_text("Type counts").click()
    page.get_by_test_id("activeEditor").locator(".view-lines").click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("// Mine\nRETURN 6 * 707")
    page.get_by_test_id("editor-Favorite").click()
    page.wait_for_function("() => localStorage['neo4j.documents'].includes('707')")
    page.reload()
    page.locator("g.node").first.wait_for()
    favourite("Mine").get_by_test_id("savedScriptsButton-Run").click()
    expect_answer(page, "4242")
    assert page.get_by_test_id("savedScriptListItem").filter(has_text="Type counts").count() == 0

    page.get_by_test_id("activeEditor").click()
    page.keyboard.insert_text(f"MATCH (p:Person {{study: '{study.name}'}}) RETURN count(p) * 111")
    page.get_by_test_id("editor-Run").click()
    expect_answer(page, "1110")


def test_markup_stays_text_and_a_favourite_answers_for_the_study(visit, awkward):
    page = visit(awkward.name)
    (caption,) = set(drawn(page)) - {"Zoë"}
    # A caption is cut to fit its circle; the table has the whole name.
    assert caption.startswith(MARKUP[:7])
    page.get_by_test_id("cypherFrameSidebarTable").click()
    expect_answer(page, MARKUP)
    assert page.get_by_test_id("frameContents").first.locator("b").count() == 0

    page.get_by_test_id("navigationFavorites").click()
    page.get_by_text(f"Study {awkward.name}").click()
    favourite = page.get_by_test_id("savedScriptListItem").filter(has_text="Likely cooperators")
    favourite.get_by_test_id("savedScriptsButton-Run").click()
    expect_answer(page, "advantage")
    expect_answer(page, "p2")


def test_each_favourite_gives_what_its_saved_query_gives(awkward, connection):
    socionics = coterie.demo("socionics").study
    for study, wanted in (
        (awkward, {"expectations", "likely-cooperators", "partners"}),
        (socionics, {"likely-of-type", "pairs-in-relation", "person-types", "relations-of"}),
    ):
        favourites = for_study(connection, study.name)["favourites"]
        del favourites["people"]
        assert wanted <= set(favourites)
        assert "learned-ties" not in favourites
        for name, favourite in favourites.items():
            assert saved_queries()[name].description in favourite
            # Run from another study, so that only the name in the text can find the people.
            rows = coterie.Study("another").query(favourite)
            given = rows.select("^given_.*$")
            asked = {column.name.removeprefix("given_"): column[0] for column in given}
            assert len(rows)
            assert rows.drop(given.columns).equals(study.query(name, **asked))
            assert not any(json.dumps(value) in favourite for value in asked.values())
