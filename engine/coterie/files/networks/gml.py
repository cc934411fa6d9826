"""GML, through NetworkX."""

import re
from pathlib import Path

import networkx as nx

from coterie.files.faults import damaged
from coterie.files.networks.graphs import sheets_of
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet
from coterie.files.text import GRAPH_PER_BYTE, blocks

_GRAPH = re.compile(r"^(?:\s*graph\s*\[)", re.MULTILINE)
_FLAGS = re.compile(r'("[^"]*")|\b(?:directed|multigraph)\s+[01]\b')
_FAULTS = (nx.NetworkXError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


def read_gml(path: Path, options: ReadOptions) -> list[Sheet]:
    text = "".join(blocks(path, options.encoding_of(path), GRAPH_PER_BYTE))
    # Other programs repeat an edge without saying multigraph. As directed, each keeps its ends.
    text = _GRAPH.sub(r"\g<0> directed 1 multigraph 1 ", _FLAGS.sub(r"\1", text), count=1)
    with damaged("GML", *_FAULTS):
        graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
    boxes = [n for n, held in graph.nodes(data=True) if held.get("isGroup") and not graph.degree(n)]
    graph.remove_nodes_from(boxes)
    for _, attributes in graph.nodes(data=True):
        attributes.pop("gid", None)  # yEd's box around the node
    for *_, attributes in graph.edges(data=True):
        if "value" in attributes and "weight" not in attributes:
            attributes["weight"] = attributes.pop("value")
    return sheets_of(path.name, graph, "GML", options)
