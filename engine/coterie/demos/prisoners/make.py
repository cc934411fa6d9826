"""Two arms of an experiment, with payoffs that vary so that α can be told from its rivals."""

from coterie.api.experiments import simulate
from coterie.core.tables import Table

_ARMS = {"market": "self-absorbed:0.1-0.5", "team": "self-absorbed:0.3-0.7"}
_GAMES = [(3, 0, 5, 1), (4, 0, 5, 1), (3, 0, 7, 2)]


def tables() -> list[Table]:
    arms = (
        simulate(
            {mind: 8},
            sessions=4,
            session_spread=0.03,
            rounds=60,
            payoffs=_GAMES,
            treatment=name,
            seed=seed,
        )
        for seed, (name, mind) in enumerate(_ARMS.items())
    )
    return [Table.of("games", f"simulated games ({a.plan.treatment})", a.games) for a in arms]
