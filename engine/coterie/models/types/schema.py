"""What the settings and the beliefs say that types are: names, attributes, relations, tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.limits import MOST_TYPES, require_at_most
from coterie.core.spelling import matched, spellings
from coterie.models.types import socionics
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.settings.types import TypesSettings

TYPE = "type"


def named(word: str, names: Iterable[str], what: str) -> str:
    names = list(names)
    if (name := matched(word, names)) is None:
        raise InputError(f"There is no {what} {word!r}.{did_you_mean(word, names)}")
    return name


@dataclass(frozen=True)
class Schema:
    """K types, numbered by their place in `names`.

    prior: (K,), summing to 1; uniform unless declared.
    variables: `type`, then each attribute, with its value for each type.
    relations: (K, K) places in `relation_names`, by the source's type and the target's.
    ties: the (K, K) weights of each kind of tie that is not learned.
    """

    names: tuple[str, ...]
    prior: Floats
    variables: dict[str, tuple[str, ...]]
    relation_names: tuple[str, ...]
    relations: Integers
    ties: dict[str, Floats]
    directed: frozenset[str]
    background: int | None

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, settings: TypesSettings, beliefs: pl.DataFrame) -> "Schema":
        """With the declared names, else with the types that the beliefs name, sorted."""
        if declared := declared_names(settings):
            return cls.with_names(settings, declared)
        _require_no_order(settings)
        values = beliefs.filter(pl.col("variable").str.to_lowercase() == TYPE)["value"]
        return cls.with_names(settings, sorted(set(spellings(values).values())))

    @classmethod
    def with_names(cls, settings: TypesSettings, names: Sequence[str]) -> "Schema":
        count = len(names)
        require_at_most(count, MOST_TYPES, "types")
        _require_shapes(settings, count)
        attributes = (socionics.ATTRIBUTES if settings.bundled else {}) | settings.attributes
        table = socionics.relations() if settings.bundled else settings.relations or []
        relation_names = tuple(dict.fromkeys(name for row in table for name in row))
        place = {name: number for number, name in enumerate(relation_names)}
        prior = np.array(settings.prior or [1.0] * count)
        ties: dict[str, Floats] = {
            kind: np.array(rows, float) for kind, rows in settings.ties.items()
        }
        directed = frozenset(matched(kind, ties) or kind for kind in settings.directed)
        for kind, weights in ties.items():
            if kind not in directed and not np.array_equal(weights, weights.T):
                raise InputError(
                    f"The table of {kind!r} under [types.ties] is not symmetric, so the direction "
                    f"of a tie would matter. Add {kind!r} to `directed`, or mend the table."
                )
        background = settings.background and named(settings.background, names, "background type")
        return cls(
            names=tuple(names),
            prior=prior / prior.sum(),
            variables={TYPE: tuple(names)} | {name: tuple(v) for name, v in attributes.items()},
            relation_names=relation_names,
            relations=np.array([[place[name] for name in row] for row in table], np.int32),
            ties=ties,
            directed=directed,
            background=names.index(background) if background else None,
        )

    @property
    def attributes(self) -> list[str]:
        return [name for name in self.variables if name != TYPE]

    def number(self, type_: str) -> int:
        return self.names.index(named(type_, self.names, TYPE))

    def values(self, variable: str) -> list[str]:
        return list(dict.fromkeys(self.variables[variable]))

    def holders(self, variable: str) -> Floats:
        """(K, values): 1 where the type has the value."""
        own, values = np.array(self.variables[variable]), np.array(self.values(variable))
        return np.asarray(own[:, None] == values, np.float64)

    def types_with(self, variable: str, value: str) -> Mask:
        """(K,): the types whose variable has this value. Both match in any letter case."""
        if len(self.variables) == 1 and matched(variable, self.variables) is None:
            raise InputError(
                f"There is no variable {variable!r}. Expected 'type', or an attribute "
                "declared under [types.attributes] in model.toml."
            )
        variable = named(variable, self.variables, "variable")
        what = TYPE if variable == TYPE else f"{variable} value"
        value = named(value, self.values(variable), what)
        return np.array([own == value for own in self.variables[variable]])

    def require_relations(self) -> None:
        if not self.relation_names:
            raise InputError(
                "No relations are declared. Set `relations` or `schema` under [types]."
            )

    def relation_number(self, relation: str) -> int:
        if not self.relation_names:
            raise InputError(
                f"There is no relation {relation!r}, because none is declared. "
                "Set `relations` or `schema` under [types] in model.toml."
            )
        return self.relation_names.index(named(relation, self.relation_names, "relation"))

    def inverse_relations(self) -> Integers | None:
        """Each relation as read from the other end, if the table always gives the same one."""
        inverses = np.empty(len(self.relation_names), np.int32)
        inverses[self.relations] = self.relations.T
        return inverses if np.array_equal(inverses[self.relations], self.relations.T) else None


def declared_names(settings: TypesSettings) -> Sequence[str] | None:
    return socionics.NAMES if settings.bundled else settings.names


def _tables(settings: TypesSettings) -> dict[str, Sequence[Sequence[object]]]:
    ties = {f"ties.{kind}": rows for kind, rows in settings.ties.items()}
    return {**ties, **({} if settings.relations is None else {"relations": settings.relations})}


def _lists(settings: TypesSettings) -> dict[str, Sequence[object]]:
    attributes = {f"attributes.{name}": values for name, values in settings.attributes.items()}
    return {**attributes, **({} if settings.prior is None else {"prior": settings.prior})}


def _require_shapes(settings: TypesSettings, count: int) -> None:
    for key, values in _lists(settings).items():
        if len(values) != count:
            raise InputError(
                f"types.{key} needs {count} values, one for each type, and has {len(values)}."
            )
    for key, rows in _tables(settings).items():
        if [len(row) for row in rows] != [count] * count:
            raise InputError(
                f"types.{key} needs {count} rows of {count} values, one for each pair of types, "
                f"and has rows of {[len(row) for row in rows]}."
            )


def _require_no_order(settings: TypesSettings) -> None:
    """Without `names`, only settings that mean the same in any order of the types are safe."""
    ordered = [key for key, values in _lists(settings).items() if len(set(values)) > 1]
    for key, rows in _tables(settings).items():
        cells = {(i == j, cell) for i, row in enumerate(rows) for j, cell in enumerate(row)}
        if len(cells) > 2:
            ordered.append(key)
    if ordered:
        raise InputError(
            f"types.{ordered[0]} is in the order of the types, so it needs `names` under [types]."
        )
