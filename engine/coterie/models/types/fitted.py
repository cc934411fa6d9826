"""A finished run of types, and the tables and answers that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import matrix
from coterie.models.model import Fitted, Selection
from coterie.models.types import codec, learning
from coterie.models.types.info import TypesInfo
from coterie.models.types.learning.codec import learned_table
from coterie.models.types.questions.explaining import Explanation, explain
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.reasons import reasons
from coterie.models.types.questions.suggesting import suggest
from coterie.models.types.questions.supposing import marginals_given, relations_given
from coterie.models.types.schema import Schema
from coterie.models.types.scoring import score
from coterie.numerics.arrays import Floats


@dataclass(frozen=True)
class Marginal:
    """A distribution under the supposed facts, and `before` them."""

    probabilities: Floats
    before: Floats


@dataclass(frozen=True)
class PersonBeliefs:
    """`neighbours` counts declared links, and `method` is how the run inferred this person.

    `error` is the standard error of their stored probabilities, if the run measured it.
    """

    id: str
    type: Marginal
    known: bool
    method: str
    neighbours: int
    error: float | None


@dataclass(frozen=True)
class Beliefs:
    """`relation` is that of the first to the second, for two people in a schema with relations."""

    people: tuple[PersonBeliefs, ...]
    relation: Marginal | None


class FittedTypes(Fitted[TypesInfo, Beliefs, Explanation]):
    """Probabilities are in the order of `info.types`, or of `info.relations`."""

    model, variable = "types", "type"

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.record)

    @property
    def info(self) -> TypesInfo:
        """The run's size, its methods, and how they fared."""
        return self._reader.info

    @cached_property
    def unlearned(self) -> Sequence[str]:
        """Choices say nothing of a newcomer unless the run learned from some."""
        return () if self.info.learning and learning.knows_choices(self.record) else ("choices",)

    @property
    def features_seen(self) -> Sequence[str]:
        derived = learning.derived_from(self.record) if self.info.learning else ()
        return [*(super().features_seen or ()), *derived, self.record.settings.types.labels or ""]

    @property
    def names(self) -> Sequence[str]:
        return self.info.types

    def standings(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        return codec.people(self.record, ["marginals", "known"], ids).rename(
            {"marginals": "values"}
        )

    @property
    def schema(self) -> Schema:
        """The types, with their prior, attributes, relations and tables."""
        return self._reader.schema

    @property
    def types(self) -> pl.DataFrame:
        """`person, variable, value, probability`, for every type and attribute value."""
        people = codec.people(self.record, ["marginals"])
        return self._type_rows(people["id"], matrix(people["marginals"], len(self.schema)))

    @property
    def relations(self) -> pl.DataFrame:
        """`source, target, relation, probability`, for each pair with a belief."""
        self.schema.require_relations()
        stored = codec.relations(self.record).sort("source", "target")
        marginals = matrix(stored["marginals"], len(self.info.relations))
        return self._relation_rows(stored.select("source", "target"), marginals)

    @property
    def assignment(self) -> pl.DataFrame:
        """`person, type`: the jointly most probable types."""
        if self.info.assignment_exact is None:
            raise InputError("This run has no assignment. Infer types again with `joint` set.")
        return codec.people(self.record, ["assigned"]).select(person="id", type="assigned")

    @property
    def learned(self) -> pl.DataFrame:
        """What was learned from the people whose type is known."""
        return learned_table(self.record, self.info.types)

    def ranking(self, type: str | None = None, top: int | None = None) -> pl.DataFrame:
        """`person, probability` of a type, highest first, without those whose type is known.

        With two types and a background, the type to rank by default is the other one.
        """
        schema, number = self.schema, self.number_to_rank(type)
        people = codec.people(self.record, ["marginals", "known"]).filter(known=False)
        marginals = matrix(people["marginals"], len(schema))
        # Probabilities that round to 1 are told apart by what is left for the other types.
        left = np.delete(marginals, number, axis=1).sum(axis=1)
        ranked = people.with_columns(probability=marginals[:, number], left=left)
        ranked = ranked.sort("probability", "left", "id", descending=[True, False, False])
        return ranked.select(person="id", probability="probability")[:top]

    def number_to_rank(self, type: str | None) -> int:
        schema = self.schema
        if type is None and not (len(schema) == 2 and schema.background is not None):
            raise InputError(f"Say which `type` to rank by, such as {schema.names[-1]!r}.")
        return int(schema.background == 0) if type is None else schema.number(type)

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        if name == "ranking":
            return self.ranking(selection.type, selection.top)
        if name == "relations" and selection.pairs:
            return self._relations_of(selection.pairs)
        return super().table(name, selection)

    def marginal(self, person: str, given: Sequence[str] = ()) -> Floats:
        """The probability of each of a person's types."""
        return self.query([person], given).people[0].type.probabilities

    def relation(self, source: str, target: str, given: Sequence[str] = ()) -> Floats:
        """The probability of each relation of source to target."""
        facts = Facts.parse(given, self.schema)
        return relations_given(self._reader, source, [target], facts)[target]

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Beliefs:
        """What is believed of these people, supposing facts such as `Ann:type=x`."""
        fields: list[codec.Field] = ["marginals", "known", "method", "neighbours"]
        stored = codec.people(
            self.record, [*fields, "error"] if self.info.errors else fields, people
        )
        before: Floats = matrix(stored["marginals"], len(self.schema))
        after = before
        if given:
            after = marginals_given(self._reader, people, Facts.parse(given, self.schema))
        each = tuple(
            PersonBeliefs(
                row["id"],
                Marginal(now, was),
                row["known"],
                row["method"],
                row["neighbours"],
                row.get("error"),
            )
            for row, now, was in zip(stored.iter_rows(named=True), after, before, strict=True)
        )
        if len(people) != 2 or not self.info.relations:
            return Beliefs(each, None)
        source, target = people
        was = self.relation(source, target)
        return Beliefs(each, Marginal(self.relation(source, target, given) if given else was, was))

    def explain(self, person: str) -> Explanation:
        """Why the person's likeliest type beats the next one."""
        return explain(self._reader, person)

    def reasons(self, people: Sequence[str] | None = None, type: str | None = None) -> pl.DataFrame:
        """`person, type, rival, source, name, detail, effect`, for these people or for everyone.

        A person's effects add up to the log odds of `type`, by default their likeliest, against
        the likeliest other.
        """
        return reasons(self._reader, people, type)

    def suggest(self, top: int = 10) -> pl.DataFrame:
        """`ask, person, other, information`: the types and relations most worth finding out."""
        return suggest(self._reader, top)

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        """The table `types` for new people, whose rows may link them to those of the run."""
        return self._type_rows(*score(self._reader, newcomers))

    def _relations_of(self, wanted: Sequence[tuple[str, str]]) -> pl.DataFrame:
        pairs = list(dict.fromkeys((source, target) for source, target in wanted))
        found = {
            one: relations_given(self._reader, one, [b for a, b in pairs if a == one], Facts())
            for one in dict(pairs)
        }
        marginals = np.array([found[source][target] for source, target in pairs])
        subjects = pl.DataFrame(pairs, ["source", "target"], orient="row")
        return self._relation_rows(subjects, marginals)

    def _type_rows(self, ids: pl.Series, marginals: Floats) -> pl.DataFrame:
        schema = self.schema
        holders = np.hstack([schema.holders(variable) for variable in schema.variables])
        claims = [(name, value) for name in schema.variables for value in schema.values(name)]
        values = pl.DataFrame(claims, ["variable", "value"], orient="row")
        return _long(ids.to_frame("person"), values, marginals @ holders)

    def _relation_rows(self, pairs: pl.DataFrame, marginals: Floats) -> pl.DataFrame:
        return _long(pairs, pl.DataFrame({"relation": self.info.relations}), marginals)


def _long(subjects: pl.DataFrame, values: pl.DataFrame, marginals: Floats) -> pl.DataFrame:
    rows = subjects.join(values, how="cross", maintain_order="left_right")
    return rows.with_columns(probability=np.minimum(marginals.ravel(), 1))
