import pytest

from coterie.present.report import write_report


@pytest.fixture
def open_report(browser_page, tmp_path):
    """Writes a report and opens it. Afterwards nothing may have been fetched, or have failed."""
    path, requests, complaints = tmp_path / "report.html", [], []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.on("pageerror", lambda error: complaints.append(error.message))
    browser_page.on("console", lambda message: complaints.append(message.text))

    def open_(*results, study="school"):
        if results:
            write_report(study, results, path)
        browser_page.goto(path.as_uri())
        return browser_page

    open_.path = path
    yield open_
    assert set(requests) == {path.as_uri()}
    assert complaints == []
