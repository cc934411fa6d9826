"""The library of saved questions in `cypher/queries`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from coterie.core.errors import InputError, did_you_mean
from coterie.core.literals import literal
from coterie.store.statements import CYPHER

_PARAMETER = re.compile(r"^// \$(\w+)(?: = (.+?))?: (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class SavedQuery:
    """`parameters` says what each one is. Those without a default are text."""

    name: str
    description: str
    cypher: str
    parameters: Mapping[str, str]
    defaults: Mapping[str, Any]

    @property
    def model(self) -> str | None:
        """The model whose results the query reads."""
        named = re.search(r"model: '(\w+)'", self.cypher)
        return named[1] if named else None

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        for name in given.keys() - self.parameters.keys():
            hint = did_you_mean(name, self.parameters)
            raise InputError(f"The query {self.name} has no parameter {name!r}.{hint}")
        values = dict(self.defaults)
        for name, meaning in self.parameters.items():
            if name in given:
                values[name] = self._typed(name, given[name])
            elif name not in values:
                raise InputError(f"The query {self.name} needs --param {name}=... ({meaning}).")
        return values

    def _typed(self, name: str, value: Any) -> Any:
        if isinstance(self.defaults.get(name, ""), str):
            return str(value)
        return literal(value) if isinstance(value, str) else value


@cache
def saved_queries() -> dict[str, SavedQuery]:
    queries = {}
    for file in sorted((CYPHER / "queries").iterdir(), key=lambda file: file.name):
        name, text = file.name.removesuffix(".cypher"), file.read_text("utf-8")
        parameters = _PARAMETER.findall(text)
        queries[name] = SavedQuery(
            name,
            description=text.splitlines()[0].removeprefix("// "),
            cypher=text,
            parameters={key: meaning for key, _, meaning in parameters},
            defaults={key: literal(default) for key, default, _ in parameters if default},
        )
    return queries
