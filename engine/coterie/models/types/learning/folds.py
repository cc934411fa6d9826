"""The people to learn from, and the folds in which their labels are hidden in turn."""

import math
from dataclasses import dataclass, replace

import numpy as np

from coterie.numerics.arrays import Floats, Integers, Mask, log, softmax

# Budgets of work. Regressions and a few dozen stacking weights gain little from more examples.
MAX_EXAMPLES = 20_000
_ENOUGH_HELD_OUT = 4_000
# Trees on numbers do gain, so more folds are hidden while they come to no more than this size.
_SIZE_OF_ALL_FOLDS = 20_000_000
# Ten controls a case give about nine tenths of the precision of infinitely many.
_UNKNOWN_PER_EXAMPLE = 10
_MIN_UNKNOWN = 2_000
# Equally likely beforehand: from Jeffreys' prior to one under which the types are about even.
_CONCENTRATIONS = 2.0 ** np.arange(-1, 6)
# Only keeps logarithms finite. A type with a prior of 0 is ruled out again at the end.
_MIN_PRIOR, _LEAST_LOG = 1e-6, -40.0


def fold_count(labels: int, size: int) -> int:
    """More folds waste fewer labels, and each costs a pass over `size` numbers."""
    return 3 if size > 20_000_000 else 10 if labels < 300 and size < 2_000_000 else 5


def _shares(counts: Integers) -> Floats:
    """The posterior mean under a symmetric Dirichlet prior whose concentration is unknown.

    Where few labels are about evenly spread, their differences are mostly chance, and shrink.
    """
    each, totals = _CONCENTRATIONS[:, None] + counts, len(counts) * _CONCENTRATIONS
    log_gamma = np.vectorize(math.lgamma)
    log_marginal = log_gamma(each).sum(axis=1) - len(counts) * log_gamma(_CONCENTRATIONS)
    log_marginal += log_gamma(totals) - log_gamma(totals + counts.sum())
    return np.asarray(softmax(log_marginal) @ (each / each.sum(axis=1, keepdims=True)), np.float32)


@dataclass(frozen=True)
class Folds:
    """m examples: their numbers as `people`, their `types`, and the `fold` that each is in.

    Each of the first `n_held` folds is the study with that fold's labels hidden. One more fold,
    the last, hides nothing, and gives the model that is kept.

    With a background type, a sample of the people whose type is unknown stands in for its
    examples (positive-unlabelled learning). They have the background's number in `types`, but
    may be of any type.

    `picked` examples were looked at because of their score. They teach what a type looks like,
    but not how common it is.
    """

    people: Integers
    types: Integers
    fold: Integers
    n_held: int
    n_types: int
    declared_prior: Floats | None
    background: int | None
    picked: Mask | np.bool_ = np.False_

    @classmethod
    def of(
        cls,
        known: Integers,
        n_types: int,
        prior: Floats | None,
        background: int | None,
        size: int,
        rng: np.random.Generator,
        *,
        for_trees: bool,
    ) -> "Folds":
        """Stratified by type. A large study with many labels hides only some of its folds."""
        n_folds = fold_count(int((known >= 0).sum()), size)
        people = rng.permutation(np.flatnonzero((known >= 0) & (known != background)))
        people = people[:MAX_EXAMPLES]
        types = known[people]
        if background is not None:
            wanted = min(max(_UNKNOWN_PER_EXAMPLE * len(people), _MIN_UNKNOWN), MAX_EXAMPLES)
            unknown = rng.permutation(np.flatnonzero(known < 0))[:wanted]
            people = np.concatenate([people, unknown])
            types = np.concatenate([types, np.full(len(unknown), background)])
        labelled = int((types != background).sum())
        affordable = _SIZE_OF_ALL_FOLDS // size if for_trees else 0
        n_held = max(1, round(_ENOUGH_HELD_OUT * n_folds / labelled), affordable)
        n_held = min(n_folds, len(people), n_held)
        order, dealt = np.argsort(types, kind="stable"), np.arange(len(people)) % n_folds
        return cls(people[order], types[order], dealt, n_held, n_types, prior, background)

    def with_picked(self, people: Integers) -> "Folds":
        """Unless the other examples are of one type or none, and so say nothing of the shares."""
        picked = np.isin(self.people, people)
        if self.background is not None or len(np.unique(self.types[~picked])) < 2:
            return self
        return replace(self, picked=picked)

    def _counts(self, fold: int) -> Integers:
        return np.bincount(self.types[~(self.hidden(fold) | self.picked)], minlength=self.n_types)

    @property
    def numbers(self) -> range:
        return range(self.n_held + 1)

    def hidden(self, fold: int) -> Mask:
        """(m,): the examples that a fold hides."""
        hidden: Mask = (self.fold == fold) & (fold < self.n_held)
        return hidden

    def hidden_people(self, fold: int) -> Integers:
        return self.people[self.hidden(fold)]

    @property
    def held_out(self) -> Integers:
        """The places of the examples that some fold hides, fold by fold."""
        return np.concatenate([np.flatnonzero(self.hidden(fold)) for fold in self.numbers])

    def prior(self, fold: int) -> Floats:
        """(K,): as declared, else the shares that the labels shown suggest."""
        if self.declared_prior is not None:
            return np.maximum(self.declared_prior, _MIN_PRIOR).astype(np.float32)
        return _shares(self._counts(fold))

    def smoothing(self) -> Floats:
        """(K,): the least probability of each type.

        It is a pseudocount of a sixth of a label a type, a figure that was set by hand.
        """
        even = np.full(self.n_types, 1 / self.n_types, np.float32)
        shares = even if self.declared_prior is None else self.prior(0)
        return shares * (self.n_types / (6 * len(self.people) + self.n_types))

    def log_possible(self) -> Floats:
        """(held out, K): 0 for each type that an example may be of, else minus infinity."""
        types = self.types[self.held_out, None]
        possible = (types == np.arange(self.n_types)) | (types == self.background)
        return log(possible.astype(np.float64))

    def label_logits(self, logits: Floats) -> Floats:
        """From logits of examples' types, those of the number that they have in `types`."""
        if self.background is None:
            return logits + self.log_sampling()
        counts = np.bincount(self.types, minlength=self.n_types) + 0.5
        lift = softmax(logits, floor=_LEAST_LOG) / self.prior(self.n_held)
        lift[:, self.background] = 1
        return log(counts * lift)

    def log_sampling(self) -> Floats:
        """(K,): how likely someone of each type is to be an example, up to a constant."""
        counts, unknown = self._counts(self.n_held) + 0.5, 0.0
        if self.background is not None:
            unknown, counts[self.background] = counts[self.background], 0
        return log(counts / self.prior(self.n_held) + unknown)
