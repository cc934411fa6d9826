"""Ties in the user's own graph: relationships, transactions, and nodes that people share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from coterie.core.tables import Table
from coterie.core.words import counted
from coterie.settings.graph import TieSource
from coterie.store.own_graph import NODE, OwnGraph, named
from coterie.store.statements import as_columns, quoted, statement


@dataclass(frozen=True)
class OwnTies:
    graph: OwnGraph
    source: TieSource

    def tables(self, *, ties: bool, choices: bool) -> Iterator[Table]:
        """Its ties if they are wanted, and likewise its popular nodes as choices."""
        source = self.source
        choices = choices and source in self.graph.settings.popular
        if choices and len(self._popular):
            yield self._choices()
        if not ties:
            return
        if source.shared and not choices:
            sharers = self._popular.unique("shared")["sharers"]
            self.graph.left_out(
                len(sharers),
                f"{source.shared} nodes shared by more than {source.cap} people (`cap`), which "
                f"would have made {(sharers * (sharers - 1) // 2).sum():,} ties",
            )
        yield self._ties()

    def _ties(self) -> Table:
        graph, source = self.graph, self.source
        ties = self._shared() if source.shared else self._direct()
        loops = ties["source"] == ties["target"]
        what = f"{source.through} nodes" if source.to else f"{source.type} relationships"
        graph.left_out(int(loops.sum()), f"{what} from a person to themselves")
        ties, roster = ties.filter(~loops), graph.roster
        if not graph.whole:
            ties = ties.filter(
                pl.any_horizontal(pl.col("source", "target").is_in(roster["node"].implode()))
            )
            nodes = pl.concat([ties["source"], ties["target"]]).unique().sort()
            roster = pl.DataFrame({"id": graph.properties([], nodes)["person"], "node": nodes})
        ids = (
            pl.col(end).replace_strict(roster["node"], roster["id"], default=None)
            for end in ("source", "target")
        )
        ties = ties.with_columns(*ids, kind=pl.lit(source.tie_kind))
        return Table.of("ties", source.tie_kind, ties.drop_nulls(["source", "target"]))

    def _direct(self) -> pl.DataFrame:
        graph, source = self.graph, self.source
        given = named(weight=source.weight, time=source.time)
        if source.through and source.to:
            ties = graph.transactions("ties", (source.type, source.through, source.to), given)
        else:
            ties = graph.read(
                "own-ties",
                {"source": NODE, "target": NODE} | dict.fromkeys(given, pl.Object),
                type=quoted(source.type),
                direction=">" if graph.whole else "",
                distinct="" if graph.whole else "DISTINCT",
                properties=as_columns(given.values()),
            )
            fault = f"No {source.type} relationship ties two {graph.settings.label}"
            graph.require(len(ties) > 0, fault, "ties.type")

        def place(row: int) -> str:
            return (
                f"from {graph.name_of(ties['source'][row])} to {graph.name_of(ties['target'][row])}"
            )

        checks, holder = (
            {"weight": graph.weights, "time": graph.times},
            source.through or source.type,
        )
        return ties.select(
            "source",
            "target",
            *(
                checks[c](ties[c], f"{holder}.{name}", f"ties.{c}", place)
                for c, name in given.items()
            ),
        )

    @cached_property
    def _uses(self) -> pl.DataFrame:
        """A row for each relationship to a shared node: `node, shared, time, sharers`."""
        graph, source = self.graph, self.source
        given = named(time=source.time)
        schema = {"node": NODE, "shared": NODE} | dict.fromkeys(given, pl.Object)
        slots = {"type": quoted(source.type), "properties": as_columns(given.values())}
        uses = graph.read("own-shared", schema, through=quoted(str(source.shared)), **slots)
        fault = f"No {source.type} relationship joins {graph.settings.label} and {source.shared}"
        graph.require(len(uses) > 0, fault, "ties.type", "through")
        if not graph.whole:
            uses = graph.read("own-sharers", schema, uses["shared"].unique(), **slots)
        time: pl.Series | pl.Expr = pl.lit(None, pl.Float64)
        if source.time:
            what, nodes = f"{source.type}.{source.time}", uses["node"]
            time = graph.times(
                uses["time"], what, "ties.time", lambda r: f"at {graph.name_of(nodes[r])}"
            )
        sharers = pl.col("node").n_unique().over("shared").cast(pl.Int64)
        return uses.select("node", "shared").with_columns(time=time, sharers=sharers)

    @cached_property
    def _popular(self) -> pl.DataFrame:
        """The uses of nodes that would tie nearly everyone to everyone."""
        return self._uses.filter(pl.col("sharers") > self.source.cap)

    def _shared(self) -> pl.DataFrame:
        """A tie for each node that two people share, from when both had used it."""
        source = self.source
        if source.weight:
            self.graph.tell(f"`weight` is not used with the shared {source.shared} nodes.")
        uses = self._uses.filter(pl.col("sharers") <= source.cap)
        uses = uses.group_by("node", "shared").agg(pl.col("time").min())
        pairs = uses.rename({"node": "source"}).join(uses.rename({"node": "target"}), on="shared")
        # One direction for all of a pair's shared nodes, so that their weights add up.
        pairs = pairs.filter(pl.col("source") < pl.col("target"))
        fault = f"No two {self.graph.settings.label} share a {source.shared}"
        self.graph.require(len(pairs) + len(self._popular) > 0, fault, "ties.type", "through")
        return pairs.select("source", "target", time=pl.max_horizontal("time", "time_right"))

    def _choices(self) -> Table:
        graph, source = self.graph, self.source
        names = graph.read(
            "own-popular",
            {"shared": NODE, "option": pl.String},
            self._popular["shared"].unique(),
            name=popular_name(source),
        )
        graph.tell(
            f"Took {counted(len(names), f'{source.shared} node')} shared by more than {source.cap} "
            "people (`cap`) as choices, and not as ties."
        )
        rows = self._popular.join(names, on="shared").join(graph.roster, on="node")
        option = pl.lit(f"{source.shared}: ") + pl.col("option")
        rows = rows.select(person="id", option=option, time="time").sort(pl.all())
        return Table.of("choices", f"{source.shared}-choices", rows)


def popular_name(source: TieSource) -> str:
    """Cypher for what follows the label in the name of the popular node `chosen`."""
    return statement("own-popular-name", option=quoted(source.option))
