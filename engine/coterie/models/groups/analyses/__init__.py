"""What a paper reports beside its groups: covariates, outcomes and tests, as tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coterie.settings import Settings
    from coterie.settings.groups import GroupsSettings

_PANEL = "It needs a table of people with a row for each person and `wave`."

TABLES = {
    "covariates": "Name some columns in groups.covariates, and infer again.",
    "outcomes": "Name some columns in groups.outcomes, and infer again.",
    "adequacy": 'It needs groups.bootstrap, or the method "em" on categorical features alone.',
    "residuals": "It needs a fit, not a sample, to between 2 and 60 categorical features.",
    "classification": "It is kept for runs of 2 to 24 groups. If there are so many, infer again.",
    "preferences": "Name some columns of the choices in groups.attributes, and infer again.",
    "transitions": _PANEL,
    "prevalence": _PANEL,
}
"""Each table that a run may keep, and how to get it from a run that has none."""


def regressed(groups: GroupsSettings) -> bool:
    """Whether a run's tables need the information matrix, which then gives all its intervals."""
    return bool(groups.covariates or groups.outcomes)


def analysed(settings: Settings) -> bool:
    """Whether a run is asked for estimates or tests that need everyone's rows in one place."""
    groups = settings.groups
    return regressed(groups) or bool(groups.bootstrap or settings.features.surveyed)
