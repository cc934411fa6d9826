"""Reading columns out of the user's own nodes and relationships, and checking them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coterie.core.errors import InputError
from coterie.core.times import seconds
from coterie.core.words import counted
from coterie.settings.graph import GraphSettings
from coterie.store.batches import read_paged
from coterie.store.population import Population
from coterie.store.statements import as_columns, as_map, quoted, statement
from coterie.store.values import as_text

NODE = pl.Int64()

Place = Callable[[int], str]
"""Words that say where a row is in the graph, since it has no line."""


@dataclass(frozen=True)
class OwnGraph:
    """The part of the graph around the people in `roster`, which is everyone if `whole`."""

    people: Population
    settings: GraphSettings
    roster: pl.DataFrame
    whole: bool

    def read(
        self, name: str, schema: Mapping[str, Any], nodes: pl.Series | None = None, /, **slots: str
    ) -> pl.DataFrame:
        """A statement's columns, for these nodes or else the roster's."""
        settings, (mark,) = self.settings, self.people.marks
        names = {"label": settings.label, "key": settings.key, "mark": mark}
        return read_paged(
            self.people.database,
            statement(name, **{slot: quoted(text) for slot, text in names.items()}, **slots),
            schema,
            (self.roster["node"] if nodes is None else nodes).sort().alias("nodes"),
            {},
            progress=self.people.progress,
            stage="Reading the graph",
        )

    def properties(self, names: Sequence[str], nodes: pl.Series | None = None) -> pl.DataFrame:
        """`person`, then the columns `c0`, `c1`..., in the order of the nodes' numbers."""
        schema = {"person": pl.String} | {f"c{i}": pl.Object for i in range(len(names))}
        return self.read("own-properties", schema, nodes, properties=as_columns(names))

    def name_of(self, node: int) -> str:
        return f"{self.settings.label} {self.properties([], pl.Series([node]))['person'][0]}"

    def transactions(
        self, key: str, steps: tuple[str, str, str], given: Mapping[str, str], option: str = ""
    ) -> pl.DataFrame:
        """`source` and `target` nodes, and the `given` properties of what lies between them.

        `steps` are the values of `type`, `through` and `to`. With `option`, the target is anything
        that has this property. Otherwise it is a person.
        """
        type_, through, to = map(quoted, steps)
        near = self.read(
            "own-shared",
            {"node": NODE, "shared": NODE},
            type=type_ if option else f"{type_}|{to}",
            through=through,
            properties="",
        )["shared"].unique()
        values = {c: statement("own-transaction-value", name=quoted(p)) for c, p in given.items()}
        values |= {"option": f"other.{quoted(option)}"} if option else {}
        rows = self.read(
            "own-transactions",
            dict.fromkeys(("transaction", "source", "target"), NODE)
            | dict.fromkeys(values, pl.Object),
            near,
            type=type_,
            to=to,
            # Where both steps have one type, only their arrows tell the sender from the receiver.
            arrow=">" * (type_ == to),
            other="!Coterie" if option else quoted(self.settings.label),
            values=as_map(values),
            properties=as_columns(values),
        )
        label = self.settings.label
        path = f"({label})-[{steps[0]}]-({steps[1]})-[{steps[2]}]-({'' if option else label})"
        self.require(len(rows) > 0, f"There is no path {path}", f"{key}.type", "through", "to")
        self.left_out(len(near) - rows["transaction"].n_unique(), f"{steps[1]} nodes on no {path}")
        return rows.drop("transaction")

    def weights(self, values: pl.Series, what: str, key: str, place: Place) -> pl.Series:
        """`what` names the property, and `key` the setting that named it."""
        weight = (given := texts(values)).cast(pl.Float64, strict=False)
        usable = weight.set(~(weight.is_finite() & (weight >= 0)).fill_null(False), None)
        return self._checked(given, usable, "a number that is not negative", what, key, place)

    def times(self, values: pl.Series, what: str, key: str, place: Place) -> pl.Series:
        """As in a file, a time is the number given, or for a date the seconds since 1970."""
        time = (given := texts(values)).cast(pl.Float64, strict=False)
        if 2 * time.count() < given.count():
            try:
                time = seconds(given, None, pl.int_range(len(given), eager=True))
            except InputError:
                raise InputError(
                    f"{what} (`{key}` in [graph]) holds text such as {given.drop_nulls()[0]!r}, in "
                    "which day and month cannot be told apart. Store dates, or text as 2024-12-31."
                ) from None
        usable = time.set(~time.is_finite().fill_null(False), None)
        return self._checked(given, usable, "all dates or all numbers", what, key, place)

    def _checked(
        self, given: pl.Series, usable: pl.Series, wanted: str, what: str, key: str, place: Place
    ) -> pl.Series:
        self.require(given.count() > 0, f"There is no property {what}", key)
        if len(bad := (given.is_not_null() & usable.is_null()).arg_true()):
            raise InputError(
                f"{what} must be {wanted}, but it is {given[bad[0]]!r} {place(bad[0])}. "
                f"{counted(len(bad), 'value')} of `{key}` in [graph] cannot be used."
            )
        return usable.alias(given.name)

    def require(self, holds: bool, fault: str, *keys: str) -> None:
        if self.whole and not holds:
            named = ", ".join(f"`{key}`" for key in keys)
            raise InputError(f"{fault}. Check {named} in [graph]; letter case counts there.")

    def left_out(self, count: float, what: str) -> None:
        if count:
            self.tell(f"Left out {count:,} {what}.")

    def tell(self, sentence: str) -> None:
        if self.whole:
            self.people.tell(sentence)


def texts(values: pl.Series) -> pl.Series:
    return pl.Series(values.name, [as_text(value) for value in values], pl.String)


def named(**properties: str | None) -> dict[str, str]:
    """The columns for which the settings name a property."""
    return {column: name for column, name in properties.items() if name}
