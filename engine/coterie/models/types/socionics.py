"""The bundled schema. Socionics has no scientific support; it is here as a rich example."""

from functools import cache
from itertools import product

# A type is its leading element, then its creative one. An element is a letter and an attitude.
NAMES = (
    *("TeSi", "TeNi", "FeNi", "FeSi", "SeTi", "SeFi", "NeFi", "NeTi"),
    *("TiSe", "TiNe", "FiNe", "FiSe", "SiTe", "SiFe", "NiFe", "NiTe"),
)
ATTRIBUTES = {"leading": [name[:2] for name in NAMES], "creative": [name[2:] for name in NAMES]}

_OPPOSITE = dict(zip("TFSNei", "FTNSie", strict=True))

# By whether the elements swap places, whether their attitudes flip, and whether the letter of
# the source's leading element, then of its creative one, flips: counted in binary.
_RULES = dict(
    zip(
        (
            *("identity", "congenerity", "cooperation", "super-ego"),
            *("extinguishment", "mirage", "semi-duality", "duality"),
            *("mirror", "supervisee", "supervisor", "conflict"),
            *("quasi-identity", "requester", "request-recipient", "activation"),
        ),
        product((False, True), repeat=4),
        strict=True,
    )
)


@cache
def relations() -> list[list[str]]:
    """The relation of each type, by row, to each type, by column."""
    partners = ({_partner(name, *rule): r for r, rule in _RULES.items()} for name in NAMES)
    return [[relation_to[target] for target in NAMES] for relation_to in partners]


def _partner(name: str, swap: bool, attitudes: bool, leading: bool, creative: bool) -> str:
    flips = (leading, attitudes, creative, attitudes)
    flipped = "".join(_OPPOSITE[c] if flip else c for c, flip in zip(name, flips, strict=True))
    return flipped[2:] + flipped[:2] if swap else flipped
