"""A figure for each table of estimates or tests that a run of groups keeps."""

from coterie.models.groups.fitted import FittedGroups
from coterie.present.groups.analyses import views
from coterie.present.report import tables
from coterie.present.report.chapter import Figure
from coterie.present.report.classes import Classes


def figures(result: FittedGroups, groups: Classes) -> list[Figure]:
    labels = dict(zip(groups.names, groups.labels, strict=True))
    return [
        tables.table(
            view.title,
            " ".join(view.text),
            view.rows,
            view.estimate,
            labels=labels,
            command=f"export {name}",
        )
        for name, view in views(result).items()
        if len(view.rows)
    ]
