"""From the draws of all chains to a posterior."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.mixture.mcmc.packing import Columns
from coterie.mixture.mcmc.relabel import relabel
from coterie.mixture.mcmc.stopping import Convergence
from coterie.mixture.mcmc.sweep import Draws
from coterie.mixture.params import (
    INTERVAL,
    SIZES,
    TIES,
    Estimate,
    Params,
    ParamSpecs,
    map_params,
    select_draws,
)
from coterie.mixture.posterior import ChainInfo, Posterior
from coterie.numerics.arrays import Floats, Integers, Mask

# Set by hand, to keep a stored run within some tens of megabytes.
_STORED_DRAWS, _STORED_VALUES, _STORED_LABELS = 1000, 2_000_000, 4_000_000
_TRACED_DRAWS = 8000


def summarise(
    draws: Draws,
    columns: Columns,
    params: ParamSpecs,
    personal: Params,
    first_copy: Integers,
    convergence: Convergence,
) -> Posterior:
    """`draws` has an axis of chains in front."""
    (chains, length), most = draws.fit.shape, draws.parameters.shape[2]
    pooled = Draws._make(part.reshape(chains * length, *part.shape[2:]) for part in draws)
    people, groups = pooled.labels.shape[1], int(pooled.groups.max())
    group_count = np.bincount(pooled.groups, minlength=most + 1)[1:] / len(pooled.fit)
    occupied = np.bincount(pooled.occupied, minlength=most + 1)[1:] / len(pooled.fit)
    typical = np.where(pooled.occupied == occupied.argmax() + 1, pooled.fit, -np.inf).argmax()
    labels, numbers, shares = relabel(pooled.labels, pooled.labels[typical], groups)
    copies = np.diff(first_copy, append=people)

    within = np.arange(0, length, -(-chains * length // _TRACED_DRAWS))
    traced = (length * np.arange(chains)[:, None] + within).ravel()
    parameters = _renumbered(pooled, traced, numbers[traced], columns, params)
    traces = {name: getattr(pooled, name)[traced] for name in ("groups", "occupied", "fit")}
    values = sum(part[0].size for block in parameters.values() for part in block.values())
    room = min(_STORED_DRAWS, _STORED_VALUES // values, _STORED_LABELS // (2 * len(first_copy)))
    stored = _every(len(traced), room)
    samples = np.union1d(traced[stored], _every(len(labels), _STORED_LABELS // (2 * len(copies))))
    draw_of_label = np.full(len(samples), -1, np.int32)
    draw_of_label[np.searchsorted(samples, traced[stored])] = np.arange(len(stored))

    def by_chain(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(chains, len(within), *values.shape[1:])

    present = parameters[SIZES]["share"] > 0
    return Posterior(
        method="sampling",
        converged=convergence.converged,
        memberships=np.add.reduceat(shares, first_copy) / copies[:, None],
        params=params,
        estimates={
            block: {name: _estimate(own, present | (block == SIZES)) for name, own in part.items()}
            for block, part in parameters.items()
        },
        draws=select_draws(parameters, stored),
        group_count=group_count,
        occupied=occupied,
        labels=np.ascontiguousarray(labels[samples].T[first_copy]),
        draw_of_label=draw_of_label,
        personal=personal,
        chains=ChainInfo(
            chains=chains,
            sweeps=int(pooled.sweep[-1]) + 1,
            r_hat=convergence.r_hat,
            effective_size=convergence.effective_size,
            error=convergence.error,
        ),
        slowest=convergence.slowest,
        usual_groups=sorted({int(np.bincount(chain).argmax()) for chain in draws.occupied}),
        traces={name: by_chain(values) for name, values in traces.items()},
        parameter_traces=map_params(by_chain, parameters),
    )


def _every(count: int, most: int) -> Integers:
    return np.arange(0, count, -(-count // max(most, 1)))


def _renumbered(
    pooled: Draws, chosen: Integers, numbers: Integers, columns: Columns, params: ParamSpecs
) -> Params:
    source, draw = numbers.argsort(axis=1), chosen[:, None]
    rows = pooled.parameters[draw, source].astype(np.float64)
    parameters: Params = {
        block: {name: rows.take(place, axis=-1) for name, place in places.items()}
        for block, places in columns.items()
    }
    if pooled.affinity.size:
        affinity = pooled.affinity[draw[..., None], source[..., None], source[:, None]]
        parameters[TIES] = dict.fromkeys(params[TIES], affinity.astype(np.float64))
    return parameters


def _estimate(values: Floats, counted: Mask) -> Estimate:
    """For each group, over the draws that are `counted`, shape (draws, groups)."""
    figures = np.empty((3, *values.shape[1:]))
    for group, has in enumerate(counted.T):
        own = values[has if has.any() else slice(None), group]
        figures[0, group] = own.mean(axis=0)
        figures[1:, group] = np.quantile(own, [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], axis=0)
    return Estimate(*figures)
