"""What the self-absorbed mind comes to believe and do in the long run.

Partners cooperate at the rate `r`. The game (u, v) has reward 1, sucker u, temptation v and
punishment 0. The model is Kaznatcheev's (2013).
"""

import math
from collections.abc import Sequence

import numpy as np

from coterie.core.errors import InputError
from coterie.models.cooperation import minds

ALPHAS = (0.0, 0.2, 0.4, 0.6)

_U, _V = (-2.0, 1.0), (0.0, 3.0)
_SHADES = "█▓▒░:"
_GAMES = (
    (-1.0, 2.0, "prisoner's dilemma"),
    (0.5, 2.0, "hawk–dove"),
    (-1.0, 0.5, "stag hunt"),
    (0.5, 0.5, "harmony"),
)


def limiting_beliefs(alpha: float, r: float) -> tuple[float, float]:
    """Where p and q settle, for someone who keeps trying both moves."""
    _require_shares(alpha=alpha, r=r)
    return (1 - alpha) * r + alpha, (1 - alpha) * r


def cooperates(alpha: float, u: float, v: float, r: float) -> bool:
    """Whether cooperating has the advantage under the limiting beliefs."""
    return _advantage(alpha, u, v, r) > 0


def least_alpha(u: float, v: float, r: float) -> float:
    """The α above which a person ends up cooperating. In these games α = 1 always does."""
    at_zero = np.array(_advantage(0, u, v, r))
    return float(minds.least_alpha(at_zero, np.asarray(1 - at_zero)))


def risk_dominant(alpha: float, u: float, v: float) -> bool:
    """Whether cooperating has the advantage against a partner who tosses a coin."""
    return cooperates(alpha, u, v, 0.5)


def mutation_rate(alpha: float) -> float:
    """The tag mutation rate at which a set-structured population favours C in the same games."""
    _require_shares(alpha=alpha)
    return alpha / (1 - alpha) if alpha < 1 else math.inf


def plane_text(alphas: Sequence[float] = ALPHAS, r: float = 0.5) -> str:
    """The (u, v) plane for a terminal, each game shaded by the least α that cooperates in it."""
    if len(alphas) > len(_SHADES):
        raise InputError(f"Text has {len(_SHADES)} shades, too few for {len(alphas)} values of α.")
    shades = list(zip(sorted(alphas), _SHADES, strict=False))
    key = [f"{2 * shade} C from α = {alpha:g}" for alpha, shade in shades] + [
        "·· D at all of these"
    ]
    lines = ["  v"]
    for row, v in enumerate(np.linspace(_V[1], _V[0], 13)):
        cells = (
            next((shade for alpha, shade in shades if cooperates(alpha, u, v, r)), "·")
            for u in np.linspace(*_U, 37)
        )
        axis = f"{v:3.0f} ┤" if v.is_integer() else "    │"
        lines.append(f"{axis}{''.join(cells)}  {key[row] if row < len(key) else ''}".rstrip())
    ticks = range(int(_U[0]), int(_U[1]) + 1)
    lines.append("    └" + ("─" * 11).join("┬" * len(ticks)))
    lines.append((" " * 10).join(f"{u:2}" for u in ticks).rjust(42) + "  u")
    return "\n".join(lines)


def plane_svg(alphas: Sequence[float] = ALPHAS, r: float = 0.5) -> str:
    """The same picture as `plane_text`, as an SVG image."""
    alphas = sorted(alphas, reverse=True)

    def at(u: float, v: float) -> tuple[float, float]:
        return 60 + 120 * (u - _U[0]), 40 + 120 * (_V[1] - v)

    def label(x: float, y: float, text: str, anchor: str = "middle") -> str:
        return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{text}</text>'

    def area(points: Sequence[tuple[float, float]], fill: str, stroke: str = "none") -> str:
        corners = " ".join("{:.1f},{:.1f}".format(*at(u, v)) for u, v in points)
        return f'<polygon points="{corners}" fill="{fill}" stroke="{stroke}"/>'

    parts = [label(240, 24, f"Where each α cooperates, if partners do at the rate {r:g}")]
    for number, alpha in enumerate(alphas):
        fill = f"hsl(208, 65%, {90 - 36 * number / max(len(alphas) - 1, 1):.0f}%)"
        y = 50 + 22 * (len(alphas) - number)
        parts.append(area(_region(alpha, r), fill))
        parts.append(f'<rect x="436" y="{y - 12}" width="16" height="16" fill="{fill}"/>')
        parts.append(label(458, y, f"C from α = {alpha:g}", "start"))
    parts.append(area(_region(1, r), "none", "black"))
    parts += [
        area(line, "none", "gray") for line in ([(0, _V[0]), (0, _V[1])], [(_U[0], 1), (_U[1], 1)])
    ]
    parts += [label(*at(u, v), name) for u, v, name in _GAMES]
    parts += [label(at(u, 0)[0], 418, f"{u:g}") for u in np.arange(_U[0], _U[1] + 1)]
    parts += [label(52, at(0, v)[1] + 4, f"{v:g}", "end") for v in np.arange(_V[0], _V[1] + 1)]
    parts.append(label(240, 440, "u, the sucker's payoff"))
    parts.append(f'<g transform="rotate(-90 24 220)">{label(24, 220, "v, the temptation")}</g>')
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 580 456" font-family="sans-serif" '
        f'font-size="13"><rect width="580" height="456" fill="white"/>{"".join(parts)}</svg>'
    )


def _region(alpha: float, r: float) -> list[tuple[float, float]]:
    """The corners of the part of the picture in which α cooperates."""
    corners = np.array([(_U[0], _V[0]), (_U[1], _V[0]), (_U[1], _V[1]), (_U[0], _V[1])])
    kept = []
    for here, there in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        near, far = (_advantage(alpha, u, v, r) for u, v in (here, there))
        if near > 0:
            kept.append(here)
        if (near > 0) != (far > 0):
            kept.append(here + (there - here) * near / (near - far))
    return [(u, v) for u, v in kept]


def _advantage(alpha: float, u: float, v: float, r: float) -> float:
    p, q = np.array(limiting_beliefs(alpha, r))
    return float(minds.advantage(p, q, np.array([1, u, v, 0])))


def _require_shares(**shares: float) -> None:
    for name, value in shares.items():
        if not 0 <= value <= 1:
            raise InputError(f"Expected {name} from 0 to 1; found {value}.")
