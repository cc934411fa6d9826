"""The [features] section of model.toml."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from coterie.settings.section import Section


def _as_texts(given: Any) -> Any:
    """People write `use = "Q*"` for a list of one, and `missing = [99]` for ["99"]."""
    if isinstance(given, dict):
        return given
    items = given if isinstance(given, list | tuple) else [given]
    return tuple(str(item) if isinstance(item, int | float) else item for item in items)


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class Kind(NamedTuple):
    """A kind of column. `coded` ones hold levels, and the others numbers."""

    name: str
    coded: bool


KINDS = {
    "categorical": Kind("categorical", coded=True),
    "numeric": Kind("numeric", coded=False),
    "skewed": Kind("skewed", coded=False),
    "lognormal": Kind("lognormal", coded=False),
    "ordinal": Kind("ordinal", coded=True),
    "counts": Kind("count", coded=False),
    "dispersed_counts": Kind("dispersed count", coded=False),
    "amounts": Kind("amount", coded=False),
}
"""The keys that declare the kind of a column."""

DESIGN = {
    "weight": "the frequency weights",
    "survey_weight": "the survey weights",
    "cluster": "the clusters",
}
"""The keys that name a column which says how people were drawn, and what that column is."""


class FeatureSettings(Section):
    """Columns are named in any letter case, and `*` and `?` are wildcards."""

    use: Texts | None = None
    ignore: Texts = ()
    categorical: Texts = ()
    numeric: Texts = ()
    skewed: Texts = ()
    lognormal: Texts = ()
    ordinal: Texts = ()
    counts: Texts = ()
    dispersed_counts: Texts = ()
    amounts: Texts = ()
    keep_strays: Texts = ()
    missing: Texts | dict[str, Texts] = ()
    weight: str | None = None
    survey_weight: str | None = None
    cluster: str | None = None

    @property
    def surveyed(self) -> bool:
        """Whether people were drawn with unequal chances, or in clusters."""
        return bool(self.survey_weight or self.cluster)

    def design(self) -> dict[str, str]:
        """For each key of `DESIGN` that is set, the column that it names."""
        return {key: name for key in DESIGN if (name := getattr(self, key))}

    def declared(self) -> dict[str, tuple[str, ...]]:
        """For each key of `KINDS`, the columns that it names."""
        return {key: getattr(self, key) for key in KINDS}
