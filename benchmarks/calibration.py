"""Simulation-based calibration of the sampler (Talts and others, 2018), for both tastes.

Parameters are drawn from the prior and rows from the parameters. If the sampler is right, the
truth's rank among its draws is uniform. A small p-value says that it is not.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from scipy.stats import kstest

from benchmarks.harness import print_table
from benchmarks.simulated_groups import under_shares, under_utility
from coterie.core.job import Job
from coterie.mixture.mcmc.sampler import Chains
from coterie.mixture.params import GroupPrior
from coterie.numerics.arrays import Floats

OPTIONS, MOST_GROUPS = 3, 4


def _quantities(
    groups: Floats, labels: NDArray[np.integer], of_first: dict[str, Floats]
) -> dict[str, Floats]:
    """Of the truth or of each draw. `of_first` has the parameters of the first person's group."""
    occupied = (labels[..., None] == np.arange(MOST_GROUPS)).any(axis=-2).sum(axis=-1)
    return {
        "groups": groups,
        "occupied": occupied,
        "companions": (labels == labels[..., :1]).sum(axis=-1),
        **{name: np.reshape(own, (*groups.shape, -1))[..., 0] for name, own in of_first.items()},
    }


def ranks(taste: str, people: int, sweeps: int, seed: int) -> dict[str, float]:
    """One simulation's ranks, between 0 and 1. Every other one has equal sizes."""
    rng, equal = np.random.default_rng([seed, people]), seed % 2 == 0
    groups = int(rng.integers(1, MOST_GROUPS + 1))
    labels = rng.choice(groups, people, p=None if equal else rng.dirichlet(np.ones(groups)))
    choices = rng.integers(0, 20, people)
    if taste == "utility":
        trials = rng.integers(0, 20, people) * (rng.random(people) < 0.3)
        world = under_utility(rng, labels, OPTIONS, choices, trials)
    else:
        world = under_shares(rng, labels, OPTIONS, choices)
    places = [(block, name) for block, names in world.truth.items() for name in names]
    own = {name: world.truth[block][name][labels[0]] for block, name in places}
    truth = _quantities(np.array(groups), labels, own)

    prior = GroupPrior(1, MOST_GROUPS, equal)
    chain = Chains(world.mixture, None, prior, Job(seed, threads=1), [1 + seed // 2 % MOST_GROUPS])
    chain.warm_up()
    chain.extend(sweeps)
    draws = chain.draws()
    rows = draws.parameters[0, np.arange(draws.labels.shape[1]), draws.labels[0, :, 0]]
    own = {name: rows[:, chain.columns[block][name]] for block, name in places}
    return {
        name: float(np.mean(values < truth[name]) + rng.random() * np.mean(values == truth[name]))
        for name, values in _quantities(draws.groups[0], draws.labels[0], own).items()
    }


def p_values(taste: str, people: int, sweeps: int, simulations: int) -> dict[str, float]:
    found = Job().map(lambda seed: ranks(taste, people, sweeps, seed), range(simulations))
    return {name: kstest([row[name] for row in found], "uniform").pvalue for name in found[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    simulations = parser.parse_args().simulations
    rows = [
        {"model": taste, "people": people, **p_values(taste, people, sweeps, simulations)}
        for taste in ("utility", "shares")
        for people, sweeps in ((8, 1000), (60, 800))
    ]
    print_table(f"P-values that the ranks of {simulations:,} simulations are uniform", rows)


if __name__ == "__main__":
    main()
