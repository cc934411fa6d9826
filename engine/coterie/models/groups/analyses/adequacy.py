"""Whether the model is adequate: the tables of tests, of residuals and of misclassification."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc

from coterie.core.job import Job
from coterie.encoding.codebook import Encoded
from coterie.mixture.adequacy import bivariate_residuals, discrepancy
from coterie.mixture.families.categorical import Categorical
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES
from coterie.mixture.posterior import Posterior, SelectionInfo
from coterie.mixture.survey import SurveyDesign
from coterie.mixture.three_step import Classification
from coterie.numerics.arrays import Floats, softmax_and_logsumexp
from coterie.settings.groups import GroupsSettings

# Set by hand, to keep the pairs and the run small.
_MOST_ITEMS, _MOST_LEVELS = 60, 600
# The usual rule of thumb: with fewer people for each cell, G² and X² are not chi-squared.
_PEOPLE_A_CELL = 5


class Test(NamedTuple):
    """A row of the table `adequacy`. `df` is real, since a table's cells can outnumber any int."""

    test: str
    groups: int
    statistic: float
    df: float | None
    p: float | None
    n: float


def _items(source: Encoded, mixture: Mixture) -> list[int]:
    """The places of the coded columns that are independent of each other within a group."""
    plain = answers.columns if (answers := mixture.find(Categorical)) else ()
    coded = enumerate(source.features.categorical)
    return [place for place, column in coded if column in plain or column.kind == "ordinal"]


def free_cells(source: Encoded, mixture: Mixture) -> int | None:
    """Of the table of answers, if that is all that the model describes."""
    columns = source.features.columns
    explained = [f.columns for block, f in mixture.families.items() if block != SIZES]
    if not all(explained) or len(_items(source, mixture)) < len(columns):
        return None
    return math.prod(len(column.values) for column in columns) - 1


def goodness_of_fit(
    source: Encoded, mixture: Mixture, posterior: Posterior, design: SurveyDesign, free: int
) -> Iterator[Test]:
    """G² and X² of the chosen fit. With no answer missing, the other fits' G² follow from it."""
    assert posterior.selection is not None
    codes, best = source.features.codes, posterior.selection.best
    if not mixture.weights @ (codes >= 0).all(axis=1) or free > 1e300:
        return
    each = softmax_and_logsumexp(mixture.log_joint(posterior.draws)[0], axis=0)[1]
    found = discrepancy(codes, mixture.weights, each)

    def test(name: str, groups: int, statistic: float, parameters: int) -> Test:
        df = float(free - parameters)
        sound = df > 0 and design.simple and found.n >= _PEOPLE_A_CELL * (free + 1)
        p = chdtrc(df, max(statistic, 0)) if sound else None
        return Test(name, groups, max(statistic, 0), df, p, found.n)

    for row in posterior.selection.rows if np.isclose(found.n, best.n) else [best]:
        lost = 2 * (best.log_likelihood - row.log_likelihood)
        yield test("G2", row.groups, found.g_squared + lost, row.parameters)
    yield test("X2", best.groups, found.chi_squared, best.parameters)


def bootstrap_tests(
    mixture: Mixture, selection: SelectionInfo, settings: GroupsSettings, job: Job
) -> Iterator[Test]:
    """Of the chosen number of groups, and of one more if that was fitted."""
    from coterie.mixture.likelihood_ratio import bootstrap_test

    for row in selection.rows:
        if row.groups > 1 and row.groups - selection.best.groups in (0, 1):
            found = bootstrap_test(mixture, row.groups, settings.bootstrap, settings.starts, job)
            yield Test("bootstrap", row.groups, found.statistic, None, found.p, row.n)


def residual_table(
    source: Encoded, mixture: Mixture, posterior: Posterior, design: SurveyDesign
) -> pl.DataFrame | None:
    """Each pair's X² over its degrees of freedom, the largest first."""
    coded, items = source.features.categorical, _items(source, mixture)
    columns = [coded[place] for place in items]
    if not 1 < len(items) <= _MOST_ITEMS or sum(len(c.values) for c in columns) > _MOST_LEVELS:
        return None
    chances: dict[tuple[str, str], Floats] = {}
    for block, family in mixture.families.items():
        if profile := family.profile(posterior.estimates[block]):
            chances |= dict(zip(profile.rows, profile.estimate.mean.T, strict=True))
    probabilities = [np.column_stack([chances[c.name, v] for v in c.values]) for c in columns]
    members = posterior.memberships * mixture.weights[:, None]
    pearson, df = bivariate_residuals(source.features.codes[:, items], probabilities, members)
    pairs, names = np.triu_indices(len(items), 1), pl.Series([column.name for column in columns])
    rows = {
        "first": names.gather(pairs[0]),
        "second": names.gather(pairs[1]),
        "residual": pearson[pairs] / df[pairs],
        "df": df[pairs],
        "p": chdtrc(df[pairs], pearson[pairs]) if design.simple else np.nan,
    }
    return pl.DataFrame(rows).sort("residual", descending=True, maintain_order=True)


def classification_table(classification: Classification) -> pl.DataFrame:
    group, assigned = np.indices(classification.errors.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "group": group,
            "assigned": assigned,
            "probability": classification.errors.ravel(),
            "people": classification.counts.T.ravel(),
        }
    )
