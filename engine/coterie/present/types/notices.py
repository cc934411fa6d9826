"""The notices of a run of types, as sentences."""

from coterie.core.findings import Notice
from coterie.core.words import counted
from coterie.models.types import notices
from coterie.present.types import learned

_ROWS = {"relations": "relation belief", "ties": "tie"}


def sentence(notice: Notice) -> str:
    match notice:
        case notices.PropagationNotConverged(sweeps, residual):
            return (
                f"Propagation did not settle: after {sweeps} sweeps a probability still moved by "
                f"{residual:.2g}. Strong beliefs that contradict each other around loops cause "
                "this; the people whose typeMethod is propagation are affected."
            )
        case notices.ChainsDisagree(standard_error):
            return (
                f"The sampler's chains still differ, by a standard error of {standard_error:.2g}, "
                "for the people whose typeMethod is sampling."
            )
        case notices.SelfLinksLeftOut(kind, rows, example):
            return (
                f"Left out: {counted(rows, _ROWS[kind])} from a person to themselves, "
                f"such as {example!r}."
            )
        case notices.TablesUnused(kinds):
            return f"No tie is of these kinds, which have a table: {', '.join(kinds)}."
    return learned.sentence(notice)
