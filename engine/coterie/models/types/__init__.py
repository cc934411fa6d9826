"""Types: a Markov network over people, each of whom has one of K types."""

from coterie.models.types.checks import check
from coterie.tables import Kind

__all__ = ["KINDS", "check"]

KINDS: tuple[Kind, ...] = ("features", "beliefs", "relations", "ties")
