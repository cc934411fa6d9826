"""The manual keeps up with the commands. Run this file to write docs/commands.md anew."""

import re
from pathlib import Path

import click

from coterie.cli import main
from coterie.store.saved import saved_queries

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "commands.md"
OPENING = """\
# Commands

Results go to standard output; progress and notices go to standard error. The exit status is 0 when
done, 1 when the input or the database stopped the job, and 2 for wrong usage. Each command is one
call of the [Python API](python.md) under the same name.

| Variable | Meaning |
|---|---|
| `COTERIE_STUDY` | The study, unless `--study` is given. Default: `default` |
| `COTERIE_SEED` | The random seed, unless `--seed` is given. Default: 0 |
| `COTERIE_THREADS` | How many threads a model uses. Default: every core, or a container's quota |
| `COTERIE_HOME`, `NEO4J_URI` and others | See [the database](database.md) |

Tables are aligned on a terminal and CSV in a pipe; `export` is always CSV unless told otherwise.
"""


def commands(command=main, name="coterie", parent=None):
    context = click.Context(command, parent, info_name=name, terminal_width=100)
    if not isinstance(command, click.Group):
        yield context
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, name, context)


def reference():
    parts = [OPENING, "## Saved queries\n", "| Query | Asks | Parameters |\n|---|---|---|"]
    for query in saved_queries().values():
        needs = (
            f"`{name}`" + (f" = {query.defaults[name]!r}" if name in query.defaults else "")
            for name in query.parameters
        )
        parts.append(f"| `{query.name}` | {query.description} | {', '.join(needs)} |")
    for context in commands():
        parts.append(f"\n## {context.command_path}\n\n```text\n{context.get_help()}\n```")
    return "\n".join(parts) + "\n"


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text("utf-8") == reference(), f"Run python {Path(__file__).name}"


def test_every_command_has_an_example():
    assert [c.command_path for c in commands() if f" {c.command_path}" not in c.command.help] == []


def test_links_in_the_manual_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        # A formula such as f[j](i, k) is no link, and a path holds no space.
        for target in re.findall(r"\]\((?!https?:|#)([^)# ]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
