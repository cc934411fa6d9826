"""One sweep of belief propagation in the block model."""

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel


@kernel
def sweep(
    starts: Integers,
    reverse: Integers,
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
    `tables` has each channel's affinities: full if `blocks`, and else planted. `pull` is the mean
    field of the absent ties. `pairs` gets the expected ties between groups.
    """
    people, groups = log_outside.shape
    channels = len(starts)
    over_incoming = np.empty((most_ties, groups))
    product, belief, cavity = np.empty(groups), np.empty(groups), np.empty(groups)
    twice_counted = 0.0
    for person in range(people):
        for group in range(groups):
            log_field[person, group], product[group] = 0.0, 1.0
        tie = 0
        for channel in range(channels):
            for group in range(groups):
                log_field[person, group] += degrees[channel, person] * (1 - pull[channel, group])
            for signed in range(starts[channel, person], starts[channel, person + 1]):
                entry = np.uint64(signed)
                for group in range(groups):
                    if blocks:
                        total = 0.0
                        for other in range(groups):
                            total += tables[channel, group, other] * messages[entry, other]
                    else:
                        total = tables[channel, 0, 1]
                        total += (tables[channel, group, group] - total) * messages[entry, group]
                    over_incoming[np.uint64(tie), group] = 1 / total
                    product[group] *= total
                tie += 1
                # Logarithms are slow, so they are taken only as often as overflow demands.
                if tie % 24 == 0:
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
                    excess = tables[channel, group, group] - tables[channel, 0, 1]
                    pull[back, group] += excess * moved

        tie = 0
        for channel in range(channels):
            for signed in range(starts[channel, person], starts[channel, person + 1]):
                entry, total = np.uint64(signed), 0.0
                for group in range(groups):
                    cavity[group] = belief[group] * over_incoming[np.uint64(tie), group]
                    total += cavity[group]
                tie += 1
                twice_counted -= np.log(total)
                back = np.uint64(reverse[entry])
                for group in range(groups):
                    messages[back, group] = cavity[group] / total
                    if blocks:
                        for other in range(groups):
                            far = tables[channel, group, other] * messages[entry, other]
                            pairs[channel, group, other] += cavity[group] * far
                    else:
                        far = tables[channel, group, group] * messages[entry, group]
                        pairs[channel, group, group] += cavity[group] * far
    return twice_counted
