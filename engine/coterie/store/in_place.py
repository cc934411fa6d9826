"""A study whose people are the user's own nodes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import InputError
from coterie.core.tables import Kind, Table
from coterie.settings.graph import GraphSettings
from coterie.store import erase
from coterie.store.forgotten import without_forgotten
from coterie.store.layout import ROW_TYPES
from coterie.store.own_graph import OwnGraph
from coterie.store.own_rows import OwnRows
from coterie.store.own_ties import popular_name
from coterie.store.population import Population
from coterie.store.state import State
from coterie.store.statements import quoted, statement
from coterie.store.writer import Writer, step, update

_MOST_LOOKUPS = 20


@dataclass(frozen=True)
class InPlace(Population):
    graph: GraphSettings
    state: State

    @property
    def labels(self) -> str:
        return quoted(self.graph.label)

    def id(self, variable: str) -> str:
        return f"toString({self._key(variable)})"

    def includes(self, variable: str) -> str:
        return f"{self._key(variable)} IS NOT NULL AND NOT {variable}:Coterie"

    def has_id(self, variable: str, id: str) -> str:
        either = f"{self._key(variable)} IN [{id}, toIntegerOrNull({id})]"
        return f"{either} AND {self.is_still(variable, id)}"

    def is_still(self, variable: str, id: str) -> str:
        return f"{self.id(variable)} = {id} AND NOT {variable}:Coterie"

    def _key(self, variable: str) -> str:
        return f"{variable}.{quoted(self.graph.key)}"

    def property_for(self, name: str) -> str:
        prefix = self.graph.prefix
        return prefix + (name if prefix.endswith("_") else name[0].upper() + name[1:])

    @property
    def _mark(self) -> str:
        return self.property_for("study")

    @property
    def marks(self) -> dict[str, str]:
        return {self._mark: "$study"}

    @property
    def _results(self) -> list[str]:
        return [name for manifest in self.state.manifests.values() for name in manifest.people]

    def roster(self, ids: pl.Series | None = None) -> pl.DataFrame:
        if ids is not None and len(ids) > _MOST_LOOKUPS:
            # The key may have no index, and then each look-up would be a scan. This is one at most.
            keys = [*ids, *ids.cast(pl.Int64, strict=False).drop_nulls()]
            found = self._roster_where(f"{self._key('p')} IN $keys AND NOT p:Coterie", keys=keys)
            roster = found.filter(pl.col("id").is_in(ids.implode()))
        else:
            roster = super().roster(ids)
        graph = self.graph
        if ids is None and roster.is_empty() and not self._is_part:
            raise InputError(
                f"No node has the label {graph.label!r} and the property {graph.key!r}. "
                "Check [graph] in model.toml; letter case counts there."
            )
        if len(twice := roster["id"].filter(roster["id"].is_duplicated())):
            raise InputError(
                f"Several {graph.label} nodes have the {graph.key} {twice[0]!r}. "
                "The key in [graph] must tell everyone apart."
            )
        return roster

    def tables(self) -> list[Table]:
        return self._tables(ROW_KINDS, None)

    def held(self) -> list[tuple[Kind, Sequence[str]]]:
        graph = self.graph
        given: dict[Kind, object] = {
            "features": graph.features or "people" in graph.cypher,
            "beliefs": graph.type,
            "ties": graph.ties,
            "choices": graph.choices,
        }
        return [(kind, ()) for kind in ROW_KINDS if given.get(kind) or kind in graph.cypher]

    def _dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None) -> Dataset:
        return Dataset.from_tables(self._tables(kinds, around), kinds)

    def _tables(self, kinds: Sequence[Kind], around: Sequence[str] | None) -> list[Table]:
        roster = self.roster() if around is None else self.require(around)
        whole = around is None and not self._is_part
        rows = OwnRows(OwnGraph(self, self.graph, roster, whole))
        return [without_forgotten(table, self.state, self.tell) for table in rows.tables(kinds)]

    @property
    def reads_results(self) -> bool:
        """Whether writing results might change the inputs."""
        return self.graph.prefix in self.graph.model_dump_json(exclude={"prefix"})

    def taken(self, properties: Sequence[str]) -> list[str]:
        """A property is Coterie's only if a current run wrote it and the node bears the mark."""
        ours = [*self._results, "study"] if self.state.runs else []
        unmarked = f" AND coalesce(p.{quoted(self._mark)}, '') <> $study"
        names = {self.property_for(name): name for name in (*properties, "study")}
        tests = (
            f"(p.{quoted(stored)} IS NOT NULL{unmarked if name in ours else ''})"
            for stored, name in names.items()
        )
        cypher = statement("own-taken", label=self.labels, any=" OR ".join(tests))
        found = self.database.read(cypher, study=self.study, names=list(names))
        held = [names[stored] for row in found for stored in row["names"]]
        clash = ["study"] if "study" in properties else []
        return [name for name in held if name not in ours] or held or clash

    def marked(self) -> pl.Series:
        """This looks at every node, since a person's may have lost its label."""
        cypher = statement("marked-people", mark=quoted(self._mark))
        return pl.Series(self.database.read(cypher, study=self.study)[0]["node"], dtype=pl.Int64)

    def leavers(self) -> pl.Series:
        """The nodes that hold results but are no longer in the study."""
        marked = self.marked()
        return marked.filter(~marked.is_in(super().roster()["node"].implode()))

    def may_have_lost_someone(self, state: State) -> bool:
        return super().may_have_lost_someone(state) or self._are_fewer()

    def _are_fewer(self) -> bool:
        """Whether fewer people bear the mark than the last run had, or that run does not say."""
        if not self.state.runs:
            return False
        last = max(self.state.runs.values(), key=lambda run: run["number"])
        mark, included = quoted(self._mark), self.includes("p")
        cypher = statement("count-marked", label=self.labels, mark=mark, included=included)
        marked = self.database.read(cypher, study=self.study)[0]["people"]
        return bool(marked != last.get("inputPeople"))

    def clear_leavers(self, writer: Writer) -> None:
        if self._are_fewer():
            writer.commit(update(lostSomeone=True))
            if len(leavers := self.leavers()):
                # Every model's results come off, so its run would be wrong if they came back.
                writer.commit(step("data-changed"))
                self.remove_results(writer, leavers)

    def remove_results(self, writer: Writer, nodes: pl.Series) -> None:
        """Take all that Coterie wrote off these nodes."""
        erase.delete_links(writer, self, nodes, self.state.link_types)
        properties = map(self.property_for, [*self._results, "study"])
        erase.clear(writer, nodes, properties, self.wrote("p"))

    def _tests_of_choosing(self) -> Iterator[str]:
        """Ways in which the person `p` may have chosen the option `o`."""
        for source in self.graph.choices:
            names = source.model_dump(
                include={"type", "through", "to", "option"}, exclude_none=True
            )
            slots = {slot: quoted(name) for slot, name in names.items()}
            yield statement("own-chose-through" if source.to else "own-chose", **slots)
        for tie in self.graph.popular:
            slots = {"type": quoted(tie.type), "through": quoted(str(tie.shared))}
            yield statement("own-chose-popular", name=popular_name(tie), **slots)

    def adapted(self, cypher: str) -> str:
        """Saved queries find people by a few fixed patterns, which are swapped here."""
        if chosen := " OR ".join(self._tests_of_choosing()):
            cypher = cypher.replace("EXISTS { (p)-[:CHOSE]->(o) }", f"({chosen})")
        if re.search(rf":({'|'.join(ROW_TYPES)})\b", cypher):
            raise InputError(
                "That query reads ingested rows, and this study is on your own graph. "
                "`coterie show` and `coterie export` work here."
            )
        person = r"\((\w+):(?:Coterie:)?Person\b(?: \{study: \$study(?:, id: (\$\w+))?\})?\)"
        variables = "|".join({variable for variable, _ in re.findall(person, cypher)})

        def node(found: re.Match[str]) -> str:
            variable, id_ = found.groups()
            tests = [f"{variable}.{quoted(self._mark)} = $study"]
            tests += [self.has_id(variable, id_)] if id_ else []
            return f"({variable}:{self.labels} WHERE {' AND '.join(tests)})"

        def value(found: re.Match[str]) -> str:
            variable, name = found.groups()
            if name in ("id", "name"):
                return self.id(variable)
            return f"{variable}.{quoted(self.property_for(name))}"

        if variables:
            cypher = re.sub(rf"USING INDEX SEEK ({variables}):.*\n", "", cypher)
            cypher = re.sub(rf"\b({variables})\.(\w+)", value, cypher)
        return re.sub(person, node, cypher)
