"""Games against partners who cooperate at set rates, and the theory that they bear out."""

import numpy as np
import polars as pl

from coterie import theory
from coterie.core.tables import Table
from coterie.present.sections import Section

_RATES = {"Rare": 0.2, "Even": 0.5, "Often": 0.8}
_ALPHA, _U, _V = 0.5, -0.5, 2.0
_GAMES_EACH = 400


def tables() -> list[Table]:
    rng = np.random.default_rng(0)
    rows = [
        (person, "CD"[game % 2], "C" if rng.random() < rate else "D")
        for person, rate in _RATES.items()
        for game in range(_GAMES_EACH)
    ]
    games = pl.DataFrame(rows, ["person", "move", "partner_move"], orient="row")
    return [Table.of("games", "games", games)]


def sections() -> list[Section]:
    limits = [
        (person, r, *theory.limiting_beliefs(_ALPHA, r), theory.least_alpha(_U, _V, r))
        for person, r in _RATES.items()
    ]
    dominance = [
        (alpha, theory.mutation_rate(alpha), "yes" if theory.risk_dominant(alpha, _U, _V) else "no")
        for alpha in theory.ALPHAS
    ]
    return [
        Section(
            "The limits",
            [
                "Against partners who cooperate at the rate r, p tends to (1 − α) r + α and q to "
                "(1 − α) r. A person then cooperates when α + (1 − α)(r + (1 − r) u) > (1 − α) r v."
            ],
            pl.DataFrame(
                limits, ["person", "r", "limit of p", "limit of q", "least α"], orient="row"
            ),
        ),
        Section(
            "Risk dominance",
            [
                "At r = ½ the condition is 1 + 2α / (1 − α) > v − u, as it is for a population "
                "structured in sets whose tags mutate at the rate α / (1 − α)."
            ],
            pl.DataFrame(dominance, ["α", "tag mutation rate", "C is risk dominant"], orient="row"),
        ),
        Section(
            "Where each α cooperates, at r = ½",
            [
                "Prisoner's dilemmas are at the upper left, where u < 0 and v > 1.",
                *theory.plane_text().splitlines(),
            ],
        ),
    ]
