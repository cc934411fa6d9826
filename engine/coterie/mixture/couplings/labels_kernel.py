"""One sweep over hard labels in the block model, with the affinities held fixed."""

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel
from coterie.numerics.native import inner


@inner
def _shift(pull: Floats, tables: Floats, mirror: Integers, shares: Floats, group: int) -> None:
    """Add these shares of each channel's degrees to a group."""
    for channel in range(len(tables)):
        back = mirror[channel]
        if shares[channel]:
            for other in range(tables.shape[1]):
                pull[back, other] += tables[channel, group, other] * shares[channel]


@kernel
def relabel(
    starts: Integers,
    far_ends: Integers,
    mirror: Integers,
    degrees: Floats,
    ends: Floats,
    tables: Floats,
    log_tables: Floats,
    planted: bool,
    log_outside: Floats,
    team_starts: Integers,
    members: Integers,
    uniforms: Floats,
    pull: Floats,
    labels: Integers,
    record: Floats,
) -> None:
    """Give each team that shares a label a new one. A team may be one person.

    With `uniforms` the label is drawn, and its probabilities are added to the members' rows of
    `record`. Without, it is the best one, and those rows become the field of the ties.
    """
    channels, groups = pull.shape
    field, odds, shares = np.zeros(groups), np.zeros(groups), np.zeros(channels)
    team_of = np.zeros(len(labels), np.int64)
    for team in range(len(team_starts) - 1):
        first, end = team_starts[team], team_starts[team + 1]
        old, agreed = labels[members[first]], True
        for place in range(first, end):
            team_of[members[place]] = team + 1
            agreed &= labels[members[place]] == old
        if not agreed:
            continue
        for channel in range(channels):
            shares[channel] = 0.0
            for place in range(first, end):
                shares[channel] -= degrees[channel, members[place]] / ends[channel]
        _shift(pull, tables, mirror, shares, old)
        for group in range(groups):
            field[group] = 0.0
        for channel in range(channels):
            shares[channel] = -shares[channel]
        for channel in range(channels):
            back, inside, level = mirror[channel], 0.0, 0.0
            degree = shares[channel] * ends[channel]
            by_chance = degree * shares[back] / 2
            for place in range(first, end):
                person = members[place]
                by_chance -= degrees[channel, person] * degrees[back, person] / ends[back] / 2
                for entry in range(starts[channel, person], starts[channel, person + 1]):
                    far = labels[far_ends[entry]]
                    if team_of[far_ends[entry]] == team + 1:
                        inside += 0.5
                    elif planted:
                        level += log_tables[back, 0, 1]
                        field[far] += log_tables[back, far, far] - log_tables[back, 0, 1]
                    else:
                        for group in range(groups):
                            field[group] += log_tables[back, far, group]
            for group in range(groups):
                field[group] += level + degree * (1 - pull[channel, group])
            if end - first > 1:
                for group in range(groups):
                    field[group] += inside * log_tables[channel, group, group]
                    field[group] -= by_chance * tables[channel, group, group]

        new = old
        for group in range(groups):
            odds[group] = field[group]
        for place in range(first, end):
            for group in range(groups):
                odds[group] += log_outside[members[place] % len(log_outside), group]
        for group in range(groups):
            if odds[group] > odds[new]:
                new = group
        if len(uniforms):
            best, total = odds[new], 0.0
            for group in range(groups):
                odds[group] = np.exp(odds[group] - best) if odds[group] > best - 30 else 0.0
                total += odds[group]
            left = uniforms[team] * total
            for group in range(groups):
                if 0 <= left < odds[group]:
                    new = group
                left -= odds[group]
                field[group] = odds[group] / total
        for place in range(first, end):
            person = members[place]
            labels[person] = new
            if len(record):
                for group in range(groups):
                    kept = record[person, group] if len(uniforms) else 0.0
                    record[person, group] = kept + field[group]
        _shift(pull, tables, mirror, shares, new)
