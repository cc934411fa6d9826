"""From the draws of all chains to a posterior."""

import numpy as np
from numpy.typing import NDArray

from coterie.models.groups.evidence import Floats, Parameters
from coterie.models.groups.posterior import INTERVAL, Estimate, Posterior
from coterie.models.groups.sampling.alignment import align
from coterie.models.groups.sampling.kinds.kind import Integers
from coterie.models.groups.sampling.stopping import LEAST_EFFECTIVE_SIZE, MOST_R_HAT, Verdict
from coterie.models.groups.sampling.sweep import Draws
from coterie.models.groups.sampling.utility import from_moments

_STORED_DRAWS, _STORED_VALUES, _STORED_LABELS = 1000, 2_000_000, 4_000_000
_TRACED_DRAWS = 8000


def summarise(
    draws: Draws,
    columns: dict[str, slice | int],
    means: dict[str, Floats],
    first_copy: Integers,
    verdict: Verdict,
) -> Posterior:
    """`draws` has an axis of chains in front, and `means` the personal values by kind."""
    (chains, length), most = draws.fit.shape, draws.parameters.shape[2]
    pooled = Draws._make(part.reshape(chains * length, *part.shape[2:]) for part in draws)
    people, groups = pooled.labels.shape[1], int(pooled.groups.max())
    group_count = np.bincount(pooled.groups, minlength=most + 1)[1:] / len(pooled.fit)
    occupied = np.bincount(pooled.occupied, minlength=most + 1)[1:] / len(pooled.fit)
    typical = np.where(pooled.occupied == occupied.argmax() + 1, pooled.fit, -np.inf).argmax()
    labels, numbers, shares = align(pooled.labels, pooled.labels[typical], groups)
    copies = np.diff(first_copy, append=people)

    within = np.arange(0, length, -(-chains * length // _TRACED_DRAWS))
    traced = (length * np.arange(chains)[:, None] + within).ravel()
    parameters = _renumbered(pooled, traced, numbers[traced], columns)
    traces = {name: getattr(pooled, name)[traced] for name in ("groups", "occupied", "fit")}
    values = sum(part[0].size for part in parameters.values())
    room = min(_STORED_DRAWS, _STORED_VALUES // values, _STORED_LABELS // (2 * len(first_copy)))
    stored = _every(len(traced), room)
    samples = np.union1d(traced[stored], _every(len(labels), _STORED_LABELS // (2 * len(copies))))
    draw_of_label = np.full(len(samples), -1, np.int32)
    draw_of_label[np.searchsorted(samples, traced[stored])] = np.arange(len(stored))

    moments, offsets = means.get("utility"), means.get("rewards")
    return Posterior(
        method="sampling",
        converged=verdict.converged,
        memberships=np.add.reduceat(shares, first_copy) / copies[:, None],
        estimates={name: _estimate(parameters, name) for name in parameters},
        draws={name: part[stored] for name, part in parameters.items()},
        group_count=group_count,
        occupied=occupied,
        labels=np.ascontiguousarray(labels[samples].T[first_copy]),
        draw_of_label=draw_of_label,
        utilities=None
        if moments is None
        else from_moments(moments.reshape(3, people, -1)[:, first_copy]),
        offsets=None if offsets is None else offsets[first_copy],
        diagnostics={
            "rHat": verdict.r_hat,
            "effectiveSampleSize": verdict.effective_size,
            "monteCarloError": verdict.error,
            "chains": chains,
            "sweeps": int(pooled.sweep[-1]) + 1,
        },
        traces={
            name: part.reshape(chains, len(within), *part.shape[1:])
            for name, part in (traces | parameters).items()
        },
        notices=[] if verdict.converged else [_not_converged(verdict, draws)],
    )


def _every(count: int, most: int) -> Integers:
    return np.arange(0, count, -(-count // max(most, 1)))


def _renumbered(
    pooled: Draws, chosen: Integers, numbers: NDArray[np.uint8], columns: dict[str, slice | int]
) -> Parameters:
    source, draw = numbers.argsort(axis=1), chosen[:, None]
    rows = pooled.parameters[draw, source].astype(np.float64)
    parameters = {name: rows[..., place] for name, place in columns.items()}
    if pooled.affinity.size:
        affinity = pooled.affinity[draw[..., None], source[..., None], source[:, None]]
        parameters["affinity"] = affinity.astype(np.float64)
    return parameters


def _estimate(parameters: Parameters, name: str) -> Estimate:
    """Over the draws that have the group; its size alone counts the others, as 0."""
    values, present = parameters[name], parameters["size"] > 0
    figures = np.empty((3, *values.shape[1:]))
    for group, has in enumerate(present.T):
        own = values[has if has.any() and name != "size" else slice(None), group]
        figures[0, group] = own.mean(axis=0)
        figures[1:, group] = np.quantile(own, [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], axis=0)
    return Estimate(*figures)


def _not_converged(verdict: Verdict, draws: Draws) -> str:
    usual = sorted({int(np.bincount(chain).argmax()) for chain in draws.occupied})
    cause = (
        f"The chains settled on different numbers of groups ({', '.join(map(str, usual))}); "
        "try setting min and max to one of them"
        if len(usual) > 1
        else f"The slowest to settle was {verdict.slowest}; try a smaller max"
    )
    return (
        f"Sampling did not converge, so the probabilities may be off: R-hat is {verdict.r_hat:.2f} "
        f"(at most {MOST_R_HAT} is wanted) and the effective sample size is "
        f"{verdict.effective_size:.0f} (at least {LEAST_EFFECTIVE_SIZE}). {cause}, "
        "or another method."
    )
