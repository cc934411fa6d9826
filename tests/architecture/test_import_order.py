"""Commands import lazily, so any module may come first. This follows imports, running none."""

import ast
from pathlib import Path

import coterie

ROOT = Path(coterie.__file__).parent


def dotted(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def cycles(bodies, first):
    """The names that importing `first` would ask of a module before it has defined them."""
    reached, found = {}, []

    def defines(statement, name):
        for node in [statement, *ast.iter_child_nodes(statement)]:
            if name in (getattr(node, "name", None), getattr(node, "id", None)):
                return True
        return False

    def load(module):
        if "." in module:
            load(module.rpartition(".")[0])
        if module in reached or module not in bodies:
            return
        for place, statement in enumerate(bodies[module]):
            reached[module] = place
            if isinstance(statement, ast.ImportFrom) and statement.module in bodies:
                source = statement.module
                load(source)
                for alias in statement.names:
                    if f"{source}.{alias.name}" in bodies:
                        load(f"{source}.{alias.name}")
                    elif any(defines(s, alias.name) for s in bodies[source][reached[source] :]):
                        found.append(f"{module} needs {source}.{alias.name}")
        reached[module] = len(bodies[module])

    load(first)
    return found


def test_a_cycle_is_found_only_from_where_it_fails():
    sources = {"a": "from b import B\nA = 1", "b": "B = 1\nfrom a import A"}
    bodies = {name: ast.parse(text).body for name, text in sources.items()}
    assert cycles(bodies, "a") == ["b needs a.A"]
    assert cycles(bodies, "b") == []


def test_any_module_can_be_imported_first():
    bodies = {dotted(path): ast.parse(path.read_bytes()).body for path in ROOT.rglob("*.py")}
    assert {fault for module in bodies for fault in cycles(bodies, module)} == set()
