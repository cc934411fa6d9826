"""EM over shards of people. Workers read and keep their shards; only statistics travel.

The coordinator holds a pilot sample and the results, never the whole input.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.encoding.answers import Survey, choose, survey
from coterie.encoding.columns import Column
from coterie.encoding.features import encode
from coterie.models.groups.codebook import Codebook, Totals, reads_features, usable
from coterie.models.groups.evidence import Evidence, Floats, Parameters
from coterie.models.groups.fitting.choosing import Choosing
from coterie.models.groups.fitting.classes import Population, pilot_of
from coterie.models.groups.fitting.expectation import Expectation, Patterns
from coterie.models.groups.inference import group_prior, require_evidence
from coterie.models.groups.kinds import Mixture
from coterie.models.groups.naming import Earlier
from coterie.models.groups.placing import Personal, personal
from coterie.models.groups.posterior import Posterior, Utilities
from coterie.models.groups.tastes import taste_rows
from coterie.models.groups.writing import Outcome, findings
from coterie.settings import Settings

Shard = Callable[[], Dataset]
Kept = TypeVar("Kept")

# What this process has read or worked out, for the latest run only.
_kept: dict[str, dict[tuple[Shard, str], Any]] = {}


@dataclass(frozen=True)
class _Work:
    """The tasks of one run. Any worker can do any of them, by reading the shard again."""

    settings: Settings
    codebook: Codebook | None = None
    run: str = field(default_factory=lambda: uuid4().hex)

    def _keep(self, shard: Shard, what: str, make: Callable[[], Kept]) -> Kept:
        for other in _kept.keys() - {self.run}:
            _kept.pop(other, None)
        kept = _kept.setdefault(self.run, {})
        if (shard, what) not in kept:
            kept[shard, what] = make()
        return cast("Kept", kept[shard, what])

    def _data(self, shard: Shard) -> Dataset:
        return self._keep(shard, "data", lambda: usable(shard(), self.settings.groups))

    def _evidence(self, shard: Shard) -> Evidence:
        def encoded() -> Evidence:
            assert self.codebook is not None
            data = self._data(shard)
            _kept.get(self.run, {}).pop((shard, "data"), None)
            features = self.codebook.features(data, self.settings.features)
            return self.codebook.evidence(data, features, self.settings.groups.spread)

        return self._keep(shard, "evidence", encoded)

    def survey(self, shard: Shard) -> tuple[pl.Series, Survey]:
        data = self._data(shard)
        return data.ids, survey(data, self.settings.features)

    def totals(self, columns: Sequence[Column], shard: Shard) -> Totals:
        data = self._data(shard)
        return Totals.of(data, encode(data, self.settings.features, columns))

    def pilot(
        self, numbers: dict[Shard, NDArray[np.intp]], shard: Shard
    ) -> tuple[Evidence, Floats, float, float]:
        assert self.codebook is not None
        evidence = self._evidence(shard)
        informed, shift = evidence.weights @ evidence.informed(), self.codebook.shift(evidence)
        return evidence.of_people(numbers[shard]), evidence.weights, float(informed), shift

    def expect(self, parameters: Parameters, shard: Shard) -> Expectation:
        patterns = self._keep(shard, "rows", lambda: Patterns.of(Mixture(self._evidence(shard))))
        return patterns.expect(parameters)

    def people(self, posterior: Posterior, shard: Shard) -> tuple[Personal, pl.DataFrame]:
        evidence = self._evidence(shard)
        for what in ("evidence", "rows"):
            _kept.get(self.run, {}).pop((shard, what), None)
        own = personal(evidence, posterior.draws, None)
        return own, taste_rows(evidence, replace(posterior, **own._asdict()), Job(threads=1))


def infer_shards(
    shards: Sequence[Shard], settings: Settings, job: Job, previous: Record | None
) -> Findings:
    if "ties" in (settings.groups.use or ()) or settings.groups.method != "em":
        raise InputError("Only --method em without ties can be divided into shards of people.")
    work = _Work(settings)
    ids, surveys = zip(*job.map(work.survey, shards, "Reading shards"), strict=True)
    columns, left = (
        choose(surveys, settings.features) if reads_features(settings.groups) else ([], {})
    )
    totals = job.map(partial(work.totals, columns), shards, "Encoding")
    codebook = Codebook.of(columns, totals, settings.groups)
    work = replace(work, codebook=codebook)

    firsts = np.cumsum([0, *map(len, ids)])
    everyone, sample = pl.concat(ids), pilot_of(int(firsts[-1]))
    parts = np.split(sample, np.searchsorted(sample, firsts[1:-1]))
    numbers = {
        shard: part - first for shard, part, first in zip(shards, parts, firsts, strict=False)
    }
    pilots, weights, informed, shifts = zip(
        *job.map(partial(work.pilot, numbers), shards), strict=True
    )
    require_evidence(sum(informed), left)

    def expect(parameters: Parameters) -> Expectation:
        return Expectation.total(job.map(partial(work.expect, parameters), shards))

    prior = group_prior(settings.groups, sum(part.weight for part in totals))
    pilot = Patterns.of(Mixture(Evidence.joined(pilots), prior.equal_sizes))
    population = Population(pilot, expect if len(sample) < len(everyone) else None, sum(informed))
    earlier = Earlier.of(previous, everyone) if previous else None
    choosing = Choosing(prior, settings.groups, job, sum(shifts))
    fits = choosing.fits(population, earlier.memberships[sample] if earlier else None)
    posterior = choosing.posterior(population, fits)

    people, tastes = zip(
        *job.map(partial(work.people, posterior), shards, "Placing people"), strict=True
    )
    memberships, utilities, offsets = zip(*people, strict=True)
    posterior = replace(
        posterior,
        memberships=np.concatenate(memberships),
        utilities=utilities[0] and Utilities(*np.concatenate(utilities, axis=1)),
        offsets=None if offsets[0] is None else np.concatenate(offsets),
    )
    rows = pl.concat(
        part.with_columns(pl.col("person") + first)
        for part, first in zip(tastes, firsts, strict=False)
    )
    outcome = Outcome(
        everyone, np.concatenate(weights), None, codebook, left, prior, posterior, rows
    )
    return findings(outcome, settings.groups, earlier)
