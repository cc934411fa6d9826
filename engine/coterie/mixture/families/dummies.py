"""Dummies of one question, read as one categorical answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from coterie.encoding import dummies
from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import Column
from coterie.mixture.families.categorical import Categorical, one_hot
from coterie.mixture.family import Profile
from coterie.mixture.params import Arrays, Estimate


@dataclass(frozen=True, eq=False)
class Dummies(Categorical):
    """A question has a level for each of its columns, and a last for a no in all of them, which
    is no parameter in the `complete` questions, where nobody gave it.

    Someone with no yes and a missing cell, or a newcomer with two, has not answered.
    """

    block = dummies.BLOCK

    complete: int

    @classmethod
    def totals(cls, source: Encoded) -> Arrays:
        return dummies.overlaps(source)

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        if not (questions := dummies.questions(source)):
            return None
        columns, codes = dummies.candidates(source)
        answers = []
        for question in questions:
            yes, none = codes[:, question] == 1, (codes[:, question] == 0).all(axis=1)
            chosen = np.where(yes.sum(axis=1) == 1, yes.argmax(axis=1), -1)
            answers.append(np.where(none, len(question), chosen))
        levels = [len(question) + 1 for question in questions]
        used = [columns[place] for question in questions for place in question]
        return cls(
            used,
            *one_hot(np.column_stack(answers), levels),
            sum(dummies.complete(source, one) for one in questions),
        )

    def n_free(self, groups: int) -> int:
        return super().n_free(groups) - groups * self.complete

    def questions(self) -> list[list[Column]]:
        ends = (self.first - np.arange(len(self.first))).tolist()
        return [list(self.columns[first:end]) for first, end in pairwise(ends)]

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        """Each column's no and yes, as if it stood alone."""
        yes = np.delete(estimates["probability"], self.first[1:] - 1, axis=-1)
        table = np.stack([1 - yes[[0, 2, 1]], yes], axis=-1)
        return Profile(super()._rows(), Estimate(*table.reshape(*yes.shape[:2], -1)))

    def _rows(self) -> list[tuple[str, str]]:
        rows = []
        for question in self.questions():
            rows += [(column.name, column.values[1]) for column in question]
            rows.append((", ".join(column.name for column in question), question[0].values[0]))
        return rows
