"""Simulation-based calibration of the sampler (Talts and others, 2018), for each family.

Parameters are drawn from the prior and rows from the parameters. If the sampler is right, the
truth's rank among its draws is uniform. A small p-value says that it is not.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from scipy.stats import kstest

from benchmarks.harness import print_table
from benchmarks.simulated_features import FEATURES, with_features
from benchmarks.simulated_groups import Simulated, under_shares, under_utility
from coterie.core.job import Job
from coterie.mixture.mcmc.sampler import Chains
from coterie.mixture.params import GroupPrior
from coterie.numerics.arrays import Floats

OPTIONS, MOST_GROUPS = 3, 4
EVIDENCE = "utility", "shares", *FEATURES


def simulated(evidence: str, labels: NDArray[np.int64], rng: np.random.Generator) -> Simulated:
    """`evidence` is a model of taste, or any kinds of feature with spaces between them."""
    people = len(labels)
    choices = rng.integers(0, 20, people)
    if evidence == "utility":
        trials = rng.integers(0, 20, people) * (rng.random(people) < 0.3)
        return under_utility(rng, labels, OPTIONS, choices, trials)
    if evidence == "shares":
        return under_shares(rng, labels, OPTIONS, choices)
    return with_features(rng, labels, tuple(evidence.split()))


def _quantities(
    groups: Floats, labels: NDArray[np.integer], of_first: dict[str, Floats], place: int
) -> dict[str, Floats]:
    """Of the truth or of each draw.

    `of_first` has the parameters of the first person's group, and `place` picks a value of each.
    """
    occupied = (labels[..., None] == np.arange(MOST_GROUPS)).any(axis=-2).sum(axis=-1)
    return {
        "groups": groups,
        "occupied": occupied,
        "companions": (labels == labels[..., :1]).sum(axis=-1),
        **{
            name: np.reshape(own, (*groups.shape, -1)).take(place, axis=-1, mode="wrap")
            for name, own in of_first.items()
        },
    }


def ranks(evidence: str, people: int, sweeps: int, seed: int) -> dict[str, float]:
    """One simulation's ranks, between 0 and 1. Every other one has equal sizes."""
    rng, equal = np.random.default_rng([seed, people]), seed % 2 == 0
    groups = int(rng.integers(1, MOST_GROUPS + 1))
    labels = rng.choice(groups, people, p=None if equal else rng.dirichlet(np.ones(groups)))
    world = simulated(evidence, labels, rng)
    places = [(block, name) for block, names in world.truth.items() for name in names]
    own = {f"{block} {name}": world.truth[block][name][labels[0]] for block, name in places}
    truth = _quantities(np.array(groups), labels, own, seed)

    prior = GroupPrior(1, MOST_GROUPS, equal)
    chain = Chains(world.mixture, None, prior, Job(seed, threads=1), [1 + seed // 2 % MOST_GROUPS])
    chain.warm_up()
    chain.extend(sweeps)
    draws = chain.draws()
    rows = draws.parameters[0, np.arange(draws.labels.shape[1]), draws.labels[0, :, 0]]
    own = {f"{block} {name}": rows[:, chain.columns[block][name]] for block, name in places}
    return {
        name: float(np.mean(values < truth[name]) + rng.random() * np.mean(values == truth[name]))
        for name, values in _quantities(draws.groups[0], draws.labels[0], own, seed).items()
    }


def p_values(evidence: str, people: int, sweeps: int, simulations: int) -> dict[str, float]:
    found = Job().map(lambda seed: ranks(evidence, people, sweeps, seed), range(simulations))
    return {name: kstest([row[name] for row in found], "uniform").pvalue for name in found[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    simulations = parser.parse_args().simulations
    rows = [
        {"evidence": evidence, "people": people, "quantity": name, "p": p}
        for evidence in EVIDENCE
        for people, sweeps in ((8, 1000), (60, 800))
        for name, p in p_values(evidence, people, sweeps, simulations).items()
    ]
    print_table(f"P-values that the ranks of {simulations:,} simulations are uniform", rows)


if __name__ == "__main__":
    main()
