import base64
import io
import struct
from xml.etree import ElementTree

import polars as pl
import pytest
from report import studies
from report.studies import AWKWARD, MARKUP, figure, rows, saved

import coterie
from coterie.present.report.names import Names
from coterie.present.report.page import TEMPLATES
from coterie.present.report.tables import table

SVG = "{http://www.w3.org/2000/svg}"

# The colour of a saved picture at the middle of each bar or mark, and that of the page there.
COLOURS = """async (figure, address) => {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const paper = new OffscreenCanvas(image.width, image.height)
        .getContext("2d", { willReadFrequently: true });
    paper.drawImage(image, 0, 0);
    figure.classList.add("c-saving");
    const corner = figure.getBoundingClientRect();
    return [...figure.querySelectorAll(".c-dot > :last-of-type:is(path)")].map((mark) => {
        const { x, y, width, height } = mark.getBoundingClientRect();
        const middle = [2 * (x - corner.x) + width, 2 * (y - corner.y) + height];
        const [red, green, blue] = paper.getImageData(...middle, 1, 1).data;
        return [`rgb(${red}, ${green}, ${blue})`, getComputedStyle(mark).fill];
    });
}"""


def test_every_figure_saves_as_a_plain_svg_with_all_its_words(open_report):
    page = open_report(studies.chain(), studies.classes(), studies.experiment())
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate(
        "window.files = []; HTMLAnchorElement.prototype.click = "
        "function () { files.push(this.href) }; null"
    )
    for each in page.locator("figure:has(.c-chart)").all():
        each.get_by_label("Save as SVG").dispatch_event("click")
        picture = ElementTree.fromstring(page.evaluate("decodeURIComponent(files.pop().slice(19))"))
        assert {part.tag.removeprefix(SVG) for part in picture} <= {"rect", "path", "text"}
        assert "NaN" not in ElementTree.tostring(picture, "unicode")
        text = "".join("".join(picture.itertext()).split())
        for words in each.locator("figcaption, .c-label, .c-value, .c-tick").all_text_contents():
            assert "".join(words.split()) in text


def test_a_png_has_each_mark_where_the_page_has_it(open_report):
    page = open_report(studies.karate())
    svg = ElementTree.fromstring(saved(page, "The network", "SVG"))
    png = saved(page, "The network", "PNG")
    size = [2 * float(svg.get(side)) for side in ("width", "height")]
    assert struct.unpack(">II", png[16:24]) == pytest.approx(size, abs=2)
    address = "data:image/png;base64," + base64.b64encode(png).decode()
    in_png, in_page = zip(*figure(page, "The network").evaluate(COLOURS, address), strict=True)
    assert in_png == in_page
    assert len(in_page) == 34


def test_a_csv_has_the_numbers_in_full_with_their_intervals(open_report):
    groups, cooperation = studies.classes(), studies.experiment()
    page = open_report(studies.learned(), groups, cooperation)
    assert page.locator("figure:has(table):not(:has([download]))").count() == 0

    profiles = pl.read_csv(saved(page, "Group profiles", "CSV")).drop_nulls("detail")
    keys = {"row": "variable", "detail": "value", "column": "group"}
    both = profiles.rename({"value": "mean"}).rename(keys).join(groups.profiles, [*keys.values()])
    assert len(both) == len(profiles) >= 10
    for end in ("mean", "low", "high"):
        assert both[end].to_list() == pytest.approx(both[f"{end}_right"].to_list())

    alphas = pl.read_csv(saved(page, "Each person's α", "CSV")).sort("person")
    assert alphas.equals(cooperation.cooperation.select(alphas.columns))
    assert "alpha_low" in alphas.columns
    factors = pl.read_csv(saved(page, "What was learned about features", "CSV"))["value"]
    assert set(factors) <= set(studies.learned().learned["factor"])


def test_users_text_stays_text_in_a_spreadsheet_and_in_a_picture(open_report):
    tables = studies.chain_tables()
    tables["people"] = pl.DataFrame({"person": ["Ann", "p2"], "name": ["=1+1", "@Søren"]})
    page = open_report(coterie.infer("types", settings={"types": studies.SAME_OR_NOT}, **tables))
    csv = saved(page, "Each person's type", "CSV")
    assert csv.startswith(b"\xef\xbb\xbf")
    assert set(pl.read_csv(io.BytesIO(csv))["row"]) == {AWKWARD, "'=1+1", "'@Søren"}
    picture = ElementTree.fromstring(saved(page, "Each person's type", "SVG"))
    assert {AWKWARD, MARKUP, "=1+1"} <= set(picture.itertext())


def test_a_frame_becomes_a_titled_table_with_intervals(browser_page):
    frame = pl.DataFrame(
        {"person": "p1", "games": range(1000, 1040), "effect": -0.5, "low": -0.75, "high": 0.25}
    ).with_columns(effect=pl.when(pl.col("games") != 1001).then("effect"))
    section = table("Effects", "They are small.", frame, "effect", names=Names({"p1": MARKUP}))
    browser_page.set_content(
        TEMPLATES.get_template("figure.html").render(figure=section, options="")
    )
    assert rows(browser_page, "Effects")[:3] == [
        ["person", "games", "effect"],
        [MARKUP, "1,000", "", "−0.5 (−0.75 to 0.25)"],
        [MARKUP, "1,001", ""],
    ]
    assert "first 30 of 40 rows" in browser_page.locator("figcaption").inner_text()
    assert pl.read_csv(saved(browser_page, "Effects", "CSV")).equals(frame)
