"""Supposed facts, as `--given` spells them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from coterie.core.errors import InputError


class Fact(NamedTuple):
    """`Ann:type=x`. The subject is a person's id or, for a relation, two with a comma between."""

    subject: str
    variable: str
    value: str


def parse_fact(text: str, variables: Iterable[str], example: str) -> Fact:
    """Ids and values may hold : and =, so one of the known variables is looked for first."""
    for variable in ("|".join(map(re.escape, variables)), "[^:=]+"):
        if found := re.fullmatch(rf"(?is)(.+):\s*({variable})\s*=(.+)", text):
            return Fact(*(part.strip() for part in found.groups()))
    raise InputError(f"Expected a fact such as {example}, and found {text!r}.")
