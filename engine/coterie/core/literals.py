"""Values typed on a command line."""

import tomllib
from typing import Any


def literal(text: str) -> Any:
    """A number, truth value, list or quoted text as TOML writes it; anything else is itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
