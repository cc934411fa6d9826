"""Effective samples a second under `utility`, beside NumPyro's NUTS on the same cores.

Three equal groups, five options and twenty choices a person; one person has trials instead.
Neither side's compilation or warm-up is timed. The parameters are the 15 tastes and 3 spreads,
and ArviZ measures both sides' bulk effective sample size.
"""

import argparse
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.harness import Measured, measure, peer_python, print_table, run_peer
from benchmarks.simulated_groups import Simulated, under_utility
from coterie.core.job import Job
from coterie.mixture.mcmc.sampler import Chains
from coterie.mixture.params import GroupPrior
from coterie.numerics.arrays import Floats

GROUPS, OPTIONS, ROWS, CHAINS, SWEEPS = 3, 5, 20, 2, 2000
PEER = Path(__file__).parent / "peers" / "numpyro_utility.py"


def simulate(people: int, seed: int) -> Simulated:
    rng = np.random.default_rng(seed)
    trials = ROWS * (np.arange(people) == 0)
    return under_utility(rng, np.arange(people) % GROUPS, OPTIONS, ROWS - trials, trials)


def in_true_order(world: Simulated, taste: Floats, spread: Floats) -> Floats:
    """Each draw's parameters as one row, with its groups matched to the true ones by shares."""
    orders = np.array(list(permutations(range(GROUPS))))
    shares, true = (
        part / part.sum(-1, keepdims=True) for part in (taste, world.truth["utility"]["taste"])
    )
    best = orders[((shares[:, :, orders] - true) ** 2).sum(axis=(-1, -2)).argmin(axis=-1)]
    both = np.concatenate([taste, spread[..., None]], axis=-1, dtype=np.float64)
    return np.take_along_axis(both, best[..., None], axis=2).reshape(*spread.shape[:2], -1)


def ours(world: Simulated) -> Measured[Floats]:
    prior = GroupPrior(GROUPS, GROUPS, equal_sizes=True)
    chains = Chains(world.mixture, None, prior, Job(threads=CHAINS), [GROUPS] * CHAINS)
    chains.warm_up()
    run = measure(lambda: chains.extend(SWEEPS))
    rows = chains.draws().parameters
    taste, spread = (rows[..., chains.columns["utility"][name]] for name in ("taste", "spread"))
    return Measured(in_true_order(world, taste, spread), run.seconds, run.peak, run.grown)


def numpyro(world: Simulated, draws: int) -> Measured[Floats]:
    python = peer_python("numpyro", ["numpyro==0.22.0", "jax==0.10.2"])
    with TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.npz"), Path(folder, "draws.npz")
        rows = world.mixture.families["utility"]
        counts = {name: getattr(rows, name) for name in rows.per_person}
        np.savez(data, most_spread=rows.max_spread, **counts, **world.truth["utility"])
        run = run_peer(python, PEER, data, answer, CHAINS, draws)
        with np.load(answer) as found:
            trace = in_true_order(world, found["taste"], found["spread"])
    return replace(run, answer=trace, seconds=run.answer["seconds"])


def compare(people: int, draws: int, seed: int) -> dict[str, object]:
    world = simulate(people, seed)
    own, peer = ours(world), numpyro(world, draws)
    mine, theirs = (
        array_stats.ess(run.answer, chain_axis=0, draw_axis=1) / run.seconds for run in (own, peer)
    )
    gaps = abs(own.answer.mean(axis=(0, 1)) - peer.answer.mean(axis=(0, 1)))
    return {
        "people": people,
        "median": np.median(mine),
        "NumPyro's": np.median(theirs),
        "ratio": np.median(mine) / np.median(theirs),
        "worst": mine.min(),
        "NumPyro's worst": theirs.min(),
        "ratio of worst": mine.min() / theirs.min(),
        "largest gap in means, in sd": (gaps / own.answer.std(axis=(0, 1))).max(),
        "our process MB": own.peak,
        "their process MB": peer.peak,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--draws", type=int, help="NumPyro's, after as many of warm-up")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated people")
    chosen = parser.parse_args()
    rows = [
        compare(people, chosen.draws or (1000 if people <= 500 else 250), chosen.seed)
        for people in chosen.people
    ]
    print_table("Effective samples a second", rows)


if __name__ == "__main__":
    main()
