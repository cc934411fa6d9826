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


def answer_and_hits(package, cache, program=ASK):
    done = subprocess.run(
        [sys.executable, "-c", program],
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


LEVELS = """
import numpy as np
from numba import types
from coterie.numerics.native import address, inner, kernel

@inner
def half(x):
    if x < 0:
        raise ValueError("negative")
    return x / 2

@kernel
def halves(count):
    return np.full(4, half(count))

@kernel
def first(count):
    return int(halves(count)[0])
"""


def test_a_kernel_serves_whether_it_was_first_compiled_alone_or_for_another(package, tmp_path):
    (package / "levels.py").write_text(LEVELS)
    by_address = "int(address(half, types.float64(types.int64)) > 0)"
    refused = "\ntry: first(-1)\nexcept ValueError as error: print(len(str(error)))"
    for asked, expected in [
        (f"print(int(halves(4).sum()), {by_address})", (8, 1)),
        (f"print(first(4), len(halves.stats.cache_hits), {by_address})", (2, 1, 1)),
        (f"print(first(4), len(first.stats.cache_hits)){refused}", (2, 1, len("negative"))),
    ]:
        program = f"from coterie.levels import *\n{asked}"
        assert answer_and_hits(package, tmp_path / "cache", program) == expected
