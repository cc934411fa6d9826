"""People drawn from the groups model itself, so that the truth behind their rows is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from coterie.models.groups.evidence import Evidence, Floats, Rewards, Shares, Utility

MOST_SPREAD = 0.1
MEAN_CONCENTRATION = 8.0


@dataclass(frozen=True)
class Simulated:
    """`truth` has each parameter by name, with one row a group."""

    evidence: Evidence
    labels: NDArray[np.int64]
    truth: dict[str, Floats]


def own_utilities(rng: np.random.Generator, taste: Floats, spread: Floats) -> Floats:
    drawn = rng.normal(taste, spread[..., None])
    return np.select([drawn <= 0, drawn >= 1], [Utility.LOWEST, Utility.HIGHEST], drawn)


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
    rows = Utility(1.0 * chosen, 1.0 * hits, 1.0 * (tried - hits), MOST_SPREAD)
    truth = {"taste": taste, "spread": spread}
    return Simulated(Evidence(np.ones(people), utility=rows), labels, truth)


def under_shares(
    rng: np.random.Generator, labels: NDArray[np.int64], options: int, choices: NDArray[np.int64]
) -> Simulated:
    """Half of the choices have a reward."""
    people, groups = len(labels), labels.max() + 1
    prior, base = np.linspace(1.5, 0.5, options), np.linspace(-1, 1, options)
    truth = {
        "taste": rng.dirichlet(prior, groups),
        "concentration": rng.exponential(MEAN_CONCENTRATION, groups),
        "reward": rng.normal(base, Rewards.GROUP_DEVIATION, (groups, options)),
    }
    around = (truth["concentration"][:, None] * truth["taste"])[labels]
    chosen = rng.multinomial(choices, [rng.dirichlet(row) for row in around])
    offsets = rng.normal(0, Rewards.OFFSET_DEVIATION, (people, 1))
    tried = rng.binomial(chosen, 0.5)
    hits = rng.binomial(tried, expit(truth["reward"][labels] + offsets))
    evidence = Evidence(
        np.ones(people),
        shares=Shares(csr_array(1.0 * chosen), prior, MEAN_CONCENTRATION),
        rewards=Rewards(csr_array(1.0 * hits), csr_array(1.0 * (tried - hits)), base),
    )
    return Simulated(evidence, labels, truth)
