"""The people to learn from, and the folds in which their labels are hidden in turn."""

from dataclasses import dataclass

import numpy as np

from coterie.numerics.arrays import Flags, Reals, Wholes, log

MOST_EXAMPLES = 20_000
_ENOUGH_HELD_OUT = 4_000
_UNKNOWN_PER_EXAMPLE = 10
_FEWEST_UNKNOWN = 2_000
_RAREST = 1e-6


@dataclass(frozen=True)
class Examples:
    """m people, with their `types` and `folds`, out of `count` types.

    With a background type, a sample of the people whose type is unknown stands in for its
    examples. They have the background's number in `types`, but may be of any type.

    A view is the study with the labels of one fold hidden. Folds from `held_folds` on are never
    hidden, and the last view hides nothing.
    """

    people: Wholes
    types: Wholes
    folds: Wholes
    held_folds: int
    count: int
    declared_prior: Reals | None
    background: int | None

    @classmethod
    def of(
        cls,
        known: Wholes,
        count: int,
        prior: Reals | None,
        background: int | None,
        folds: int,
        rng: np.random.Generator,
    ) -> "Examples":
        people = rng.permutation(np.flatnonzero((known >= 0) & (known != background)))
        people = people[:MOST_EXAMPLES]
        types = known[people]
        if background is not None:
            wanted = min(max(_UNKNOWN_PER_EXAMPLE * len(people), _FEWEST_UNKNOWN), MOST_EXAMPLES)
            unknown = rng.permutation(np.flatnonzero(known < 0))[:wanted]
            people = np.concatenate([people, unknown])
            types = np.concatenate([types, np.full(len(unknown), background)])
        telling = int((types != background).sum())
        held = min(folds, len(people), max(1, round(_ENOUGH_HELD_OUT * folds / telling)))
        order, dealt = np.argsort(types, kind="stable"), np.arange(len(people)) % folds
        return cls(people[order], types[order], dealt, held, count, prior, background)

    @property
    def views(self) -> range:
        return range(self.held_folds + 1)

    def hidden(self, view: int) -> Flags:
        """(m,): the examples that a view hides."""
        hidden: Flags = (self.folds == view) & (view < self.held_folds)
        return hidden

    @property
    def held(self) -> Wholes:
        """The places of the examples that some view hides, view by view."""
        return np.concatenate([np.flatnonzero(self.hidden(view)) for view in self.views])

    def prior(self, view: int) -> Reals:
        """(K,): as declared, else the shares of the labels that the view shows. None is 0."""
        if self.declared_prior is not None:
            return np.maximum(self.declared_prior, _RAREST).astype(np.float32)
        counts = np.bincount(self.types[~self.hidden(view)], minlength=self.count) + 0.5
        return np.asarray(counts / counts.sum(), np.float32)

    def doubt(self) -> Reals:
        """(K,): the least probability of each type, as if a sixth of a label each were stray."""
        even = np.full(self.count, 1 / self.count, np.float32)
        shares = even if self.declared_prior is None else self.prior(0)
        return shares * (self.count / (6 * len(self.people) + self.count))

    def log_possible(self) -> Reals:
        """(held, K): 0 for each type that a held example may be of, else minus infinity."""
        types = self.types[self.held, None]
        possible = (types == np.arange(self.count)) | (types == self.background)
        return log(possible.astype(np.float64))

    def log_sampling(self) -> Reals:
        """(K,): how likely someone of each type is to be an example, up to a constant."""
        counts, unknown = np.bincount(self.types, minlength=self.count) + 0.5, 0.0
        if self.background is not None:
            unknown, counts[self.background] = counts[self.background], 0
        return log(counts / self.prior(self.held_folds) + unknown)
