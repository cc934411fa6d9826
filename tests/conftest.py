"""Fixtures for all tests: a real Neo4j, a fresh study, the real command and a real browser."""

import os
import shutil
import subprocess
import sysconfig
import time
import uuid

import psutil
import pytest

import coterie
from coterie.core.job import silent
from coterie.server import local, locate, process
from coterie.server.home import Home

COMMAND = shutil.which("coterie", path=sysconfig.get_path("scripts"))


def _fail_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


@pytest.fixture(scope="session", autouse=True)
def suite_home(tmp_path_factory):
    """Keeps every test, and every command that one runs, away from the user's own data.

    With COTERIE_TEST_HOME set, that home is used and its server is left running.
    """
    kept = os.environ.get("COTERIE_TEST_HOME")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("NEO4J_", "COTERIE_STUDY", "COTERIE_SEED")):
                patch.delenv(name)
        patch.setenv("COTERIE_HOME", kept or str(tmp_path_factory.mktemp("home")))
        if not kept:
            # These servers are small and short-lived, so Java's optimising compiler never pays.
            patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        home = Home.default()
        yield home
        if not kept:
            local.stop(home)


@pytest.fixture(scope="session")
def connection(suite_home):
    """The suite's one server, started on first use."""
    return local.start(suite_home, silent)


@pytest.fixture
def study(connection):
    study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
    yield study
    study.drop()


class Command:
    """The installed `coterie` command. Keywords in capitals set environment variables."""

    def __init__(self, *launcher, **variables):
        self.launcher, self.variables = launcher, variables

    def through(self, *launcher, **variables):
        """The same command with further variables, and run by the launcher if there is one."""
        return Command(*launcher, **self.variables | variables)

    def __call__(self, *arguments, status=0, input="", cwd=None, **variables):
        """Run to the end and check the exit status; `status=None` accepts any."""
        child = self.spawn(*arguments, cwd=cwd, **variables)
        try:
            stdout, stderr = child.communicate(input, timeout=300)
        finally:
            child.kill()
        assert "Traceback" not in stderr, stderr
        assert status in (None, child.returncode), f"exit status {child.returncode}\n{stderr}"
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def spawn(self, *arguments, cwd=None, **variables):
        """Start and return at once, for a test that interrupts the command or runs two."""
        settings = self.variables | variables
        return subprocess.Popen(
            [*self.launcher, COMMAND, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )


@pytest.fixture
def cli(study):
    """`cli("export", "types").stdout`, on the `study` fixture's study."""
    return Command(COTERIE_STUDY=study.name)


@pytest.fixture(scope="session")
def bare_cli():
    """The same, with no study chosen and no server started for it."""
    return Command()


class PrivateServer:
    def __init__(self, home):
        self.home = home

    def start(self):
        return local.start(self.home, silent)

    def kill(self):
        """End the server as a power cut would. The next command or `start` brings it back."""
        pid = process.find(self.home)
        psutil.Process(pid).kill()
        while process.alive(pid):
            time.sleep(0.01)


@pytest.fixture(scope="session")
def private_home(tmp_path_factory):
    # The awkward name checks that such a path reaches Java whole.
    home = Home(tmp_path_factory.mktemp("private").resolve() / "Zoë's data" / "neo4j")
    yield home
    local.stop(home)


@pytest.fixture
def private_server(private_home, monkeypatch):
    """A second server, running, that a test may kill or stop. Tests share it, as starts are slow.

    During the test it is the local server, for the API and for commands. List it before
    `study` and `cli` to have them use it.
    """
    monkeypatch.setenv("COTERIE_HOME", str(private_home.path.parent))
    monkeypatch.setenv("COTERIE_DB_MEMORY", "3")
    locate()
    return PrivateServer(private_home)


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("No Chromium on PATH.")
    return path


@pytest.fixture
def browser_page(chromium):
    """A Playwright page in a fresh headless Chromium."""
    from playwright.sync_api import sync_playwright

    # Playwright holds this thread's event loop while it is open, so it lasts for one test only.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser.new_page(viewport={"width": 1400, "height": 900})
        browser.close()
