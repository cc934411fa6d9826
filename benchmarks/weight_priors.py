"""Fit the priors of the learner's stacking weights, by empirical Bayes.

python -m benchmarks.weight_priors

It prints `FITTED` for models/types/learning/weight_priors.py. The networks are seeds 0 to 119 of
benchmarks/simulated.py, and NetworkX's karate club (by club) and southern women (woman or event)
with a third of their labels. None of the networks in docs/benchmarks.md is among them.

The columns that are stacked depend on the weights of earlier rounds. So the script begins with a
plain guess, and twice trains on every network and then maximises the marginal likelihood of their
held-out labels, by EM. Lastly it scores the guess and the result on further seeds.

The trees' prior is not fitted here. They stop growing by the same hidden labels that would judge
them, which flatters their weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import polars as pl

from benchmarks import labelled, simulated
from benchmarks.harness import print_table
from coterie.core.job import Job
from coterie.encoding.attributes import Attributes
from coterie.encoding.measures import Clock
from coterie.models.types.learning import fitting
from coterie.models.types.learning.stack import Fit
from coterie.models.types.learning.stacking import Stacking
from coterie.models.types.learning.training import training_data
from coterie.models.types.learning.weight_priors import (
    FITTED,
    FROM_NEIGHBOURS,
    REGIMES,
    Role,
    WeightPriors,
)
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import softmax
from coterie.numerics.metrics import log_loss

TRAINING_SEEDS, TEST_SEEDS = range(120), range(1000, 1036)
PASSES, EM_STEPS = 2, 100

# In each regime, the evidence that names it has weights that add up to about 1.
GUESS = WeightPriors(
    shares=(1 / 3, 1 / 3, 1 / 3),
    means=dict.fromkeys(Role, (0, 0, 0))
    | {
        Role.PRIOR: (1, 1, 1),
        Role.OWN: (1, 0.5, 0),
        Role.NEIGHBOURS: (0, 1 / 7, 0),
        Role.BLOCK_MODEL: (0, 0, 1),
        Role.TREES: FITTED.means[Role.TREES],
    },
    sds=dict.fromkeys(Role, 0.2) | {Role.TREES: FITTED.sds[Role.TREES]},
)
_FIXED_MEANS = (Role.PRIOR, Role.BIAS, Role.CORRECTION)
# The guess counts as so many weights of each role, which keeps a variance from collapsing to 0.
_PSEUDO_WEIGHTS = 2


def real_networks() -> list[labelled.Labelled]:
    graphs = [
        labelled.from_networkx("karate club", nx.karate_club_graph(), "club"),
        labelled.from_networkx("southern women", nx.davis_southern_women_graph(), "bipartite"),
    ]
    return [graph.knowing(np.arange(0, len(graph.data), 3)) for graph in graphs]


def train(network: labelled.Labelled, priors: WeightPriors) -> Fit:
    data, settings, job = network.data, network.settings, Job(threads=1)
    schema = Schema.of(settings.types, data.beliefs)
    attributes = Attributes.of(data, settings.features, Clock(), schema.directed)
    training = training_data(data, settings, schema, attributes, job)
    return fitting.fit(replace(training, weight_priors=priors), job, trees=False)


@dataclass(frozen=True)
class Likelihood:
    """Of one network's held-out labels, expanded about each regime's mode.

    Its log at the weights w is `constant + linear @ w - w @ precision @ w / 2`. Each array's first
    axis is over the regimes.
    """

    roles: Sequence[Role]
    precision: np.ndarray
    linear: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(cls, stacking: Stacking, priors: WeightPriors) -> "Likelihood":
        """The posterior times the marginal likelihood, divided by the prior."""
        roles = [column.role for column in stacking.columns]
        mode, covariance, log_marginal = map(np.array, zip(*stacking.posteriors, strict=True))
        precision = np.linalg.inv(covariance)
        linear = np.einsum("rij,rj->ri", precision, mode)
        prior = _natural(priors, roles, len(mode))
        constant = log_marginal - _log_partition(precision, linear) + _log_partition(*prior)
        return cls(roles, precision - prior[0], linear - prior[1], constant)

    def e_step(self, priors: WeightPriors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The probability of each regime, and the weights' means and variances under it."""
        prior = _natural(priors, self.roles, len(self.constant))
        precision, linear = self.precision + prior[0], self.linear + prior[1]
        log_marginal = self.constant + _log_partition(precision, linear) - _log_partition(*prior)
        covariance = np.linalg.inv(precision)
        regimes = softmax(log_marginal + np.log(priors.shares[: len(linear)]))
        return (
            regimes,
            np.einsum("rij,rj->ri", covariance, linear),
            np.einsum("rii->ri", covariance),
        )


def _natural(
    priors: WeightPriors, roles: Sequence[Role], regimes: int
) -> tuple[np.ndarray, np.ndarray]:
    mean, sd = np.array([priors.moments(roles, at) for at in range(regimes)]).swapaxes(0, 1)
    return np.eye(len(roles)) / sd[:, None] ** 2, mean / sd**2


def _log_partition(precision: np.ndarray, linear: np.ndarray) -> np.ndarray:
    mean = np.linalg.solve(precision, linear[..., None])[..., 0]
    return ((linear * mean).sum(axis=1) - np.linalg.slogdet(precision)[1]) / 2


def em_step(likelihoods: Sequence[Likelihood], priors: WeightPriors) -> WeightPriors:
    # By role and regime: how many weights there are, their sum, and the sum of their squares.
    sums = {role: np.zeros((3, len(REGIMES))) for role in Role}
    networks = np.ones(len(REGIMES))
    for likelihood in likelihoods:
        regimes, mean, variance = likelihood.e_step(priors)
        networks += regimes if len(regimes) > 1 else 0
        moments = regimes[:, None] * np.array([np.ones_like(mean), mean, mean**2 + variance])
        for at, role in enumerate(likelihood.roles):
            sums[role][:, : len(regimes)] += moments[..., at]
    means, sds = {}, {}
    for role, (count, total, squares) in sums.items():
        free = np.arange(len(REGIMES)) >= (role in FROM_NEIGHBOURS)
        guess = np.array(GUESS.means[role], float)
        fitted = (total + _PSEUDO_WEIGHTS * guess) / (count + _PSEUDO_WEIGHTS)
        means[role] = mean = np.where(free & (role not in _FIXED_MEANS), fitted, guess)
        scatter = (squares - 2 * mean * total + count * mean**2)[free].sum()
        scatter += _PSEUDO_WEIGHTS * GUESS.sds[role] ** 2
        sds[role] = float(np.sqrt(scatter / (count[free].sum() + _PSEUDO_WEIGHTS)))
    return WeightPriors((networks / networks.sum()).tolist(), means, sds)


def rounded(priors: WeightPriors) -> WeightPriors:
    def two_places(values: Sequence[float]) -> tuple[float, ...]:
        return tuple(round(float(value), 2) + 0.0 for value in values)

    means = {role: two_places(own) for role, own in priors.means.items()}
    sds = {role: round(sd, 2) for role, sd in priors.sds.items()}
    return WeightPriors(two_places(priors.shares), means, sds)


def source(priors: WeightPriors) -> str:
    lines = ["FITTED = WeightPriors(", f"    shares={priors.shares},"]
    for name, by_role in (("means", priors.means), ("sds", priors.sds)):
        rows = (f"        {role}: {value}," for role, value in by_role.items())
        lines += [f"    {name}={{", *rows, "    },"]
    return "\n".join([*lines, ")"])


def main() -> None:
    networks, priors = [*map(simulated.network, TRAINING_SEEDS), *real_networks()], GUESS
    for _ in range(PASSES):
        likelihoods = [Likelihood.of(train(n, priors).stacking, priors) for n in networks]
        for _ in range(EM_STEPS):
            priors = em_step(likelihoods, priors)
    priors = rounded(priors)
    print(source(priors), flush=True)
    rows = []
    for network in map(simulated.network, TEST_SEEDS):
        people, row = network.unknown, {"family": network.title.split()[0]}
        for name, own in {"guess": GUESS, "fitted": priors}.items():
            log_evidence = train(network, own).log_evidence[people, network.truth[people]]
            row[name] = log_loss(np.exp(log_evidence))
        rows.append(row)
    by_family = pl.DataFrame(rows).group_by("family", maintain_order=True).mean()
    print_table("Log-loss on the unlabelled people of other networks", by_family.to_dicts())


if __name__ == "__main__":
    main()
