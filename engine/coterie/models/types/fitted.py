"""A finished run of types, and the tables and answers that it gives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import matrix
from coterie.models.model import Fitted, Selection
from coterie.models.types import learning
from coterie.models.types.properties import RELATES_TO
from coterie.models.types.questions.explaining import explain
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.suggesting import suggest
from coterie.models.types.questions.supposing import joints_given, marginals_given
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals


class FittedTypes(Fitted[Any, Any, Any]):
    model = "types"

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.record)

    @property
    def schema(self) -> Schema:
        return self._reader.schema

    @property
    def types(self) -> pl.DataFrame:
        """`person, variable, value, probability`, for every type and attribute value."""
        schema, people = self.schema, self.record.people(properties=["typeProbabilities"])
        holders = np.hstack([schema.holders(variable) for variable in schema.variables])
        chances = matrix(people["typeProbabilities"], len(schema)) @ holders
        claims = [(name, value) for name in schema.variables for value in schema.values(name)]
        values = pl.DataFrame(claims, ["variable", "value"], orient="row")
        return _long(people.select(person="id"), values, chances)

    @property
    def relations(self) -> pl.DataFrame:
        """`source, target, relation, probability`, for each pair with a belief."""
        count = self._relation_count()
        links = self.record.links(RELATES_TO).sort("start", "end")
        pairs = links.select(source="start", target="end")
        return self._relation_rows(pairs, matrix(links["probabilities"], count))

    @property
    def assignment(self) -> pl.DataFrame:
        """`person, type`: the jointly most probable types."""
        if "assignmentExact" not in self.run:
            raise InputError("This run has no assignment. Run `coterie infer types --joint`.")
        people = self.record.people(properties=["typeInAssignment"])
        return people.select(person="id", type="typeInAssignment")

    @property
    def learned(self) -> pl.DataFrame:
        """What was learned from the people whose type is known."""
        return learning.learned_table(self.record)

    def ranking(self, type: str | None = None, top: int | None = None) -> pl.DataFrame:
        """`person, probability` of a type, highest first, without those whose type is known.

        With two types and a background, the type to rank by default is the other one.
        """
        schema = self.schema
        if type is None and not (len(schema) == 2 and schema.background is not None):
            raise InputError(f"Say which type to rank by, as in --type {schema.names[-1]!r}.")
        number = int(schema.background == 0) if type is None else schema.number(type)
        people = self.record.people(properties=["typeProbabilities", "typeKnown"])
        chances = matrix(people["typeProbabilities"], len(schema))
        # Probabilities that round to 1 are told apart by what is left for the other types.
        left = np.delete(chances, number, axis=1).sum(axis=1)
        ranked = people.with_columns(probability=chances[:, number], left=left).filter(
            typeKnown=False
        )
        ranked = ranked.sort("probability", "left", "id", descending=[True, False, False])
        return ranked.select(person="id", probability="probability")[:top]

    def relation(self, source: str, target: str, given: Sequence[str] = ()) -> Reals:
        """The chance of each relation of source to target, in the order of `run["relations"]`."""
        return self._relations_of(source, [target], given)[target]

    def _relations_of(
        self, source: str, targets: Sequence[str], given: Sequence[str] = ()
    ) -> dict[str, Reals]:
        count, facts = self._relation_count(), Facts.parse(given, self.schema)
        found = {} if given else self._stored_relations(source, targets)
        if others := [target for target in targets if target not in found]:
            joints = joints_given(self._reader, source, others, facts)
            for target, joint in zip(others, joints, strict=True):
                chances = np.bincount(self.schema.relations.ravel(), joint.ravel(), count)
                found[target] = chances.astype(float)
        return found

    def marginal(self, person: str, given: Sequence[str] = ()) -> Reals:
        """The chance of each of a person's types, in the order of `run["types"]`."""
        if given:
            return np.asarray(
                marginals_given(self._reader, [person], Facts.parse(given, self.schema))[0]
            )
        stored = self.record.people([person], ["typeProbabilities"])["typeProbabilities"]
        return np.asarray(stored[0], np.float64)

    def contributions(self, person: str) -> pl.DataFrame:
        """Every row of `explain`. The effects add up to the log odds of the two likeliest types."""
        return explain(self._reader, person).rows

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        if name == "ranking":
            return self.ranking(selection.type, selection.top)
        if name == "relations" and selection.pairs:
            pairs = list(dict.fromkeys((source, target) for source, target in selection.pairs))
            found = {
                source: self._relations_of(source, [b for a, b in pairs if a == source])
                for source in dict(pairs)
            }
            chances = np.array([found[source][target] for source, target in pairs])
            return self._relation_rows(
                pl.DataFrame(pairs, ["source", "target"], orient="row"), chances
            )
        return super().table(name, selection)

    def _relation_count(self) -> int:
        if not self.schema.relation_names:
            raise InputError(
                "No relations are declared. Set `relations` or `schema` under [types]."
            )
        return len(self.schema.relation_names)

    def _relation_rows(self, pairs: pl.DataFrame, chances: Reals) -> pl.DataFrame:
        return _long(pairs, pl.DataFrame({"relation": self.schema.relation_names}), chances)

    def _stored_relations(self, source: str, targets: Sequence[str]) -> dict[str, Reals]:
        links = self.record.links(RELATES_TO, [source]).select("start", "end", "probabilities")
        links = links.filter(pl.any_horizontal(pl.col("start", "end").is_in(list(targets))))
        inverses, found = self.schema.inverse_relations(), {}
        for start, end, chances in links.iter_rows():
            if start == source:
                found[end] = np.array(chances)
            elif inverses is not None:
                found[start] = np.array(chances)[inverses]
        return found

    @property
    def info(self) -> Any:
        return self.run

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        raise InputError("A run of types does not place newcomers.")

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Any:
        return marginals_given(self._reader, people, Facts.parse(given, self.schema))

    def explain(self, person: str) -> Any:
        return explain(self._reader, person)

    def suggest(self, top: int = 10) -> pl.DataFrame:
        return suggest(self._reader, top)


def _long(subjects: pl.DataFrame, values: pl.DataFrame, chances: Reals) -> pl.DataFrame:
    rows = subjects.join(values, how="cross", maintain_order="left_right")
    return rows.with_columns(probability=np.minimum(chances.ravel(), 1))
