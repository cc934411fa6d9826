"""Zachary's karate club, from NetworkX, with the side of every third member known."""

import networkx as nx
import polars as pl

from coterie.api.offline import infer
from coterie.core.tables import Table
from coterie.present.sections import Section


def _id(member: int) -> str:
    """Zachary numbered the members from 1."""
    return f"member-{member + 1:02}"


def tables() -> list[Table]:
    club = nx.karate_club_graph()
    ties = [(_id(a), _id(b), "friends", weight) for a, b, weight in club.edges(data="weight")]
    known = [(_id(member), "type", side) for member, side in club.nodes("club") if member % 3 == 0]
    return [
        Table.of(
            "ties",
            "karate club friendships",
            pl.DataFrame(ties, ["source", "target", "kind", "weight"], orient="row"),
        ),
        Table.of(
            "beliefs",
            "karate club sides",
            pl.DataFrame(known, ["person", "variable", "value"], orient="row"),
        ),
    ]


def sections() -> list[Section]:
    sides = {_id(member): side for member, side in nx.karate_club_graph().nodes("club")}
    people = infer("types", *tables()).record.people().filter(~pl.col("typeKnown"))
    wrong = [id_ for id_, side in people.select("id", "type").iter_rows() if side != sides[id_]]
    right = f"Of the {len(people)} hidden sides, {len(people) - len(wrong)} were inferred rightly."
    missed = [f"Wrong: {', '.join(wrong)}."] if wrong else []
    return [Section("What really happened", [right, *missed])]
