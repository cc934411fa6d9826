"""What to find out next: the sum, over everyone, of what an answer would tell about their type."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from coterie.models.types import learning
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.mrf.options import Budget, Stopping
from coterie.mrf.reference_bp import coupling_strengths
from coterie.numerics.arrays import Floats

# Chosen by hand, for time. They decide which questions are scored, and on how many links.
_EVERY_PAIR_UP_TO = 12
_CANDIDATES_A_PLACE = 3
_LINKS = 300
_ROUGHLY = Stopping(standard_error=0.02, min_scans=100, mean_error=0.05, worst_error=0.2)
_BRIEFLY = Budget(exact=1e7, checking=1e7, ample=5e7, sampling=5e8)
_COLUMNS = {"ask": pl.String, "person": pl.String, "other": pl.String, "information": pl.Float64}

Row = tuple[str, str, str | None, float]


def suggest(reader: Reader, top: int) -> pl.DataFrame:
    """Rows of `ask, person, other, information`; `ask` is type or relation. In nats."""
    if reader.info.learning and not reader.info.linked_pairs:
        best = learning.information(reader.record, top).head(top)
        return (
            best.with_columns(ask=pl.lit("type"), other=None)
            .select(*_COLUMNS)
            .cast(pl.Schema(_COLUMNS))
        )
    everyone = reader.everyone
    unsure = everyone.data.ids.filter(everyone.marginals.max(axis=1) < 1).to_list()
    has_relations = bool(reader.schema.relation_names)
    if len(unsure) <= _EVERY_PAIR_UP_TO:
        pairs = list(combinations(unsure, 2)) if has_relations else []
        rows = list(_informations(_around(reader, unsure), unsure, pairs)) if unsure else []
    else:
        people, pairs = _candidates(everyone, _CANDIDATES_A_PLACE * top, top * has_relations)
        rows = [row for one in people for row in _informations(_around(reader, [one]), [one], [])]
        rows += [row for two in pairs for row in _informations(_around(reader, two), [], [two])]
    table = pl.DataFrame(rows, _COLUMNS, orient="row").filter(pl.col("information") > 1e-9)
    return table.sort(-pl.col("information").round(9), "person", "other").head(top)


def _around(reader: Reader, people: Sequence[str]) -> Surroundings:
    """There are many candidates, so the parts are small, and are sampled only roughly."""
    whole = reader.info.stale or reader.info.linked_pairs <= _LINKS
    near = reader.components_of(people) if whole else reader.near(people, _LINKS)
    methods = near.people["method"].gather(near.data.numbers(people))
    if near.options and near.people["method"].is_in(["exact", "pgmpy"]).all():
        return near
    if (methods == "propagation").all():
        return replace(near, options=None)
    options = reader.sampling if (methods == "sampling").any() else reader.options
    return replace(near, options=replace(options, stopping=_ROUGHLY, budget=_BRIEFLY))


def _entropy(probabilities: Floats) -> Floats:
    entropy: Floats = -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=-1)
    return entropy


def _candidates(
    everyone: Surroundings, people: int, pairs: int
) -> tuple[list[str], list[tuple[str, str]]]:
    """By a rough guess: one's own entropy, and that of those within three links, fading by link."""
    network, ids, entropy = everyone.network, everyone.data.ids, _entropy(everyone.marginals)
    fading = coupling_strengths(network) ** 2
    first, second, open_ = network.first, network.second, entropy / np.log(network.n_states)
    reach, forth, back = np.ones(len(entropy)), 0 * fading, 0 * fading
    for _ in range(3):
        forth, back = (
            fading * open_[first] * (reach[first] - back),
            fading * open_[second] * (reach[second] - forth),
        )
        reach = (
            np.ones(len(entropy))
            + np.bincount(second, forth, len(entropy))
            + np.bincount(first, back, len(entropy))
        )
    guess = entropy * reach
    best = np.argsort(-guess, kind="stable")[: min(people, np.count_nonzero(guess))]
    edges = np.argsort(-np.minimum(guess[first], guess[second]), kind="stable")[:pairs]
    ends = zip(ids.gather(first[edges]), ids.gather(second[edges]), strict=True)
    return ids.gather(best).to_list(), list(ends)


def _informations(
    near: Surroundings, people: Sequence[str], pairs: Sequence[tuple[str, str]]
) -> Iterator[Row]:
    schema = near.schema
    clamped = list(dict.fromkeys([*people, *(source for source, _ in pairs)]))
    probabilities = dict(zip(clamped, near.marginals[near.data.numbers(clamped)], strict=True))
    outcomes = _outcomes(near, [Facts().with_each_type(one, probabilities[one]) for one in clamped])
    by_person = dict(zip(clamped, outcomes, strict=True))
    for person in people:
        yield "type", person, None, _information(probabilities[person], by_person[person])
    odds: list[Floats] = []
    for source, target in pairs:
        possible = probabilities[source] > 0
        joint = probabilities[source][possible, None] * by_person[source][:, near.number(target)]
        odds.append(np.bincount(schema.relations[possible].ravel(), joint.ravel()).astype(float))
    cases = [
        [Facts().with_relation(*pair, schema.relation_names[r]) for r in np.flatnonzero(own)]
        for pair, own in zip(pairs, odds, strict=True)
    ]
    for pair, own, outcome in zip(pairs, odds, _outcomes(near, cases), strict=True):
        yield "relation", *pair, _information(own, outcome)


def _outcomes(near: Surroundings, questions: Sequence[Sequence[Facts]]) -> list[Floats]:
    """For each question, everyone's marginals after each answer; 0 after an impossible one."""
    marginals = np.nan_to_num(near.under([case for cases in questions for case in cases]))
    return np.split(marginals, np.cumsum([len(cases) for cases in questions], dtype=int))[:-1]


def _information(probabilities: Floats, outcomes: Floats) -> float:
    weights = probabilities[probabilities > 0] * outcomes.any(axis=(1, 2))
    weights /= weights.sum()
    before = _entropy(np.tensordot(weights, outcomes, 1)).sum()
    return float(before - weights @ _entropy(outcomes).sum(axis=1))
