"""Every error that a user can act on. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CoterieError(Exception):
    """The job was stopped. The message says why, and what to try."""


class InputError(CoterieError):
    """A file, a setting or an argument cannot be used."""


class ModelError(CoterieError):
    """The data admit no answer under the model, as when certain facts clash."""


class LimitError(CoterieError):
    """The job is past a stated limit, or would not fit in memory."""


class DatabaseError(CoterieError):
    """Neo4j cannot be started, reached or used."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name, with a leading space."""
    spelled = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold(), spelled, n=1):
        return f" Did you mean {spelled[close[0]]!r}?"
    return f" Expected one of: {', '.join(spelled.values())}." if 0 < len(spelled) <= 20 else ""
