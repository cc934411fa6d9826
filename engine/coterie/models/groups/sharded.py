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

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.encoding.answers import Survey, survey
from coterie.encoding.codebook import Codebook, Encoded, Totals, reads_features, usable
from coterie.encoding.columns import Column
from coterie.encoding.features import encode
from coterie.encoding.shapes import choose_for_groups
from coterie.mixture.e_step import Expectation, Patterns
from coterie.mixture.model import Mixture
from coterie.mixture.params import Params, Stats, combine
from coterie.mixture.posterior import Posterior
from coterie.mixture.registry import family_totals, mixture_of, with_totals
from coterie.mixture.search import Population, pilot_of
from coterie.mixture.selection import ModelSelection, with_people
from coterie.models.groups.analyses import analysed
from coterie.models.groups.codec.writing import findings
from coterie.models.groups.inference import group_prior, require_evidence
from coterie.models.groups.naming import Earlier, named
from coterie.models.groups.notices import notices_of
from coterie.models.groups.outcome import Outcome
from coterie.models.groups.tastes import taste_rows
from coterie.numerics.arrays import Floats, Integers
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

    def _encoded(self, shard: Shard) -> Encoded:
        assert self.codebook is not None
        data, columns = self._data(shard), self.codebook.columns
        features = self._keep(
            shard, "features", lambda: encode(data, self.settings.features, columns)
        )
        return Encoded(data, self.settings, self.codebook, features)

    def _mixture(self, shard: Shard) -> Mixture:
        mixture = self._keep(shard, "mixture", lambda: mixture_of(self._encoded(shard)))
        self._forget(shard, "data", "features")
        return mixture

    def _forget(self, shard: Shard, *parts: str) -> None:
        for what in parts:
            _kept.get(self.run, {}).pop((shard, what), None)

    def survey(self, shard: Shard) -> tuple[pl.Series, Survey]:
        data = self._data(shard)
        return data.ids, survey(data, self.settings.features)

    def totals(self, columns: Sequence[Column], shard: Shard) -> Totals:
        data = self._data(shard)
        return Totals.of(data, encode(data, self.settings.features, columns))

    def family_totals(self, shard: Shard) -> Stats:
        return family_totals(self._encoded(shard))

    def pilot(
        self, numbers: dict[Shard, Integers], shard: Shard
    ) -> tuple[Mixture, Floats, float, float]:
        mixture = self._mixture(shard)
        n = float(mixture.weights @ mixture.observed())
        return mixture.take(numbers[shard]), mixture.weights, n, mixture.log_jacobian()

    def e_step(self, params: Params, shard: Shard) -> Expectation:
        return self._keep(shard, "patterns", lambda: Patterns.of(self._mixture(shard))).e_step(
            params
        )

    def people(self, posterior: Posterior, shard: Shard) -> tuple[Floats, Params, pl.DataFrame]:
        mixture = self._mixture(shard)
        self._forget(shard, "mixture", "patterns")
        own = with_people(posterior, mixture)
        return own.memberships, own.personal, taste_rows(mixture, own, Job(threads=1))


def infer_shards(
    shards: Sequence[Shard], settings: Settings, job: Job, previous: Record | None
) -> Findings:
    if "ties" in (settings.groups.use or ()) or settings.groups.method != "em":
        raise InputError('Only the method "em" without ties can be divided into shards of people.')
    if analysed(settings):
        raise InputError("Covariates, outcomes, tests and survey designs cannot be sharded.")
    work = _Work(settings)
    rosters, surveys = zip(*job.map(work.survey, shards, "Reading shards"), strict=True)
    columns, left = (
        choose_for_groups(settings.groups, surveys, settings.features)
        if reads_features(settings.groups)
        else ([], {})
    )
    totals = job.map(partial(work.totals, columns), shards, "Encoding")
    codebook = Codebook.of(columns, totals, settings.groups)
    codebook = with_totals(
        codebook, job.map(replace(work, codebook=codebook).family_totals, shards)
    )
    work = replace(work, codebook=codebook)

    firsts = np.cumsum([0, *map(len, rosters)])
    ids, sample = pl.concat(rosters), pilot_of(int(firsts[-1]))
    parts = np.split(sample, np.searchsorted(sample, firsts[1:-1]))
    numbers = {
        shard: part - first for shard, part, first in zip(shards, parts, firsts, strict=False)
    }
    pilots, weights, n, log_jacobians = zip(
        *job.map(partial(work.pilot, numbers), shards), strict=True
    )
    require_evidence(any(n), left)

    def e_step(params: Params, active: Integers) -> Expectation:
        return Expectation.total(job.map(partial(work.e_step, params), shards))

    prior = group_prior(settings.groups, sum(part.weight for part in totals))
    pilot, beyond = pilots[0].concatenate(pilots[1:]), e_step if len(sample) < len(ids) else None
    population = Population(pilot, Patterns.of(pilot), beyond, sum(n), sum(log_jacobians))
    earlier = Earlier.of(previous, ids) if previous else None
    selection = ModelSelection(prior, settings.groups, job)
    fits = selection.fits(population, earlier.memberships[sample] if earlier else None)
    posterior = selection.posterior(population, fits)

    memberships, personal, tastes = zip(
        *job.map(partial(work.people, posterior), shards, "Placing people"), strict=True
    )
    posterior = replace(
        posterior,
        memberships=np.concatenate(memberships),
        personal=combine(np.concatenate, personal),
    )
    posterior, names = named(posterior, prior, earlier, np.concatenate(weights))
    rows = pl.concat(
        part.with_columns(pl.col("person") + first)
        for part, first in zip(tastes, firsts, strict=False)
    )
    study = ids, np.concatenate(weights), pilot.families, None, codebook, left
    outcome = Outcome(*study, prior, posterior, names, rows)
    return findings(outcome, list(notices_of(outcome, settings.groups)))
