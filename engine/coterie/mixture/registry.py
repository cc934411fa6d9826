"""The families that a study may have, and the mixture that they make of its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coterie.core.errors import InputError
from coterie.encoding.codebook import Codebook, Encoded
from coterie.mixture.families.bernoulli import Bernoulli
from coterie.mixture.families.categorical import Categorical
from coterie.mixture.families.conditional_logit import ConditionalLogit
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.dummies import Dummies
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.families.normal import Normal
from coterie.mixture.families.ordinal import Ordinal
from coterie.mixture.families.poisson import Poisson
from coterie.mixture.families.rewards import Rewards
from coterie.mixture.families.sizes import Sizes
from coterie.mixture.families.student import Student
from coterie.mixture.families.two_part import Amounts, DispersedCounts
from coterie.mixture.families.utility import Utility
from coterie.mixture.family import Family
from coterie.mixture.model import Mixture
from coterie.mixture.params import Stats, combine

FAMILIES: list[type[Family]] = [
    Sizes,
    LogitSizes,
    Categorical,
    Dummies,
    Ordinal,
    Bernoulli,
    Normal,
    Student,
    Poisson,
    DispersedCounts,
    Amounts,
    Utility,
    DirichletMultinomial,
    Rewards,
    ConditionalLogit,
]
"""Of two families with one `block`, the later takes the place of the earlier if it applies."""


def mixture_of(source: Encoded) -> Mixture:
    found = (family.encode(source) for family in FAMILIES)
    families = {family.block: family for family in found if family is not None}
    explained = {column for family in families.values() for column in family.columns}
    for column in source.features.columns:
        if column not in explained:
            raise InputError(f"Groups cannot use {column.name!r}, a {column.kind} feature.")
    return Mixture(families, source.features.weights)


def family_totals(source: Encoded) -> Stats:
    """What the families want to know of everyone, before any of them is encoded."""
    return {family.block: sums for family in FAMILIES if (sums := family.totals(source))}


def with_totals(codebook: Codebook, shards: Sequence[Stats]) -> Codebook:
    return replace(codebook, totals=combine(lambda parts: np.sum(parts, axis=0), shards))
