"""Which rows a model asks for. The registry of models imports this, so it loads no library."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from coterie.core.tables import Kind


class Reads(tuple["Kind", ...]):
    """Kinds of row, some of them with the columns that their files have beyond the declared ones.

    It stands wherever kinds do: `Reads(["features", "choices"], extra_columns=["choices"])`.
    """

    extra_columns: tuple[Kind, ...]

    def __new__(cls, kinds: Iterable[Kind], extra_columns: Iterable[Kind] = ()) -> Self:
        reads = super().__new__(cls, kinds)
        reads.extra_columns = tuple(extra_columns)
        return reads


def with_extra_columns(kinds: Sequence[Kind]) -> set[Kind]:
    """The kinds whose other columns are wanted. Those of games always are."""
    return {"games", *(kinds.extra_columns if isinstance(kinds, Reads) else ())}
