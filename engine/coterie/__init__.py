"""Coterie: a social inference engine on Neo4j.

>>> study = coterie.Study("school")
>>> study.ingest("survey/")
>>> study.infer("groups", max=6).memberships
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coterie import db, theory
    from coterie.api.experiments import simulate
    from coterie.api.offline import evaluate, infer, place
    from coterie.api.result import Result
    from coterie.api.stored import queries, studies
    from coterie.api.study import Study
    from coterie.core.errors import CoterieError
    from coterie.demos.examples import demo
    from coterie.files import ReadOptions
    from coterie.settings import Settings
    from coterie.web import serve

__all__ = [
    "CoterieError",
    "ReadOptions",
    "Result",
    "Settings",
    "Study",
    "db",
    "demo",
    "evaluate",
    "infer",
    "place",
    "queries",
    "serve",
    "simulate",
    "studies",
    "theory",
]

# Each name is imported on first use, which keeps `coterie --help` quick.
_HOMES = {
    "CoterieError": "core.errors",
    "ReadOptions": "files",
    "Result": "api.result",
    "Settings": "settings",
    "Study": "api.study",
    "demo": "demos.examples",
    "evaluate": "api.offline",
    "infer": "api.offline",
    "place": "api.offline",
    "queries": "api.stored",
    "serve": "web",
    "simulate": "api.experiments",
    "studies": "api.stored",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"coterie.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"coterie.{name}")
    raise AttributeError(f"module 'coterie' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
