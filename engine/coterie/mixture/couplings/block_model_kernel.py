"""One sweep of belief propagation in the block model."""

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel
from coterie.numerics.native import inlined


@inlined
def _factor(tables: Floats, channel: int, strength: float, groups: int) -> int:
    """Which of the tables is a tie's factor. That of a weighted tie is made in the last one."""
    if strength == 1:
        return channel
    for group in range(groups):
        for other in range(groups):
            tables[-1, group, other] = tables[channel, group, other] ** strength
    return len(tables) - 1


@kernel
def sweep(
    starts: Integers,
    reverse: Integers,
    strengths: Floats | None,
    mirror: Integers,
    degrees: Floats,
    ends: Floats,
    most_ties: int,
    log_outside: Floats,
    tables: Floats,
    blocks: bool,
    pull: Floats,
    messages: Floats,
    memberships: Floats,
    log_field: Floats,
    pairs: Floats,
) -> float:
    """Update each person in turn, and return the log of the ties' normalising constants.

    `messages[e]` is the cavity belief about the far end of entry e: as if that tie were absent.
    `tables` has each channel's affinities, and room for one more. `pull` is the mean field of the
    absent ties. `pairs` gets the expected ties between groups. Without `strengths`, which are then
    all 1, numba compiles a quicker version.
    """
    people, groups = log_outside.shape
    channels, width = len(starts), groups if blocks else 2
    over_incoming = np.empty((most_ties, groups))
    product, belief, cavity = np.empty(groups), np.empty(groups), np.empty(groups)
    twice_counted = 0.0
    for person in range(people):
        for group in range(groups):
            log_field[person, group], product[group] = 0.0, 1.0
        tie, unlogged = 0, 0.0
        for channel in range(channels):
            for group in range(groups):
                log_field[person, group] += degrees[channel, person] * (1 - pull[channel, group])
            for signed in range(starts[channel, person], starts[channel, person + 1]):
                entry = np.uint64(signed)
                strength, table = 1.0, np.uint64(channel)
                if strengths is not None:
                    strength = np.float64(strengths[entry])
                    table = np.uint64(_factor(tables, channel, strength, width))
                for group in range(groups):
                    if blocks:
                        total = 0.0
                        for other in range(groups):
                            total += tables[table, group, other] * messages[entry, other]
                    else:
                        total = tables[table, 0, 1]
                        total += (tables[table, 0, 0] - total) * messages[entry, group]
                    over_incoming[np.uint64(tie), group] = 1 / total
                    product[group] *= total
                tie, unlogged = tie + 1, unlogged + strength
                # Logarithms are slow, so they are taken only as often as overflow demands.
                if unlogged >= 24:
                    unlogged = 0.0
                    for group in range(groups):
                        log_field[person, group] += np.log(product[group])
                        product[group] = 1.0

        best, total = -np.inf, 0.0
        for group in range(groups):
            log_field[person, group] += np.log(product[group])
            belief[group] = log_field[person, group] + log_outside[person, group]
            best = max(best, belief[group])
        for group in range(groups):
            belief[group] = np.exp(max(belief[group] - best, -30.0))
            total += belief[group]
        for group in range(groups):
            belief[group] /= total
            cavity[group] = belief[group] - memberships[person, group]
            memberships[person, group] = belief[group]
        for channel in range(channels):
            share, back = degrees[channel, person] / ends[channel], np.uint64(mirror[channel])
            for group in range(groups):
                moved = cavity[group] * share
                if blocks:
                    for other in range(groups):
                        pull[back, other] += tables[channel, group, other] * moved
                else:
                    pull[back, group] += (tables[channel, 0, 0] - tables[channel, 0, 1]) * moved

        tie = 0
        for channel in range(channels):
            for signed in range(starts[channel, person], starts[channel, person + 1]):
                entry, total = np.uint64(signed), 0.0
                strength, table = 1.0, np.uint64(channel)
                if strengths is not None:
                    strength = np.float64(strengths[entry])
                    table = np.uint64(_factor(tables, channel, strength, width))
                for group in range(groups):
                    cavity[group] = belief[group] * over_incoming[np.uint64(tie), group]
                    total += cavity[group]
                tie += 1
                twice_counted -= np.log(total)
                back = np.uint64(reverse[entry])
                for group in range(groups):
                    messages[back, group] = cavity[group] / total
                    near = strength * cavity[group]
                    if blocks:
                        for other in range(groups):
                            far = tables[table, group, other] * messages[entry, other]
                            pairs[channel, group, other] += near * far
                    else:
                        far = tables[table, 0, 0] * messages[entry, group]
                        pairs[channel, group, group] += near * far
    return twice_counted
