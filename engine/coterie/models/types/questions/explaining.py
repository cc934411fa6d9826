"""Why a person's likeliest type beats the next one, as a sum of log odds."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.core.findings import matrix
from coterie.core.spelling import matched
from coterie.models.types import codec, learning
from coterie.models.types.evidence import belief_logs
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.models.types.schema import Schema
from coterie.mrf.reference_bp import coupling_strengths
from coterie.numerics.arrays import Floats, likeliest, log, softmax

# Chosen by hand, for time: each link that is left out costs one more exact inference.
_MOST_LEFT_OUT = 12
_LINKS_SEARCHED, _LEARNED_STEPS = 3_000, 3
LOG_MESSAGE_FLOOR = -690  # `reference_bp` adds 1e-300 to each message
_TEXT = dict.fromkeys(("source", "name", "detail"), pl.String())


@dataclass(frozen=True)
class Statement:
    """A row of the study: a belief's value, a relation or a kind of tie, with its weight.

    incoming: whether it runs from the neighbour to the person, where the direction matters.
    """

    value: str
    weight: float | None
    is_tie: bool = False
    incoming: bool = False


@dataclass(frozen=True)
class Explanation:
    """`best` and `rival` are the places of the two likeliest types in `marginal`.

    rows: `source, name, detail, effect`, whose effects add up to log(P(best) / P(rival)). The
        source `loops` is what neighbours do only together. Only learned evidence has a `detail`.
    statements: for each of the rows, the beliefs and declared ties behind it.
    chain: rows of `person, type, strength` from the person to a known label, if one is in reach.
    """

    best: int
    rival: int
    marginal: Floats
    rows: pl.DataFrame
    statements: Sequence[Sequence[Statement]]
    chain: pl.DataFrame


class _Term(NamedTuple):
    """One addend of a person's log marginal, (K,)."""

    source: str
    name: str | None
    log_weights: Floats
    detail: str | None = None
    statements: Sequence[Statement] = ()


def explain(reader: Reader, person: str) -> Explanation:
    # A sampled person is explained from stored marginals, so nothing needs to be inferred again.
    sampled = codec.people(reader.record, ["method"], [person])["method"].item() == "sampling"
    read = reader.near if sampled and not reader.is_small else reader.around
    near = read([person], _LINKS_SEARCHED)
    learned = None
    if reader.info.learning:
        learned = learning.contributions(reader.record, person)
    terms = [*_prior(near, learned), *_beliefs(near, person)]
    if reader.info.linked_pairs:
        terms += _neighbours(near, person)
    logs = np.array([term.log_weights for term in terms])
    marginal = near.marginals[near.number(person)]
    best = int(likeliest(marginal))
    ranked = np.lexsort((-logs.sum(axis=0), -marginal.round(12)))
    rival = int(ranked[ranked != best][0])
    effects = np.nan_to_num(logs[:, best] - logs[:, rival], posinf=np.inf, neginf=-np.inf)
    if marginal[rival] > 0:
        rest = log(marginal[best] / marginal[rival]) - effects.sum()
        if abs(rest) > 1e-9:
            terms.append(_Term("loops", None, rest * (np.arange(len(marginal)) == best)))
            effects = np.append(effects, rest)
    rows = pl.DataFrame([(t.source, t.name, t.detail) for t in terms], _TEXT, orient="row")
    return Explanation(
        best,
        rival,
        marginal,
        rows.with_columns(effect=effects),
        [term.statements for term in terms],
        _chain(reader, near, person, learned),
    )


def _prior(near: Surroundings, learned: pl.DataFrame | None) -> list[_Term]:
    """The prior, or the learned evidence that stands in for it."""
    prior = log(near.schema.prior)
    if learned is None:
        return [_Term("prior", None, prior)]
    logs = matrix(learned["effect"], len(prior))
    logs[0, prior == -np.inf] = -np.inf
    rows = zip(learned.select(*_TEXT).iter_rows(), logs, strict=True)
    return [_Term(source, name, own, detail) for (source, name, detail), own in rows]


def _beliefs(near: Surroundings, person: str) -> list[_Term]:
    beliefs = near.data.beliefs.filter(person=near.number(person))
    beliefs = beliefs.sort(beliefs.columns)
    rows = zip(beliefs.iter_rows(), belief_logs(beliefs, near.schema), strict=True)
    return [
        _Term("belief", variable, own, statements=[Statement(value, weight)])
        for (_, variable, value, weight, *_), own in rows
    ]


def _neighbours(near: Surroundings, person: str) -> list[_Term]:
    """Each one's message; where inference is exact, what leaving their link out changes."""
    network, own = near.network, near.number(person)
    senders = np.concatenate([network.first, network.second])
    arriving = np.roll(senders, network.n_edges) == own
    others, logs = senders[arriving], near.messages.sent[arriving]
    free = np.flatnonzero(near.marginals[others].max(axis=1, initial=0) < 1)
    exact = near.options and near.people["method"][own] in ("exact", "pgmpy")
    if exact and 0 < len(free) <= _MOST_LEFT_OUT:
        cases = [Facts(unlinked=(person, other)) for other in near.data.ids.gather(others[free])]
        without = near.under(cases)[:, own]
        change = log(near.marginals[own]) - log(np.where(without > 0, without, 1))
        logs[free] = np.where(
            without > 0, change, logs[free] - logs[free].max(axis=1, keepdims=True)
        )
    has_zero = near.marginals[own].min() == 0
    logs[logs < LOG_MESSAGE_FLOOR] = -np.inf if has_zero else LOG_MESSAGE_FLOOR
    statements = _statements_by_neighbour(near, own)
    return [
        _Term("neighbour", near.data.ids[other], message, statements=statements[other])
        for other, message in zip(others.tolist(), logs, strict=True)
    ]


def _statements_by_neighbour(near: Surroundings, own: int) -> dict[int, list[Statement]]:
    found: dict[int, list[Statement]] = {}
    touching = (pl.col("source") == own) | (pl.col("target") == own)
    for rows, is_tie in ((near.data.relations, False), (near.data.ties, True)):
        linking = rows.filter(touching).sort(rows.columns)
        for source, target, name, weight, *_ in linking.iter_rows():
            incoming = target == own and not _is_mutual(near.schema, name, is_tie)
            statement = Statement(name, weight, is_tie, incoming)
            found.setdefault(source if target == own else target, []).append(statement)
    return found


def _is_mutual(schema: Schema, name: str, is_tie: bool) -> bool:
    if is_tie:
        return matched(name, schema.ties) not in schema.directed
    holds = schema.relations == schema.relation_number(name)
    return bool(np.array_equal(holds, holds.T))


def _chain(
    reader: Reader, near: Surroundings, person: str, learned: pl.DataFrame | None
) -> pl.DataFrame:
    """A chain that backs the answer, by declared links or else learned ties; failing that, any."""

    def declared(*, backing_only: bool) -> list[tuple[str, float]]:
        if not reader.info.linked_pairs:
            return []
        return _strongest(person, _declared_steps(near, backing_only=backing_only), len(near.data))

    path: list[tuple[str, float]] = []
    if reader.info.known_people and not near.people["known"][near.number(person)]:
        path = declared(backing_only=True)
        if not path and learned is not None:
            path = _strongest(person, _learned_steps(reader, person, learned), _LEARNED_STEPS)
        path = path or declared(backing_only=False)
    steps = pl.DataFrame(path, {"person": pl.String, "strength": pl.Float64}, orient="row")
    types = (
        codec.people(reader.record, ["type"], steps["person"].to_list())["type"] if path else None
    )
    return steps.select("person", type=types, strength="strength")


Steps = Callable[[str], Iterator[tuple[str, float, bool]]]
"""A person's neighbours, each with the strength of the link and whether their type is known."""


def _declared_steps(near: Surroundings, *, backing_only: bool) -> Steps:
    ids, known, network = near.data.ids.to_list(), near.people["known"].to_list(), near.network
    senders = np.concatenate([network.first, network.second])
    receivers, said = np.roll(senders, network.n_edges), softmax(near.messages.sent)
    backing = (
        said[np.arange(len(said)), likeliest(near.marginals)[receivers]] > 1 / network.n_states
    )
    backing |= not backing_only
    links = np.stack([receivers, senders], axis=1)[backing].tolist()
    steps: dict[str, list[tuple[str, float, bool]]] = {}
    for (one, other), strength in zip(
        links, np.tile(coupling_strengths(network), 2)[backing], strict=True
    ):
        steps.setdefault(ids[one], []).append((ids[other], strength, known[other]))
    return lambda person: iter(steps.get(person, ()))


def _learned_steps(reader: Reader, start: str, own: pl.DataFrame) -> Steps:
    def steps(person: str) -> Iterator[tuple[str, float, bool]]:
        rows = own if person == start else learning.contributions(reader.record, person)
        rows = rows.filter(source="neighbour")
        found = codec.people(reader.record, ["type", "known"], [person, *rows["name"]])
        logs = matrix(rows["effect"], len(reader.schema))
        pull = np.tanh(logs[:, reader.schema.number(found["type"][0])] - logs.mean(axis=1))
        return zip(rows["name"], pull, found["known"][1:], strict=True)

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
