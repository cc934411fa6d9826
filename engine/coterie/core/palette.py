"""The colour of each type or group, which is the same in the report and in Neo4j Browser."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Six colours of Okabe and Ito's palette, then two of Paul Tol's that stay apart from those.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#882255")
MOST_COLOURED = 5 * len(COLOURS)


def places(sizes: NDArray[np.floating[Any]]) -> NDArray[np.int64]:
    """The 8 largest come first, in their given order, then the next 8, and so on.

    A place has the colour `place % 8`, up to `MOST_COLOURED`.
    """
    ranks = np.argsort(-sizes.round(6), kind="stable").argsort()
    return np.argsort(ranks // len(COLOURS), kind="stable").argsort()
