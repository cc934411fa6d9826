"""A whole run of ties."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import Findings, Notice
from coterie.core.job import Job
from coterie.core.spelling import matched
from coterie.core.words import counted
from coterie.encoding.ties import TieGraph, tie_kinds
from coterie.models.ties import answers, candidates, codec
from coterie.models.ties.design import Design
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.predictor import by_cause
from coterie.models.ties.training import Trained, train
from coterie.models.ties.traits import Traits
from coterie.numerics.arrays import Floats
from coterie.settings import Settings

# Set by hand. A fold hides one of the fewest ties, and twenty of the few.
FEWEST_TIES, _FEW_TIES = 10, 200
_PAIRS_DESCRIBED = 200


def fit(data: Dataset, settings: Settings, job: Job) -> Findings:
    graph, traits = encoded(data, settings)
    trained = train(graph, traits, settings.ties.missing, job)
    network, predictor, top = trained.network, trained.predictor, settings.ties.top
    scored = candidates.search(network, predictor, np.arange(len(data)), top, job)
    kept = scored.leading(top, np.ones(len(data), np.bool_))
    # Someone who misses many ties has more than their share of the likeliest of all.
    kept[: len(data)] = True
    likely, typical = scored.pairs[kept], _typical(trained, job.rng(3))
    some = Design.of(network, likely[job.rng(4).permutation(len(likely))[:_PAIRS_DESCRIBED]])
    effects = predictor.contributions(some) - typical[:-1]
    info = answers.RunInfo(
        people=len(data),
        kinds=[answers.KindInfo(kind, t.directed, len(t)) for kind, t in graph.ties.items()],
        features=list(dict.fromkeys([*traits.features.used, *traits.places])),
        missing=settings.ties.missing,
        folds=trained.folds,
        examples=trained.examples,
        trees=len(predictor.trees),
        blocks=network.geometry.affinity.shape[1],
        scored=len(scored.pairs),
        exhaustive=scored.exhaustive,
        importance=by_cause(some.causes, effects, signed=False),
    )
    rows = likely.named(data.ids, list(graph.ties)).with_columns(
        probability=scored.probability[kept]
    )
    notices = list(_notices(data, graph, traits))
    return codec.findings(data.ids, info, network, predictor, typical, rows, notices)


def encoded(data: Dataset, settings: Settings) -> tuple[TieGraph, Traits]:
    named, kinds = settings.ties.directed, tie_kinds(data.ties)
    for kind in named or ():
        if kinds and matched(kind, kinds) is None:
            hint = did_you_mean(kind, kinds)
            raise InputError(f"`directed` names {kind!r}, but no tie is of that kind.{hint}")
    elsewhere = [*settings.types.directed, *settings.groups.directed]
    graph = TieGraph.of(data, elsewhere if named is None else named)
    if len(graph) < FEWEST_TIES:
        raise InputError(
            f"The study has {counted(len(graph), 'tie')}. Learning what a missing tie looks like "
            f"takes at least {FEWEST_TIES} recorded ones."
        )
    return graph, Traits.of(data, settings.features)


def _typical(trained: Trained, rng: np.random.Generator) -> Floats:
    """The mean contributions over pairs of any two people, and then their mean log rate."""
    network, predictor = trained.network, trained.predictor
    source, step = rng.integers(network.graph.people - 1, size=(2, _PAIRS_DESCRIBED))
    kinds = rng.choice(len(network.directed), _PAIRS_DESCRIBED, p=network.totals.shares)
    design = Design.of(network, Pairs(source, (source + step + 1) % network.graph.people, kinds))
    parts = predictor.contributions(design).mean(axis=0)
    return np.append(parts, predictor.log_rates_of(design).mean())


def _notices(data: Dataset, graph: TieGraph, traits: Traits) -> Iterator[Notice]:
    if len(graph) < _FEW_TIES:
        yield answers.FewTies(len(graph))
    if one_way := _look_directed(data, graph):
        yield answers.LooksDirected(one_way)
    if traits.features.left:
        yield answers.FeaturesLeftOut(traits.features.left)


def _look_directed(data: Dataset, graph: TieGraph) -> list[str]:
    """Undirected kinds with many pairs that are listed both ways, and many that are not."""
    found = []
    for kind, words in tie_kinds(data.ties, graph.ties).items():
        if kind in graph.ties and not graph.ties[kind].directed:
            counts = pl.col("weight").ne_missing(0) & (pl.col("source") != pl.col("target"))
            rows = data.ties.filter(counts, pl.col("kind").is_in(words))
            if 1.05 < rows.n_unique(["source", "target"]) / len(graph.ties[kind]) < 1.95:
                found.append(kind)
    return found
