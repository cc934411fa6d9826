"""Whether a study's labels are enough to learn from."""

from collections.abc import Sequence

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.errors import ModelError
from coterie.core.findings import Notice
from coterie.models.types.learning.info import FewLabels, RareTypes, TooFewLabels
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Integers
from coterie.settings import Settings

# With one label hidden, another of its type must remain, and there must be two such types.
MIN_LABELS = 4
MIN_OF_A_TYPE = 2
# Rules of thumb. They decide what the user is told, and change no answer.
ENOUGH_LABELS = 30
ENOUGH_OF_A_TYPE = 5

BACKGROUND_HELP = (
    "If you have examples of one type only, name a second type for everyone else under [types] "
    'in model.toml: names = ["other", "{0}"], background = "other" and prior = [0.95, 0.05], '
    "with the shares that you expect."
)


def require_several_types(schema: Schema) -> None:
    if not len(schema):
        raise ModelError(
            "There are no types to infer. Ingest beliefs about some people's type, "
            "or set `names` or `schema` under [types] in model.toml."
        )
    if len(schema) == 1:
        raise ModelError(
            f"The only type is {schema.names[0]!r}, so everyone would be of it for certain. "
            + BACKGROUND_HELP.format(schema.names[0])
        )


def require_somebody_unknown(known: Integers, settings: Settings) -> None:
    if (known < 0).any():
        return
    where = "remove their rows from the beliefs"
    if settings.graph is not None:
        where = "list that value in `unknown` under [graph] in model.toml"
    raise ModelError(
        "Everyone's type is known, so there is nothing to infer. If some people only have a "
        f"default value, such as 'not flagged', {where}; then set `names`, `background` and "
        "`prior` under [types] if examples of just one type remain."
    )


def _counts(known: Integers, schema: Schema) -> dict[str, int]:
    """The examples of each type that needs some."""
    counts = np.bincount(known[known >= 0], minlength=len(schema)).tolist()
    return {
        name: counts[type_]
        for type_, name in enumerate(schema.names)
        if type_ != schema.background and schema.prior[type_] > 0
    }


def shortage(known: Integers, schema: Schema, kinds: Sequence[str]) -> TooFewLabels | None:
    """Why nothing can be learned, if so."""
    counts = _counts(known, schema)
    shown = [name for name, count in counts.items() if count >= MIN_OF_A_TYPE]
    total, has_background = sum(counts.values()), schema.background is not None
    if len(shown) + has_background >= 2 and total >= MIN_LABELS:
        return None
    return TooFewLabels(total, kinds, shown[0] if len(shown) == 1 and not has_background else None)


def shares_stand(data: Dataset, known: Integers, schema: Schema, settings: Settings) -> bool:
    """Whether the labels' shares are the prior of a study with nothing else to learn from.

    They are unless a model is declared, whose meaning must stay exact.
    """
    types = settings.types
    if types.prior or types.bundled or schema.ties or len(data.relations):
        return False
    return bool((known < 0).any()) and shortage(known, schema, ()) is None


def cautions(known: Integers, schema: Schema) -> list[Notice]:
    """What to know when there are enough labels to learn from, but few."""
    counts = _counts(known, schema)
    if (total := sum(counts.values())) < ENOUGH_LABELS:
        return [FewLabels(total)]
    rare = [name for name, count in counts.items() if count < ENOUGH_OF_A_TYPE]
    return [RareTypes(rare)] if rare else []
