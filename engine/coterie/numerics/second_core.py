"""Compiling on two cores. numba holds the interpreter lock, so that takes a second process.

The process hands its work over through the cache of kernels. Nothing depends on its success:
whatever it leaves undone is compiled on first use, as usual.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from numba import typeof
from numba.core.compiler_lock import global_compiler_lock

from coterie.core.job import Job
from coterie.numerics.kernel_cache import awaits_code

# Several times what any kernels have taken.
_LONGEST_WAIT_SECONDS = 60

Wanted = Sequence[tuple[Any, Any]]
"""Kernels, each with a signature."""


def compile_together(loop: Any, arguments: Sequence[Any], others: Wanted) -> None:
    """Before a loop's first call: if it has to be compiled, compile the others meanwhile."""
    if loop.overloads or Job().threads == 1:
        return
    with global_compiler_lock:
        signature = tuple(map(typeof, arguments))
        if loop.overloads or not awaits_code(loop, signature):
            return
        try:
            process = _start_compiling(others)
        except OSError:
            return
        try:
            loop.compile(signature)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LONGEST_WAIT_SECONDS)
        finally:
            process.kill()
            process.wait()


def _start_compiling(wanted: Wanted) -> subprocess.Popen[bytes]:
    named = [(kernel.__module__, kernel.__name__, signature) for kernel, signature in wanted]
    # Without -P, modules would be imported from the user's current folder.
    command = [sys.executable, "-P", "-m", __name__, pickle.dumps(named).hex()]
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)


if __name__ == "__main__":
    gc.disable()
    for module, name, signature in pickle.loads(bytes.fromhex(sys.argv[1])):
        getattr(import_module(module), name).compile(signature)
