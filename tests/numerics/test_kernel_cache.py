"""Compiled code is kept between processes, and is never older than its source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import coterie

KERNEL = "from coterie.numerics.jit import kernel\n"
INNER = KERNEL + "@kernel\ndef step(x):\n    return x + {}\n"
OUTER = (
    KERNEL + "from coterie.inner import step\n@kernel\ndef twice(x):\n    return step(step(x))\n"
)
ASK = "from coterie.outer import twice; print(twice(0), len(twice.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    """A copy of Coterie with two more modules, of which one inlines the other's kernel."""
    folder = tmp_path / "coterie"
    shutil.copytree(Path(coterie.__file__).parent, folder, ignore=lambda *_: ["__pycache__"])
    (folder / "inner.py").write_text(INNER.format(1))
    (folder / "outer.py").write_text(OUTER)
    return folder


def answer_and_hits(package, cache):
    done = subprocess.run(
        [sys.executable, "-c", ASK],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
    )
    assert not done.stderr
    return tuple(map(int, done.stdout.split()))


def test_a_change_to_an_inlined_function_reaches_its_caller(package, tmp_path):
    assert answer_and_hits(package, tmp_path / "cache") == (2, 0)
    assert answer_and_hits(package, tmp_path / "cache") == (2, 1)
    (package / "inner.py").write_text(INNER.format(10))
    assert answer_and_hits(package, tmp_path / "cache") == (20, 0)


def test_kernels_run_with_nowhere_to_keep_them(package, tmp_path):
    (tmp_path / "a file").touch()
    assert answer_and_hits(package, tmp_path / "a file" / "cache") == (2, 0)
