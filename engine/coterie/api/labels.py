"""Pointing a user who has given no labels to the columns that may hold them."""

import shlex

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.words import listed
from coterie.settings import Settings


def require_labels(model: str, data: Dataset, settings: Settings) -> None:
    """Types need names, and without a declaration only the labels give them."""
    types = settings.types
    if model != "types" or types.labels or types.reuse or types.names or types.bundled:
        return
    from coterie.models.types.labels import is_unknown, likely_columns

    if data.beliefs.remove(is_unknown(types)).is_empty() and (
        likely := likely_columns(data, types)
    ):
        options = listed((f"--labels {shlex.quote(name)}" for name in likely), 5)
        raise InputError(
            "Nobody's type is known. If a column of the people table holds the known types, "
            f"name it: {options}. Otherwise, ingest beliefs, or declare the types in model.toml."
        )
