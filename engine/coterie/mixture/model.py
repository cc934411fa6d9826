"""A finite mixture: families that are independent given each person's group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeVar

import numpy as np

from coterie.mixture.families.sizes import Sizes
from coterie.mixture.family import Family
from coterie.mixture.params import (
    SIZES,
    Params,
    ParamSpecs,
    Stats,
    batches,
    select_draws,
    shares_of,
)
from coterie.numerics.arrays import Floats, Integers, Mask, softmax

SomeFamily = TypeVar("SomeFamily", bound=Family)


@dataclass(frozen=True, eq=False)
class Mixture:
    """`families` are by block, and one class may serve two blocks.

    A person of weight w counts as w people with the same data. `frozen` holds one draw of the
    blocks that the M step leaves as they are. `structure` names each block's chosen variant.
    """

    families: Mapping[str, Family]
    weights: Floats
    frozen: Params = field(default_factory=dict)
    structure: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, weights: Floats, *families: Family, equal_sizes: bool = False) -> "Mixture":
        sizes = Sizes.of(len(weights), equal=equal_sizes)
        return cls({family.block: family for family in (sizes, *families)}, weights)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def params(self) -> ParamSpecs:
        return {block: family.params for block, family in self.families.items()}

    def find(self, kind: type[SomeFamily]) -> SomeFamily | None:
        """The family of this class, under its usual block."""
        family = self.families.get(kind.block)
        return family if isinstance(family, kind) else None

    def including(self, family: Family, block: str | None = None) -> "Mixture":
        return replace(self, families={**self.families, block or family.block: family})

    def without(self, block: str) -> "Mixture":
        return replace(self, families={b: f for b, f in self.families.items() if b != block})

    def take(self, people: Integers | slice) -> "Mixture":
        families = {block: family.take(people) for block, family in self.families.items()}
        return replace(self, families=families, weights=self.weights[people])

    def concatenate(self, others: Sequence["Mixture"]) -> "Mixture":
        families = {
            block: family.concatenate([other.families[block] for other in others])
            for block, family in self.families.items()
        }
        weights = np.concatenate([part.weights for part in (self, *others)])
        return replace(self, families=families, weights=weights)

    def variants(self) -> list["Mixture"]:
        """One mixture for each combination of the families' variants."""
        offered = {b: v for b, family in self.families.items() if (v := family.variants())}
        found = []
        for names in product(*offered.values()):
            structure = dict(zip(offered, names, strict=True))
            chosen = {block: offered[block][name] for block, name in structure.items()}
            found.append(replace(self, families={**self.families, **chosen}, structure=structure))
        return found

    def variant(self, structure: Mapping[str, str]) -> "Mixture":
        return next(mixture for mixture in self.variants() if mixture.structure == structure)

    def approximated(self) -> list[str]:
        """The blocks of which EM fits an approximation."""
        return [block for block, family in self.families.items() if family.approximate]

    def observed(self) -> Mask:
        """Who has any evidence at all."""
        return np.asarray(np.any([family.observed() for family in self.families.values()], axis=0))

    def n_free(self, groups: int) -> int:
        return sum(f.n_free(groups) for b, f in self.families.items() if b not in self.frozen)

    def log_jacobian(self) -> float:
        """What turns the log-likelihood of transformed data into that of the data as given."""
        return float(sum((self.weights * f.log_jacobian()).sum() for f in self.families.values()))

    def initial(self, groups: int) -> Params:
        return {b: family.initial(groups) for b, family in self.families.items()} | self.frozen

    def log_joint(self, params: Params, *, exact: bool = False) -> Floats:
        """Of each person's group and data, shape (draws, groups, people).

        `exact` asks for the sampler's model, where that differs from EM's.
        """
        total = np.zeros(())
        for block, family in self.families.items():
            log_likelihood = family.exact_log_likelihood if exact else family.log_likelihood
            total = total + log_likelihood(params[block])
        return total

    def statistics(self, params: Params, resp: Floats) -> Stats:
        """From weighted responsibilities, shape (draws, groups, people)."""
        return {b: family.statistics(params[b], resp) for b, family in self.families.items()}

    def statistics_of(self, memberships: Floats, params: Params | None = None) -> Stats:
        """One draw, from memberships of shape (people, groups)."""
        resp = (memberships * self.weights[:, None]).T[None]
        return self.statistics(params or self.initial(memberships.shape[1]), resp)

    def m_step(self, stats: Stats, *, prior: bool) -> Params:
        held = select_draws(self.frozen, np.zeros(len(stats[SIZES]["members"]), np.intp))
        return {
            block: held[block] if block in held else family.m_step(stats[block], prior=prior)
            for block, family in self.families.items()
        }

    def trials(self, stats: Stats) -> Stats:
        return {b: family.trials(stats[b]) for b, family in self.families.items() if b in stats}

    def memberships(self, params: Params, *, exact: bool = False) -> Floats:
        """Each person's probability of each group, averaged over draws: (people, groups)."""
        cuts = batches(len(self), shares_of(params).size)
        parts = [self] if len(cuts) == 1 else map(self.take, cuts)
        return np.concatenate(
            [softmax(part.log_joint(params, exact=exact), 1).mean(axis=0).T for part in parts]
        )

    def personal(self, params: Params, memberships: Floats) -> Params:
        """What the families infer of each person, under one draw of the parameters."""
        found = {b: family.personal(params[b], memberships) for b, family in self.families.items()}
        return {block: values for block, values in found.items() if values}
