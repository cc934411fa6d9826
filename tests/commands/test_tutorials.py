"""The manual shows real output. Run this file to write that output anew, then read the prose."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [
    *sorted(DOCS.glob("tutorials/*.md")),
    DOCS / "types.md",
    DOCS / "groups.md",
    DOCS / "numbers.md",
    DOCS / "cooperation.md",
    DOCS / "strategies.md",
    DOCS / "papers.md",
    DOCS / "waves.md",
    DOCS / "choice-sets.md",
    DOCS / "daily.md",
    DOCS / "learning.md",
    DOCS / "time.md",
    DOCS / "missing-ties.md",
    DOCS / "network-groups.md",
]
# Trees turn another processor's rounding into other splits, and so other figures and orders.
WITH_TREES = {"learning", "missing-ties"}
REWRITE = "COTERIE_REWRITE_MANUAL"

DECIMAL = re.compile(r"\d+\.\d+")
BARS = re.compile("[█▏▎▍▌▋▊▉·│ ]+")


def alike(shown, real):
    """Another processor may round a last digit, and so the end of a bar, the other way."""
    words = [BARS.sub(" ", DECIMAL.sub("#", line)).strip() for line in (shown, real)]
    pairs = zip(DECIMAL.findall(shown), DECIMAL.findall(real), strict=False)
    return words[0] == words[1] and all(
        abs(float(a) - float(b)) < 1.5 * 10 ** -len(a.partition(".")[2]) for a, b in pairs
    )


def sentences(page):
    """The lines that are no row of a table, without their figures."""
    lines = (re.sub(r"[-+−]?\d[\d.,]*", "#", line.strip()) for line in page.splitlines())
    return [line for line in lines if "  " not in line]


def test_only_rounding_is_forgiven():
    assert alike("ann  0.512  ███▌··", "ann  0.513  ███▋··")
    assert not alike("ann  0.512", "ann  0.514")
    assert not alike("ann  0.512", "bob  0.512")
    assert not alike("3 groups", "4 groups")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_shows_what_its_commands_print(page, connection, tmp_path):
    runner = Path(__file__).with_name("transcript.py")
    real = subprocess.check_output([sys.executable, runner, page], cwd=tmp_path, encoding="utf-8")
    if os.environ.get(REWRITE):
        page.write_text(real, "utf-8")
    shown = page.read_text("utf-8")
    assert "```console" in shown
    if page.stem in WITH_TREES:
        assert sentences(shown) == sentences(real)
        assert len(shown.splitlines()) == pytest.approx(len(real.splitlines()), abs=4)
        return
    lines = shown.splitlines(), real.splitlines()
    if len(lines[0]) != len(lines[1]) or not all(map(alike, *lines)):
        assert shown == real, f"Run python tests/commands/{Path(__file__).name}"


if __name__ == "__main__":
    os.environ[REWRITE] = "1"
    sys.exit(pytest.main([__file__, "-q", "-n0", *sys.argv[1:]]))
