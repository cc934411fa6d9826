"""What each group wants: the table of a conditional logit, with willingness to pay."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.encoding.codebook import Encoded
from coterie.encoding.offers import terms_of
from coterie.mixture.families.conditional_logit import ConditionalLogit
from coterie.mixture.model import Mixture
from coterie.mixture.params import Arrays
from coterie.mixture.posterior import Posterior
from coterie.mixture.standard_errors import Uncertainty
from coterie.mixture.wald import Estimated
from coterie.numerics.arrays import Floats, Mask

# Set by hand, in utility for a term's usual difference. A coefficient is on its way to infinity if
# so many further steps move it by the second figure, or if its error is the third.
_FURTHER_STEPS, _STILL_MOVING, _BOUNDLESS = 8, 1.0, 10.0
# Below this share of the largest, an eigenvalue of the information is rounding error.
_COLLINEAR = 1e-10


def preference_table(
    source: Encoded, mixture: Mixture, posterior: Posterior, uncertainty: Uncertainty | None
) -> pl.DataFrame:
    """Without the fit's `uncertainty`, there are estimates and no errors."""
    logit = mixture.find(ConditionalLogit)
    assert logit is not None
    terms, fitted = terms_of(source.codebook.attributes), posterior.draws[logit.block]
    values = fitted["coefficients"][0]
    found = Estimated(values, np.eye(values.size), np.ones(values.shape, bool))
    if uncertainty:
        found = uncertainty.estimated(lambda params: params[logit.block]["coefficients"])
    members = (posterior.memberships * mixture.weights[:, None]).T[None]
    unfixed = _collinear(logit, members) | _separated(logit, fitted, members)
    unfixed |= found.se * logit.scales > _BOUNDLESS
    found = replace(found, withheld=found.withheld | unfixed)
    schema = {"group": pl.Int64, "attribute": pl.String, "value": pl.String}
    keys = [(group, *term) for group in range(len(values)) for term in terms]
    rows = pl.DataFrame(keys, schema, orient="row")
    rows = rows.with_columns(**found.columns(), p=found.p.ravel())
    price = source.settings.groups.price_attribute
    prices = [n for n, (name, value) in enumerate(terms) if name.lower() == price and not value]
    return rows.with_columns(**_willingness_to_pay(found, prices[0])) if prices else rows


def _willingness_to_pay(found: Estimated, price: int) -> dict[str, Floats]:
    """The rise in price that one unit of each term makes up for, by the delta method.

    The ratio has no bounded interval unless a higher price clearly puts the group off.
    """
    (groups, terms), cost = found.values.shape, -found.values[:, [price]]
    cost = np.where(cost > 0, cost, np.nan)
    worth = found.values / cost
    slopes = np.zeros((groups, terms, groups, terms))
    own = (np.eye(terms) + worth[..., None] * np.eye(terms)[price]) / cost[..., None]
    slopes[range(groups), :, range(groups)] = np.nan_to_num(own)
    flat = slopes.reshape(worth.size, -1)
    worth[:, price] = np.nan
    withheld = found.withheld | np.isnan(worth) | ~(found.margin[:, [price]] < cost)
    ratio = Estimated(worth, flat @ found.covariance @ flat.T, withheld, found.dof)
    names = "wtp", "wtp_se", "wtp_low", "wtp_high"
    return dict(zip(names, ratio.columns().values(), strict=True))


def _separated(logit: ConditionalLogit, p: Arrays, members: Floats) -> Mask:
    """The coefficients that have no maximum, since they can explain some choices perfectly."""
    further = p
    for _ in range(_FURTHER_STEPS):
        further = logit.m_step(logit.statistics(further, members), prior=False)
    moved = np.abs(further["coefficients"] - p["coefficients"])[0] * logit.scales
    return np.asarray(moved > _STILL_MOVING)


def _collinear(logit: ConditionalLogit, members: Floats) -> Mask:
    """The terms whose coefficients others could stand in for, in each group's tasks."""
    information = logit.statistics(logit.initial(members.shape[1]), members)["information"][0]
    amounts, axes = np.linalg.eigh(information / np.outer(logit.scales, logit.scales))
    null = amounts <= _COLLINEAR * amounts[:, -1:]
    return np.asarray((np.abs(axes * null[:, None]) > 1e-6).any(axis=-1))
