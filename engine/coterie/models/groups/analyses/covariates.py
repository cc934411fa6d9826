"""Who is in each group: the table of a multinomial logit."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.encoding.codebook import Codebook, Encoded, Totals
from coterie.encoding.features import encode
from coterie.encoding.roles import covariate_columns
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.wald import Estimated
from coterie.models.groups.analyses.preparing import require_covariates
from coterie.numerics.arrays import Floats, Mask, softmax

INTERCEPT = "(intercept)"
# Below this share of the largest, an eigenvalue of the covariates' products is rounding error.
_COLLINEAR = 1e-10
# Set by hand. Covariates separate a group if they leave less than this variance in its count of
# members, as when two people alone are on the wrong side. Its log-odds then rest on those few.
_IN_DOUBT = 2.0


def later_covariates(source: Encoded) -> LogitSizes:
    """For the third step, the covariates that the fit did not see."""
    data, settings = source.data, source.settings
    features = encode(data, settings.features, covariate_columns(data, settings)[0])
    codebook = Codebook.of(features.columns, [Totals.of(data, features)], settings.groups)
    sizes = LogitSizes.encode(Encoded(data, settings, codebook, features))
    assert sizes is not None
    require_covariates(sizes)
    return sizes


def covariate_table(sizes: LogitSizes, odds: Estimated, weights: Floats) -> pl.DataFrame:
    """`wald` tests all the rows of a variable together: that it is unrelated to the groups."""
    unfixed = _collinear(sizes, weights) | _separated(sizes, odds.values, weights)[:, None]
    odds = replace(odds, withheld=odds.withheld | unfixed)
    terms = [(INTERCEPT, None), *((column.name, value) for column, value in sizes.terms)]
    later = range(1, len(odds.values) + 1)
    schema = {"group": pl.Int64, "variable": pl.String, "value": pl.String}
    rows = pl.DataFrame([(group, *term) for group in later for term in terms], schema, orient="row")
    variables, each = rows["variable"].to_numpy(), np.eye(len(rows))
    tests = {name: odds.test(each[variables == name]) for name in set(variables)}
    joint = {"wald": pl.Float64, "df": pl.Int64, "wald_p": pl.Float64}
    return (
        rows.with_columns(**odds.columns(), p=odds.p.ravel())
        .with_columns(
            odds_ratio=pl.col("estimate").exp(),
            odds_low=pl.col("low").exp(),
            odds_high=pl.col("high").exp(),
        )
        .hstack(pl.DataFrame([tuple(tests[name]) for name in variables], joint, orient="row"))
    )


def _separated(sizes: LogitSizes, odds: Floats, weights: Floats) -> Mask:
    """For each later group, whether the covariates all but decide who is in it or in the first."""
    x, numbers = sizes.x[sizes.complete], slice(1, 1 + len(sizes.scales))
    x[:, numbers] = x[:, numbers] * sizes.scales + sizes.centres
    chances = softmax(x @ np.pad(odds, ((1, 0), (0, 0))).T)
    decided = weights[sizes.complete] @ (chances * (1 - chances)) < _IN_DOUBT
    return np.asarray(decided[0] | decided[1:])


def _collinear(sizes: LogitSizes, weights: Floats) -> Mask:
    """The terms whose coefficients others could stand in for."""
    amounts, axes = np.linalg.eigh((sizes.x.T * weights) @ sizes.x)
    null = axes[:, amounts <= _COLLINEAR * amounts[-1]].T
    # As coefficients of a second group, so that the constant is that of the data's own units.
    shifts = sizes.log_odds({"coefficients": np.stack([0 * null, null], axis=1)})[:, 0]
    return np.asarray((np.abs(np.where(np.arange(len(axes)), null, shifts)) > 1e-6).any(axis=0))
