"""What a command can spare its libraries. A program that imports Coterie is left as it is."""

import atexit
import gc
import os
import sys
from importlib import import_module, util

_UNUSED_BY_THE_DRIVER = ("pandas", "pyarrow")
_UNUSED_OF_NUMPY = ("f2py", "testing")


def spare_the_interpreter() -> None:
    # Looking for cycles among the libraries' objects would take a fifth of a short command.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Otherwise pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def import_driver() -> None:
    """The driver imports pandas if it can, which costs half a second and no command needs."""
    hidden = [name for name in _UNUSED_BY_THE_DRIVER if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("neo4j")
    finally:
        for name in hidden:
            del sys.modules[name]
    for part in _UNUSED_OF_NUMPY:
        _import_when_used(part)


def _import_when_used(part: str) -> None:
    """SciPy copies every name of NumPy's, which would import even its tools for Fortran."""
    name = f"numpy.{part}"
    if name not in sys.modules and (spec := util.find_spec(name)) and spec.loader:
        spec.loader = util.LazyLoader(spec.loader)
        module = sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(sys.modules["numpy"], part, module)
