"""What a run wrote, so that it can be read back, replaced and removed."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from coterie.core.findings import Findings

_SCALARS: dict[str, pl.DataType] = {
    "text": pl.String(),
    "real": pl.Float64(),
    "whole": pl.Int64(),
    "truth": pl.Boolean(),
    "bytes": pl.Binary(),
}

Properties = dict[str, str]
"""Each property's kind: a key of `_SCALARS`, followed by " list" for a list."""


@dataclass(frozen=True)
class Manifest:
    people: Properties = field(default_factory=dict)
    nodes: dict[str, Properties] = field(default_factory=dict)
    links: dict[str, Properties] = field(default_factory=dict)
    ends: dict[str, list[str]] = field(default_factory=dict)
    unset: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, findings: Findings) -> "Manifest":
        links = findings.links.items()
        return cls(
            people=_kinds(findings.people.drop("id")),
            nodes={label: _kinds(rows.drop("name")) for label, rows in findings.nodes.items()},
            links={type_: _kinds(link.rows.drop("start", "end")) for type_, link in links},
            ends={type_: [link.start, link.end] for type_, link in links},
            unset=[name for name, value in findings.run.items() if value is None],
        )

    @classmethod
    def parse(cls, text: str) -> "Manifest":
        return cls(**json.loads(text))

    @property
    def labels(self) -> list[str]:
        """Of the named nodes that the run wrote, or that its relationships end at."""
        ends = (label for pair in self.ends.values() for label in pair)
        return sorted({*self.nodes, *ends} - {"Person"})

    def text(self) -> str:
        return json.dumps(asdict(self))


def dtypes(properties: Properties) -> dict[str, pl.DataType]:
    return {
        name: pl.List(_SCALARS[kind.split()[0]]) if kind.endswith(" list") else _SCALARS[kind]
        for name, kind in properties.items()
    }


def _kinds(frame: pl.DataFrame) -> Properties:
    return {name: _kind(dtype) for name, dtype in frame.schema.items()}


def _kind(dtype: Any) -> str:
    if isinstance(dtype, pl.List | pl.Array):
        return f"{_kind(dtype.inner)} list"
    if dtype.is_numeric():
        return "real" if dtype.is_float() else "whole"
    return "truth" if dtype == pl.Boolean else "bytes" if dtype == pl.Binary else "text"
