"""Answers for people who are new to a run, from the rows that name them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from coterie.api.asking import ask_each
from coterie.api.reading import read_inputs
from coterie.api.result import Result
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.core.tables import Table
from coterie.core.words import listed
from coterie.files import ReadOptions
from coterie.models import MODELS
from coterie.store.state import State, read_state
from coterie.store.store import Store

log = logging.getLogger("coterie")

Scores = dict[str, pl.DataFrame]
"""By model."""

# A budget of reads: how many ties away other newcomers still count, as in a ring of new accounts.
_MOST_STEPS = 4


def current_runs(store: Store, model: str | None) -> list[Result]:
    """Without a check for staleness, which might read the user's whole graph."""
    state = store.existing()
    records = [store.record(state, name, check=False) for name in MODELS if model in (None, name)]
    if not any(records):
        raise InputError(
            f"The study {store.study!r} has no run to score by. "
            f"Run `coterie infer {model or 'MODEL'}` first."
        )
    return [Result(record) for record in records if record]


def score_tables(
    results: Sequence[Result],
    sources: Sequence[Any],
    frames: Mapping[str, Any],
    options: ReadOptions | None = None,
    tell: Callable[[str], None] = log.warning,
) -> Scores:
    """From files or data frames. Each run is given the kinds of row that it reads."""
    tables = read_inputs(sources, frames, options, lambda _: results[0].record.settings).tables

    kinds = {
        result.model: [k for k in MODELS[result.model].reads if k not in result.fitted.unlearned]
        for result in results
    }

    def score(result: Result) -> pl.DataFrame:
        reads = MODELS[result.model].reads
        used = [table for table in tables if table.kind in ("people", *reads)]
        if not used:
            raise InputError(f"A run of {result.model} reads only {listed(kinds[result.model])}.")
        return result.place(Dataset.from_tables(used, reads))

    scores = ask_each(results, score, tell)
    read = {"people", *(kind for model in scores for kind in kinds[model])}
    if unused := [table.name for table in tables if table.kind not in read]:
        tell(f"A run of {' or '.join(scores)} makes no use of {listed(unused)}.")
    answering = [result for result in results if result.model in scores]
    if unseen := _unseen_features(answering, tables):
        tell(f"These features are new to the run, and were not used: {listed(unseen)}.")
    return scores


def _unseen_features(results: Sequence[Result], tables: Sequence[Table]) -> list[str]:
    given = {name for table in tables if table.kind == "people" for name in table.other_columns}
    for table in (table for table in tables if table.kind == "features"):
        given.update(table.rows["feature"].unique())
    seen = {"name"}
    for result in results if given else ():
        if (names := result.fitted.features_seen) is None:
            return []
        seen.update(map(str.lower, names))
    return sorted(name for name in given if name.lower() not in seen)


def score_people(
    results: Sequence[Result],
    store: Store,
    people: Sequence[str],
    tell: Callable[[str], None] = log.warning,
) -> Scores:
    """From the rows that the study, or the user's own graph, has of them now."""

    def score(result: Result) -> pl.DataFrame:
        ids = pl.Series(people, dtype=pl.String)
        if len(old := ids.filter(result.record.knows(ids))):
            raise InputError(
                f"{old[0]!r} is in the run already, so `coterie show` has their answer."
            )
        scores = result.place(_rows_of(store, result.record, people))
        return scores.filter(pl.col(scores.columns[0]).is_in(people))

    return ask_each(results, score, tell)


def as_one_table(scores: Scores) -> pl.DataFrame:
    """Where several runs answer, with a column that says which."""
    if len(scores) == 1:
        return next(iter(scores.values()))
    named = (rows.select(pl.lit(model).alias("model"), pl.all()) for model, rows in scores.items())
    return pl.concat(named, how="diagonal_relaxed")


def _rows_of(store: Store, record: Record, people: Sequence[str]) -> Dataset:
    """With those of the other newcomers to whom they are linked."""
    reads = MODELS[record.run["model"]].reads

    def read(state: State) -> Dataset:
        population, centre = store.population(state), list(dict.fromkeys(people))
        for _ in range(_MOST_STEPS):
            data = population.dataset(reads, centre)
            new = data.ids.filter(~record.knows(data.ids)).to_list()
            if len(new) == len(centre):
                break
            centre = new
        return data

    # Writing a run leaves the user's own graph as it is, so there is nothing to wait for.
    state = read_state(store.database, store.study)
    is_safe = state.settings.graph and "forgetting" not in state.study
    return read(state) if is_safe else store.consistently(read)
