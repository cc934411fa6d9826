"""Choices and rewards, under both tastes."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import hstack
from scipy.special import digamma, expit, gammaln, log_expit, logsumexp

from coterie.models.groups.evidence import Floats, Parameters, Rewards, Shares, Utility
from coterie.models.groups.kinds.kind import TINY, Kind, Statistics, distinct_cells, sum_by

_OFFSET_STEP = 0.25
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class ChoiceKind(Kind):
    """The first cells belong to the options in `option`; any others, to a person's total."""

    option: NDArray[np.int64]


class ShareKind(ChoiceKind):
    """A Dirichlet-multinomial, with a cell for each count of an option and for each total.

    The update is the fixed point in Minka, Estimating a Dirichlet distribution (2000).
    """

    def __init__(self, shares: Shares) -> None:
        self.shares = shares
        people, self.free = shares.counts.shape
        rows, everyone = shares.counts.tocoo(), np.arange(people)
        counts, (self.option, self.count) = distinct_cells(people, rows.row, rows.col, rows.data)
        totals, (self.total,) = distinct_cells(people, everyone, shares.counts.sum(axis=1))
        self.cells = hstack([counts, totals], format="csr")

    def neutral(self) -> Parameters:
        popularity = self.shares.prior / self.shares.prior.sum()
        return {"taste": popularity[None, None], "concentration": np.full((1, 1), 2.0 * self.free)}

    def table(self, parameters: Parameters) -> Floats:
        own, whole = self._weights(parameters)
        counts = gammaln(own + self.count) - gammaln(own)
        return np.concatenate([counts, gammaln(whole) - gammaln(whole + self.total)], axis=-1)

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        own, whole = self._weights(parameters)
        counts, totals = np.split(tallies, [len(self.option)], axis=-1)
        fresh = counts * own * (digamma(own + self.count) - digamma(own))
        exposure = totals * (digamma(whole + self.total) - digamma(whole))
        return {"fresh": sum_by(fresh, self.option, self.free), "exposure": exposure.sum(axis=-1)}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        counts = statistics["fresh"] + (self.shares.prior if smooth else TINY)
        fresh = statistics["fresh"].sum(axis=-1)
        return {
            "taste": counts / counts.sum(axis=-1, keepdims=True),
            "concentration": concentration(self.shares, fresh, statistics["exposure"]),
        }

    def trials(self, statistics: Statistics) -> Statistics:
        return {"taste": statistics["fresh"].sum(axis=-1, keepdims=True)}

    def _weights(self, parameters: Parameters) -> tuple[Floats, Floats]:
        whole = parameters["concentration"][..., None].astype(np.float64)
        return np.maximum(whole * parameters["taste"][..., self.option], TINY**3), whole


def concentration(shares: Shares, fresh: Floats, exposure: Floats) -> Floats:
    """`fresh` counts the choices that followed the group, and not the person's own past."""
    return (fresh + 1) / (exposure + 1 / shares.mean_concentration)


class RewardKind(ChoiceKind):
    """Offsets are estimated once, against the options' overall rates, and rounded to share cells.

    The update is a Newton step, shrunk towards the option and then towards all options by as
    much as the data show these to differ.
    """

    def __init__(self, rewards: Rewards) -> None:
        self.base = rewards.base
        people, self.free = rewards.hits.shape
        person, option, hit, count = reward_rows(rewards)
        steps = np.rint(offsets(rewards, self.base[option]) / _OFFSET_STEP)
        lowest = steps.min(initial=0)
        self.cells, (self.option, step, self.hit) = distinct_cells(
            people, person, option, steps[person] - lowest, hit, value=count
        )
        self.offset = (step + lowest) * _OFFSET_STEP

    def neutral(self) -> Parameters:
        return {"reward": self.base[None, None]}

    def table(self, parameters: Parameters) -> Floats:
        log_odds = parameters["reward"][..., self.option] + self.offset
        return np.asarray(log_expit(np.where(self.hit, log_odds, -log_odds)))

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        reward = parameters["reward"][..., self.option]
        chance = expit(reward + self.offset)
        information = tallies * chance * (1 - chance)
        sums = {
            "reward information": information,
            "reward anchor": information * reward,
            "reward slope": tallies * (self.hit - chance),
        }
        return {name: sum_by(cells, self.option, self.free) for name, cells in sums.items()}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        information = statistics["reward information"]
        # Newton's method overshoots on the flat tails of the logistic curve.
        pull = statistics["reward anchor"] + statistics["reward slope"].clip(
            -information - 2, information + 2
        )
        pooled = [values.sum(axis=1, keepdims=True) for values in (pull, information)]
        overall = pooled[0].sum(axis=2, keepdims=True) / (pooled[1].sum(2, keepdims=True) + TINY)
        of_option, _ = _shrunk(pooled[0], pooled[1], overall)
        reward, variance = _shrunk(pull, information, of_option)
        return {"reward": reward, "reward_variance": variance}

    def optimism(self, parameters: Parameters) -> Floats:
        """To first order, how much a member's own row has raised each cell of the table."""
        chance = expit(parameters["reward"][..., self.option] + self.offset)
        return np.asarray(
            (self.hit - chance) ** 2 * parameters["reward_variance"][..., self.option]
        )


def _shrunk(pull: Floats, information: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Posterior means and variances, under a normal prior whose variance is fitted by moments."""
    gap = pull - information * centre
    weight = 1 / (1 + information * Rewards.GROUP_DEVIATION**2 / 4) ** 2
    excess = (weight * (gap**2 - information)).sum(axis=(1, 2), keepdims=True)
    scale = (weight * information**2).sum(axis=(1, 2), keepdims=True)
    prior = np.clip(excess / (scale + TINY), 0.01, (2 * Rewards.GROUP_DEVIATION) ** 2)
    variance = 1 / (information + 1 / prior)
    return np.clip(centre + gap * variance, -8, 8), variance


def reward_rows(
    rewards: Rewards,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_], Floats]:
    """Person, option, outcome and count."""
    hits, losses = rewards.hits.tocoo(), rewards.losses.tocoo()
    hit = np.arange(hits.nnz + losses.nnz) < hits.nnz
    return (
        np.r_[hits.row, losses.row],
        np.r_[hits.col, losses.col],
        hit,
        np.r_[hits.data, losses.data],
    )


def offsets(rewards: Rewards, log_odds: Floats) -> Floats:
    """Each person's likeliest offset, given the log-odds of `reward_rows` without it."""
    person, _, hit, count = reward_rows(rewards)
    people, precision = rewards.hits.shape[0], Rewards.OFFSET_DEVIATION**-2
    offset = np.zeros(people)
    for _ in range(8):
        chance = expit(log_odds + offset[person])
        slope = np.bincount(person, count * (hit - chance), people) - precision * offset
        curve = np.bincount(person, count * chance * (1 - chance), people) + precision
        offset += np.clip(slope / curve, -1, 1)
    return offset


class UtilityKind(ChoiceKind):
    """Trials are integrated over a person's own utility, but choices follow the group's mean.

    Sampling does not make that approximation. The update is a step of Fisher scoring.
    """

    def __init__(self, utility: Utility) -> None:
        self.most_spread = utility.most_spread
        people, self.options = utility.chosen.shape
        counts = (utility.chosen, utility.hits, utility.losses)
        person, option = np.nonzero(np.any(counts, axis=0))
        cells, (self.option, self.chosen, self.hits, self.losses) = distinct_cells(
            people, person, option, *(count[person, option] for count in counts)
        )
        total, _ = distinct_cells(
            people, np.arange(people), np.zeros(people), value=utility.chosen.sum(axis=1)
        )
        self.cells, self.free = hstack([cells, total], format="csr"), self.options + 1

    def neutral(self) -> Parameters:
        taste = np.full((1, 1, self.options), 0.5)
        return {"taste": taste, "spread": np.full((1, 1), self.most_spread / 2)}

    def table(self, parameters: Parameters) -> Floats:
        taste = np.maximum(parameters["taste"], Utility.LOWEST)
        own = logsumexp(self._at_nodes(parameters), axis=-1)
        own += self.chosen * np.log(taste[..., self.option])
        return np.concatenate([own, -np.log(taste.sum(axis=-1, keepdims=True))], axis=-1)

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        taste, spread = parameters["taste"], parameters["spread"][..., None]
        own, choices = tallies[..., :-1], tallies[..., -1:] / taste.sum(axis=-1, keepdims=True)
        at_nodes = self._at_nodes(parameters)
        at_nodes = np.exp(at_nodes - logsumexp(at_nodes, axis=-1, keepdims=True))
        mean, trials = taste[..., self.option], self.hits + self.losses
        slope = at_nodes @ _NODES / spread + self.chosen / mean
        information = trials / (mean * (1 - mean) + trials * spread**2)
        curve = sum_by(own * information, self.option, self.options) + choices / taste
        step = sum_by(own * slope, self.option, self.options) - choices
        # Measured in the spread's own upper bound, so that its statistics are of the usual size.
        share = (spread[..., 0] / self.most_spread) ** 2
        variance_slope = at_nodes @ (_NODES**2 - 1) / (2 * share[..., None])
        variance_curve = (own * (information * self.most_spread**2) ** 2).sum(axis=-1) / 2
        return {
            "taste information": curve,
            "taste pull": curve * taste + step,
            "spread information": variance_curve,
            "spread pull": variance_curve * share + (own * variance_slope).sum(axis=-1),
        }

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        prior = 4.0 if smooth else TINY
        taste = (statistics["taste pull"] + prior / 2) / (statistics["taste information"] + prior)
        share = (statistics["spread pull"] + prior / 4) / (statistics["spread information"] + prior)
        return {
            "taste": np.clip(taste, Utility.LOWEST, Utility.HIGHEST),
            "spread": self.most_spread * np.sqrt(np.clip(share, 0.01, 1)),
        }

    def trials(self, statistics: Statistics) -> Statistics:
        return {"taste": statistics["taste information"] / 4}

    def _at_nodes(self, parameters: Parameters) -> Floats:
        """The log-likelihood of each cell's trials, with its weight, at each quadrature node."""
        spread = parameters["spread"][..., None, None]
        utility = parameters["taste"][..., None] + spread * _NODES
        utility = np.clip(utility, Utility.LOWEST, Utility.HIGHEST)
        hits = self.hits[:, None] * np.log(utility)[:, :, self.option]
        losses = self.losses[:, None] * np.log1p(-utility)[:, :, self.option]
        return np.asarray(hits + losses + np.log(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()))
