"""People whose ties cannot tell their type, because nothing is known in their component.

Ties alone can show that a clique is of one type, but not of which. Passing beliefs around it
would still settle on one, with confidence, and the faintest lean of the features would decide
which. So no beliefs are passed there: people send only what their own features say.
"""

import numpy as np

from coterie.models.types.learning.block_model import Blocks
from coterie.models.types.learning.inputs import Inputs
from coterie.numerics.arrays import Mask

# A ratio of mean degrees, set by hand.
_CLEARLY_MORE_TIES = 1.5


def in_unlabelled_component(inputs: Inputs, blocks: Blocks, informed: Mask | bool = False) -> Mask:
    """Nobody, if distinct roles can tell types apart without a label nearby.

    In a neighbourhood, the `informed` are known to reach a label by ties that were not read.
    """
    if _roles_show(blocks):
        return np.zeros(inputs.graph.people, np.bool_)
    components = inputs.graph.components
    believed = np.bincount(components, inputs.declared.any(axis=1) | informed)
    return np.asarray(believed[components] == 0)


def _roles_show(blocks: Blocks) -> bool:
    """Whether states differ in how many ties they have, and in more than keeping to their own."""
    counts = blocks.counts
    by_chance = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1)
    keep_to_own = counts.trace(axis1=1, axis2=2) * counts.sum(axis=(1, 2)) > by_chance
    differ = blocks.means.max(axis=1) > _CLEARLY_MORE_TIES * blocks.means.min(axis=1)
    return bool(differ.any() and not keep_to_own.all())
