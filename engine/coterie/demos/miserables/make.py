"""The characters of Les Misérables who share a chapter, from NetworkX, less every tenth tie."""

import networkx as nx
import polars as pl

from coterie.api.offline import infer
from coterie.core.tables import Table
from coterie.present.sections import Section


def _ties() -> list[list[str]]:
    return sorted(map(sorted, nx.les_miserables_graph().edges))


def tables() -> list[Table]:
    kept = [(a, b, "meets") for place, (a, b) in enumerate(_ties()) if place % 10]
    rows = pl.DataFrame(kept, ["source", "target", "kind"], orient="row")
    return [Table.of("ties", "meetings in Les Misérables", rows)]


def sections() -> list[Section]:
    hidden, likely = _ties()[::10], infer("ties", *tables()).likely_ties
    first = likely.head(len(hidden))
    found = sum(sorted(pair) in hidden for pair in first.select("source", "target").iter_rows())
    said = (
        f"{len(hidden)} ties were left out. Of the {len(first)} likeliest pairs, {found} are among "
        f"them, where the probabilities promised {first['probability'].sum():.0f}."
    )
    return [Section("What really happened", [said])]
