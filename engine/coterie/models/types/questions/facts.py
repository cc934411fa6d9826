"""Supposed facts about people's types and relations."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.core.errors import InputError
from coterie.core.facts import parse_fact
from coterie.core.spelling import matched
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, Mask

RELATION = "relation"


@dataclass(frozen=True)
class Facts:
    """types: a person, and the types left to them. relations: a source, a target and a relation.

    `unlinked` is a pair whose relation beliefs and ties are to be left out.
    """

    types: tuple[tuple[str, Mask], ...] = ()
    relations: tuple[tuple[str, str, str], ...] = ()
    unlinked: tuple[str, str] | None = None

    def people(self) -> list[str]:
        pairs = (person for source, target, _ in self.relations for person in (source, target))
        return [*(person for person, _ in self.types), *pairs]

    def with_type(self, person: str, types: Mask) -> "Facts":
        return replace(self, types=(*self.types, (person, types)))

    def with_each_type(self, person: str, probabilities: Floats) -> list["Facts"]:
        """One case for each type that has a chance."""
        each = np.eye(len(probabilities), dtype=np.bool_)[probabilities > 0]
        return [self.with_type(person, types) for types in each]

    def with_relation(self, source: str, target: str, relation: str) -> "Facts":
        return replace(self, relations=(*self.relations, (source, target, relation)))

    @classmethod
    def parse(cls, given: Sequence[str], schema: Schema) -> "Facts":
        facts, example = cls(), f"'Ann:type={schema.names[0]}' or 'Ann,Ben:relation=...'"
        for text in given:
            who, variable, value = parse_fact(text, [*schema.variables, RELATION], example)
            if matched(variable, schema.variables) or variable.casefold() != RELATION:
                facts = facts.with_type(who, schema.types_with(variable, value))
                continue
            pair = [person.strip() for person in next(csv.reader([who], skipinitialspace=True))]
            if len(set(pair)) != 2 or len(pair) != 2:
                raise InputError(
                    f"A supposed relation needs two people, as in 'Ann,Ben:relation={value}', "
                    f"and {text!r} names {len(set(pair))}."
                )
            relation = schema.relation_number(value)
            facts = facts.with_relation(pair[0], pair[1], schema.relation_names[relation])
        return facts
