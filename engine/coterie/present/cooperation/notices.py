"""The notices of a run of cooperation, as sentences."""

from coterie.core.findings import Notice
from coterie.core.words import counted, listed, plural
from coterie.models.cooperation import notices
from coterie.models.cooperation.inference import HOW_TO_GIVE_PAYOFFS


def sentence(notice: Notice) -> str:
    match notice:
        case notices.NoPayoffs(missing, wanted_alpha):
            lost = "no advantage or best move"
            if wanted_alpha:
                lost += " and no α; the beliefs are those of the objective mind"
            return (
                f"Payoffs are missing ({listed(missing)}), so there is {lost}. "
                f"{HOW_TO_GIVE_PAYOFFS}"
            )
        case notices.SomeWithoutPayoffs(lacking, games):
            return f"{lacking:,} of {games:,} games lack payoffs. They count towards beliefs alone."
        case notices.AlphaUnused(mind):
            return f"`alpha` is not used by the {mind} mind, only by self-absorbed."
        case notices.AlphaBeaten(rival):
            return (
                f"{rival.capitalize()} predicts held-out moves better than α does. "
                "Do not read α as self-absorption in this study."
            )
        case notices.NotConverged():
            return "The fit did not converge, so its estimates and intervals are rough."
        case notices.UnequalMatches((short, shortest), (long, longest)):
            return (
                f"Matches last {shortest:.1f} rounds on average in {short!r} and {longest:.1f} in "
                f"{long!r}. α soaks up the length of matches, so a difference in α need not be "
                "one in self-absorption."
            )
        case notices.MovesLeftOut(moves, columns):
            return (
                f"{counted(moves, 'move has', 'moves have')} no {' or '.join(map(repr, columns))} "
                f"and {plural(moves, 'is', 'are')} left out of the comparison."
            )
        case notices.NoClusters(column):
            advice = "If they played in sessions, name that column with --cluster."
            why = f"All of them are in one {column}." if column else advice
            return f"The contrasts take people as independent. {why}"
        case notices.SingleCluster(column, treatments):
            return (
                f"A single {column or 'person'} makes up {listed(map(repr, treatments))}. Its "
                "effect and the treatment's cannot be told apart, so those contrasts have no "
                "interval."
            )
        case notices.StrategiesUnused(mind):
            return f"`strategies` is not used by the {mind} mind. Say --mind strategies."
        case notices.OneLongMatch():
            return (
                "The games have no column match, round or partner, so each person's games were "
                "taken as one long match."
            )
        case notices.ErrorsByPerson(column, treatments):
            why = "If they played in sessions, name that column with --cluster."
            if column:
                why = f"That is so for {listed(map(repr, treatments))}, with a single {column}."
            return f"The standard errors take people as independent. {why}"
        case notices.StrategiesAlike(sets):
            alike = "; ".join(f"{listed(names)} in {treatment!r}" for treatment, names in sets[:6])
            return (
                f"These games cannot tell some strategies apart: {alike}. Only the sum of their "
                "shares is known, so it is split evenly, and they have no standard errors."
            )
    raise TypeError(notice)
