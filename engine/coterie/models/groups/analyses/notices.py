"""What the user should hear about covariates, outcomes and tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.core.findings import Notice


@dataclass(frozen=True)
class AnalysisNotice(Notice):
    """Any of those below."""


@dataclass(frozen=True)
class LackingCovariates(AnalysisNotice):
    """So many people were left out of the fit or, with three steps, of the last of them."""

    people: int
    one_step: bool


@dataclass(frozen=True)
class ErrorsWithheld(AnalysisNotice):
    """The data do not fix some estimates of these `variables` in a `table`."""

    table: str
    variables: Sequence[str]


@dataclass(frozen=True)
class NotIdentified(AnalysisNotice):
    """The model has more `parameters` than its table of answers has `free` cells."""

    parameters: int
    free: int


@dataclass(frozen=True)
class MovesNotIdentified(AnalysisNotice):
    """A panel has too few answers to tell moves between groups from chance in the answers."""


@dataclass(frozen=True)
class NoCorrection(AnalysisNotice):
    """Errors of classification are too great to undo, so outcomes have no means."""


@dataclass(frozen=True)
class GroupsTakenAsKnown(AnalysisNotice):
    """The fit's own uncertainty could not be found, so errors leave it out."""
