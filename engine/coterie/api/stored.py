"""What a study holds, and how that is changed."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.job import Progress, silent
from coterie.core.picks import PICKS, Picked
from coterie.core.tables import Table
from coterie.server import locate
from coterie.settings import Settings
from coterie.store.runs import StoredRecord
from coterie.store.saved import saved_queries
from coterie.store.state import State
from coterie.store.store import Store, list_studies
from coterie.store.verdicts import Verdicts, without_overruled

log = logging.getLogger("coterie")

_MOMENT = pl.Datetime("ms", "UTC")


class StoredStudy:
    """The half of `Study` that needs no model."""

    def __init__(
        self,
        name: str | None = None,
        *,
        env_file: str | Path | None = None,
        progress: Progress = silent,
    ) -> None:
        """`name` defaults to COTERIE_STUDY, then to "default". Nothing is opened until needed."""
        self.name = name or os.environ.get("COTERIE_STUDY") or "default"
        self._env_file = Path(env_file) if env_file else None
        self._progress = progress

    def __repr__(self) -> str:
        return f"Study({self.name!r})"

    def _store(self) -> Store:
        # Found anew each time: the local server may have been stopped, or moved to other ports.
        return Store(locate(self._env_file, self._progress), self.name, self._progress)

    def inputs(self) -> tuple[list[Table], Settings]:
        """The study's tables and settings, as an ingest would need them to make it again."""
        store = self._store()

        def read(state: State) -> tuple[list[Table], Settings]:
            people = store.population(store.existing())
            tables, entered = people.tables(), Verdicts.read(store.database, self.name)
            beliefs = [table.rows for table in tables if table.kind == "beliefs"]
            if beliefs:
                entered = people.standing(entered, pl.concat(beliefs, how="diagonal"), quietly=True)
            verdicts = entered.as_beliefs()
            for place, table in enumerate(tables):
                if table.kind == "beliefs":
                    standing = without_overruled(table.rows, verdicts)
                    tables[place] = Table("beliefs", table.name, standing)
            tables.append(Table.of("beliefs", "verdicts", verdicts.drop_nulls("value")))
            declared = {k: v for k, v in state.settings.declared().items() if k != "graph"}
            tables.append(_unmentioned(tables, verdicts))
            return [table for table in tables if len(table.rows)], Settings.of(declared)

        return store.consistently(read)

    def label(self, person: str | int, value: str | None, *, picked: Picked | None = None) -> None:
        """Enter a person's type as certain, or with None as unknown, whatever the files say.

        `picked` says how they came to be looked at: for their "risk", by "suggest" or at "random".
        """
        from coterie.models.types.labels import labelled
        from coterie.models.types.schema import Schema

        if picked not in (None, *PICKS):
            raise InputError(f"Nobody is picked by {picked!r}.{did_you_mean(str(picked), PICKS)}")
        store = self._store()
        if value is not None:
            state = store.existing()
            people = store.population(state)
            types, run = state.settings.types, store.record(state, "types")
            if run and run.settings.types.labels:  # It may have been given for that run alone.
                types = run.settings.types
            data = people.reread(["beliefs", "features"] if types.labels else ["beliefs"])
            schema = Schema.of(types, labelled(data, types)[0].beliefs)
            value = schema.names[schema.number(str(value))]
        store.set_verdict(str(person), value, picked)

    def forget(self, person: str | int) -> None:
        """Erase a person from the study and its runs, and leave them out of every later ingest."""
        self._store().forget(str(person))
        log.info(
            f"Erased {person!r}. Out of reach: dumps, exports and reports made earlier, your own "
            "files and nodes, the id inside other people's answers, and disk space that the server "
            "has yet to reuse. Totals and fitted parameters count them until you infer again."
        )

    def drop(self) -> bool:
        """Delete the study and all that Coterie wrote for it. False if there was none."""
        return self._store().drop()

    def runs(self) -> pl.DataFrame:
        """Every run of the study, with its model, method and seed, and whether it is stale."""
        store = self._store()
        rows = store.runs()
        schema = {"run": pl.Int64, **dict.fromkeys(("model", "method", "status"), pl.String)}
        schema |= dict.fromkeys(("current", "stale", "converged"), pl.Boolean)
        return pl.DataFrame(
            rows, {**schema, "seed": pl.Int64, "finished": _MOMENT, "checked": pl.Boolean}
        )

    def query(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        /,
        *,
        write: bool = False,
        **more_parameters: Any,
    ) -> pl.DataFrame:
        """A saved query by its name, or any Cypher, in which `$study` is this study.

        Other keywords are the query's parameters. A query that changes anything needs `write`.
        Maps and columns of mixed types come as JSON text.

        >>> study.query("members", group="G1")
        """
        store, values = self._store(), {**(parameters or {}), **more_parameters}
        record = None
        if saved := saved_queries().get(query):
            state = store.existing()
            if saved.model:
                record = self._require_run(store, state, saved.model)
            query, values = store.population(state).adapted(saved.cypher), saved.values(values)
        elif len(query.split()) == 1 and "(" not in query:
            hint = did_you_mean(query, saved_queries())
            raise InputError(f"There is no saved query {query!r}.{hint}")
        answer = store.ask(query, values, write=write)
        if record and record.run["stale"] and "stale" in answer.columns:
            # The Run node knows nothing of changes to the user's own graph.
            return answer.with_columns(stale=pl.repeat(True, pl.len()))
        return answer

    def _require_run(self, store: Store, state: State, model: str) -> StoredRecord:
        if (record := store.record(state, model)) is None:
            raise InputError(
                f"The study {self.name!r} has no run of {model}. Run `coterie infer {model}` first."
            )
        if record.run["stale"]:
            how = "are older than the data" if record.run["checked"] else "may be stale"
            log.warning(f"These results {how}. `coterie infer {model}` renews them.")
        return record


def studies(*, env_file: str | Path | None = None, progress: Progress = silent) -> pl.DataFrame:
    """Every study in the database."""
    rows = list_studies(locate(Path(env_file) if env_file else None, progress))
    schema: dict[str, Any] = {"study": pl.String, "people": pl.Int64, "files": pl.Int64}
    schema |= {"results": pl.List(pl.String), "changed": _MOMENT, "status": pl.String}
    frame = pl.DataFrame(rows, schema)
    return frame.with_columns(pl.col("results").list.join(", "))


def queries() -> pl.DataFrame:
    """The saved queries, with what each one asks and needs."""
    rows = [(q.name, q.description, ", ".join(q.parameters)) for q in saved_queries().values()]
    return pl.DataFrame(rows, ["query", "description", "parameters"], orient="row")


def _unmentioned(tables: list[Table], verdicts: pl.DataFrame) -> Table:
    """People whom only an overruled label named, and who would otherwise be lost."""
    cleared = verdicts.select("person")
    for table in tables:
        cleared = cleared.filter(~pl.col("person").is_in(table.people().implode()))
    return Table.of("people", "unlabelled", cleared)
