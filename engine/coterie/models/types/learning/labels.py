"""Whether a study's labels are enough to learn from, and what would help if they are not."""

from collections.abc import Sequence

import numpy as np

from coterie.core.errors import ModelError
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Wholes
from coterie.settings import Settings

_FEWEST = 4
_FEWEST_OF_A_TYPE = 2
_ENOUGH_OF_A_TYPE = 5
_ENOUGH = 30
_BACKGROUND_HELP = (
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
            + _BACKGROUND_HELP.format(schema.names[0])
        )


def require_somebody_unknown(known: Wholes, settings: Settings) -> None:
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


def _counts(known: Wholes, schema: Schema) -> dict[str, int]:
    """The examples of each type that needs some."""
    counts = np.bincount(known[known >= 0], minlength=len(schema)).tolist()
    return {
        name: counts[type_]
        for type_, name in enumerate(schema.names)
        if type_ != schema.background and schema.prior[type_] > 0
    }


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more


def shortage(known: Wholes, schema: Schema, kinds: Sequence[str]) -> str | None:
    """Why nothing can be learned, if so."""
    counts = _counts(known, schema)
    shown = [name for name, count in counts.items() if count >= _FEWEST_OF_A_TYPE]
    if len(shown) + (schema.background is not None) >= 2 and sum(counts.values()) >= _FEWEST:
        return None
    unused = f"ties of kind {listed(kinds)} and any features" if kinds else "the features"
    helps = [
        f"Too few labels to learn from ({sum(counts.values())}), so {unused} were not used. "
        f"Learning needs {_FEWEST} labels, with {_FEWEST_OF_A_TYPE} each of two types, and about "
        f"{_ENOUGH} to be trusted: add some with `coterie label PERSON TYPE`."
    ]
    if kinds:
        helps.append("A table under [types.ties] needs no labels.")
    if len(shown) == 1 and schema.background is None:
        helps.append(_BACKGROUND_HELP.format(shown[0]))
    return " ".join(helps)


def cautions(known: Wholes, schema: Schema) -> list[str]:
    """What to know when there are enough labels to learn from, but few."""
    counts = _counts(known, schema)
    rare = [name for name, count in counts.items() if count < _ENOUGH_OF_A_TYPE]
    if (total := sum(counts.values())) < _ENOUGH:
        rough = f"With only {total} labels to learn from, the probabilities are rough."
    elif rare:
        few = f"With fewer than {_ENOUGH_OF_A_TYPE} labels each"
        rough = f"{few}, the probabilities of {listed(rare)} are rough."
    else:
        return []
    return [f"{rough} More labels would help; `coterie suggest` says whom to label next."]
