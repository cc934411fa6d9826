"""Reading inputs, checked against the settings that will apply to them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coterie import files
from coterie.core.clocks import require_one_order
from coterie.core.tables import Table
from coterie.settings import Settings

log = logging.getLogger("coterie")


def read_inputs(
    sources: Sequence[Any],
    frames: Mapping[str, Any],
    options: files.ReadOptions | None,
    resolve: Callable[[Settings | None], Settings],
) -> files.Inputs:
    """`resolve` turns the model.toml among the sources, if any, into the settings in force."""

    def check(table: Table, found: Settings | None) -> list[tuple[int, str]]:
        if table.kind not in ("beliefs", "relations"):
            return []
        from coterie.models.types import checks

        return checks.check(table, resolve(found))

    inputs = files.read(*sources, options=options or files.ReadOptions(), check=check, **frames)
    require_one_order(inputs.tables)
    for notice in inputs.notices:
        log.info(notice)
    return inputs
