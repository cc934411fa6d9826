"""Following a refusal's advice, by typing what it says."""

import re
import shlex

import click
import pytest

from coterie import files
from coterie.cli.reading import reading_options
from coterie.core.errors import InputError

_FLAGS = ("--no-header", "--both-sides")


def refusal(*sources, **options):
    with pytest.raises(InputError) as raised:
        files.read(*sources, options=files.ReadOptions(**options))
    return str(raised.value)


def typed(line):
    """The options that these words on a command line stand for."""
    command = click.command()(reading_options(lambda options: options))
    return command.main(shlex.split(line), standalone_mode=False)


def advised(message, *starts, **blanks):
    """The options in the message that begin with these words. `blanks` fill in COLUMN or N."""
    words = []
    for start in starts:
        rest = "" if start in _FLAGS else " " * (" " not in start) + r"(?:'[^']*'|[^\s'])*"
        found = re.search(re.escape(start) + rest, message)
        assert found, f"{start} is not in: {message}"
        words.append(re.sub(r"(?<=\S)[.,;]$", "", found[0]))
    line = " ".join(words)
    for blank, value in blanks.items():
        line = re.sub(rf"\b{blank}\b", value, line)
    return typed(line)
