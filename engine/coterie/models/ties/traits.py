"""People's features, in the forms in which two people are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from coterie.core.dataset import Dataset
from coterie.encoding.attributes import Attributes, Recipe
from coterie.encoding.derived import DATE, VECTOR
from coterie.encoding.features import Features
from coterie.encoding.measures import Clock, Measured
from coterie.encoding.ties import Sparse
from coterie.numerics.arrays import Floats, offsets
from coterie.settings.features import FeatureSettings


@dataclass(frozen=True)
class Scales:
    """What a run learned of the features, so that any part of the study is read alike.

    `rarity` is the inverse document frequency of each tag, and then of each categorical value. It
    is 0 for what most people hold, which is nearly all of a wide table of zeros and ones.
    """

    rarity: Floats
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, features: Features, derived: Measured) -> "Scales":
        people, sizes = len(features.codes), [len(c.values) for c in features.categorical]
        holders = [np.bincount(features.tag_indices, minlength=len(features.tags))]
        for codes, size in zip(features.codes.T, sizes, strict=True):
            holders.append(np.bincount(codes[codes >= 0], minlength=size))
        share = np.maximum(np.concatenate(holders), 1) / people
        numbers = np.ma.masked_invalid(np.hstack([features.numbers, derived.values]))
        mean, sd = (np.ma.filled(one, 0) for one in (numbers.mean(axis=0), numbers.std(axis=0)))
        return cls(np.where(share > 0.5, 0, -np.log(share)), mean, np.where(sd > 0, sd, 1))


@dataclass(frozen=True)
class Traits:
    """`derived` are the dates and the vectors."""

    features: Features
    derived: Measured
    scales: Scales

    @classmethod
    def of(cls, data: Dataset, settings: FeatureSettings) -> "Traits":
        found = Attributes.of(data.only("features"), settings, Clock())
        derived = found.derived.where(lambda measure: measure.statistic in (DATE, VECTOR))
        return cls(found.features, derived, Scales.of(found.features, derived))

    @classmethod
    def like(
        cls, recipe: Recipe, scales: Scales, data: Dataset, settings: FeatureSettings
    ) -> "Traits":
        found = Attributes.like(recipe, data.only("features"), settings, Clock())
        return cls(found.features, found.derived, scales)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each number, date and vector, its columns among `numbers`."""
        names = [*self.features.numeric, *(measure.subject for measure in self.derived.measures)]
        places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(name, []).append(place)
        return places

    @cached_property
    def tags(self) -> Sparse:
        """(people, tags): 1 for each tag or categorical value that is held, and is rare enough."""
        features, rarity = self.features, self.scales.rarity
        firsts = len(features.tags) + offsets(
            np.array([len(c.values) for c in features.categorical])
        )
        people = len(features.codes)
        holders = [np.arange(people).repeat(np.diff(features.tag_indptr))]
        held = [features.tag_indices]
        for codes, first in zip(features.codes.T, firsts, strict=False):
            holders.append(np.flatnonzero((codes >= 0) & (rarity[first + codes] > 0)))
            held.append(first + codes[holders[-1]])
        person, tag = np.concatenate(holders), np.concatenate(held)
        rare = rarity[tag] > 0
        entries = np.ones(rare.sum(), np.float32), (person[rare], tag[rare])
        return sparse.csr_array(entries, (people, len(rarity)))

    @cached_property
    def lengths(self) -> Floats:
        """(people,): the length of each person's tags as a vector, which is never 0."""
        return np.asarray(np.sqrt(self.tags @ self.scales.rarity**2) + 1e-6)

    @cached_property
    def numbers(self) -> Floats:
        """Standard scores with their tails drawn in, and NaN for missing."""
        scores = (
            np.hstack([self.features.numbers, self.derived.values]) - self.scales.mean
        ) / self.scales.sd
        return np.asarray(np.arcsinh(scores), np.float32)
