"""People whose ties cannot tell their type, because nothing is known of anyone in their reach.

Ties alone can show that a clique is of one type, but not of which. Passing beliefs around it
would still settle on one, and with confidence, so no beliefs are passed there.
"""

import numpy as np

from coterie.models.types.learning.blocks import Blocks
from coterie.models.types.learning.network import Network, Sparse
from coterie.numerics.arrays import Flags, Reals

_CLEARLY_MORE_TIES = 1.5


def adrift(network: Network, blocks: Blocks, features: Sparse, declared: Reals) -> Flags:
    if features.shape[1] or not network.channels or _roles_show(blocks):
        return np.zeros(network.people, np.bool_)
    believed = np.bincount(network.components, declared.any(axis=1))
    return np.asarray(believed[network.components] == 0)


def _roles_show(blocks: Blocks) -> bool:
    """Whether states differ in how many ties they have, and in more than keeping to their own."""
    counts = blocks.counts
    by_chance = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1)
    keep_to_own = counts.trace(axis1=1, axis2=2) * counts.sum(axis=(1, 2)) > by_chance
    differ = blocks.means.max(axis=1) > _CLEARLY_MORE_TIES * blocks.means.min(axis=1)
    return bool(differ.any() and not keep_to_own.all())


def anchored(states: Reals, blocks: Blocks, lost: Flags) -> Reals:
    """The block model's log evidence, with just the shares for whoever is adrift."""
    return np.where(lost[:, None], np.log(blocks.shares, dtype=np.float32), states)
