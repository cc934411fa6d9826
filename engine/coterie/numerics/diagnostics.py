"""How far to trust the averages of some chains.

The formulas are those of Vehtari and others, "Rank-normalization, folding, and localization"
(2021), for the mean and without ranks. ArviZ has them too, but would take longer to check a small
study than the sampler takes to answer it. Here they run on block means, for all quantities at once.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.core.errors import CoterieError
from coterie.numerics.arrays import Floats

# Enough lags for Geyer's rule; the tests compare the result with ArviZ's, which uses every draw.
_MOST_BLOCKS = 256


class Precision(NamedTuple):
    """One value for each quantity. `error` is the Monte Carlo standard error of its mean."""

    r_hat: Floats
    effective_size: Floats
    error: Floats


def precision(traces: NDArray[Any], least_variance: float = 1e-12) -> Precision:
    """From traces of shape (quantities, chains, draws), with at least 8 draws.

    A quantity is taken to vary by at least `least_variance`. A constant one is then exact, and
    one that hardly ever changes does not count as poorly mixed.
    """
    quantities, chains, draws = traces.shape
    length = -(-draws // (2 * _MOST_BLOCKS))
    blocks = draws // (2 * length)
    values = traces[..., draws - 2 * blocks * length :]
    values = values.astype(np.result_type(values, np.float32))
    values -= values[:, :1, :1].copy()
    values = values.reshape(quantities, 2 * chains, blocks, length)
    # Along so short an axis einsum is several times quicker than mean.
    means = np.einsum("qcbl->qcb", values).astype(np.float64) / length
    of_half = means.mean(axis=2)
    squares = np.einsum("qcbl,qcbl->qcb", values, values).mean(axis=2, dtype=np.float64) / length
    within = np.maximum((squares - of_half**2).mean(axis=1), least_variance)
    between = of_half.var(axis=1, ddof=1)

    spectrum = np.fft.rfft(means - of_half[..., None], 2 * blocks)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power)[:, : blocks - blocks % 2] / blocks
    covariance += (between - covariance[:, 0] / blocks)[:, None]
    # Geyer's rule: sums of neighbouring lags are positive and fall, so the rest is noise.
    pairs = np.minimum.accumulate(covariance[:, ::2] + covariance[:, 1::2], axis=1).clip(0)
    long_run = np.maximum(2 * pairs.sum(axis=1) - covariance[:, 0], covariance[:, 0] / 2)
    error = np.sqrt(np.maximum(long_run, 0) / (2 * chains * blocks))
    variance = within + between
    size = variance / np.maximum(error**2, variance / (chains * draws))
    return Precision(np.sqrt(variance / within), size, error)


def to_arviz(traces: Mapping[str, NDArray[Any]]) -> Any:
    """A data tree whose `posterior` group has the traces, each shaped (chains, draws, ...)."""
    try:
        from arviz_base import from_dict
    except ImportError:
        raise CoterieError("This needs ArviZ. Try: pip install arviz-base") from None
    return from_dict({"posterior": dict(traces)})
