"""From a dataset to findings: build the network, solve it, and describe the answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Links, Record, matrix
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.models.types import learning
from coterie.models.types.clashes import clash_among
from coterie.models.types.evidence import declared_logs, known_types, merged_ties, tie_kinds
from coterie.models.types.properties import RELATES_TO, attribute_property
from coterie.models.types.schema import TYPE, Schema
from coterie.mrf.choice import EXACT, METHODS, PGMPY
from coterie.mrf.conditioning import asked_pairs
from coterie.mrf.constraints import ClashError
from coterie.mrf.network import Network
from coterie.mrf.solution import Aim, Report
from coterie.mrf.solve import Solved, solve
from coterie.numerics.arrays import Flags, Reals, likeliest, log
from coterie.settings import Settings


@dataclass(frozen=True)
class Problem:
    schema: Schema
    network: Network
    known: Flags
    learned: learning.Learned | None


def problem_of(
    data: Dataset, settings: Settings, job: Job, previous: Record | None = None
) -> Problem:
    if not len(data):
        raise InputError("The study has nobody in it. Ingest beliefs, relations or ties first.")
    reused = previous.run["types"] if settings.types.reuse and previous else None
    schema = (
        Schema.with_names(settings.types, reused)
        if reused
        else Schema.of(settings.types, data.beliefs)
    )
    chances = len(data.relations) * len(schema.relation_names)
    require_memory(60 * len(data) * len(schema) + 24 * chances, "Inferring types")
    for word in data.relations["relation"].unique().sort():
        schema.relation_number(word)
    learned = learning.learn(data, settings, job, previous)
    job.progress("Building the network", None)
    logs = declared_logs(data, schema)
    known = known_types(logs) >= 0
    logs += learned.log_evidence if learned else log(schema.prior)
    ties = merged_ties(data, schema) if schema.ties else {}
    return Problem(schema, Network.of(logs, data.relations, ties, schema), known, learned)


def infer(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    problem = problem_of(data, settings, job, previous)
    schema, network, own = problem.schema, problem.network, settings.types
    aim = Aim(own.method, own.tolerance)
    comparable = previous if previous and previous.run["types"] == list(schema.names) else None
    start = None if comparable is None else lambda: _earlier(comparable, data.ids, len(schema))
    try:
        solved = solve(network, aim, job, start)
    except ClashError as clash:
        raise clash_among(clash.people, data, schema) from None
    people = _people(data.ids, problem, solved)
    run = _run(problem, solved, own.tolerance)
    run["notices"] = _notices(data, schema, solved.report)
    if own.joint:
        joint = solve(network, replace(aim, maximise=True), job)
        names = pl.Series("typeInAssignment", schema.names)
        people = people.with_columns(names.gather(joint.marginals.argmax(axis=1)))
        run["assignmentExact"] = bool(np.isin(joint.methods, (EXACT, PGMPY)).all())
    links = {RELATES_TO: _relations(data.ids, problem, solved)} if schema.relation_names else {}
    findings = Findings(
        run,
        people,
        {"Type": _type_nodes(problem, solved.marginals)},
        links,
        tolerance=own.tolerance / 2 if solved.report.changes else 1e-9,
    )
    return _with_learned(findings, problem.learned) if problem.learned else findings


def _earlier(previous: Record, ids: pl.Series, count: int) -> Reals:
    stored = previous.people(properties=["typeProbabilities"])
    stored = stored.filter(pl.col("id").is_in(ids.implode()))
    marginals = np.full((len(ids), count), 1 / count)
    marginals[ids.search_sorted(stored["id"])] = matrix(stored["typeProbabilities"], count)
    return marginals


def _likeliest(name: str, chance: str, values: list[str], chances: Reals) -> list[pl.Series]:
    best = likeliest(chances)
    top = chances[np.arange(len(best)), best]
    return [pl.Series(name, values, pl.String).gather(best), pl.Series(chance, top)]


def _people(ids: pl.Series, problem: Problem, solved: Solved) -> pl.DataFrame:
    schema, marginals = problem.schema, solved.marginals
    columns = [
        ids.alias("id"),
        *_likeliest(TYPE, "typeProbability", list(schema.names), marginals),
        pl.Series("typeProbabilities", marginals),
        pl.Series("typeKnown", problem.known),
        pl.Series("typeMethod", METHODS).gather(solved.methods),
        pl.Series("typeNeighbours", problem.network.degrees()),
    ]
    for attribute in list(schema.variables)[1:]:
        name, chances = attribute_property(attribute), marginals @ schema.holders(attribute)
        columns += _likeliest(name, f"{name}Probability", schema.values(attribute), chances)
    return pl.DataFrame(columns)


def _relations(ids: pl.Series, problem: Problem, solved: Solved) -> Links:
    source, target = asked_pairs(problem.network)
    names = list(problem.schema.relation_names)
    columns = [
        ids.gather(source).alias("start"),
        ids.gather(target).alias("end"),
        *_likeliest("relation", "probability", names, solved.chances),
        pl.Series("probabilities", solved.chances),
    ]
    return Links("Person", "Person", pl.DataFrame(columns))


def _type_nodes(problem: Problem, marginals: Reals) -> pl.DataFrame:
    best, count = likeliest(marginals), len(problem.schema)
    return pl.DataFrame(
        {
            "name": problem.schema.names,
            "expectedPeople": marginals.sum(axis=0),
            "likeliestFor": np.bincount(best, minlength=count),
            "knownPeople": np.bincount(best[problem.known], minlength=count),
        }
    )


def _run(problem: Problem, solved: Solved, tolerance: float) -> dict[str, Any]:
    schema, report = problem.schema, solved.report
    counts = np.bincount(solved.methods, minlength=len(METHODS)).tolist()
    used = {method: count for method, count in zip(METHODS, counts, strict=True) if count}
    run: dict[str, Any] = {
        "method": "+".join(used),
        "methods": list(used),
        "methodPeople": list(used.values()),
        "converged": report.converged,
        "types": list(schema.names),
        "relations": list(schema.relation_names),
        "people": len(problem.network),
        "knownPeople": int(problem.known.sum()),
        "linkedPairs": problem.network.edges,
    }
    if report.changes:
        run |= {"sweeps": len(report.changes), "tolerance": tolerance, "warmStart": report.warm}
        run |= {"progressTrace": list(report.changes)}
        run |= {"progressOf": "largest change in a probability"}
    if report.draws:
        run |= {"draws": report.draws, "monteCarloError": report.error}
    return run


def _notices(data: Dataset, schema: Schema, report: Report) -> list[str]:
    notices = []
    if not report.propagation_settled:
        notices.append(
            f"Propagation did not settle: after {len(report.changes)} sweeps a probability still "
            f"moved by {report.changes[-1]:.2g}. Strong beliefs that contradict each other around "
            "loops cause this; the people whose typeMethod is propagation are affected."
        )
    if not report.sampling_settled:
        notices.append(
            f"The sampler's chains still differ, by a standard error of {report.error:.2g}, "
            "for the people whose typeMethod is sampling."
        )
    looped = pl.col("source") == pl.col("target")
    for kind, rows in (("relation beliefs", data.relations), ("ties", data.ties)):
        if len(own := rows.lazy().filter(looped).select("source").collect()["source"]):
            notices.append(
                f"Left out: {len(own):,} {kind} from a person to themselves, "
                f"such as {data.ids[own.sort()[0]]!r}."
            )
    if schema.ties and (unused := sorted(schema.ties.keys() - tie_kinds(data.ties, schema).keys())):
        notices.append(f"No tie is of these kinds, which have a table: {', '.join(unused)}.")
    return notices


def _with_learned(findings: Findings, learned: learning.Learned) -> Findings:
    more = learned.findings
    notices = [*findings.run["notices"], *more.run.get("notices", ())]
    evidence = pl.Series("typeEvidence", learned.log_evidence)
    return replace(
        findings,
        run={**findings.run, **more.run, "notices": notices},
        people=findings.people.with_columns(evidence, *more.people.drop("id")),
        nodes={**more.nodes, **findings.nodes},
        links={**findings.links, **more.links},
        arrays=more.arrays,
    )
