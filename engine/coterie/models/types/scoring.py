"""The types of people outside a run, from what the run stored. Nothing is fitted again."""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset, places_in
from coterie.core.errors import InputError, ModelError
from coterie.core.findings import matrix
from coterie.core.tables import PERSON_COLUMNS, Kind
from coterie.core.words import listed
from coterie.models.types import codec, learning
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.labels import data_of
from coterie.models.types.potentials import declared_network
from coterie.models.types.questions.reader import Reader
from coterie.mrf.constraints import ClashError
from coterie.mrf.solve import solve
from coterie.numerics.arrays import Floats, Mask, log

_KINDS: tuple[Kind, ...] = ("features", "beliefs", "relations", "ties")


def score(reader: Reader, rows: Dataset) -> tuple[pl.Series, Floats]:
    """The ids of the newcomers in these rows, and their marginals.

    A member of the run whom a newcomer is linked to enters with their stored marginal as their
    potential. That is exact unless two such members depend on each other in the run.
    """
    schema, members = reader.schema, codec.people(reader.record, ["marginals"])
    places, found = places_in(members["id"], rows.ids)
    is_member = found.to_numpy()
    _require_only_news(rows, is_member)
    log_potentials = declared_logs(rows, schema) + _log_evidence(reader, rows, members["id"])
    stored = members["marginals"].gather(places.filter(found))
    log_potentials[is_member] = log(matrix(stored, len(schema)))
    try:
        solved = solve(declared_network(log_potentials, rows, schema), reader.options, reader.job)
    except ClashError as clash:
        names = listed(rows.ids.gather(clash.nodes))
        raise ModelError(
            f"The certain facts about {names} cannot all hold, given what the run knows. "
            "Correct one of them, or give it a weight to make it a belief."
        ) from None
    if not solved.diagnostics.converged:
        raise ModelError(
            "Inference among the newcomers did not converge. Add them to the study and infer again."
        )
    return rows.ids.filter(~found), solved.marginals[~is_member]


def _require_only_news(rows: Dataset, is_member: Mask) -> None:
    """A row about members alone may have been counted by the run already."""
    if is_member.all():
        raise InputError("These rows name nobody who is new to the run.")
    for kind in _KINDS:
        people = getattr(rows, kind).select(PERSON_COLUMNS[kind]).to_numpy()
        if len(old := people[is_member[people].all(axis=1)]):
            raise InputError(
                f"A row of {kind} is only about {' and '.join(rows.ids.gather(old[0]))}, whom the "
                "run already knows. Leave it out, or add it to the study and infer again."
            )


def _log_evidence(reader: Reader, rows: Dataset, members: pl.Series) -> Floats:
    """The log prior, or what the run learned in its place."""
    schema, learned = reader.schema, reader.info.learning
    used = {kind.casefold() for kind in (*schema.ties, *(learned.kinds if learned else ()))}
    if unused := [kind for kind in tie_kinds(rows.ties, schema) if kind.casefold() not in used]:
        raise InputError(
            f"The run has no table, declared or learned, for ties of the kind {unused[0]!r}. "
            "Leave them out, or add them to the study and infer again."
        )
    if learned is None:
        return log(schema.prior)
    ids = pl.concat([members, rows.ids]).unique().sort()
    study = data_of(reader.record, _KINDS)
    frames = {
        kind: pl.concat(
            [_renumbered(study, kind, members, ids), _renumbered(rows, kind, rows.ids, ids)]
        )
        for kind in _KINDS
    }
    return np.asarray(
        learning.score(reader.record, Dataset.of(ids, frames))[ids.search_sorted(rows.ids)]
    )


def _renumbered(data: Dataset, kind: Kind, kept: pl.Series, ids: pl.Series) -> pl.DataFrame:
    """The rows among the kept people, with each person numbered by their place in `ids`."""
    inside, number = data.ids.is_in(kept.implode()), ids.search_sorted(data.ids).cast(pl.Int32)
    rows: pl.DataFrame = getattr(data, kind)
    rows = rows.filter(*(inside.gather(rows[end]) for end in PERSON_COLUMNS[kind]))
    return rows.with_columns(number.gather(rows[end]).alias(end) for end in PERSON_COLUMNS[kind])
