"""How the person of a verdict came to be looked at. Only a random pick is a fair sample."""

from typing import Literal, get_args

Picked = Literal["risk", "suggest", "random"]
PICKS: tuple[Picked, ...] = get_args(Picked)
