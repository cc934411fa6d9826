"""The score by which the default chooses among fits: BIC, mended where it misleads in mixtures."""

import numpy as np

from coterie.encoding.columns import COVARIATE
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture

# BIC has 0, and ICL (Biernacki, Celeux and Govaert, 2000) has 1, which joins groups that overlap
# only a little. Few people cannot show a wrong shape, so the weight is halved at so many. Both were
# chosen for the agreement with the truth on simulated and public data.
_ENTROPY_WEIGHT, _HALVED_AT = 0.3, 600
# The adjusted BIC counts one in so many people. It never charges less than AIC does here.
_ADJUSTMENT, _AIC = 24, 2


def score(mixture: Mixture, fit: Fit, n: float) -> float:
    """Lower is better. `mixture` is the variant that was fitted.

    BIC overcharges for parameters that a prior holds, and so misses real groups in a small survey.
    It adds groups wherever numbers have another shape than their family's. Those overlap, which is
    charged for. And it lets a few people with close values be a narrow group of their own.
    """
    blocks = fit.parameters.keys() - mixture.frozen.keys()
    free = {block: family for block, family in mixture.families.items() if block in blocks}
    shrunk = sum(family.n_shrunk(fit.groups) for family in free.values())
    spared = np.clip(min(np.log(n) / 2, np.log(n) - _AIC), 0, np.log(_ADJUSTMENT))
    overlap = _ENTROPY_WEIGHT * n / (n + _HALVED_AT) * _share_of_numbers(mixture) * fit.entropy
    narrowness = sum(family.narrowness(fit.parameters[block]) for block, family in free.items())
    return float(fit.criterion("bic", n) - spared * shrunk + 2 * (overlap + narrowness))


def differs_from_bic(mixture: Mixture) -> bool:
    shrunk = any(family.n_shrunk(1) for family in mixture.families.values())
    return shrunk or _share_of_numbers(mixture) > 0


def _share_of_numbers(mixture: Mixture) -> float:
    """Of a group's parameters, counting a mean and a deviation for each column of numbers."""
    families = mixture.families.values()
    numbers = 2 * sum(c.numeric and c.kind != COVARIATE for f in families for c in f.columns)
    others = sum(f.n_free(1) for f in families if not any(c.numeric for c in f.columns))
    return numbers / max(numbers + others, 1)
