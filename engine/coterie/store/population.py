"""Where a study's people are in the graph, and how what is known of them is read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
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
from coterie.store.statements import statement

_ROSTER = {"id": pl.String, "node": pl.Int64}


@dataclass(frozen=True)
class Population(ABC):
    """Coterie's own Person nodes, or the user's nodes in place.

    The methods that give text give fragments of Cypher about the node in `variable`.
    """

    database: Database
    study: str
    progress: Progress
    _everyone: pl.DataFrame | None = field(default=None, kw_only=True)

    def fixed(self) -> Self:
        """These people with their roster read once, for as long as the study's lock is held."""
        return replace(self, _everyone=self.roster())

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

    def fingerprint(self) -> str | None:
        """Changes with the data, where Coterie is not the one that changes them."""
        return None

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
            return found.sort("id")
        return self._roster_where(self.includes("p")) if self._everyone is None else self._everyone

    def _roster_where(self, condition: str, **values: str) -> pl.DataFrame:
        cypher = self._matching("roster", everyone=condition)
        found = self.database.read(cypher, study=self.study, **values)[0]
        return frame_of(found, _ROSTER).sort("id")

    def _matching(self, name: str, **conditions: str) -> str:
        return statement(name, labels=self.labels, hint=self.hint, id=self.id("p"), **conditions)

    def names(self) -> pl.DataFrame:
        """`id` and `name` of the people who have a name besides their id."""
        cypher = self._matching("names", everyone=self.includes("p"))
        found = self.database.read(cypher, study=self.study)[0]
        return frame_of(found, {"id": pl.String, "name": pl.String}).sort("id")

    def require(self, ids: Sequence[str]) -> pl.DataFrame:
        """The roster of people who must all exist."""
        roster = self.roster(pl.Series(ids, dtype=pl.String))
        if unknown := sorted(set(ids) - set(roster["id"])):
            raise InputError(f"Nobody in the study {self.study!r} has the id {unknown[0]!r}.")
        return roster

    def dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None = None) -> Dataset:
        data = self._dataset(kinds, around)
        if "beliefs" not in kinds or (verdicts := self.verdicts()).is_empty():
            return data
        verdicts = verdicts.filter(
            pl.col("person").is_in(data.ids.implode() if around is None else list(around))
        )
        verdicts = verdicts.with_columns(person=pl.Series(data.numbers(verdicts["person"])))
        standing = without_overruled(data.beliefs, verdicts)
        beliefs = pl.concat([standing, verdicts.drop_nulls("value")], how="diagonal")
        return replace(data, beliefs=beliefs)

    def verdicts(self) -> pl.DataFrame:
        """The labels entered one by one, as beliefs. One that was cleared has no value."""
        rows = [tuple(row) for row in self.database.read(statement("verdicts"), study=self.study)]
        verdicts = pl.DataFrame(rows, {"person": pl.String, "value": pl.String}, orient="row")
        return verdicts.with_columns(variable=pl.lit("type"))


def without_overruled(beliefs: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """A verdict takes the place of whatever type the files give the person for certain."""
    return beliefs.filter(
        ~pl.col("person").is_in(verdicts["person"].implode())
        | (pl.col("variable").str.to_lowercase() != "type")
        | pl.col("weight").is_not_null()
    )
