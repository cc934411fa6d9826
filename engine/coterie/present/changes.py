"""Why someone's answer moved between two runs."""

import re
from collections.abc import Sequence

from coterie.core.tables import Kind

NEIGHBOUR = re.compile(r"(?<=their neighbour ).+(?= has a new label or belief$| moved further$)")
"""Finds the id in what `why` says."""


def why(changed: Sequence[Kind], neighbour: str | None, is_labelled: bool) -> str:
    """From the kinds of their own rows that differ, and a neighbour who moved too."""
    kinds = ["label or beliefs" if kind == "beliefs" else kind for kind in changed]
    causes = [f"their {' and '.join(kinds)} changed"] if kinds else []
    if neighbour is not None:
        what = "has a new label or belief" if is_labelled else "moved further"
        causes.append(f"their neighbour {neighbour} {what}")
    return "; ".join(causes) or "the fit changed, or other people did"
