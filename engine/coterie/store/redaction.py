"""Taking the answers that only one person gave out of the runs that must stay readable."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.tables import Kind
from coterie.store.batches import Step
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.state import State
from coterie.store.statements import quoted, statement
from coterie.store.writeback import store_arrays
from coterie.store.writer import Writer, step
from coterie.store.written import Written

_ANSWERS: dict[Kind, tuple[str, ...]] = {"features": ("feature", "value"), "choices": ("option",)}
_NAMED_BY_ANSWERS = ("Feature", "Option")
# A run's own vocabulary, which an answer may happen to share.
_NO_ANSWERS = (
    "strategies",
    "types",
    "relations",
    "methods",
    "featureKinds",
    "featureLimits",
    "featureBounds",
    "parameterNames",
    "traceNames",
    "tieKinds",
    "tieWays",
    "effectSources",
    "tableColumns",
    "adequacyTest",
)


@dataclass(frozen=True)
class Redaction:
    """`stand_ins` has a meaningless word for each answer that goes, which is in lower case."""

    people: Population
    stand_ins: Mapping[str, str]

    @classmethod
    def of(cls, people: Population, state: State, person: str) -> Self:
        """For the answers that nobody else gives. The person may have left, or changed theirs."""
        if not state.runs:
            return cls(people, {})
        gone = _held(people, state)
        # A graph that can no longer be read must not stand in the way, so then all answers go.
        with suppress(InputError):
            data = people.reread(list(_ANSWERS))
            theirs = pl.col("person").is_in((data.ids == person).arg_true().to_list())
            gone = (gone | _answers(data, theirs)) - _answers(data, ~theirs)
        return cls(people, {word: f"(erased {secrets.token_hex(4)})" for word in gone})

    def steps(self, writer: Writer, state: State) -> list[Step]:
        if not self.stand_ins:
            return []
        steps = [each for label in _NAMED_BY_ANSWERS for each in self._names(label)]
        for model, run in state.runs.items():
            lists = {
                name: value
                for name, value in run.items()
                if isinstance(value, list) and not name.startswith(("input", *_NO_ANSWERS))
            }
            steps.append(step("set-run", number=run["number"], run=self._changes(lists)))
            steps += self._results(writer, state.manifests[model])
            steps += self._arrays(Written(self.people, model, state.manifests[model]))
        return steps

    def _names(self, label: str) -> Iterator[Step]:
        # Names must differ, and two spellings of a word have one stand-in.
        stored = self.people.named_nodes([label])["name"]
        names = [name for name in stored if name.lower() in self.stand_ins]
        taken: set[str] = set()
        for name in names:
            new = self.stand_ins[name.lower()]
            while new in taken:
                new += "'"
            taken.add(new)
            yield Step(statement("rename-node", label=label), {"old": name, "new": new, "n": 1})

    def _results(self, writer: Writer, manifest: Manifest) -> Iterator[Step]:
        """The text on result nodes, and on the relationships that start at them."""
        patterns = [
            (f"(x:Coterie:{quoted(label)} {{study: $study}})", "(x)", kinds)
            for label, kinds in manifest.nodes.items()
        ]
        for type_, (start, _) in manifest.ends.items():
            if start != "Person":
                pattern = f"(:Coterie:{quoted(start)} {{study: $study}})-[x:{quoted(type_)}]->()"
                patterns.append((pattern, "()-[x]->()", manifest.links[type_]))
        for pattern, any_such, kinds in patterns:
            if names := [name for name, kind in kinds.items() if kind.startswith("text")]:
                cypher = statement("texts", pattern=pattern)
                for id_, texts in writer.database.read(cypher, study=writer.study, names=names):
                    if changes := self._changes(dict(zip(names, texts, strict=True))):
                        values = {"id": id_, "texts": changes, "n": 1}
                        yield Step(statement("set-texts", pattern=any_such), values)

    def _arrays(self, written: Written) -> Iterator[Step]:
        """Names are kept as an array of text, or as the bytes of a JSON list."""
        for name in set(written.array_parts()):
            array = written.array(name)
            is_json = array.dtype == np.uint8 and array.tobytes().startswith(b'["')
            if is_json or array.dtype.kind == "U":
                old = json.loads(array.tobytes()) if is_json else array.tolist()
                if (new := self._redacted(old)) != old:
                    packed = json.dumps(new).encode()
                    array = np.frombuffer(packed, np.uint8) if is_json else np.array(new)
                    yield step("delete-array", model=written.model, name=name)
                    yield from store_arrays(written.model, {name: array})

    def _changes(self, properties: Mapping[str, Any]) -> dict[str, Any]:
        return {k: new for k, old in properties.items() if (new := self._redacted(old)) != old}

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        if not isinstance(value, str):
            return value
        if value.lower() in self.stand_ins:
            return self.stand_ins[value.lower()]
        # A run names a cell that it left out as feature=value.
        feature, _, answer = value.rpartition("=")
        if feature and answer.lower() in self.stand_ins:
            return f"{feature}={self.stand_ins[answer.lower()]}"
        return self._mention.sub("(erased)", value) if value.endswith(".") else value

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        """In a sentence, a number is far likelier to be a count than somebody's answer."""
        return mention_of(word for word in self.stand_ins if any(map(str.isalpha, word)))


def mention_of(words: Iterable[str]) -> re.Pattern[str]:
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{either})(?!\w)", re.IGNORECASE)


def _answers(data: Dataset, whose: pl.Expr) -> set[str]:
    return {
        word.lower()
        for kind, columns in _ANSWERS.items()
        for column in columns
        for word in getattr(data, kind).filter(whose)[column].drop_nulls().unique()
    }


def _held(people: Population, state: State) -> set[str]:
    words = [word for run in state.runs.values() for word in run.get("featureValues", ())]
    words += people.named_nodes(_NAMED_BY_ANSWERS)["name"].to_list()
    return {word.lower() for word in words}
