"""The attributes of choice sets, which a run lists as it does its features."""

from collections.abc import Mapping, Sequence
from typing import Any

from coterie.encoding.columns import Column, from_lists, to_lists


def attribute_properties(attributes: Sequence[Column]) -> dict[str, list[Any]]:
    lists = to_lists(attributes) if attributes else {}
    return {name.replace("feature", "attribute", 1): values for name, values in lists.items()}


def stored_attributes(run: Mapping[str, Any]) -> Sequence[Column]:
    own = [name for name in run if name.startswith("attribute")]
    lists = {name.replace("attribute", "feature", 1): run[name] for name in own}
    return from_lists(lists) if lists else ()
