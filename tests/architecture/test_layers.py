"""Imports run one way, and models leave commands to the layers that know of them."""

import ast
import re
from itertools import accumulate
from pathlib import Path

import networkx as nx
import pytest

import coterie

ROOT = Path(coterie.__file__).parent
PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"

COMMAND_HINT = re.compile(r"\bcoterie [a-z]|(?<![\w-])--[a-z]|`(infer|export|show|evaluate) ")


def layers():
    """Each package's row in the architecture page's table, which is thus the rule itself."""
    section = PAGE.read_text("utf-8").partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, flags=re.MULTILINE)
    return {name: row for row, cell in enumerate(rows) for name in re.findall(r"`(\w+)`", cell)}


def imported(tree, modules):
    """The modules that a file names in any import, inside functions and for types as well."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            for alias in node.names:
                full = f"{node.module}.{alias.name}"
                if (name := full if full in modules else node.module) in modules:
                    yield name


@pytest.fixture(scope="module")
def modules():
    paths = {path.relative_to(ROOT.parent).with_suffix(""): path for path in ROOT.rglob("*.py")}
    return {
        ".".join(name.parts).removesuffix(".__init__"): ast.parse(path.read_text("utf-8"))
        for name, path in paths.items()
    }


@pytest.fixture(scope="module")
def imports(modules):
    return nx.DiGraph(
        (name, other) for name, tree in modules.items() for other in imported(tree, modules)
    )


def package(module):
    return module.split(".")[1] if "." in module else "__init__"


def test_every_package_has_a_layer(modules):
    assert {package(name) for name in modules} == set(layers())


def test_no_package_imports_from_a_row_below_its_own(imports):
    row = layers()
    upward = [
        f"{name} imports {other}"
        for name, other in imports.edges
        if row[package(other)] > row[package(name)]
    ]
    assert sorted(set(upward)) == []


def cycles(graph):
    return [sorted(c) for c in nx.strongly_connected_components(graph) if len(c) > 1]


def lineage(module):
    return set(accumulate(module.split("."), lambda above, name: f"{above}.{name}"))


def test_no_modules_import_each_other(imports):
    assert cycles(imports) == []


def test_nor_through_the_package_that_an_import_runs_first(modules):
    runs = nx.DiGraph(
        (name, first)
        for name, tree in modules.items()
        for statement in tree.body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for other in imported(statement, modules)
        for first in lineage(other) - lineage(name)
    )
    assert cycles(runs) == []


def test_models_hold_no_command_hints(modules):
    hints = [
        f"{name}: {node.value}"
        for name, tree in modules.items()
        if package(name) in ("models", "mixture", "mrf")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and COMMAND_HINT.search(str(node.value))
    ]
    assert hints == []


def test_the_worked_family_is_the_real_one():
    section = PAGE.read_text("utf-8").partition("### A worked family")[2]
    shown = section.partition("```python\n")[2].partition("```")[0].splitlines()
    source = (ROOT / "mixture" / "families" / "poisson.py").read_text("utf-8").splitlines()
    assert shown
    assert [line for line in shown if line not in source] == []
