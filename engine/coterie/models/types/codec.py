"""The names under which a run of types is stored, in format 1. Nothing else spells them.

What was learned from labels has a codec of its own, `learning.codec`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from coterie.core.findings import Findings, Links, Record, matrix
from coterie.models.types.info import ErrorInfo, PropagationInfo, SamplingInfo, TypesInfo
from coterie.models.types.learning import codec as learning_codec
from coterie.models.types.schema import Schema
from coterie.mrf.method_choice import METHODS
from coterie.mrf.network import Network
from coterie.mrf.solve import Solved
from coterie.numerics.arrays import Floats, Mask, likeliest

Field = Literal[
    "type",
    "probability",
    "marginals",
    "error",
    "known",
    "method",
    "neighbours",
    "evidence",
    "assigned",
]

_PERSON: dict[Field, str] = {
    "type": "type",
    "probability": "typeProbability",
    "marginals": "typeProbabilities",
    "error": "typeError",
    "known": "typeKnown",
    "method": "typeMethod",
    "neighbours": "typeNeighbours",
    "evidence": "typeEvidence",
    "assigned": "typeInAssignment",
}
_TYPE_NODE, _RELATION_LINK = "Type", "RELATES_TO"
# A budget: each plain number is one more property to write on every person.
_MOST_PLAIN = 20


@dataclass(frozen=True)
class Posterior:
    """All that is stored of the declared model. `joint` is the MAP assignment, if it was asked."""

    ids: pl.Series
    schema: Schema
    network: Network
    known: Mask
    solved: Solved
    joint: Solved | None


def findings_of(posterior: Posterior, tolerance: float) -> Findings:
    has_relations = bool(posterior.schema.relation_names)
    return Findings(
        _run(posterior, tolerance),
        _people(posterior),
        {_TYPE_NODE: _type_nodes(posterior)},
        {_RELATION_LINK: _relation_links(posterior)} if has_relations else {},
        tolerance=tolerance / 2 if posterior.solved.diagnostics.residuals else 1e-9,
    )


def with_learned(findings: Findings, log_evidence: Floats, learned: Findings) -> Findings:
    evidence = pl.Series(_PERSON["evidence"], log_evidence)
    return replace(
        findings,
        run={**findings.run, **learned.run},
        people=findings.people.with_columns(evidence, *learned.people.drop("id")),
        nodes={**learned.nodes, **findings.nodes},
        links={**findings.links, **learned.links},
        arrays=learned.arrays,
        notices=[*findings.notices, *learned.notices],
        working=[evidence.name, *learned.people.drop("id").columns],
    )


def _run(posterior: Posterior, tolerance: float) -> dict[str, Any]:
    schema, diagnostics = posterior.schema, posterior.solved.diagnostics
    counts = np.bincount(posterior.solved.methods, minlength=len(METHODS)).tolist()
    used = {method: count for method, count in zip(METHODS, counts, strict=True) if count}
    run: dict[str, Any] = {
        "method": "+".join(used),
        "methods": list(used),
        "methodPeople": list(used.values()),
        "converged": diagnostics.converged,
        "types": list(schema.names),
        "relations": list(schema.relation_names),
        "people": len(posterior.ids),
        "knownPeople": int(posterior.known.sum()),
        "linkedPairs": posterior.network.n_edges,
    }
    if diagnostics.residuals:
        run |= {
            "sweeps": len(diagnostics.residuals),
            "tolerance": tolerance,
            "warmStart": diagnostics.warm_start,
            "progressTrace": list(diagnostics.residuals),
            "progressOf": "largest change in a probability",
        }
    if diagnostics.draws:
        run |= {"draws": diagnostics.draws, "monteCarloError": diagnostics.standard_error}
    if not np.isnan(errors := posterior.solved.errors).any():
        run |= {"meanError": float(errors.mean()), "worstError": float(errors.max())}
    if posterior.joint:
        run["assignmentExact"] = posterior.joint.is_exact
    return run


def _people(posterior: Posterior) -> pl.DataFrame:
    schema, marginals = posterior.schema, posterior.solved.marginals
    columns = [
        posterior.ids.alias("id"),
        *_likeliest(_PERSON["type"], _PERSON["probability"], schema.names, marginals),
        pl.Series(_PERSON["marginals"], marginals),
        pl.Series(_PERSON["known"], posterior.known),
        pl.Series(_PERSON["method"], METHODS).gather(posterior.solved.methods),
        pl.Series(_PERSON["neighbours"], posterior.network.degrees()),
    ]
    columns += map(pl.Series, _plain_names(schema.names), marginals.T)
    if not np.isnan(posterior.solved.errors).any():
        columns.append(pl.Series(_PERSON["error"], posterior.solved.errors))
    for attribute in schema.attributes:
        # With a prefix, so that no attribute can take the place of `id`, `name` or `group`.
        name = f"likely{attribute[0].upper()}{attribute[1:]}"
        of_values = marginals @ schema.holders(attribute)
        columns += _likeliest(name, f"{name}Probability", schema.values(attribute), of_values)
    if posterior.joint:
        assigned = posterior.joint.marginals.argmax(axis=1)
        columns.append(pl.Series(_PERSON["assigned"], schema.names).gather(assigned))
    return pl.DataFrame(columns)


def _plain_names(types: Sequence[str]) -> list[str]:
    """`chanceOfFraud` for the type fraud, so that Cypher can order by it and index it."""
    if len(types) > _MOST_PLAIN:
        return []
    words = [re.findall(r"[^\W_]+", name) for name in types]
    tidy = ["".join(word[0].upper() + word[1:] for word in own) for own in words]
    # Types such as -1 and 1, or A+ and A-, differ only in what was left out.
    apart = all(tidy) and len(set(tidy)) == len(tidy)
    return [f"chanceOf{name}" for name in (tidy if apart else types)]


def _relation_links(posterior: Posterior) -> Links:
    source, target = posterior.network.queried_pairs()
    marginals = posterior.solved.relation_marginals
    columns = [
        posterior.ids.gather(source).alias("start"),
        posterior.ids.gather(target).alias("end"),
        *_likeliest("relation", "probability", posterior.schema.relation_names, marginals),
        pl.Series("probabilities", marginals),
    ]
    return Links("Person", "Person", pl.DataFrame(columns))


def _type_nodes(posterior: Posterior) -> pl.DataFrame:
    marginals, names = posterior.solved.marginals, posterior.schema.names
    best = likeliest(marginals)
    return pl.DataFrame(
        {
            "name": names,
            "expectedPeople": marginals.sum(axis=0),
            "likeliestFor": np.bincount(best, minlength=len(names)),
            "knownPeople": np.bincount(best[posterior.known], minlength=len(names)),
        }
    )


def _likeliest(name: str, top: str, values: Sequence[str], marginals: Floats) -> list[pl.Series]:
    """Two columns: each row's likeliest value, and its probability."""
    best = likeliest(marginals)
    probability = marginals[np.arange(len(best)), best]
    return [pl.Series(name, values, pl.String).gather(best), pl.Series(top, probability)]


def info(record: Record) -> TypesInfo:
    run, propagation, sampling = record.run, None, None
    if "progressTrace" in run:
        residuals = tuple(run["progressTrace"])
        propagation = PropagationInfo(residuals, run["tolerance"], run["warmStart"])
    if "draws" in run:
        sampling = SamplingInfo(run["draws"], run["monteCarloError"])
    return TypesInfo(
        types=tuple(run["types"]),
        relations=tuple(run["relations"]),
        people=run["people"],
        known_people=run["knownPeople"],
        linked_pairs=run["linkedPairs"],
        methods=dict(zip(run["methods"], run["methodPeople"], strict=True)),
        converged=run["converged"],
        propagation=propagation,
        sampling=sampling,
        errors=ErrorInfo(run["meanError"], run["worstError"]) if "meanError" in run else None,
        assignment_exact=run.get("assignmentExact"),
        learning=learning_codec.info(run),
        seed=run["seed"],
        stale=run["stale"],
    )


def type_names(record: Record) -> list[str]:
    return list(record.run["types"])


def people(
    record: Record, fields: Sequence[Field], ids: Sequence[str] | None = None
) -> pl.DataFrame:
    """`id` and these fields, for these people in this order, or for everyone by id.

    `evidence` is the learned log evidence, which only a run that learned has. `assigned` is the
    type in the joint assignment. Only a run whose `info` has `errors` has `error`.
    """
    stored = record.people(ids, [_PERSON[field] for field in fields])
    return stored.rename({_PERSON[field]: field for field in fields})


def marginals(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    """`id, values`: each person's probability of each type."""
    return people(record, ["marginals"], ids).rename({"marginals": "values"})


def learned_evidence(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    """`id, values`: each person's learned log evidence for each type."""
    return people(record, ["evidence"], ids).rename({"evidence": "values"})


def marginals_in(findings: Findings) -> Floats:
    """(people, K), of a run that has just been made."""
    return matrix(findings.people[_PERSON["marginals"]], len(findings.run["types"]))


def type_totals(record: Record) -> pl.DataFrame:
    """`type, expected, likeliest, known`: how many people are of each type, in three senses."""
    return record.nodes(_TYPE_NODE).select(
        type="name", expected="expectedPeople", likeliest="likeliestFor", known="knownPeople"
    )


def relations(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    """`source, target, relation, probability, marginals`, for the pairs that have a belief."""
    return record.links(_RELATION_LINK, ids).select(
        source="start",
        target="end",
        relation="relation",
        probability="probability",
        marginals="probabilities",
    )
