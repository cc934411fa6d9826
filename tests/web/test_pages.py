import re

import pytest
from playwright.sync_api import expect
from web.served import AWKWARD, MARKUP


@pytest.fixture
def page(app, browser_page):
    """Fails the test if a page asks for anything elsewhere, or if its script fails."""
    faults = []
    browser_page.on("pageerror", lambda error: faults.append(error))
    browser_page.on("request", lambda r: r.url.startswith(app.address) or faults.append(r.url))
    browser_page.goto(app.address)
    yield browser_page
    assert faults == []


def figure(page, title):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=title))


def test_from_a_search_to_a_neighbour_a_what_if_and_a_group(page):
    page.get_by_role("searchbox").fill("maria jose")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("María-José p1")
    for title in ("Type of {}", "Why {} is honest", "{}: tastes", "Belief path"):
        expect(figure(page, title.format("María-José"))).to_be_visible()

    figure(page, "Neighbourhood").locator("[data-person=p5] path").last.click()
    expect(page.locator("h2")).to_have_text("p5")
    page.get_by_label("Whose id").fill("p6")
    page.get_by_label("Variable and value").fill("type=frod")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'fraud'")
    page.get_by_label("Variable and value").fill("type=fraud")
    page.keyboard.press("Enter")
    expect(figure(page, "Type of p5: fraud, for certain")).to_contain_text("Supposing")

    page.get_by_role("link", name="Groups").click()
    page.get_by_label("Type").select_option("fraud")
    page.wait_for_url(re.compile("type=fraud"))
    page.locator("tbody a").first.click()
    figure(page, "Members").get_by_role("link", name=AWKWARD).click()
    expect(page.locator("h2")).to_have_text(AWKWARD)


def test_each_page_shows_text_as_text_and_fits_a_phone(app, page):
    page.set_viewport_size({"width": 360, "height": 700})
    paths = ["", "person?id=p2", "person?id=p1", "review", "groups?type=fraud", "group?name=G1"]
    paths += ["changes", "search?q=p", "figures?of=types", "figures?of=groups", "person?id=<b>"]
    for path in paths:
        page.goto(app.address + path)
        assert page.locator("img, b").count() == 0 and page.title().endswith("Coterie"), path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.goto(app.address + "person?id=p2")
    expect(page.locator("h2")).to_have_text(f"{MARKUP} p2")


def test_a_review_from_the_keyboard(app, page):
    def verdicts():
        cypher = "MATCH (v:Verdict {study: $study}) RETURN v.person, v.type, v.picked"
        return sorted(app.study.query(cypher).rows())

    page.goto(app.address + "review?type=fraud")
    rows = page.locator("#queue li")
    first, second, third = (rows.nth(place).get_attribute("data-id") for place in range(3))
    assert [first, second, third] == [
        row["person"] for row in app.get("queue", type="fraud", top=3)["rows"]
    ]
    expect(page.locator("#card")).to_contain_text(f"Why {first} is fraud")
    for key in "2j1":
        page.keyboard.press(key)
    expect(page.locator("#said")).to_have_text(f"{third} is now honest.")
    assert verdicts() == sorted([(first, "fraud", "risk"), (third, "honest", "risk")])
    page.keyboard.press("u")
    expect(rows.nth(2)).to_have_attribute("aria-current", "true")
    assert verdicts() == [(first, "fraud", "risk")]

    expect(page.get_by_role("button", name="Infer again")).to_be_visible()
    with page.expect_navigation(timeout=120_000):
        page.keyboard.press("r")
        expect(page.locator("#progress")).to_be_visible()
    expect(page.get_by_role("button", name="Infer again")).to_be_hidden()
    expect(rows).to_have_count(9)
    assert app.study.result("types").info.known_people == 3

    page.get_by_label("Order").select_option("suggest")
    page.wait_for_url(re.compile("by=suggest"))
    suggested = app.study.suggest(1)["person"][0]
    page.get_by_role("button", name="honest").click()
    expect(page.locator("#said")).to_have_text(f"{suggested} is now honest.")
    assert (suggested, "honest", "suggest") in verdicts()
