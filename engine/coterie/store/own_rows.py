"""Reading input tables out of the user's own nodes and relationships."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import PERSON_COLUMNS, Kind, Table
from coterie.core.words import counted
from coterie.settings.graph import ChoiceSource, GraphSettings, TieSource
from coterie.store.batches import read_paged
from coterie.store.population import Population
from coterie.store.statements import as_columns, quoted, statement
from coterie.store.values import as_text

_NODE = pl.Int64()
_SPELT_OUT = 10


@dataclass(frozen=True)
class OwnRows:
    """The rows that name someone in `roster`, which is everyone if `whole`."""

    people: Population
    graph: GraphSettings
    roster: pl.DataFrame
    whole: bool

    def tables(self, kinds: Sequence[Kind]) -> Iterator[Table]:
        graph = self.graph
        yield Table.of("people", graph.label, self.roster.select(person="id"))
        if "features" in kinds and graph.features:
            yield self._features()
        if "beliefs" in kinds and graph.type:
            yield self._labels(graph.type)
        if "ties" in kinds:
            yield from map(self._ties, graph.ties)
        if "choices" in kinds:
            yield from map(self._choices, graph.choices)
        for kind, cypher in graph.cypher.items():
            if ("features" if kind == "people" else kind) in kinds:
                yield from self._answered(kind, cypher)

    def _read(
        self,
        name: str,
        schema: Mapping[str, Any],
        nodes: pl.Series | None = None,
        /,
        **slots: str,
    ) -> pl.DataFrame:
        graph, (mark,) = self.graph, self.people.marks
        names = {"label": graph.label, "key": graph.key, "mark": mark}
        return read_paged(
            self.people.database,
            statement(name, **{slot: quoted(text) for slot, text in names.items()}, **slots),
            schema,
            (self.roster["node"] if nodes is None else nodes).sort().alias("nodes"),
            {},
            progress=self.people.progress,
            stage="Reading the graph",
        )

    def _properties(self, names: Sequence[str], nodes: pl.Series | None = None) -> pl.DataFrame:
        schema = {"person": pl.String} | {f"c{i}": pl.Object for i in range(len(names))}
        return self._read("own-properties", schema, nodes, properties=as_columns(names))

    def _features(self) -> Table:
        """A property that holds a list gives a tag for each item."""
        found = self._properties(self.graph.features)
        rows: list[tuple[str, str, str | None]] = []
        for name, values in zip(self.graph.features, found.get_columns()[1:], strict=True):
            before = len(rows)
            for person, value in zip(found["person"], values, strict=True):
                if isinstance(value, list):
                    rows += ((person, f"{name}: {as_text(item)}", None) for item in value)
                elif text := as_text(value):
                    rows.append((person, name, text))
            self._require(len(rows) > before, f"No {self.graph.label} has the property {name!r}")
        schema = dict.fromkeys(("person", "feature", "value"), pl.String)
        return Table.of("features", "features", pl.DataFrame(rows, schema, orient="row"))

    def _labels(self, name: str) -> Table:
        found = self._properties([name])
        unknown = [str(as_text(value)).lower() for value in self.graph.unknown]
        rows = found.select("person", variable=pl.lit("type"), value=_texts(found["c0"]))
        rows = rows.filter(~pl.col("value").str.to_lowercase().is_in(unknown))
        return Table.of("beliefs", name, rows)

    def _ties(self, source: TieSource) -> Table:
        ties = self._shared(source, source.through) if source.through else self._direct(source)
        self._require(len(ties) > 0, f"No {source.type} relationship ties two {self.graph.label}")
        loops = ties["source"] == ties["target"]
        self._tell(int(loops.sum()), f"{source.type} relationships from a person to themselves")
        ties, roster = ties.filter(~loops), self.roster
        if not self.whole:
            nodes = pl.concat([ties["source"], ties["target"]]).unique().sort()
            roster = pl.DataFrame({"id": self._properties([], nodes)["person"], "node": nodes})
        ids = (
            pl.col(end).replace_strict(roster["node"], roster["id"], default=None)
            for end in ("source", "target")
        )
        ties = ties.with_columns(*ids, kind=pl.lit(source.tie_kind))
        return Table.of("ties", source.tie_kind, ties.drop_nulls(["source", "target"]))

    def _direct(self, source: TieSource) -> pl.DataFrame:
        weights = [source.weight] if source.weight else []
        ties = self._read(
            "own-ties",
            {"source": _NODE, "target": _NODE} | ({"weight": pl.Object} if weights else {}),
            type=quoted(source.type),
            direction=">" if self.whole else "",
            distinct="" if self.whole else "DISTINCT",
            properties=as_columns(weights),
        )
        if not weights:
            return ties
        given = _texts(ties["weight"])
        weight = given.cast(pl.Float64, strict=False)
        self._require(given.count() > 0, f"No {source.type} has the property {source.weight!r}")
        usable = (weight.is_finite() & (weight >= 0)).fill_null(False)
        if len(bad := (given.is_not_null() & ~usable).arg_true()):
            start, end = (
                self._properties([], ties[side].slice(bad[0], 1))["person"][0]
                for side in ("source", "target")
            )
            raise InputError(
                f"{source.type}.{source.weight} must be a number that is not negative, but it is "
                f"{given[bad[0]]!r} from {self.graph.label} {start} to {end}. "
                f"{counted(len(bad), 'relationship')} cannot be used."
            )
        return ties.with_columns(weight=weight)

    def _shared(self, source: TieSource, through: str) -> pl.DataFrame:
        """A tie for each node that two people share. A hub would tie everyone to everyone."""
        schema, type_ = {"node": _NODE, "shared": _NODE}, quoted(source.type)
        uses = self._read("own-shared", schema, type=type_, through=quoted(through))
        if not self.whole:
            uses = self._read("own-sharers", schema, uses["shared"].unique(), type=type_)
        uses = uses.unique().with_columns(sharers=pl.len().over("shared").cast(pl.Int64))
        hubs = uses.filter(pl.col("sharers") > source.cap).unique("shared")["sharers"]
        self._tell(
            len(hubs),
            f"{through} nodes shared by more than {source.cap} people (`cap`), which would have "
            f"made {(hubs * (hubs - 1) // 2).sum():,} ties",
        )
        uses = uses.filter(pl.col("sharers") <= source.cap).drop("sharers")
        pairs = uses.rename({"node": "source"}).join(uses.rename({"node": "target"}), on="shared")
        near = pl.any_horizontal(pl.col("source", "target").is_in(self.roster["node"].implode()))
        # One direction for all of a pair's shared nodes, so that their weights add up.
        return pairs.filter(pl.col("source") < pl.col("target"), near).drop("shared")

    def _choices(self, source: ChoiceSource) -> Table:
        given = {"reward": source.reward, "count": source.count, "time": source.time}
        given = {column: name for column, name in given.items() if name}
        found = self._read(
            "own-choices",
            {"person": pl.String} | dict.fromkeys(("option", *given), pl.Object),
            type=quoted(source.type),
            option=quoted(source.option),
            properties=as_columns(name for name in given.values() if name),
        )
        rows = found.select("person", *map(_texts, found.get_columns()[1:]))
        named = rows.drop_nulls("option")
        self._require(len(named) > 0, f"No {source.type} leads to a node with {source.option!r}")
        self._tell(len(rows) - len(named), f"{source.type} to a node without {source.option!r}")
        if named.is_empty():
            return Table.of("choices", "", named)
        return _checked("choices", named, source.type)[0]

    def _answered(self, kind: Kind, cypher: str) -> Iterator[Table]:
        if not (records := self.people.database.read(cypher)):
            return
        columns = zip(records[0].keys(), zip(*records, strict=True), strict=True)
        frame = pl.DataFrame(_texts(pl.Series(name, cells, pl.Object)) for name, cells in columns)
        for table in _checked(kind, frame, f"cypher.{kind}"):
            ours = pl.col(PERSON_COLUMNS[table.kind]).is_in(self.roster["id"].implode())
            named = (
                pl.all_horizontal(ours.fill_null(True)) if self.whole else pl.any_horizontal(ours)
            )
            rows = table.rows.filter(named)
            self._tell(
                len(table.rows) - len(rows), f"rows of {kind} that name no {self.graph.label}"
            )
            yield Table(table.kind, f"{kind}-query", rows)

    def _require(self, holds: bool, fault: str) -> None:
        if self.whole and not holds:
            raise InputError(f"{fault}. Check [graph] in model.toml; letter case counts there.")

    def _tell(self, count: float, what: str) -> None:
        if self.whole and count:
            self.people.tell(f"Left out {count:,} {what}.")


def _checked(kind: Kind, frame: pl.DataFrame, source: str) -> list[Table]:
    """Rows from the graph have no lines, so a bad one is named by its ends."""
    from coterie.files import BadRowsError, read

    by_kind: dict[str, Any] = {kind: frame}
    try:
        return read(**by_kind).tables
    except BadRowsError as error:
        if error.rows is None or error.rows.is_empty():
            raise
        ends = [name for name in (*PERSON_COLUMNS[kind], "option") if name in frame.columns]
        said = [f"{counted(error.rows['line'].n_unique(), 'row')} of {source} cannot be used:"]
        for line, problem in error.rows.select("line", "problem").head(_SPELT_OUT).iter_rows():
            row = frame.select(ends or pl.all()).row(line - 1, named=True)
            said.append(f"  {', '.join(f'{name} {v!r}' for name, v in row.items())}: {problem}")
        raise InputError("\n".join(said)) from None


def _texts(values: pl.Series) -> pl.Series:
    return pl.Series(values.name, [as_text(value) for value in values], pl.String)
