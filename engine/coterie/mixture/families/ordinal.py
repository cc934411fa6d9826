"""Answers on a scale, however they are heaped."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from coterie.core.errors import InputError
from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import scores_of
from coterie.mixture.families.categorical import Levels, one_hot
from coterie.mixture.params import Arrays
from coterie.numerics.arrays import Floats

# Set by hand: rounds of an M step, and the longest step of a slope, for scores from 0 to 1.
_ROUNDS, _LONGEST_STEP = 2, 4.0
# In people, spread over a group's levels without the prior, so that slopes stay finite.
_LEAST_COUNT = 1e-3


@dataclass(frozen=True, eq=False)
class Ordinal(Levels):
    """The adjacent-category logit: level v has the log weight a_v + b_k s_v in group k.

    All groups share the heaps a, so a group differs only in leaning up or down the scores s. The
    prior adds one person to each group, spread evenly over the levels.
    """

    block = "ratings"

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        columns, codes = source.features.codes_of("ordinal")
        for column in columns:
            if scores_of(column) is None:
                raise InputError(
                    f"{column.name!r} is in features.ordinal, but the order of its values is not "
                    f"known ({', '.join(map(repr, column.values[:4]))}). Begin each with its "
                    "number, as in '1 low', or take the column out of features.ordinal."
                )
        return cls(columns, *one_hot(codes, [len(c.values) for c in columns])) if columns else None

    def n_free(self, groups: int) -> int:
        return super().n_free(1) + (groups - 1) * len(self.columns)

    def initial(self, groups: int) -> Arrays:
        return {"probability": 1 / self._feature_totals(np.ones((1, groups, self.first[-1])))}

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        """The M step goes on from `p`, which travels as logs weighted by each group's answers."""
        logs = np.log(p["probability"] + 1e-300)
        return {"counts": sums, "logs": self._feature_totals(sums) * logs}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        total, scores = self._feature_totals, self._scores
        answers = total(s["counts"]) + 1e-300
        counts = s["counts"] + (1 if prior else _LEAST_COUNT) / total(np.ones_like(scores))
        people = total(counts)
        # Extrapolation may have left the model, so find the nearest heaps and slopes.
        logs = np.clip(s["logs"] / answers, -700, 0)
        slope = total(logs * scores) / total(scores**2)
        heaps = ((logs - slope * scores) * people).sum(axis=1, keepdims=True)
        heaps /= people.sum(axis=1, keepdims=True)
        for _ in range(_ROUNDS):
            expected = people * self._chances(heaps + slope * scores)
            heaps += np.log(
                counts.sum(1, keepdims=True) / (expected.sum(1, keepdims=True) + 1e-300)
            )
            chances = self._chances(heaps + slope * scores)
            deviation = scores - total(chances * scores)
            step = total(counts * deviation) / (people * total(chances * deviation**2) + 1e-300)
            slope += np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        return {"probability": self._chances(heaps + slope * scores)}

    def _chances(self, logs: Floats) -> Floats:
        tops = np.maximum.reduceat(logs, self.first[:-1], axis=-1)
        weights = np.exp(np.maximum(logs - np.repeat(tops, self._levels, axis=-1), -600))
        return np.asarray(weights / self._feature_totals(weights))

    @cached_property
    def _scores(self) -> Floats:
        """Each column's span 1 and have a mean of 0."""
        scores = (np.array(scores_of(column)) for column in self.columns)
        return np.concatenate([(own - own.mean()) / np.ptp(own) for own in scores])
