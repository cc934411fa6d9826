"""`predict moves` beside a logistic regression, on people who do not play by Coterie's minds.

python -m benchmarks.moves [--studies N] [--games FILE ...]

The last fifth of each person's moves is held out. The regression is scikit-learn's, on the last two
games, three discounted histories of each side, the first move and the round.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import coterie
from benchmarks.harness import print_table
from coterie.core.tables import Table

SIZES = (40, 20), (100, 30), (200, 60)
PAYOFF = np.array([[1, 5], [0, 3]])
"""By own move and partner's move, where 1 is to cooperate."""


@dataclass
class Seen:
    """What everyone knows: the moves so far, (games, people), and the round of this match."""

    own: np.ndarray
    other: np.ndarray
    round: int
    traits: np.ndarray

    def discounted(self, values: np.ndarray, decay: float | np.ndarray) -> np.ndarray:
        weights = decay ** np.arange(len(values), 0, -1)[:, None]
        return ((weights * values).sum(axis=0) + 0.25) / (weights.sum(axis=0) + 0.5)

    def last(self, values: np.ndarray) -> np.ndarray:
        return values[-1] if len(values) else np.full(values.shape[1], 0.5)


def regression(seen: Seen) -> np.ndarray:
    histories = seen.discounted(seen.own, 0.8) + 0.7 * seen.discounted(seen.other, 0.8)
    return expit(3 * histories + 0.6 * seen.last(seen.other) - 3.2)


def conditional(seen: Seen) -> np.ndarray:
    level, slope, memory = seen.traits
    expected = seen.discounted(seen.other, expit(1 + memory))
    return expit(1.5 * level + (3 + 1.5 * slope) * (expected - 0.4) - 0.02 * len(seen.own))


def reinforcement(seen: Seen) -> np.ndarray:
    earned = PAYOFF[seen.own, seen.other]
    pull = seen.discounted(earned * seen.own, 0.85) - seen.discounted(earned * (1 - seen.own), 0.85)
    return expit(0.9 * pull + 0.8 * seen.traits[0] + 1.2)


def moody(seen: Seen) -> np.ndarray:
    usual = np.where(seen.last(seen.own) > 0, 0.4 + 0.45 * seen.last(seen.other), 0.2)
    return np.select([seen.traits[0] < -0.7, seen.traits[0] > 1.4], [0.02, 0.95], usual)


def contagion(seen: Seen) -> np.ndarray:
    wronged = (1 - seen.other[-6:]).sum(axis=0)
    return np.where(wronged > 3.5 + 2 * seen.traits[0], 0.08, 0.88)


def unravelling(seen: Seen) -> np.ndarray:
    match = slice(len(seen.own) - seen.round, None)
    loyal = (seen.own[match] & seen.other[match]).all(axis=0)
    return np.where(loyal, expit(2 * (3.3 + seen.traits[0] - len(seen.own) / 40 - seen.round)), 0.1)


def semi_grim(seen: Seen) -> np.ndarray:
    if not seen.round:
        return expit(1.5 * seen.traits[0] + 4 * (seen.discounted(seen.other, 0.9) - 0.4))
    return expit(3 * (seen.own[-1] + seen.other[-1] - 1) - 0.6 + 0.6 * seen.traits[1])


# Each population's rule, and whether a match goes on, from the rounds played and a uniform draw.
POPULATIONS: dict[str, tuple[Callable[[Seen], np.ndarray], Callable[[int, float], bool]]] = {
    "strangers, by that regression": (regression, lambda rounds, draw: False),
    "strangers, conditional cooperators": (conditional, lambda rounds, draw: False),
    "strangers, reinforcement learners": (reinforcement, lambda rounds, draw: False),
    "strangers, moody": (moody, lambda rounds, draw: False),
    "strangers, contagion": (contagion, lambda rounds, draw: False),
    "matches of five rounds, unravelling": (unravelling, lambda rounds, draw: rounds < 5),
    "random matches, semi-grim": (semi_grim, lambda rounds, draw: draw < 0.6),
}


def play(population: str, people: int, games: int, seed: int) -> pl.DataFrame:
    rule, goes_on = POPULATIONS[population]
    rng, none = np.random.default_rng(seed), np.empty((0, people), int)
    seen, partner, rows = Seen(none, none, 0, rng.normal(size=(3, people))), np.arange(people), []
    for time in range(games):
        if not seen.round:
            order = rng.permutation(people)
            partner[order] = order[::-1]
        own = 1 * (rng.random(people) < rule(seen))
        moves = np.array(["D", "C"])[own]
        played = {"move": moves, "partner_move": moves[partner], "partner": partner.copy()}
        rows.append(pl.DataFrame({"person": range(people), "time": time, **played}))
        seen.own, seen.other = np.vstack([seen.own, own]), np.vstack([seen.other, own[partner]])
        seen.round = (seen.round + 1) * goes_on(seen.round + 1, rng.random())
    return pl.concat(rows)


def by_regression(games: pl.DataFrame, hidden: np.ndarray) -> np.ndarray:
    own, other = ((pl.col(name) == "C") - 0.5 for name in ("move", "partner_move"))
    place = pl.int_range(pl.len())
    columns = [place.log1p(), own.first() * (place > 0), (own * other).shift()]
    for moves in (own, other):
        columns += [moves.shift(), moves.shift(2)]
        columns += [moves.ewm_mean(alpha=rate).shift() for rate in (0.5, 0.2, 0.05)]
    told = [name for name in ("partner", "match") if name in games.columns]
    new = pl.any_horizontal(pl.col(told) != pl.col(told).shift()) if told else place == 0
    columns += [new * 1, new * own.shift(), new * other.shift()]
    named = (column.over("person").fill_null(0).alias(f"x{n}") for n, column in enumerate(columns))
    x, cooperated = games.select(named).to_numpy(), games["move"].to_numpy() == "C"
    fitted = LogisticRegression(solver="newton-cholesky").fit(x[~hidden], cooperated[~hidden])
    return fitted.predict_proba(x[hidden])[:, 1]


def losses(games: pl.DataFrame) -> np.ndarray:
    """The log-losses of Coterie and of the regression. Each person's games are in order."""
    hidden = games.select((pl.int_range(pl.len()) >= 0.8 * pl.len()).over("person")).to_series()
    later = games.filter(hidden)
    result = coterie.infer("cooperation", games=games.filter(~hidden), mind="objective")
    ours = result.probabilities("moves", Table.of("games", "later", later)).to_numpy()
    both = np.array([ours, by_regression(games, hidden.to_numpy())])
    return -np.log(np.where(later["move"].to_numpy() == "C", both, 1 - both)).mean(axis=1)


def simulated(studies: int) -> Iterator[dict[str, object]]:
    for name in POPULATIONS:
        row: dict[str, object] = {"population": name}
        for people, games in SIZES:
            ours, theirs = sum(losses(play(name, people, games, seed)) for seed in range(studies))
            row[f"{people} × {games}"] = f"{ours / theirs - 1:+.1%}"
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10)
    parser.add_argument("--games", type=Path, nargs="*", default=[])
    chosen = parser.parse_args()
    title = "Coterie's log-loss beside the regression's, by people × games; lower is better"
    print_table(title, list(simulated(chosen.studies)))
    for path in chosen.games:
        ours, theirs = losses(pl.read_csv(path))
        print_table(path.name, [{"Coterie": ours, "regression": theirs}])


if __name__ == "__main__":
    main()
