"""Reading input tables out of the user's own nodes and relationships."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import PERSON_COLUMNS, Kind, Table
from coterie.core.words import counted
from coterie.settings.graph import ChoiceSource
from coterie.store.own_graph import OwnGraph, named, texts
from coterie.store.own_ties import OwnTies
from coterie.store.statements import as_columns, quoted
from coterie.store.values import as_text, as_vector

_SPELT_OUT = 10


@dataclass(frozen=True)
class OwnRows:
    """The rows that name someone in the graph's roster."""

    graph: OwnGraph

    def tables(self, kinds: Sequence[Kind]) -> Iterator[Table]:
        graph, settings = self.graph, self.graph.settings
        yield Table.of("people", settings.label, graph.roster.select(person="id"))
        if "features" in kinds and settings.features:
            yield self._features()
        if "beliefs" in kinds and settings.type:
            yield self._labels(settings.type)
        for source in settings.ties:
            yield from OwnTies(graph, source).tables(
                ties="ties" in kinds, choices="choices" in kinds
            )
        if "choices" in kinds:
            yield from map(self._choices, settings.choices)
        for kind, cypher in settings.cypher.items():
            if ("features" if kind == "people" else kind) in kinds:
                yield from self._answered(kind, cypher)

    def _features(self) -> Table:
        """A list gives a tag for each item, unless it is a vector."""
        settings = self.graph.settings
        found = self.graph.properties(settings.features)
        rows: list[tuple[str, str, str | None]] = []
        for name, values in zip(settings.features, found.get_columns()[1:], strict=True):
            before = len(rows)
            for person, value in zip(found["person"], values, strict=True):
                if vector := as_vector(value):
                    rows.append((person, name, vector))
                elif isinstance(value, list):
                    rows += ((person, f"{name}: {as_text(item)}", None) for item in value)
                elif text := as_text(value):
                    rows.append((person, name, text))
            fault = f"No {settings.label} has the property {name!r}"
            self.graph.require(len(rows) > before, fault, "features")
        schema = dict.fromkeys(("person", "feature", "value"), pl.String)
        return Table.of("features", "features", pl.DataFrame(rows, schema, orient="row"))

    def _labels(self, name: str) -> Table:
        settings = self.graph.settings
        found = self.graph.properties([name, *filter(None, [settings.type_time])])
        unknown = [str(as_text(value)).lower() for value in settings.unknown]
        found = found.with_columns(map(texts, found.get_columns()[1:]))
        found = found.filter(~pl.col("c0").str.to_lowercase().is_in(unknown))
        rows = found.select("person", variable=pl.lit("type"), value="c0")
        if settings.type_time and len(found):
            what, people = f"{settings.label}.{settings.type_time}", found["person"]
            time = self.graph.times(
                found["c1"], what, "type_time", lambda row: f"for {people[row]}"
            )
            rows = rows.with_columns(time=time)
        return Table.of("beliefs", name, rows)

    def _choices(self, source: ChoiceSource) -> Table:
        graph, given = self.graph, named(reward=source.reward, count=source.count, time=source.time)
        if source.through and source.to:
            steps, roster = (source.type, source.through, source.to), graph.roster
            found = graph.transactions("choices", steps, given, source.option)
            person = found["source"].replace_strict(roster["node"], roster["id"], default=None)
        else:
            found = graph.read(
                "own-choices",
                {"person": pl.String} | dict.fromkeys(("option", *given), pl.Object),
                type=quoted(source.type),
                option=quoted(source.option),
                properties=as_columns(given.values()),
            )
            person = found["person"]
        columns = (texts(found[column]) for column in ("option", *given))
        rows = pl.DataFrame([person.alias("person"), *columns]).drop_nulls("person")
        chosen, step = rows.drop_nulls("option"), source.to or source.type
        fault = f"No {step} leads to a node with {source.option!r}"
        graph.require(len(chosen) > 0, fault, "choices.type", "option")
        graph.left_out(len(rows) - len(chosen), f"{step} to a node without {source.option!r}")
        for column, name in given.items():
            fault = f"There is no property {source.through or source.type}.{name}"
            graph.require(chosen[column].count() > 0, fault, f"choices.{column}")
        if chosen.is_empty():
            return Table.of("choices", "", chosen)
        return _checked("choices", chosen, source.through or source.type)[0]

    def _answered(self, kind: Kind, cypher: str) -> Iterator[Table]:
        if not (records := self.graph.people.database.read(cypher)):
            return
        columns = zip(records[0].keys(), zip(*records, strict=True), strict=True)
        frame = pl.DataFrame(texts(pl.Series(name, cells, pl.Object)) for name, cells in columns)
        for table in _checked(kind, frame, f"cypher.{kind}"):
            ours = pl.col(PERSON_COLUMNS[table.kind]).is_in(self.graph.roster["id"].implode())
            named = (
                pl.all_horizontal(ours.fill_null(True))
                if self.graph.whole
                else pl.any_horizontal(ours)
            )
            rows = table.rows.filter(named)
            self.graph.left_out(
                len(table.rows) - len(rows),
                f"rows of {kind} that name no {self.graph.settings.label}",
            )
            yield Table(table.kind, f"{kind}-query", rows)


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
