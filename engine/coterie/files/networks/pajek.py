"""Pajek's networks and projects.

NetworkX reads only one section of lines, takes `*Edgeslist` for `*Edges`, and merges vertices
that share a label, all without a word. So the sections are read here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx

from coterie.core import limits
from coterie.core.errors import InputError
from coterie.files.networks.graphs import sheets_of
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet
from coterie.files.text import GRAPH_PER_BYTE, blocks

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_RELATION = re.compile(r":\s*([0-9]+)\s*(.*)")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_BYTES_PER_VERTEX = 1_000


@dataclass
class _Section:
    line: int
    name: str
    rest: str
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


def read_pajek(path: Path, options: ReadOptions) -> list[Sheet]:
    text = "".join(blocks(path, options.encoding_of(path), GRAPH_PER_BYTE))
    network = _Network()
    for section in _sections(text):
        network.add(section)
    if not network.graph:
        raise InputError("it has no vertices, or is no Pajek file.")
    return sheets_of(path.name, network.graph, "Pajek", options)


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if heading := re.fullmatch(r"\*(\w*)\s*(.*)", line):
            sections.append(_Section(number, heading[1].lower(), heading[2]))
        elif line and not line.startswith(("%", "#")):
            if not sections:
                raise InputError(f"it is no Pajek file: line {number} should be *Vertices.")
            sections[-1].rows.append((number, [a or b for a, b in _WORD.findall(line)]))
    return sections


class _Network:
    def __init__(self) -> None:
        self.graph = nx.MultiDiGraph()
        self.first_mode = 0
        self.attribute = ""
        self.relations: dict[str, str] = {}

    def add(self, section: _Section) -> None:
        if section.name in ("partition", "vector"):
            self.attribute = section.rest.strip('"') or section.name
        elif section.name == "vertices" and self.attribute:
            self._add_values(section)
        elif section.name == "vertices":
            self._add_vertices(section)
        elif section.name in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
            self._add_lines(section)
        elif section.name != "network":
            raise InputError(f"line {section.line}: Coterie cannot read *{section.name}.")
        if section.rows and section.name in ("network", "partition", "vector"):
            raise InputError(f"line {section.rows[0][0]} should be *Vertices.")

    def _add_vertices(self, section: _Section) -> None:
        if self.graph:
            raise InputError(
                f"a second network begins on line {section.line}. Save each in a file of its own."
            )
        sizes = re.fullmatch(r"([0-9]{1,12})(?:\s+([0-9]{1,12}))?", section.rest)
        if not sizes or int(sizes[2] or 0) >= max(int(sizes[1]), 1):
            raise InputError(f"line {section.line}: *Vertices should be followed by their number.")
        limits.require_memory(_BYTES_PER_VERTEX * int(sizes[1]), f"{int(sizes[1]):,} vertices")
        self.graph.add_nodes_from(range(1, int(sizes[1]) + 1))
        self.first_mode = int(sizes[2] or 0)
        for line, (number, *words) in section.rows:
            vertex = self._vertex(number, line)
            if words:  # The others are the drawing.
                self.graph.nodes[vertex]["label"] = words[0]

    def _add_values(self, section: _Section) -> None:
        if len(section.rows) != len(self.graph):
            raise InputError(f"line {section.line}: expected one value for each vertex.")
        for vertex, (_, words) in enumerate(section.rows, 1):
            self.graph.nodes[vertex][self.attribute] = words[0]
        self.attribute = ""

    def _add_lines(self, section: _Section) -> None:
        kind = None
        if relation := _RELATION.match(section.rest):
            kind = self.relations.setdefault(relation[1], relation[2].strip('"') or relation[1])
        if section.name == "matrix":
            for source, target, weight in self._cells(section):
                self._link(source, target, weight, kind)
            return
        for line, words in section.rows:
            own = kind
            if words[0].endswith(":"):  # a line may name its own relation
                own, words = self.relations.get(words[0][:-1], words[0][:-1]), words[1:]
            listing = section.name.endswith("list")
            if len(words) < 2 - listing:
                raise InputError(f"line {line}: expected the numbers of two vertices.")
            source, *targets = (self._vertex(w, line) for w in (words if listing else words[:2]))
            valued = not listing and len(words) > 2 and _NUMBER.fullmatch(words[2])
            for target in targets:
                self._link(source, target, words[2] if valued else None, own)

    def _cells(self, section: _Section) -> Iterator[tuple[int, int, str]]:
        """In a two-mode network, the rows are the first mode and the columns the second."""
        cells = [word for _, words in section.rows for word in words]
        height, width = self.first_mode or len(self.graph), len(self.graph) - self.first_mode
        if len(cells) != height * width or not all(map(_NUMBER.fullmatch, cells)):
            raise InputError(f"line {section.line}: expected {height} rows of {width} numbers.")
        for place, cell in enumerate(cells):
            if float(cell):
                yield place // width + 1, self.first_mode + place % width + 1, cell

    def _link(self, source: int, target: int, weight: str | None, kind: str | None) -> None:
        said = {"weight": weight, "kind": kind}
        self.graph.add_edge(source, target, **{key: value for key, value in said.items() if value})

    def _vertex(self, word: str, line: int) -> int:
        if not re.fullmatch("[0-9]{1,12}", word) or int(word) not in self.graph:
            raise InputError(f"line {line}: there is no vertex {word[:60]!r}.")
        return int(word)
