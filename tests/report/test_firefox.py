"""The report in a stock Firefox, driven over Marionette."""

import shutil
import socket
import struct
from xml.etree import ElementTree

import polars as pl
import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette
from report import studies
from report.studies import AWKWARD, CAPTIONS

from coterie.present.report import write_report


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("No Firefox on PATH.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    prefs = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    log = str(folder / "gecko.log")
    browser = Marionette(
        port=port,
        bin=path,
        app="fxdesktop",
        headless=True,
        prefs=prefs,
        workspace=str(folder),
        gecko_log=log,
    )
    try:
        browser.start_session()
        browser.timeout.implicit = 30
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture
def open_(firefox, tmp_path):
    def open_(*results, width=1400):
        write_report("school", results, path := tmp_path / "report.html")
        firefox.set_window_rect(width=width, height=900)
        firefox.navigate(path.as_uri())

    return open_


def figure(firefox, title):
    return firefox.find_element(By.XPATH, f'//figure[.//h3="{title}"]')


def test_a_card_is_found(firefox, open_):
    open_(studies.chain())
    firefox.find_element(By.ID, "search").send_keys("zoe angstrom")
    card = firefox.find_element(By.CSS_SELECTOR, "#found article").text.splitlines()
    assert card[:4] == ["Zoë Ångström p2", "Types", "x", "56%"]


def test_a_figure_saves_in_each_format(firefox, open_, downloads):
    open_(studies.chain())

    def saved(title, format):
        button = figure(firefox, title).find_element(By.XPATH, f'.//*[text()="{format}"]')
        button.click()
        path = downloads / f"{title}.{format.lower()}"
        Wait(firefox, 30).until(lambda _: path.exists() and path.stat().st_size)
        return path.read_bytes()

    svg = ElementTree.fromstring(saved("The network", "SVG"))
    assert {"The network", AWKWARD, "x 67%"} <= set(svg.itertext())
    left, top, width, height = map(float, svg.get("viewBox").split())
    places = [(float(part.get("x")), float(part.get("y"))) for part in svg if part.text]
    assert all(left < x < left + width and top < y < top + height for x, y in places)
    png = saved("The network", "PNG")
    assert struct.unpack(">II", png[16:24]) == pytest.approx((2 * width, 2 * height), abs=2)
    chances = pl.read_csv(saved("Each person's type", "CSV")).filter(person="p2", column="x")
    assert chances["value"].item() == pytest.approx(5 / 9)


@pytest.mark.parametrize("width", [500, 768, 1400])
def test_figures_fit_the_window(width, firefox, open_):
    open_(studies.karate(), studies.questionnaire(), studies.experiment(), width=width)
    page = "document.documentElement"
    assert firefox.execute_script(f"return {page}.scrollWidth - {page}.clientWidth") == 0
    network = [figure(firefox, "The network")]
    shown, collisions = firefox.execute_script(f"return ({CAPTIONS})(arguments[0])", network)
    assert collisions == []
    assert (shown >= 25) == (width > 500)
