"""The tables that both the pages and the JSON give. What concerns everyone is worked out once."""

import numpy as np
import polars as pl
from fastapi import HTTPException

from coterie.api.changes import changes
from coterie.api.live import LiveStudy
from coterie.api.result import Result
from coterie.api.snapshot import Snapshot
from coterie.core.errors import did_you_mean
from coterie.core.findings import matrix
from coterie.present.report.classes import Classes
from coterie.present.report.names import Names
from coterie.web.parameters import Order

MOST_ROWS = 1_000
_MOST_SUGGESTED = 200
# The letters that Unicode does not split into a plain one and an accent.
_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "ß": "ss"}


def names(snapshot: Snapshot) -> Names:
    return snapshot.kept("names", lambda: Names.of(snapshot.people.drop_nulls("name")))


def ids(snapshot: Snapshot) -> set[str]:
    return snapshot.kept("ids", lambda: set(snapshot.people["id"]))


def require_person(snapshot: Snapshot, person: str) -> None:
    if person not in ids(snapshot):
        raise HTTPException(404, f"Nobody in the current runs has the id {person!r}.")


def knows(result: Result, person: str) -> bool:
    return bool(result.record.knows(pl.Series([person]))[0])


def classes(snapshot: Snapshot, model: str) -> Classes:
    def make() -> Classes:
        fitted = snapshot.result(model).fitted
        assert fitted.variable
        return Classes.of(fitted.variable, fitted.names, fitted.standings(), names(snapshot))

    return snapshot.kept(("classes", model), make)


def type_named(snapshot: Snapshot, type: str | None) -> str:
    types = snapshot.result("types")
    if type is None:
        return str(types.fitted.names[int(classes(snapshot, "types").sizes.argmin())])
    return str(types.fitted.names[types.schema.number(type)])


def _folded(text: pl.Expr) -> pl.Expr:
    bare = text.str.to_lowercase().str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    return bare.str.replace_many(_LETTERS).str.replace_all(r"[\s\p{Pd}_]+", " ")


def search(snapshot: Snapshot, words: str, top: int) -> pl.DataFrame:
    """`person, name`: the id itself, then whoever has all the words, the shortest first."""
    text = _folded(pl.concat_str("id", "name", separator=" ", ignore_nulls=True))
    people = snapshot.kept("search", lambda: snapshot.people.with_columns(text=text))
    wanted = pl.select(_folded(pl.lit(words))).item().split() or [words]
    found = people.filter(*(pl.col("text").str.contains(word, literal=True) for word in wanted))
    found = found.sort(pl.col("id") != words.strip(), pl.col("text").str.len_chars(), "id")
    return found.head(top).select(person="id", name="name")


def queue(live: LiveStudy, snapshot: Snapshot, by: Order, type: str, top: int) -> pl.DataFrame:
    """`person, probability` of the type, for those who have neither a label nor a verdict."""
    types = snapshot.result("types")
    rows: pl.DataFrame = snapshot.kept(("risk", type), lambda: types.ranking(type))
    if by == "suggest":
        picks = snapshot.kept("suggest", lambda: types.suggest(_MOST_SUGGESTED))
        rows = picks.filter(ask="type").join(rows, on="person", maintain_order="left")
        rows = rows.select("person", "probability", "information")
    judged = list(live.verdicts)
    return rows.head(top + len(judged)).filter(~pl.col("person").is_in(judged)).head(top)


def groups(snapshot: Snapshot, type: str | None) -> pl.DataFrame:
    """`group, size`; for a type also its `share`, and the `expected` and `known` members of it.

    Each person counts by the probability that they are in the group. The highest share is first.
    """
    found = classes(snapshot, "groups")
    rows = pl.DataFrame({"group": found.names, "size": found.sizes})
    if type is None:
        return rows
    types = snapshot.result("types").fitted
    both = found.ids.to_frame("id").with_row_index().join(types.standings(), on="id")
    chance = matrix(both["values"], len(types.names))[:, types.names.index(type)]
    memberships = found.chances[both["index"].to_numpy()]
    expected = chance @ memberships
    rows = rows.with_columns(
        share=expected / np.maximum(memberships.sum(axis=0), 1e-12),
        expected=expected,
        known=(chance * both["known"].to_numpy()) @ memberships,
    )
    return rows.filter(pl.col("size") >= 0.5).sort("share", descending=True, maintain_order=True)


def group_number(snapshot: Snapshot, name: str) -> int:
    if name not in (every := snapshot.result("groups").fitted.names):
        raise HTTPException(404, f"There is no group {name!r}.{did_you_mean(name, every)}")
    return every.index(name)


def members(snapshot: Snapshot, name: str) -> pl.DataFrame:
    """`person, probability` of those for whom the group is the likeliest, the surest first."""
    found, own = classes(snapshot, "groups"), group_number(snapshot, name)
    rows = pl.DataFrame({"person": found.ids, "probability": found.chances[:, own]})
    return rows.filter(found.likeliest == own).sort(-pl.col("probability").round(9), "person")


def moved(snapshot: Snapshot, model: str) -> pl.DataFrame:
    fitted = snapshot.result(model).fitted
    return snapshot.kept(("changes", model), lambda: changes(fitted, top=MOST_ROWS))
