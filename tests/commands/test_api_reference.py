"""The manual keeps up with the Python API. Run this file to write docs/api.md anew."""

import ast
import dataclasses
import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path

import coterie
from coterie.models import MODELS
from coterie.models.cooperation.simulation import Simulation
from coterie.models.model import Fitted

REFERENCE = Path(__file__).parents[2] / "docs" / "api.md"
OPENING = """\
# Python reference

This page is generated from the docstrings. [Python](python.md) introduces the API, and says what
the arguments that many calls share mean.
"""


def members(owner, stop=()):
    """The public methods and properties, by name."""
    classes = [c for c in reversed(owner.__mro__) if c.__module__.startswith("coterie")]
    found = {name: member for c in classes for name, member in vars(c).items()}
    for name, member in sorted(found.items()):
        if name.startswith("_") or name in stop:
            continue
        if isinstance(member, property | cached_property):
            yield name, member.fget if isinstance(member, property) else member.func, False
        elif inspect.isfunction(member):
            yield name, member, True


def functions(module):
    for name, member in vars(module).items():
        own = inspect.isfunction(member) and member.__module__ == module.__name__
        if own and not name.startswith("_"):
            yield name, member, True


def chapters():
    """Each chapter's title, the thing that it describes, a prefix for its entries, and those."""
    named = [(name, getattr(coterie, name)) for name in coterie.__all__]
    yield "Functions", None, "coterie", [(n, f, True) for n, f in named if inspect.isfunction(f)]
    yield "Study", coterie.Study, "study", members(coterie.Study)
    yield "Result", coterie.Result, "result", members(coterie.Result)
    for name in MODELS:
        import_module(f"coterie.models.{name}.fitted")
        fitted = next(kind for kind in Fitted.__subclasses__() if kind.model == name)
        own = [entry for entry in members(fitted, dir(Fitted)) if entry[1].__doc__]
        yield f"A result of {name}", None, "result", own
    yield "Simulation", Simulation, "simulation", members(Simulation)
    for kind in (coterie.ReadOptions, coterie.Settings, coterie.CoterieError):
        yield kind.__name__, kind, "", []
    for module in (coterie.db, coterie.theory):
        yield module.__name__, module, module.__name__, functions(module)


def signature(name, function, called=True):
    """As the source spells it, which keeps the names of types short."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    for argument in ast.walk(node.args):
        if isinstance(getattr(argument, "annotation", None), ast.Constant):
            argument.annotation = ast.Name(argument.annotation.value)
    node.args.defaults = [*map(value_of, node.args.defaults, function.__defaults__ or ())]
    keywords = [(function.__kwdefaults__ or {}).get(each.arg) for each in node.args.kwonlyargs]
    node.args.kw_defaults = [*map(value_of, node.args.kw_defaults, keywords)]
    returns = ast.unparse(node.returns).strip("'")
    if not called:
        return f"{name}: {returns}"
    arguments = re.sub(r"^self(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    return call(name, re.split(r", (?![^\[(]*[\])])", arguments), returns)


def value_of(default, value):
    """A named constant means nothing to the reader, so its value stands for it."""
    return ast.Constant(value) if isinstance(value, float | str | tuple) else default


def call(name, arguments, returns="None"):
    end = ")" if returns == "None" else f") -> {returns}"
    line = f"{name}({', '.join(arguments)}{end}"
    return line if len(line) <= 100 else f"{name}(\n    " + ",\n    ".join(arguments) + f",\n{end}"


def code(text):
    return f"```python\n{text}\n```\n"


def prose(thing):
    text, _, example = inspect.getdoc(thing).partition("\n>>> ")
    return [text.strip() + "\n", *[code(example.replace("\n>>> ", "\n"))] * bool(example)]


def constructor(kind):
    if kind is coterie.Study:
        return [code(signature("coterie.Study", kind.__init__)), *prose(kind.__init__)]
    if kind is coterie.ReadOptions:
        fields = [f"{field.name}=..." for field in dataclasses.fields(kind)]
        return [code(call("coterie.ReadOptions", fields))]
    return []


def reference():
    parts = [OPENING]
    for title, subject, prefix, entries in chapters():
        parts += [f"## {title}\n", *(prose(subject) if subject else []), *constructor(subject)]
        for name, function, called in entries:
            assert function.__doc__, f"{prefix}.{name} needs a docstring."
            shown = signature(f"{prefix}.{name}", function, called)
            parts += [f"### {prefix}.{name}\n", code(shown), *prose(function)]
    return "\n".join(parts)


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text("utf-8") == reference(), f"Run python {Path(__file__).name}"


def test_the_reference_has_every_public_name_and_table():
    tables = [table.replace("-", "_") for model in MODELS.values() for table in model.tables]
    page = reference()
    assert [
        n for n in (*coterie.__all__, *tables) if not re.search(rf"# (\S*\.)?{n}\n", page)
    ] == []


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
