"""Where compiled kernels are kept between processes.

numba checks only the file that defines a kernel, though the machine code also holds the functions
and constants that it took from other files. Here each module's kernels lie in a folder named for
the content of all that the module imports, so compiled code is never older than any of its source.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
from numba.core import caching, config
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401  (it defines symbols that loaded code may name)

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"from (coterie[\w.]*) import (\([^)]*\)|.*)")


@cache
def _source(module: str) -> bytes | None:
    place = _ROOT.joinpath(*module.split("."))
    found = [path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()]
    return found[0].read_bytes() if found else None


@cache
def _imports(module: str) -> frozenset[str]:
    def named() -> Iterator[str]:
        for package, names in _IMPORT.findall(_source(module) or b""):
            for name in re.findall(rb"(?<!as )\b\w+", names):
                inner = (package + b"." + name).decode()
                yield package.decode() if _source(inner) is None else inner

    return frozenset(named())


@cache
def _digest(module: str) -> str:
    seen, fresh = set[str](), {module, __name__}
    while fresh:
        seen |= fresh
        fresh = set[str]().union(*map(_imports, fresh)) - seen
    digest = hashlib.sha256(repr(config.BOUNDSCHECK).encode())
    for name in sorted(seen):
        digest.update(_source(name) or b"")
    return digest.hexdigest()[:20]


class _Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        folder = Path(config.CACHE_DIR or platformdirs.user_cache_path("coterie") / "kernels")
        self._cache_path = str(folder / f"{function.__module__}-{_digest(function.__module__)}")


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, though loading needs none of it."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        if code.library.deferred:
            return
        from filelock import FileLock

        # Two processes that save at once would give one file name to two signatures.
        with FileLock(Path(self.cache_path) / "lock"):
            super().save_overload(signature, code)


def cache_for(function: Callable[..., Any]) -> Any:
    """With no folder to write to, each process compiles for itself."""
    try:
        return _Cache(function)
    except RuntimeError:
        return caching.NullCache()


def awaits_code(kernel: Any, signature: Any) -> bool:
    """Whether the kernel has a place in the cache, with nothing there yet for this signature."""
    kept = kernel._cache
    if not isinstance(kept, _Cache):
        return False
    key = kept._index_key(signature, kernel.targetctx.codegen())
    return key not in kept._cache_file._load_index()
