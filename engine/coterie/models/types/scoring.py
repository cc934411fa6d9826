"""The types of people outside a run, from their surroundings in it. Nothing is fitted again."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, ModelError
from coterie.core.findings import matrix
from coterie.core.members import among_members
from coterie.core.tables import PERSON_COLUMNS, Kind
from coterie.core.words import listed
from coterie.models.types import codec, learning
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.labels import relabelled
from coterie.models.types.potentials import declared_network
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.mrf.constraints import ClashError
from coterie.mrf.options import Options
from coterie.mrf.solve import solve
from coterie.numerics.arrays import Floats, Mask, log, softmax

_KINDS: tuple[Kind, ...] = ("features", "beliefs", "relations", "ties", "choices")


def score(reader: Reader, rows: Dataset) -> tuple[pl.Series, Floats]:
    """The ids of the newcomers in these rows, and their marginals."""
    record, schema = among_members(reader.record), reader.schema
    rows, is_member = relabelled(rows, record.settings.types), record.knows(rows.ids).to_numpy()
    _require_only_news(rows, is_member)
    declared_kinds = _declared_kinds(reader, rows)
    new, old = rows.ids.filter(~is_member), rows.ids.filter(is_member)
    evidence = np.tile(log(schema.prior), (len(rows), 1))
    if reader.info.learning:
        evidence = learning.score(record, rows, is_member)
    own = (declared_logs(rows, schema) + evidence)[~is_member]
    if not (declared_kinds or len(rows.relations)) and np.isfinite(own.max(axis=1)).all():
        return new, softmax(own)

    data, options = rows.only("relations", "ties"), reader.options
    near = Reader(record).near(old.to_list()) if len(old) else None
    data = data.joined(near.data.only("relations", "ties")) if near else data
    logs = np.zeros((len(data), len(schema)))
    logs[data.numbers(new)] = own
    if near:
        logs[data.numbers(near.data.ids)] = near.cut_off_potentials
        if reader.info.learning:
            before = matrix(codec.learned_evidence(record, old.to_list())["values"], len(schema))
            possible = np.isfinite(before)
            change = np.where(possible, evidence[is_member], 0) - np.where(possible, before, 0)
            logs[data.numbers(old)] += change
        if near.options is None and _propagation_holds(near, rows, is_member):
            options = replace(options, method="propagation")
    return new, _solved(reader, data, logs, options)[data.numbers(new)]


def _propagation_holds(near: Surroundings, rows: Dataset, is_member: Mask) -> bool:
    """Whether the run found it right here, and the newcomers form no clique of their own."""
    unsure = near.people.filter(near.marginals.max(axis=1) < 1)
    ends = np.vstack(
        [own.select("source", "target").to_numpy() for own in (rows.relations, rows.ties)]
    )
    methods = unsure["method"].unique().to_list()
    return (
        "propagation" in methods
        and "sampling" not in methods
        and bool(is_member[ends].any(axis=1).all())
    )


def _solved(reader: Reader, data: Dataset, logs: Floats, options: Options) -> Floats:
    try:
        solved = solve(declared_network(logs, data, reader.schema), options, reader.job)
    except ClashError as clash:
        names = listed(data.ids.gather(clash.nodes))
        raise ModelError(
            f"The certain facts about {names} cannot all hold, given what the run knows. "
            "Correct one of them, or give it a weight to make it a belief."
        ) from None
    if not solved.diagnostics.converged:
        raise ModelError(
            "Inference among the newcomers did not converge. Add them to the study and infer again."
        )
    return solved.marginals


def _require_only_news(rows: Dataset, is_member: Mask) -> None:
    """A row about members alone may have been counted by the run already."""
    if is_member.all():
        raise InputError("These rows name nobody who is new to the run.")
    for kind, own in rows.only(*_KINDS).frames.items():
        people = np.column_stack([own[column] for column in PERSON_COLUMNS[kind]])
        if len(old := people[is_member[people].all(axis=1)]):
            raise InputError(
                f"A row of {kind} is only about {' and '.join(rows.ids.gather(old[0]))}, whom the "
                "run already knows. Leave it out, or add it to the study and infer again."
            )


def _declared_kinds(reader: Reader, rows: Dataset) -> list[str]:
    """The rows' kinds of tie that have a table. Each other one must have been learned."""
    schema, learned = reader.schema, reader.info.learning
    kinds = list(tie_kinds(rows.ties, schema))
    used = {kind.casefold() for kind in (*schema.ties, *(learned.kinds if learned else ()))}
    if unused := [kind for kind in kinds if kind.casefold() not in used]:
        raise InputError(
            f"The run has no table, declared or learned, for ties of the kind {unused[0]!r}. "
            "Leave them out, or add them to the study and infer again."
        )
    return [kind for kind in kinds if kind in schema.ties]
