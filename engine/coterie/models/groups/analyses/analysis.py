"""From a finished fit to its tables of estimates and tests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.findings import Notice
from coterie.core.job import Job
from coterie.encoding.codebook import Encoded
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.intervals import by_design
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, TIES, shares_of
from coterie.mixture.posterior import Posterior
from coterie.mixture.standard_errors import MOST_PARAMETERS, Uncertainty
from coterie.mixture.survey import SurveyDesign
from coterie.mixture.three_step import Classification
from coterie.mixture.wald import Estimated
from coterie.models.groups.analyses import adequacy, notices, regressed
from coterie.models.groups.analyses.covariates import covariate_table, later_covariates
from coterie.models.groups.analyses.outcomes import outcome_table
from coterie.models.groups.analyses.preferences import preference_table
from coterie.models.groups.analyses.preparing import design_of

# Set by hand, to keep the run small.
_MOST_CLASSIFIED = 24
_TEST_TYPES = pl.String, pl.Int64, *[pl.Float64] * 4


@dataclass(frozen=True)
class Analysis:
    """The posterior's groups are the named ones, in order. Tables give them by their places.

    `uncertainty` is None unless it is needed, and the run is one fit of not too many parameters.
    """

    source: Encoded
    mixture: Mixture
    posterior: Posterior
    design: SurveyDesign
    job: Job
    uncertainty: Uncertainty | None = None

    @classmethod
    def of(cls, source: Encoded, mixture: Mixture, posterior: Posterior, job: Job) -> "Analysis":
        """With the variant that the fit chose, and intervals that allow for the design."""
        if selection := posterior.selection:
            mixture = mixture.variant(selection.structure)
        groups, design = source.settings.groups, design_of(source, mixture)
        analysis, uncertainty = cls(source, mixture, posterior, design, job), None
        own_intervals = regressed(groups) or not design.simple
        if not analysis._fitted or not (own_intervals or groups.attributes):
            return analysis
        if mixture.n_free(analysis._groups) <= MOST_PARAMETERS:
            job.progress("Finding standard errors", None)
            fit = mixture, posterior.draws, design, posterior.memberships
            uncertainty = Uncertainty.of(*fit, prior=posterior.method != "em")
        if own_intervals:
            posterior = by_design(mixture, posterior, design, uncertainty, job)
        return replace(analysis, posterior=posterior, uncertainty=uncertainty)

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        groups, fit = self.source.settings.groups, (self.source, self.mixture, self.posterior)
        tables = {
            "covariates": self._covariates() if groups.covariates else None,
            "outcomes": outcome_table(self.source, self._corrected) if groups.outcomes else None,
            "adequacy": self._tests(),
            "residuals": adequacy.residual_table(*fit, self.design) if self._fitted else None,
        }
        if groups.attributes:
            tables["preferences"] = preference_table(*fit, self.uncertainty)
        if 1 < self._groups <= _MOST_CLASSIFIED:
            tables["classification"] = adequacy.classification_table(self._classification)
        return {name: rows for name, rows in tables.items() if rows is not None}

    def notices(self) -> Iterator[Notice]:
        groups, tables = self.source.settings.groups, self.tables
        counted = self.source.features.weights
        if groups.covariates and (lacking := int(counted @ ~self._sizes.complete)):
            yield notices.LackingCovariates(lacking, groups.one_step)
        parameters = self.mixture.n_free(self._groups)
        if self._free_cells is not None and parameters > self._free_cells:
            yield notices.NotIdentified(parameters, self._free_cells)
        known = regressed(groups) and self.uncertainty is None
        if known or not (self.design.simple or self._fitted):
            yield notices.GroupsTakenAsKnown()
        uncorrected = bool(groups.outcomes) and not self._classification.invertible
        if uncorrected:
            yield notices.NoCorrection()
        for name in ["covariates"] if uncorrected else ["covariates", "outcomes"]:
            if name in tables and len(unknown := tables[name].filter(pl.col("se").is_nan())):
                variables = unknown["variable"].unique(maintain_order=True).to_list()
                yield notices.ErrorsWithheld(name, variables)
        if groups.attributes and len(rows := tables["preferences"].filter(pl.col("se").is_nan())):
            attributes = rows["attribute"].unique(maintain_order=True).to_list()
            yield notices.ErrorsWithheld("preferences", attributes)

    @property
    def _groups(self) -> int:
        return int(self.posterior.memberships.shape[1])

    @property
    def _fitted(self) -> bool:
        """Whether the run is one optimum, and not a sample or an average of several."""
        shape = shares_of(self.posterior.draws).shape
        return self.posterior.selection is not None and shape == (1, self._groups)

    @cached_property
    def _free_cells(self) -> int | None:
        if not self._fitted or TIES in self.posterior.estimates:
            return None
        return adequacy.free_cells(self.source, self.mixture)

    @cached_property
    def _classification(self) -> Classification:
        return Classification(self.posterior.memberships, self.mixture.weights, self.design)

    @cached_property
    def _corrected(self) -> Classification:
        return replace(self._classification, uncertainty=self.uncertainty)

    @cached_property
    def _sizes(self) -> LogitSizes:
        return self.mixture.find(LogitSizes) or later_covariates(self.source)

    def _covariates(self) -> pl.DataFrame:
        sizes = self._sizes
        if self._groups == 1:
            none = np.empty((0, sizes.x.shape[1]))
            odds = Estimated(none, np.empty((0, 0)), np.isnan(none))
        elif self.source.settings.groups.one_step and self.uncertainty:
            odds = self.uncertainty.estimated(lambda params: sizes.log_odds(params[SIZES]))
        elif self.source.settings.groups.one_step:
            odds = self._with_profiles_known(sizes)
        else:
            odds = self._corrected.regression(sizes)
        return covariate_table(sizes, odds, self.mixture.weights)

    def _with_profiles_known(self, sizes: LogitSizes) -> Estimated:
        alone = Mixture({SIZES: sizes}, self.mixture.weights)
        named = {name: own[:1, : self._groups] for name, own in self.posterior.draws[SIZES].items()}
        found = Uncertainty.of(alone, {SIZES: named}, self.design, self.posterior.memberships)
        return found.estimated(lambda params: sizes.log_odds(params[SIZES]))

    def _tests(self) -> pl.DataFrame | None:
        posterior, groups = self.posterior, self.source.settings.groups
        tests: list[adequacy.Test] = []
        if posterior.method == "em" and self._free_cells is not None:
            fit = self.source, self.mixture, posterior, self.design
            tests += adequacy.goodness_of_fit(*fit, self._free_cells)
        if groups.bootstrap and posterior.selection:
            tests += adequacy.bootstrap_tests(self.mixture, posterior.selection, groups, self.job)
        schema = dict(zip(adequacy.Test._fields, _TEST_TYPES, strict=True))
        return pl.DataFrame([*map(tuple, tests)], schema, orient="row") if tests else None
