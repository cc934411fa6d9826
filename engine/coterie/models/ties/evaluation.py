"""How well hidden ties are found again, beside the usual scores of link prediction."""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.ties import candidates, sampling, walks
from coterie.models.ties.inference import FEWEST_TIES, encoded
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.training import train
from coterie.numerics.arrays import Floats, Mask
from coterie.numerics.metrics import calibration_error, score_table
from coterie.settings import Settings

_MOST_ASKED, _RIVALS = 3_000, 20


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    graph, traits = encoded(data, settings)
    rest, hidden = sampling.hide(graph, hide, job.rng(5))
    if len(rest) < FEWEST_TIES:
        raise InputError(
            f"{len(graph)} ties are too few to hide {hide:.0%} and learn from the rest."
        )
    trained = train(rest, traits, len(hidden) / len(graph), job)
    network, predictor = trained.network, trained.predictor
    asked, counts = _contests(graph, network, hidden, job.rng(6))
    found = candidates.search(network, predictor, np.arange(len(data)), settings.ties.top, job)
    tied = found.pairs.are_in(graph)
    scores = {"coterie": (predictor.log_rates(network, asked, job), found.probability)}
    in_contests, in_search = _baselines(network, asked), _baselines(network, found.pairs)
    scores |= {name: (in_contests[name], in_search[name]) for name in in_contests}
    # Equal scores are put in a random order, and not in Coterie's.
    lots, measures = job.rng(7).random(len(tied)), {}
    for name, (contests, searched) in scores.items():
        first = np.lexsort([lots, -searched])[: len(hidden)]
        measures[name] = _ranks(contests.reshape(counts.shape), counts)
        measures[name]["precision"] = float(tied[first].mean())
    first = np.arange(min(len(hidden), len(tied)))
    measures["coterie"]["calibration_error"] = calibration_error(
        found.probability[first], tied[first]
    )
    return score_table("ties", measures)


def _contests(
    graph: TieGraph, network: Network, hidden: Pairs, rng: np.random.Generator
) -> tuple[Pairs, Mask]:
    """Hidden ties, each followed by rivals for its target, and which of those truly have no tie.

    Half of the rivals are two or three steps from the source, and half are anyone.
    """
    hidden = hidden[rng.permutation(len(hidden))[:_MOST_ASKED]]
    hidden = hidden.turned(
        ~np.array(network.directed)[hidden.kind] & (rng.random(len(hidden)) < 0.5)
    )
    targets = rng.integers(graph.people, size=(len(hidden), 1 + _RIVALS))
    targets[:, 0], tied = hidden.target, network.degree[hidden.source] > 0
    for rival in range(1, 1 + _RIVALS // 2):
        targets[tied, rival] = sampling.walk(network, hidden.source[tied], 2 + rival % 2, rng)
    asked = Pairs(
        hidden.source.repeat(1 + _RIVALS), targets.ravel(), hidden.kind.repeat(1 + _RIVALS)
    )
    return asked, asked.are_open(graph).reshape(targets.shape)


def _ranks(scores: Floats, is_rival: Mask) -> dict[str, float]:
    """A rival with the same score counts as half ahead."""
    ahead = (((scores > scores[:, :1]) + (scores == scores[:, :1]) / 2) * is_rival).sum(axis=1)
    return {
        "auc": float(1 - ahead.sum() / max(is_rival.sum(), 1)),
        "mean_reciprocal_rank": float((1 / (1 + ahead)).mean()),
    }


def _baselines(network: Network, pairs: Pairs) -> dict[str, Floats]:
    degree, ties = network.degree, network.adjacency
    weights = np.column_stack([1 / np.log(np.maximum(degree, 2)), np.ones(len(degree))])
    adamic_adar, common = walks.paths_either_way(pairs.source, pairs.target, ties, ties, weights).T
    return {
        "Adamic-Adar": adamic_adar,
        "common neighbours": common,
        "product of degrees": degree[pairs.source] * degree[pairs.target],
    }
