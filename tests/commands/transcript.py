"""Run a page of the manual in the current folder, and print the page with its real output.

A `console` block holds commands after "$ ", each followed by its output. A block that follows
the words "as `NAME`:" is saved under that name. `coterie` runs in this process, which saves a
start for each command.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

import coterie
from coterie.cli import main
from coterie.cli.display import Display

BLOCK = re.compile(r"(?:as `([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


def output_of(command):
    program, *arguments = shlex.split(command.replace("\\\n", ""))
    if program == "export":
        name, value = arguments[0].split("=")
        os.environ[name] = value
        if name == "COTERIE_STUDY":
            coterie.Study().drop()
        return ""
    if program == "coterie":
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert done.exit_code == 0, f"{command}\n{done.output}"
        return done.output
    program = sys.executable if program == "python" else program
    return subprocess.check_output([program, *arguments], encoding="utf-8")


def rerun(block):
    name, language, text = block.groups()
    if name:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    if language != "console":
        return block[0]
    lines = []
    for command in COMMAND.findall(text):
        lines += [f"$ {command}", *output_of(command).rstrip().splitlines()]
    return "\n".join(["```console", *(line.rstrip() for line in lines), "```"])


if __name__ == "__main__":
    # Whether progress is printed depends on how long a step takes.
    Display.__call__ = lambda *_: None
    sys.stdout.buffer.write(BLOCK.sub(rerun, Path(sys.argv[1]).read_text("utf-8")).encode())
