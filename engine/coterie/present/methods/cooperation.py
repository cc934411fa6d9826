"""The methods of a run of cooperation."""

from collections.abc import Iterator

from coterie.core.words import counted, people
from coterie.models.cooperation.fitted import FittedCooperation


def sentences(fitted: FittedCooperation) -> Iterator[str]:
    info = fitted.info
    yield (
        f"The data were {counted(info.games, 'move')} by {people(info.players)} in two-person "
        f"games, of which {info.cooperation_rate:.0%} were cooperative."
    )
    if found := info.strategies:
        apart = f", separately for each {found.by}" * bool(found.by)
        clusters = f", clustered by {found.cluster}" * bool(found.cluster)
        yield (
            f"The shares of {len(found.names)} strategies ({', '.join(found.names)}) and one "
            "probability of a tremble were estimated by maximum likelihood, with the EM "
            f"algorithm{apart}. Each person was taken to follow one strategy in all matches. "
            f"Standard errors are from the sandwich estimator{clusters}."
        )
        return
    if info.mind != "fitted":
        alpha = "" if info.alpha is None else f" and α = {info.alpha:g}"
        yield f"They were analysed with the {info.mind} mind{alpha}."
        return
    yield (
        "Moves were modelled by belief learning with logit choice, in which each person's α, the "
        "weight of their own move as evidence of their partner's, is a normal random effect "
        "censored to lie from 0 to 1. It was integrated out on a grid, and the population's "
        "parameters were estimated by Newton's method under weak normal priors. Two-fold "
        "cross-validation compared the model with a liking for cooperation and with reciprocity."
    )
    if info.fit and info.fit.by:
        clusters = f", which allow for clustering by {info.fit.cluster}" * bool(info.fit.cluster)
        yield f"Differences by {info.fit.by} have 95% intervals{clusters}."
