"""Groups that change from wave to wave: the latent Markov model of Wiggins (1973)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from coterie.encoding.codebook import Encoded
from coterie.mixture.family import TINY, Contributions, Family
from coterie.mixture.params import SIZES, Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask, log

# Set by hand: the starts of EM take turns at these chances of staying put for certain.
_STAYING = np.array([0.7, 0.4, 0.9, 0.1])


class Smoothed(NamedTuple):
    """Given all of a person's waves. The first two are (waves, draws, groups, people).

    predicted: each group's chance given the earlier waves alone.
    moves: the weighted number who go from each group to each, shape (draws, groups, groups).
    """

    memberships: Floats
    predicted: Floats
    log_likelihood: Floats
    moves: Floats


def by_wave(log_likelihood: Floats, seen: Mask) -> Floats:
    """From (draws, groups, occasions) to what `forward_backward` takes."""
    logs = log_likelihood.reshape(*log_likelihood.shape[:2], *seen.shape)
    return np.multiply(np.moveaxis(logs, -1, 0), seen.T[:, None, None], order="C")


def forward_backward(p: Arrays, log_evidence: Floats, weights: Floats) -> Smoothed:
    """`log_evidence` is (waves, draws, groups, people), and 0 at a wave that someone missed.

    `weights` is (draws or 1, 1, people). The log-likelihood is (draws, people).
    """
    transition, top = p["transition"], log_evidence.max(axis=2, keepdims=True)
    evidence = np.exp(log_evidence - top)
    predicted, beliefs = np.empty_like(evidence), np.empty_like(evidence)
    log_likelihood = top.sum(axis=(0, 2))
    for wave in range(len(evidence)):
        predicted[wave] = (
            transition.swapaxes(1, 2) @ beliefs[wave - 1] if wave else p["first"][..., None]
        )
        joint = predicted[wave] * evidence[wave]
        total = joint.sum(axis=1, keepdims=True)
        beliefs[wave] = joint / total
        log_likelihood += np.log(total[:, 0])
    moves = np.zeros_like(transition)
    for wave in reversed(range(len(evidence) - 1)):
        surprise = beliefs[wave + 1] / predicted[wave + 1]
        moves += (beliefs[wave] * weights) @ surprise.swapaxes(1, 2)
        beliefs[wave] *= transition @ surprise
    return Smoothed(beliefs, predicted, log_likelihood, moves * transition)


@dataclass(frozen=True, eq=False)
class Markov(Family):
    """The sizes of a panel, whose rows are occasions: one person at one wave.

    A person's group at the first wave has the chances `first`, and each later one follows from the
    one before by `transition`. Both are Dirichlet(1, ..., 1). `share` is over all the waves at
    which people were seen, of which each has `waves` on average. `members` counts in people.

    An occasion scored alone has the overall share as its prior, or `log_prior`, shape (rows,
    groups), if that has any columns: what the person's earlier waves lead one to expect.
    """

    block = SIZES
    params: ClassVar = {
        "share": Param("probability"),
        "first": Param("probability"),
        "transition": Param("probability", group_axes=2),
    }
    per_person = ("log_prior",)

    log_prior: Floats
    waves: float = 1.0

    @classmethod
    def encode(cls, source: Encoded) -> Self:
        return cls((), np.empty((len(source.data), 0)))

    def observed(self) -> Mask:
        return np.zeros(len(self.log_prior), bool)

    def n_free(self, groups: int) -> int:
        return (groups + 1) * (groups - 1)

    def log_likelihood(self, p: Arrays) -> Floats:
        prior = self.log_prior.T if self.log_prior.size else log(p["share"])[..., None]
        return np.broadcast_to(prior, (*p["share"].shape, len(self.log_prior)))

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        """A start, since memberships alone do not say who moved. `Sequences` has the E step."""
        members = resp.sum(axis=2) / self.waves
        shares = members / members.sum(axis=1, keepdims=True)
        staying = np.resize(_STAYING, len(resp))[:, None, None]
        transition = staying * np.eye(resp.shape[1]) + (1 - staying) * shares[:, None]
        return {"members": members, "first": members, "moves": members[..., None] * transition}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        counts = {"share": s["members"], "first": s["first"], "transition": s["moves"]}
        added = {name: own + (1 if prior else TINY) for name, own in counts.items()}
        return {name: own / own.sum(axis=-1, keepdims=True) for name, own in added.items()}

    def work(self, groups: int) -> float:
        """Three products with the table of transitions."""
        return 3 * groups**2

    def trials(self, s: Arrays) -> Arrays:
        return {
            "share": s["members"].sum(axis=1, keepdims=True) * self.waves,
            "first": s["first"].sum(axis=1, keepdims=True),
            "transition": s["moves"].sum(axis=2, keepdims=True),
        }

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        terms = self.log_likelihood(p) - log(p["share"])[..., None]
        return [Contributions("history", ["the earlier waves"], terms)]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        return self
