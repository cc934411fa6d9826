"""One sweep of belief propagation in the block model."""

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel
from coterie.numerics.native import inlined


@inlined
def _add_to_pull(
    pull: Floats, table: Floats, blocks: bool, memberships: Floats, person: int, share: float
) -> None:
    """Add a person with this share of a channel's degrees to the mean field of its mirror."""
    for group in range(len(pull)):
        moved = memberships[person, group] * share
        if blocks:
            for other in range(len(pull)):
                pull[other] += table[group, other] * moved
        else:
            pull[group] += (table[group, group] - table[0, 1]) * moved + table[0, 1] * share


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
            back = np.uint64(mirror[channel])
            own = degrees[back, person] / ends[back]
            _add_to_pull(pull[channel], tables[back], blocks, memberships, person, -own)
            for group in range(groups):
                absent = 1 - own - pull[channel, group]
                log_field[person, group] += degrees[channel, person] * absent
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
            memberships[person, group] = belief[group]
        for channel in range(channels):
            back = np.uint64(mirror[channel])
            own = degrees[back, person] / ends[back]
            _add_to_pull(pull[channel], tables[back], blocks, memberships, person, own)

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
