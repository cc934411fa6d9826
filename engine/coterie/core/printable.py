"""Text that is safe to put on a terminal."""

import re

# Control characters, and the marks that reorder text.
_ACTIVE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape codes in users' text are spelt out, so that they cannot act."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
