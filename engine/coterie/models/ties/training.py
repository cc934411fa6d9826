"""Learn what a missing tie looks like, by hiding recorded ones and looking for them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.ties import sampling
from coterie.models.ties.design import Design
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.predictor import Predictor, probability
from coterie.models.ties.traits import Traits
from coterie.numerics.arrays import Floats, Mask
from coterie.numerics.logistic import regress
from coterie.numerics.trees import Examples, Growth, Trees, boost

# Each fold hides so few ties that its network is much like the one that will be asked about.
_HIDDEN_SHARE = 0.1
# The rest are set by hand. On the networks of docs/benchmarks.md, twice the ties gained little.
_ENOUGH_TIES, _MOST_TIES, _MOST_FOLDS = 8_000, 16_000, 10
_DRAWS_FOR_A_TIE, _DRAWS_FOR_THE_TOTAL = 5, 20_000
_GROWTH = Growth(
    num_iterations=100,
    num_leaves=15,
    min_data_in_leaf=60,
    lambda_l2=20,
    max_bin=63,
    feature_fraction=0.5,
    learning_rate=0.15,
    early_stopping_round=10,
)
# The precision of a normal prior on the weight of each standardised column.
_PENALTY = 10.0
_HELD_OUT_EVERY = 6


@dataclass(frozen=True)
class Sample:
    """Hidden ties and drawn pairs, as they looked in the network without those ties."""

    pairs: Pairs
    values: Floats
    tied: Mask


@dataclass(frozen=True)
class Trained:
    """`examples` counts the hidden ties that it learned from."""

    network: Network
    predictor: Predictor
    folds: int
    examples: int


def train(graph: TieGraph, traits: Traits, missing: float, job: Job) -> Trained:
    folds = int(np.clip(np.ceil(_ENOUGH_TIES / (_HIDDEN_SHARE * len(graph))), 1, _MOST_FOLDS))
    samples = job.map(
        lambda fold: _sample(graph, traits, job.rng(1, fold)),
        range(folds),
        "Hiding ties to learn from",
        shared_memory=True,
    )
    job.progress("Learning what a missing tie looks like", None)
    tasks: list[Callable[[], Any]] = [
        partial(_fit, samples, job.seed),
        partial(_whole, graph, traits, job),
    ]
    predictor, network = job.map(operator.call, tasks, shared_memory=True)
    predictor = _scaled(predictor, network, missing, job.rng(2))
    return Trained(network, predictor, folds, sum(int(s.tied.sum()) for s in samples))


def _whole(graph: TieGraph, traits: Traits, job: Job) -> Network:
    network = Network.of(graph, traits, job.rng(0))
    network.prepare()
    return network


def _sample(graph: TieGraph, traits: Traits, rng: np.random.Generator) -> Sample:
    rest, hidden = sampling.hide(graph, _HIDDEN_SHARE, rng)
    network = Network.of(rest, traits, rng)
    hidden = hidden[rng.permutation(len(hidden))[:_MOST_TIES]]
    drawn = sampling.draw(network, max(_DRAWS_FOR_A_TIE * len(hidden), 300), rng)
    pairs = Pairs.joined([hidden, drawn[drawn.are_open(graph)]])
    return Sample(pairs, Design.of(network, pairs).values, np.arange(len(pairs)) < len(hidden))


def _fit(samples: list[Sample], seed: int) -> Predictor:
    pairs = Pairs.joined(sample.pairs for sample in samples)
    values = np.concatenate([sample.values for sample in samples])
    tied = np.concatenate([sample.tied for sample in samples])
    linear, intercept = regress(values, tied, _PENALTY)
    offset = np.column_stack([np.zeros(len(tied)), intercept + linear.logits(values)])
    # A pair may be in several folds, so it is held out in all of them or in none.
    held = (pairs.source + pairs.target) % _HELD_OUT_EVERY == 0
    if held.all() or not held.any():
        return Predictor(linear, Trees(b"", 2), 0.0)
    shown, held_out = (Examples(values[rows], tied[rows], offset[rows]) for rows in (~held, held))
    return Predictor(linear, boost(shown, 2, _GROWTH, seed, held_out), 0.0)


def _scaled(
    predictor: Predictor, network: Network, missing: float, rng: np.random.Generator
) -> Predictor:
    """With the intercept under which all pairs' probabilities add up to the missing ties.

    The sum is estimated from drawn pairs, each weighted by the inverse of its chance.
    """
    drawn = sampling.draw(network, _DRAWS_FOR_THE_TOTAL, rng)
    design = Design.of(network, drawn[drawn.are_open(network.graph)])
    weights = np.exp(-design.chance.sum(axis=1)) / len(drawn)
    # A nearly complete network has no room for so many.
    wanted = min(len(network.graph) * missing / (1 - missing), weights.sum() / 2)
    log_rates, low, high = predictor.log_rates_of(design), -50.0, 50.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        too_few = weights @ probability(log_rates + middle) < wanted
        low, high = (middle, high) if too_few else (low, middle)
    return replace(predictor, intercept=low)
