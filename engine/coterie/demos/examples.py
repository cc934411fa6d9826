"""The bundled examples."""

import tomllib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from coterie.api.result import Answer, Result
from coterie.api.study import Study
from coterie.core.errors import InputError, did_you_mean
from coterie.core.job import Progress, silent
from coterie.present.sections import Section

ONE_PER_MODEL = ("socionics", "several-groups", "prisoners", "miserables")
_HOME = Path(__file__).parent


@dataclass(frozen=True)
class Demo:
    study: Study
    result: Result
    sections: Answer

    def __repr__(self) -> str:
        return repr(self.sections)


def _described() -> dict[str, dict[str, Any]]:
    found = sorted(_HOME.glob("*/demo.toml"))
    return {path.parent.name: tomllib.loads(path.read_text("utf-8")) for path in found}


def demos() -> pl.DataFrame:
    rows = [(name, about["model"], about["about"]) for name, about in _described().items()]
    return pl.DataFrame(rows, ["demo", "model", "about"], orient="row")


def demo(
    name: str = ONE_PER_MODEL[0],
    *,
    seed: int | None = None,
    share: bool = False,
    env_file: str | Path | None = None,
    progress: Progress = silent,
) -> Demo:
    """Ingest, infer and show an example, in the study "demo-" + name.

    The answer prints itself, and has the `study` and the `result`.
    """
    if (about := _described().get(name)) is None:
        raise InputError(f"There is no demo {name!r}.{did_you_mean(name, _described())}")
    folder = _HOME / name
    made = (folder / "make.py").exists() and import_module(f"coterie.demos.{name}.make")
    sources = [*sorted(folder.glob("*.csv")), *folder.glob("model.toml")]
    study = Study(f"demo-{name}", env_file=env_file, progress=progress)
    # Another installation of Coterie has the demo's files in another folder.
    earlier = (
        study.files()["path"].drop_nulls().to_list() if study._store().state().has_data else []
    )
    tables: list[Any] = getattr(made, "tables", list)()
    study.ingest(*sources, *tables, replace=True, instead_of=earlier, share=share)
    result = study.infer(about["model"], seed=seed)
    sections = Answer([Section(f"Demo: {name}", [about["about"]]), *result.summary()])
    for people in about.get("show", ()):
        sections += result.show(*people)
    sections += getattr(made, "sections", list)()
    return Demo(study, result, sections)
