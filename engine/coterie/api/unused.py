"""Naming the tables and columns of a study that a run does not use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings
from coterie.core.tables import COLUMNS, KINDS, Kind
from coterie.core.words import listed, plural
from coterie.models import MODELS
from coterie.settings import Settings

Held = Iterable[tuple[Kind, Sequence[str]]]
"""For each table with rows, its kind and the columns that it has beyond the declared ones."""


def naming_unused(
    findings: Findings, model: str, held: Held, data: Dataset, settings: Settings
) -> Findings:
    """With one more notice, if need be. A model says itself why it left out a feature."""
    others: dict[Kind, list[str]] = {}
    for kind, columns in held:
        if kind != "people":
            others.setdefault(kind, []).extend(columns)
        elif columns:
            others.setdefault("features", [])
    if not (unused := list(_unused(model, others, data, settings))):
        return findings
    said = [*findings.run["notices"], f"This run did not use {'; '.join(unused)}."]
    return replace(findings, run={**findings.run, "notices": said})


def _unused(
    model: str, others: Mapping[Kind, Sequence[str]], data: Dataset, settings: Settings
) -> Iterator[str]:
    entry = MODELS[model]
    if unread := [kind for kind in KINDS if kind in others and kind not in entry.reads]:
        yield f"the {listed(unread)}"
    used = {name.strip().casefold() for name in entry.named_columns(settings) if name}
    for kind in (kind for kind in entry.reads if kind in others):
        rows, ignored = getattr(data, kind), entry.ignores.get(kind, ())
        # A column in which all rows agree has nothing to say.
        columns = [name for name in ignored if rows[name].min() != rows[name].max()]
        if kind == "features" and entry.features_by_name:
            columns += rows["feature"].unique().sort().to_list()
        columns += (name for name in others[kind] if name not in COLUMNS[kind])
        if left := [repr(name) for name in dict.fromkeys(columns) if name.casefold() not in used]:
            yield f"the {plural(len(left), 'column')} {listed(left, 5)} of the {kind}"
