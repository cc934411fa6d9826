"""The names under which a run's answers are kept."""

RELATES_TO = "RELATES_TO"


def attribute_property(attribute: str) -> str:
    """With a prefix, so that no attribute can take the place of `id`, `name` or `group`."""
    return f"likely{attribute[0].upper()}{attribute[1:]}"
