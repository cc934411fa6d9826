"""Where a study's people are in the graph, and how what is known of them is read."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Progress
from coterie.core.tables import Kind, Table
from coterie.store.batches import frame_of, read_paged
from coterie.store.database import Database
from coterie.store.layout import PERSON_PROPERTIES
from coterie.store.schema import index_hint
from coterie.store.state import State
from coterie.store.statements import quoted, statement
from coterie.store.verdicts import Verdicts, certain_types, sentences, with_verdicts

log = logging.getLogger("coterie")

_ROSTER = {"id": pl.String, "node": pl.Int64}


@dataclass(frozen=True)
class Population(ABC):
    """Coterie's own Person nodes, or the user's nodes in place.

    The methods that give text give fragments of Cypher about the node in `variable`.

    `hidden` is someone whose erasure is unfinished. `tell` hears of rows that are left out.
    `superseded` gathers the people whose verdicts were found to be older than their own type.
    """

    database: Database
    study: str
    progress: Progress
    hidden: str | None = field(default=None, kw_only=True)
    tell: Callable[[str], None] = field(default=log.warning, kw_only=True)
    superseded: set[str] = field(default_factory=set, kw_only=True)
    _everyone: pl.DataFrame | None = field(default=None, kw_only=True)
    _is_part: bool = field(default=False, kw_only=True)

    def fixed(self) -> Self:
        """These people with their roster read once, for as long as the study's lock is held."""
        return replace(self, _everyone=self.roster())

    def having(self, result: str) -> Self:
        """Only those who have this result now. Rows that name others may be left out."""
        theirs = f"{self.includes('p')} AND p.{quoted(self.property_for(result))} IS NOT NULL"
        return replace(self, _everyone=self._roster_where(theirs), _is_part=True)

    @property
    @abstractmethod
    def labels(self) -> str: ...

    @abstractmethod
    def id(self, variable: str) -> str:
        """The person's id, as text."""

    @abstractmethod
    def includes(self, variable: str) -> str:
        """True of everyone in the study, in a form that an index can serve."""

    @abstractmethod
    def has_id(self, variable: str, id: str) -> str:
        """True of the person with this id, in a form that an index can serve."""

    @abstractmethod
    def is_still(self, variable: str, id: str) -> str:
        """True if a node that was found by its internal id is the person with this id."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """The study's input rows, as they would be ingested."""

    @abstractmethod
    def held(self) -> list[tuple[Kind, Sequence[str]]]:
        """The kind and the undeclared columns of each table, without reading a row."""

    @abstractmethod
    def _dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None) -> Dataset: ...

    @property
    def hint(self) -> str:
        """Makes a MATCH of `p` by `includes` or `has_id` seek the index, where it is Coterie's."""
        return ""

    def property_for(self, name: str) -> str:
        """The name under which a result is kept on a person."""
        return name

    @property
    def marks(self) -> dict[str, str]:
        """Properties that tell Coterie's results from the user's own data, where they could mix."""
        return {}

    def wrote(self, variable: str) -> str:
        """True of a node or relationship whose results are this study's."""
        return " AND ".join(f"{variable}.{quoted(mark)} = $study" for mark in self.marks) or "true"

    def marked(self) -> pl.Series:
        """The nodes that may hold a person's results."""
        return self.roster()["node"]

    def may_have_lost_someone(self, state: State) -> bool:
        return "lostSomeone" in state.study

    def taken(self, properties: Sequence[str]) -> list[str]:
        """Those of these results that would overwrite a property that is no result."""
        return [name for name in properties if name in PERSON_PROPERTIES]

    def adapted(self, cypher: str) -> str:
        """A saved query, made to find these people."""
        return cypher

    def roster(self, ids: pl.Series | None = None) -> pl.DataFrame:
        """`id` and internal `node` of everyone, or of those of `ids` who exist, sorted by id."""
        if ids is not None:
            cypher = self._matching("roster-of", named=self.has_id("p", "wanted"))
            found = read_paged(
                self.database, cypher, _ROSTER, ids.unique().alias("ids"), {"study": self.study}
            )
            return self._shown(found)
        return self._roster_where(self.includes("p")) if self._everyone is None else self._everyone

    def _roster_where(self, condition: str, **values: object) -> pl.DataFrame:
        cypher = self._matching("roster", everyone=condition)
        found = self.database.read(cypher, study=self.study, **values)[0]
        return self._shown(frame_of(found, _ROSTER))

    def _shown(self, people: pl.DataFrame) -> pl.DataFrame:
        return (people.filter(pl.col("id") != self.hidden) if self.hidden else people).sort("id")

    def _matching(self, name: str, **conditions: str) -> str:
        return statement(name, labels=self.labels, hint=self.hint, id=self.id("p"), **conditions)

    def names(self) -> pl.DataFrame:
        """`id` and `name` of the people who have a name besides their id."""
        cypher = self._matching("names", everyone=self.includes("p"))
        found = self.database.read(cypher, study=self.study)[0]
        return self._shown(frame_of(found, {"id": pl.String, "name": pl.String}))

    def named_nodes(self, labels: Sequence[str]) -> pl.DataFrame:
        """`node, name, variable` of the study's options, features, types or attribute values."""
        schema = {"node": pl.Int64, "name": pl.String, "variable": pl.String}
        frames = []
        for label in labels:
            keys = ("variable", "name") if label == "Attribute" else ("name",)
            present = " AND ".join(f"n.{key} IS NOT NULL" for key in keys)
            hint = index_hint("n", label)
            cypher = statement("named-nodes", label=label, hint=hint, present=present)
            frames.append(frame_of(self.database.read(cypher, study=self.study)[0], schema))
        return pl.concat(frames)

    def require(self, ids: Sequence[str]) -> pl.DataFrame:
        """The roster of people who must all exist."""
        roster = self.roster(pl.Series(ids, dtype=pl.String))
        if unknown := sorted(set(ids) - set(roster["id"])):
            raise InputError(f"Nobody in the study {self.study!r} has the id {unknown[0]!r}.")
        return roster

    def dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None = None) -> Dataset:
        """Overruled labels are among the beliefs; see `core/overruling.py`."""
        data = self._dataset(kinds, around)
        if "beliefs" not in kinds:
            return data
        entered = Verdicts.read(self.database, self.study)
        if entered.rows.is_empty():
            return data
        entered = entered.among(data.ids if around is None else pl.Series(around, dtype=pl.String))
        verdicts = self.standing(entered, _by_id(data), quietly=around is not None).history()
        verdicts = verdicts.with_columns(person=pl.Series(data.numbers(verdicts["person"])))
        return replace(data, beliefs=with_verdicts(data.beliefs, verdicts))

    def reread(self, kinds: Sequence[Kind]) -> Dataset:
        """Everyone's rows as they are now, with no word of what is left out."""
        return replace(self, _everyone=None, _is_part=False, tell=log.debug).dataset(kinds)

    def standing(self, entered: Verdicts, beliefs: pl.DataFrame, *, quietly: bool) -> Verdicts:
        """The verdicts that count beside these beliefs.

        A verdict corrects a file for good. The user's own graph lives on, so there the later wins.
        """
        theirs = pl.col("person").is_in(entered.rows["person"].implode())
        given = certain_types(beliefs.filter(theirs))
        lost = entered.older_than(given) if self.marks else []
        self.superseded.update(lost)
        if not quietly:
            for sentence in sentences(entered.clashes(given), lost):
                self.tell(sentence)
        return entered.without(lost)

    def given_types(self, person: str) -> list[str]:
        """What the data say for certain, whatever the verdict."""
        return certain_types(_by_id(self._dataset(["beliefs"], [person]))).get(person, [])


def _by_id(data: Dataset) -> pl.DataFrame:
    return data.beliefs.with_columns(person=data.ids.gather(data.beliefs["person"]))
