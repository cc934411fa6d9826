"""What covariates, tests and a survey's design ask of the fit, before it is made."""

from dataclasses import replace

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.encoding.codebook import Encoded
from coterie.encoding.roles import clusters_of, sampling_weights_of
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.model import Mixture
from coterie.mixture.survey import SurveyDesign
from coterie.models.groups.analyses import analysed
from coterie.numerics.arrays import Floats
from coterie.settings import Settings
from coterie.settings.features import FeatureSettings
from coterie.settings.groups import GroupsSettings


def settled_method(settings: Settings) -> GroupsSettings:
    """Under `auto`, tests need maximum likelihood, and standard errors need a fit."""
    groups = settings.groups
    if groups.method != "auto" or not analysed(settings):
        return groups
    method = "em" if groups.one_step or groups.bootstrap else "variational"
    return groups.model_copy(update={"method": method})


def design_of(source: Encoded, mixture: Mixture) -> SurveyDesign:
    """Someone who lacks a covariate of the fit does not count in it."""
    frequencies = source.features.weights
    if sizes := mixture.find(LogitSizes):
        frequencies = frequencies * sizes.complete
    return survey_design(source.data, source.settings.features, frequencies)


def survey_design(data: Dataset, features: FeatureSettings, frequencies: Floats) -> SurveyDesign:
    design = SurveyDesign(frequencies)
    if name := features.survey_weight:
        design = replace(design, sampling=sampling_weights_of(data, name, frequencies))
    if name := features.cluster:
        design = replace(design, clusters=clusters_of(data, name, design.weights > 0))
    return design


def weighted(source: Encoded, mixture: Mixture, has_ties: bool) -> Mixture:
    """The mixture with the design's weights. What cannot be done is refused before the fit."""
    groups, design = source.settings.groups, design_of(source, mixture)
    if sizes := mixture.find(LogitSizes):
        require_covariates(sizes)
    no_ties = 'set groups.use = ["features", "choices"]'
    if has_ties and design.sampling is not None:
        raise InputError(
            "Survey weights cannot be combined with ties, which join single people. "
            f"Remove features.survey_weight, or {no_ties}."
        )
    if has_ties and sizes and not sizes.complete.all():
        raise InputError(
            f"{source.data.ids[int(sizes.complete.argmin())]!r} lacks a covariate, and nobody can "
            f"be left out of a fit with ties. Set groups.steps = 3, or {no_ties}."
        )
    if groups.method == "sampling" and not design.simple:
        raise InputError(
            'Sampling cannot allow for survey weights or clusters. Set groups.method to "auto".'
        )
    if groups.bootstrap and (has_ties or not design.simple or np.any(design.weights % 1)):
        raise InputError(
            "The bootstrap test draws independent people of equal weight, so it cannot be combined "
            "with ties, survey weights, clusters or fractional weights. Remove groups.bootstrap."
        )
    return replace(mixture, weights=design.weights)


def require_covariates(sizes: LogitSizes) -> None:
    if not sizes.complete.any():
        raise InputError("Nobody has a value for all of groups.covariates. Name fewer of them.")
