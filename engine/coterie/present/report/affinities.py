"""The affinities between groups, for each layer of ties."""

from coterie.models.groups.codec.ties import affinity_variable
from coterie.models.groups.fitted import FittedGroups
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Label, Matrix
from coterie.present.report.classes import MOST_COLUMNS, Classes
from coterie.present.report.network import factor_cell

_MOST_LAYERS = 8


def figures(result: FittedGroups, groups: Classes) -> list[Figure]:
    """None where all ties count alike, since the figure of who links to whom then says it all."""
    layers = [layer for layer in result.info.tie_layers if layer.kind]
    if not layers or len(groups.names) == 1:
        return []
    labels, matrices = [groups.labels[own] for own in groups.largest(MOST_COLUMNS)], []
    for layer in layers[:_MOST_LAYERS]:
        rows = result.profiles.filter(variable=affinity_variable(layer))
        means = {(a, b): mean for a, b, mean in rows.select("group", "value", "mean").rows()}
        cells = [[factor_cell(means.get((a.text, b.text))) for b in labels] for a in labels]
        title = Label(layer.label, note="from row to column" * layer.directed)
        matrices.append(Matrix(labels, labels, cells, title))
    says = (
        "How many times as often each sort of tie runs between two groups as it would by chance. "
        f"Blue is more often, and orange less.{groups.only(MOST_COLUMNS)}"
    )
    says += f" These are {_MOST_LAYERS} of {len(layers)} sorts." * (len(layers) > _MOST_LAYERS)
    return [Figure("Ties between groups", says, matrices, wide=True, command="export profiles")]
