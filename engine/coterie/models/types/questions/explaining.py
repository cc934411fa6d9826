"""Why a person's likeliest type beats the next one, as a sum of log odds."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.findings import matrix
from coterie.models.types import learning
from coterie.models.types.evidence import belief_logs
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.messages import strengths
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.models.types.schema import Schema, matched
from coterie.numerics.arrays import Reals, likeliest, log, normalised

_MOST_LEFT_OUT = 12
_LINKS_SEARCHED, _LEARNED_STEPS = 3_000, 3
_TEXT = dict.fromkeys(("source", "name", "detail"), pl.String())


@dataclass(frozen=True)
class Explanation:
    """rows: `source, name, detail, effect`, whose effects add up to log(P(best) / P(rival)).

    chain: rows of `person, type, strength` from the person to a known label, if one is in reach.
    """

    best: int
    rival: int
    marginal: Reals
    rows: pl.DataFrame
    chain: pl.DataFrame


def explain(reader: Reader, person: str) -> Explanation:
    near = reader.around([person], _LINKS_SEARCHED)
    learned = None
    if reader.record.run.get("learned"):
        learned = learning.contributions(reader.record, person)
    parts = [_own(near, person, learned), _beliefs(near, person), _neighbours(near, person)]
    rows, logs = pl.concat([rows for rows, _ in parts]), np.concatenate([logs for _, logs in parts])
    marginal = near.marginals[near.number(person)]
    best = int(likeliest(marginal))
    ranked = np.lexsort((-logs.sum(axis=0), -marginal.round(12)))
    rival = int(ranked[ranked != best][0])
    effects = np.nan_to_num(logs[:, best] - logs[:, rival], posinf=np.inf, neginf=-np.inf)
    rows = rows.with_columns(effect=pl.Series(effects))
    if (
        marginal[rival] > 0
        and abs(rest := log(marginal[best] / marginal[rival]) - effects.sum()) > 1e-9
    ):
        loops = {"source": "loops", "name": None, "detail": "neighbours who hear of each other"}
        rows = pl.concat([rows, pl.DataFrame(loops | {"effect": rest}, rows.schema)])
    return Explanation(best, rival, marginal, rows, _chain(reader, near, person, learned))


def _own(
    near: Surroundings, person: str, learned: pl.DataFrame | None
) -> tuple[pl.DataFrame, Reals]:
    prior = log(near.schema.prior)
    if learned is None:
        return pl.DataFrame([("prior", None, None)], _TEXT, orient="row"), prior[None]
    logs = matrix(learned["effect"], len(prior))
    logs[0, prior == -np.inf] = -np.inf
    return learned.select(*_TEXT), logs


def _beliefs(near: Surroundings, person: str) -> tuple[pl.DataFrame, Reals]:
    beliefs = near.data.beliefs.filter(person=near.number(person))
    beliefs = beliefs.sort(beliefs.columns)
    rows = [
        ("belief", variable, _weighted(value, weight))
        for _, variable, value, weight in beliefs.iter_rows()
    ]
    return pl.DataFrame(rows, _TEXT, orient="row"), belief_logs(beliefs, near.schema)


def _weighted(claim: str, weight: float | None) -> str:
    return (
        f"{claim}, certain"
        if weight is None
        else f"{claim} ×{weight:g}"
        if weight
        else f"not {claim}"
    )


def _neighbours(near: Surroundings, person: str) -> tuple[pl.DataFrame, Reals]:
    """Each one's message; where inference is exact, what leaving their link out changes."""
    network, own = near.network, near.number(person)
    senders = np.concatenate([network.first, network.second])
    arriving = np.roll(senders, network.edges) == own
    others, logs = senders[arriving], near.messages.sent[arriving]
    free = np.flatnonzero(near.marginals[others].max(axis=1, initial=0) < 1)
    exact = near.aim and near.people["typeMethod"][own] in ("exact", "pgmpy")
    if exact and 0 < len(free) <= _MOST_LEFT_OUT:
        cases = [Facts(unlinked=(person, other)) for other in near.data.ids.gather(others[free])]
        without = near.under(cases)[:, own]
        change = log(near.marginals[own]) - log(np.where(without > 0, without, 1))
        logs[free] = np.where(
            without > 0, change, logs[free] - logs[free].max(axis=1, keepdims=True)
        )
    # A message's floor stands for 0.
    logs[logs < -690] = -np.inf if near.marginals[own].min() == 0 else -690
    details = _links_of(near, own)
    rows = [("neighbour", near.data.ids[other], details[other]) for other in others.tolist()]
    return pl.DataFrame(rows, _TEXT, orient="row"), logs


def _links_of(near: Surroundings, own: int) -> dict[int, str]:
    """The rows between this person and each neighbour, in a few words."""
    said: dict[int, dict[str, None]] = {}
    touching = (pl.col("source") == own) | (pl.col("target") == own)
    for rows, is_tie in ((near.data.relations, False), (near.data.ties, True)):
        for source, target, name, weight in rows.filter(touching).sort(rows.columns).iter_rows():
            words = name if is_tie else _weighted(name, weight)
            if target == own and not _is_mutual(near.schema, name, is_tie):
                words += " (from them)"
            said.setdefault(source + target - own, {})[words] = None
    return {other: "; ".join(words) for other, words in said.items()}


def _is_mutual(schema: Schema, name: str, is_tie: bool) -> bool:
    if is_tie:
        return matched(name, schema.ties) not in schema.directed
    holds = schema.relations == schema.relation_number(name)
    return bool(np.array_equal(holds, holds.T))


def _chain(
    reader: Reader, near: Surroundings, person: str, learned: pl.DataFrame | None
) -> pl.DataFrame:
    """A chain that backs the answer, by declared links or else learned ties; failing that, any."""
    path: list[tuple[str, float]] = []
    if reader.record.run["knownPeople"] and not near.people["typeKnown"][near.number(person)]:
        path = _strongest(person, _declared_steps(near, backing_only=True), len(near.data))
        if not path and learned is not None:
            path = _strongest(person, _learned_steps(reader, person, learned), _LEARNED_STEPS)
        path = path or _strongest(person, _declared_steps(near, backing_only=False), len(near.data))
    steps = pl.DataFrame(path, {"person": pl.String, "strength": pl.Float64}, orient="row")
    types = reader.record.people(steps["person"].to_list(), ["type"])["type"] if path else None
    return steps.select("person", type=types, strength="strength")


Steps = Callable[[str], Iterator[tuple[str, float, bool]]]
"""A person's neighbours, each with the strength of the link and whether their type is known."""


def _declared_steps(near: Surroundings, *, backing_only: bool) -> Steps:
    ids, known, network = near.data.ids.to_list(), near.people["typeKnown"].to_list(), near.network
    senders = np.concatenate([network.first, network.second])
    receivers, said = np.roll(senders, network.edges), normalised(near.messages.sent)
    backing = said[np.arange(len(said)), likeliest(near.marginals)[receivers]] > 1 / network.types
    backing |= not backing_only
    links = np.stack([receivers, senders], axis=1)[backing].tolist()
    steps: dict[str, list[tuple[str, float, bool]]] = {}
    for (one, other), strength in zip(links, np.tile(strengths(network), 2)[backing], strict=True):
        steps.setdefault(ids[one], []).append((ids[other], strength, known[other]))
    return lambda person: iter(steps.get(person, ()))


def _learned_steps(reader: Reader, start: str, own: pl.DataFrame) -> Steps:
    def steps(person: str) -> Iterator[tuple[str, float, bool]]:
        rows = own if person == start else learning.contributions(reader.record, person)
        rows = rows.filter(source="neighbour")
        found = reader.record.people([person, *rows["name"]], ["type", "typeKnown"])
        logs = matrix(rows["effect"], len(reader.schema))
        pull = np.tanh(logs[:, reader.schema.number(found["type"][0])] - logs.mean(axis=1))
        return zip(rows["name"], pull, found["typeKnown"][1:], strict=True)

    return steps


def _strongest(start: str, steps: Steps, most_visits: int) -> list[tuple[str, float]]:
    """Dijkstra's search for the path to a known person whose strengths have the largest product."""
    waiting = [(-1.0, False, start, start)]
    before: dict[str, tuple[str, float]] = {}
    while waiting:
        strength, unknown, person, previous = heapq.heappop(waiting)
        is_known = not unknown and person != start
        if person in before or (len(before) >= most_visits and not is_known):
            continue
        before[person] = previous, -strength
        if is_known:
            path = [person]
            while path[-1] != start:
                path.append(before[path[-1]][0])
            return [(step, before[step][1]) for step in reversed(path)]
        for other, pull, known in steps(person):
            if pull > 1e-9 and other not in before:
                heapq.heappush(waiting, (strength * min(pull, 1), not known, other, person))
    return []
