"""GraphML and GEXF. NetworkX reads them, once they say only what it would not drop or refuse."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import networkx as nx

from coterie.core.errors import InputError
from coterie.core.words import counted, listed
from coterie.files.faults import damaged
from coterie.files.networks.graphs import sheets_of
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet
from coterie.files.text import GRAPH_PER_BYTE, opened

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_GEXF = "http://www.gexf.net/1.2draft"
_FAULTS = (SyntaxError, ValueError, LookupError, TypeError, RuntimeError, nx.NetworkXError)
_CANVAS_ID = "networkCanvasUUID"


def read_graphml(path: Path, options: ReadOptions) -> list[Sheet]:
    with damaged("GraphML", *_FAULTS):
        root = _parsed(path, "graphml", "graphml")
        flat, notices = _one_graph(root)
        keys = _declared(root, flat)
        document = Element("graphml", xmlns=_GRAPHML)
        document.extend([*keys, flat])
        graph = nx.read_graphml(io.BytesIO(ElementTree.tostring(document)), force_multigraph=True)
    return sheets_of(path.name, graph, "GraphML", options, notices)


def _parsed(path: Path, tag: str, namespace: str) -> Element:
    """The format's own elements lose their namespace, of which writers use several or none."""
    with opened(path, GRAPH_PER_BYTE) as file:
        root = ElementTree.parse(file).getroot()
    for element in root.iter():
        space, _, element_tag = element.tag.rpartition("}")
        if namespace in space and "yworks" not in space:
            element.tag = element_tag
    if root.tag != tag or root.find("graph") is None:
        raise ValueError("it holds no graph")
    return root


def _one_graph(root: Element) -> tuple[Element, list[str]]:
    """The nodes and edges of all graphs, nested or side by side, and notices."""
    graphs = root.findall("graph")
    if root.find(".//hyperedge") is not None:
        raise InputError("it has hyperedges. List who belongs to each in a table of choices.")
    if len(graphs) > 1:
        _tell_graphs_apart(root, graphs)
    edges = list(root.iter("edge"))
    linked = {edge.attrib[end] for edge in edges for end in ("source", "target")}
    nodes = list(root.iter("node"))
    # yEd draws a group as a node with a graph inside.
    people = [n for n in nodes if n.attrib["id"] in linked or "yfiles.foldertype" not in n.attrib]
    directed = any(graph.get("edgedefault") == "directed" for graph in root.iter("graph"))
    directed |= any(edge.get("directed") == "true" for edge in edges)

    flat = Element("graph", edgedefault="directed" if directed else "undirected")
    for node in people:
        SubElement(flat, "node", id=node.attrib["id"]).extend(node.findall("data"))
    for place, edge in enumerate(edges):
        ends = {end: edge.attrib[end] for end in ("source", "target")}
        SubElement(flat, "edge", ends, id=str(place)).extend(edge.findall("data"))
        if "label" in edge.attrib and edge.find("data[@key='label']") is None:  # as APOC has it
            SubElement(flat[-1], "data", key="label").text = edge.attrib["label"]

    notices = []
    if (count := len(list(root.iter("graph")))) > 1:
        notices.append(f"joined its {count:,} graphs into one.")
    if groups := len(nodes) - len(people):
        notices.append(f"left out {counted(groups, 'box', 'boxes')} drawn around a group.")
    names = {key.get("id"): key.get("attr.name") for key in root.iter("key")}
    own = (names.get(data.get("key")) for graph in graphs for data in graph.findall("data"))
    if about := dict.fromkeys(filter(None, own)):
        notices.append(f"left out what it says of a graph as a whole: {listed(about)}.")
    return flat, notices


def _tell_graphs_apart(root: Element, graphs: list[Element]) -> None:
    """Network Canvas numbers each interview's nodes anew, but also gives them lasting ids."""
    lasting = {key.get("id") for key in root.iter("key") if key.get("attr.name") == _CANVAS_ID}
    seen: dict[str, list[Any]] = {}
    for graph in graphs:
        ids = {}
        for node in graph.iter("node"):
            data = [(datum.get("key"), *datum.itertext()) for datum in node.findall("data")]
            own = (datum[1] for datum in data if datum[0] in lasting and len(datum) > 1)
            old = node.attrib["id"]
            ids[old] = node.attrib["id"] = next(own, None) or old
            if data and seen.setdefault(ids[old], data) != data:
                raise InputError(
                    f"it holds {len(graphs):,} graphs, in which the node {old!r} differs. "
                    "Save each graph in a file of its own."
                )
        for edge in graph.iter("edge"):
            for end in ("source", "target"):
                edge.set(end, ids.get(edge.attrib[end], edge.attrib[end]))


def _declared(root: Element, graph: Element) -> Iterator[Element]:
    """A complete key for each that the graph uses. Writes the defaults into nodes and edges."""
    given = list(root.iter("key"))
    for element in graph:
        held = {data.attrib["key"] for data in element}
        for key in given:
            default = key.findtext("default", "").strip()
            applies = key.get("for", "all") in (element.tag, "all")
            if default and applies and key.attrib["id"] not in held:
                SubElement(element, "data", key=key.attrib["id"]).text = default
        # APOC gives a key for nodes and one for edges the same id.
        for data in element:
            data.set("key", f"{element.tag} {data.attrib['key']}")
    for used in dict.fromkeys(data.attrib["key"] for element in graph for data in element):
        tag, _, own = used.partition(" ")
        fitting = (k for k in given if k.get("id") == own and k.get("for", "all") in (tag, "all"))
        said = {"attr.name": own, "attr.type": "string"} | next(fitting, Element("key")).attrib
        yield Element("key", said | {"id": used})


def read_gexf(path: Path, options: ReadOptions) -> list[Sheet]:
    with damaged("GEXF", *_FAULTS):
        root = _parsed(path, "gexf", "gexf")
        graphs = root.findall("graph")
        if len(graphs) > 1:
            raise InputError("it holds several graphs. Save each in a file of its own.")
        document = Element("gexf", xmlns=_GEXF)
        document.append(_plain_gexf(graphs[0]))
        graph = nx.read_gexf(io.BytesIO(ElementTree.tostring(document)))
    for *_, attributes in graph.edges(data=True):
        del attributes["id"]
    for _, attributes in graph.nodes(data=True):
        if attributes.get("label", "") is None:
            del attributes["label"]
    notices = []
    if any({"start", "end", "timestamp"} & element.attrib.keys() for element in root.iter()):
        notices.append("left out its times. An attribute that changes has its last value.")
    if root.find(".//position") is not None:
        notices.append("left out the drawing.")
    return sheets_of(path.name, graph, "GEXF", options, notices)


def _plain_gexf(graph: Element) -> Element:
    """The graph as static and directed, without its drawing, and with every value as text."""
    flat = Element("graph", defaultedgetype="directed")
    for tag, kept in (("node", ("id", "label")), ("edge", ("source", "target", "weight", "label"))):
        declared = graph.findall(f"attributes[@class='{tag}']/attribute")
        titles = {a.attrib["id"]: a.get("title", a.attrib["id"]) for a in declared}
        defaults = {a.attrib["id"]: text for a in declared if (text := a.findtext("default"))}
        members = Element(f"{tag}s")
        for place, element in enumerate(graph.iter(tag)):
            values = defaults | {
                value.get("for") or value.attrib["id"]: value.attrib["value"]
                for value in element.findall("attvalues/attvalue")
            }
            values |= {"kind": element.attrib["kind"]} if "kind" in element.attrib else {}
            values.pop(next((k for k in values if titles.get(k) == "networkx_key"), ""), None)
            own = {name: element.attrib[name] for name in kept if name in element.attrib}
            if not set(kept[: 1 + (tag == "edge")]) <= own.keys():
                raise ValueError(f"{tag} {place + 1} is incomplete")
            member = SubElement(members, tag, {"id": str(place)} | own)
            listing = SubElement(member, "attvalues")
            for key, value in values.items():
                titles.setdefault(key, key)
                SubElement(listing, "attvalue", {"for": key, "value": value})
        attributes = SubElement(flat, "attributes", {"class": tag})
        for key, title in titles.items():
            SubElement(attributes, "attribute", id=key, title=title, type="string")
        flat.append(members)
    return flat
