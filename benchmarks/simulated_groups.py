"""People drawn from the groups model itself, so that the truth behind their rows is known."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.rewards import GROUP_SD, OFFSET_SD, Rewards
from coterie.mixture.families.utility import Utility
from coterie.mixture.families.utility_integrals import HIGHEST, LOWEST
from coterie.mixture.model import Mixture
from coterie.mixture.params import Params
from coterie.numerics.arrays import Floats

MOST_SPREAD = 0.1
MEAN_CONCENTRATION = 8.0


@dataclass(frozen=True)
class Simulated:
    """`truth` has each parameter by block and name, with one row a group."""

    mixture: Mixture
    labels: NDArray[np.int64]
    truth: Params


def names(options: int) -> pl.Series:
    return pl.Series("option", [f"o{number}" for number in range(options)])


def own_utilities(rng: np.random.Generator, taste: Floats, spread: Floats) -> Floats:
    drawn = rng.normal(taste, spread[..., None])
    return np.select([drawn <= 0, drawn >= 1], [LOWEST, HIGHEST], drawn)


def under_utility(
    rng: np.random.Generator,
    labels: NDArray[np.int64],
    options: int,
    choices: int | NDArray[np.int64],
    trials: int | NDArray[np.int64],
    taste: Floats | None = None,
) -> Simulated:
    """`choices` and `trials` are how many of each a person has."""
    people, groups = len(labels), labels.max() + 1
    taste = rng.random((groups, options)) if taste is None else taste
    spread = rng.uniform(0, MOST_SPREAD, groups)
    utility = own_utilities(rng, taste[labels], spread[labels])
    chosen = rng.multinomial(choices, utility / utility.sum(axis=1, keepdims=True))
    tried = rng.multinomial(trials, np.full(options, 1 / options), size=people)
    hits = rng.binomial(tried, utility)
    rows = Utility((), names(options), 1.0 * chosen, 1.0 * hits, 1.0 * (tried - hits), MOST_SPREAD)
    truth = {"utility": {"taste": taste, "spread": spread}}
    return Simulated(Mixture.of(np.ones(people), rows), labels, truth)


def under_shares(
    rng: np.random.Generator, labels: NDArray[np.int64], options: int, choices: NDArray[np.int64]
) -> Simulated:
    """Half of the choices have a reward."""
    people, groups = len(labels), labels.max() + 1
    prior, base = np.linspace(1.5, 0.5, options), np.linspace(-1, 1, options)
    taste, concentration = rng.dirichlet(prior, groups), rng.exponential(MEAN_CONCENTRATION, groups)
    log_odds = rng.normal(base, GROUP_SD, (groups, options))
    around = (concentration[:, None] * taste)[labels]
    chosen = rng.multinomial(choices, [rng.dirichlet(row) for row in around])
    offsets = rng.normal(0, OFFSET_SD, (people, 1))
    tried = rng.binomial(chosen, 0.5)
    hits = rng.binomial(tried, expit(log_odds[labels] + offsets))
    mixture = Mixture.of(
        np.ones(people),
        DirichletMultinomial(
            (), names(options), csr_array(1.0 * chosen), prior, MEAN_CONCENTRATION
        ),
        Rewards((), names(options), csr_array(1.0 * hits), csr_array(1.0 * (tried - hits)), base),
    )
    truth = {
        "shares": {"taste": taste, "concentration": concentration},
        "rewards": {"log_odds": log_odds},
    }
    return Simulated(mixture, labels, truth)
