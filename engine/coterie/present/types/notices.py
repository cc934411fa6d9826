"""The notices of a run of types, as sentences."""

from coterie.core.findings import Notice
from coterie.core.words import counted, listed, people
from coterie.models.types import labels, notices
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
        case notices.ErrorsTooLarge(mean, worst, effort):
            return (
                f"The probabilities did not settle within the budget: their standard error is "
                f"{mean:.2g} on average and {worst:.2g} at worst, and typeError holds each "
                f"person's. To work ten times as long, set effort = {10 * effort:g} under [types]."
            )
        case notices.SelfLinksLeftOut(kind, rows, example):
            return (
                f"Left out: {counted(rows, _ROWS[kind])} from a person to themselves, "
                f"such as {example!r}."
            )
        case labels.LabelsUnknown(count, words):
            return (
                f"Took {counted(count, 'label')} as unknown: {listed(words)}. "
                "To make such a word a type, list it in `names` under [types]."
            )
        case labels.LabelsOverruled(column, count, example):
            return (
                f"For {people(count)}, such as {example!r}, a certain belief or a label entered "
                f"later takes the place of another type in {column}."
            )
        case notices.TypeTakesOver(type_, share, known_share):
            return (
                f"Under the declared ties, {share:.0%} of the unknown people are {type_}, against "
                f"{known_share:.0%} of the known. Strong ties can pull a whole network to one "
                "type. If the known people are typical, remove the table, so that it is learned."
            )
        case notices.TablesUnused(kinds):
            return f"No tie is of these kinds, which have a table: {', '.join(kinds)}."
    return learned.sentence(notice)
