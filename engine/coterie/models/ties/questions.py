"""Questions that a run of ties answers by judging pairs anew."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset, places_in
from coterie.core.errors import InputError, did_you_mean
from coterie.core.job import Job
from coterie.core.spelling import matched
from coterie.core.tables import Table
from coterie.models.ties import candidates, codec
from coterie.models.ties.answers import Explanation
from coterie.models.ties.design import Design
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.predictor import by_cause, probability
from coterie.models.ties.stored_run import READS, StoredRun
from coterie.numerics.arrays import Floats


def predict(run: StoredRun, asked: Table) -> Floats:
    """A row without a kind asks about a tie of any kind."""
    rows = asked.rows
    if rows.is_empty():
        return np.zeros(0)
    few = len(asked.people()) <= 2 and run.record.knows(asked.people()).all()
    data, network = run.around(asked.people().to_list()) if few else run.whole()
    for end in ("source", "target"):
        if len(unknown := rows.filter(~places_in(data.ids, rows[end])[1])):
            raise InputError(
                f"{asked.name}, line {unknown['line'][0]}: nobody in the study has the id "
                f"{unknown[end][0]!r}."
            )
    kinds = list(network.graph.ties)
    numbers = {word: _kind_named(word, kinds) for word in rows["kind"].drop_nulls().unique()}
    kind = rows["kind"].replace_strict(numbers, default=-1, return_dtype=pl.Int32).to_numpy()
    pairs = Pairs(data.numbers(rows["source"]), data.numbers(rows["target"]), kind)
    any_kind, log_rates = pairs[kind < 0], np.empty(len(rows))
    every = Pairs.of_every_kind(any_kind.source, any_kind.target, len(kinds))
    each = run.log_rates(network, every).reshape(-1, len(kinds))
    log_rates[kind < 0] = np.logaddexp.reduce(each, axis=1)
    log_rates[kind >= 0] = run.log_rates(network, pairs[kind >= 0])
    return probability(log_rates)


def between(run: StoredRun, people: Sequence[str]) -> pl.DataFrame:
    data, network, pairs, log_rates = _every_tie(run, people)
    rows = pairs.named(data.ids, list(network.graph.ties))
    rows = rows.with_columns(probability=probability(log_rates), recorded=log_rates == np.inf)
    return rows.sort("probability", descending=True, maintain_order=True)


def explain(run: StoredRun, people: Sequence[str]) -> Explanation:
    """Of the likeliest tie between two people that is not recorded."""
    data, network, pairs, log_rates = _every_tie(run, people)
    if np.isinf(log_rates).all():
        raise InputError(
            f"{' and '.join(people)} are tied already, so no tie of theirs is missing."
        )
    best = int(np.where(np.isinf(log_rates), -np.inf, log_rates).argmax())
    pair, typical = pairs[best : best + 1], codec.typical(run.record)
    design, ends = Design.of(network, pair), (pair.source[0], pair.target[0])
    source, target, kind = pair.named(data.ids, list(network.graph.ties)).row(0)
    shared = np.intersect1d(*(network.adjacency[[end]].indices for end in ends))
    return Explanation(
        source,
        target,
        kind,
        directed=network.directed[pair.kind[0]],
        probability=float(probability(log_rates[best])),
        log_typical=float(typical[-1]),
        effects=by_cause(design.causes, run.predictor.contributions(design) - typical[:-1]),
        degrees=(int(network.degree[ends[0]]), int(network.degree[ends[1]])),
        shared=data.ids.gather(shared).to_list(),
    )


def score(run: StoredRun, rows: Dataset) -> pl.DataFrame:
    """The likeliest missing ties of the people in these rows who are new to the run."""
    record, top = run.record, run.record.settings.ties.top
    newcomers = rows.ids.filter(~record.knows(rows.ids))
    if newcomers.is_empty():
        raise InputError("These rows name nobody who is new to the run.")
    kinds = [kind.name for kind in codec.info(record).kinds]
    for word in rows.ties["kind"].unique():
        _kind_named(word, kinds)
    data = record.data(READS).only(*READS).joined(rows.only(*READS))
    network, new = run.network(data), data.ids.is_in(newcomers.implode()).to_numpy()
    scored = candidates.search(network, run.predictor, np.flatnonzero(new), top, Job())
    kept = scored.leading(top, new)
    pairs = scored.pairs[kept]
    table = pairs.named(data.ids, kinds).with_columns(probability=scored.probability[kept])
    ends = (
        table.select(pl.col(end).alias("person"), pl.all()).filter(
            pl.col(end).is_in(newcomers.implode())
        )
        for end in ("source", "target")
    )
    table = pl.concat(ends).sort("person", -pl.col("probability"), maintain_order=True)
    return table.filter(pl.int_range(pl.len()).over("person") < top)


def _every_tie(run: StoredRun, people: Sequence[str]) -> tuple[Dataset, Network, Pairs, Floats]:
    """Each kind and direction between two people, with its log rate."""
    if people[0] == people[1]:
        raise InputError("A tie joins two different people.")
    codec.degrees(run.record, people)  # It refuses whoever is not in the run.
    data, network = run.around(people)
    first, second = data.numbers(people)[:, None]
    forward = Pairs.of_every_kind(first, second, len(network.directed))
    back = forward[np.array(network.directed)]
    pairs = Pairs.joined([forward, Pairs(back.target, back.source, back.kind)])
    return data, network, pairs, run.log_rates(network, pairs)


def _kind_named(word: str, kinds: list[str]) -> int:
    if (kind := matched(word, kinds)) is None:
        raise InputError(f"The run knows no ties of the kind {word!r}.{did_you_mean(word, kinds)}")
    return kinds.index(kind)
