import gzip

import networkx as nx
import pytest
from files.advice import advised, refusal
from files.graph_specimens import PEOPLE, SPECIMENS, TIES, data, keys

from coterie import files


def read(folder, name, content, **options):
    tables = folder.read(name, content, **options).tables
    return [table.rows.drop("line", "time", strict=False).rows() for table in tables]


@pytest.mark.parametrize("name", SPECIMENS)
def test_people_go_by_their_names_and_the_drawing_is_left_out(folder, name):
    assert read(folder, name, SPECIMENS[name]) == [PEOPLE, TIES]
    assert read(folder, f"{name}.gz", gzip.compress(SPECIMENS[name].encode())) == [PEOPLE, TIES]


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "net"])
def test_what_networkx_writes(tmp_path, suffix):
    graph = nx.MultiDiGraph([("Zoë Roy", "Bo"), ("Zoë Roy", "Bo"), ("Bo", "Zoë Roy")])
    graph.add_node("alone")
    getattr(nx, f"write_{suffix.replace('net', 'pajek')}")(graph, tmp_path / f"a.{suffix}")
    people, ties = files.read(tmp_path / f"a.{suffix}").tables
    assert people.rows.drop("line").rows() == [("Zoë Roy",), ("Bo",), ("alone",)]
    assert ties.rows.select("source", "target").rows() == list(graph.edges())


def graph(*names, ids=("n0", "n1", "n2", "n3", "n4"), attribute="name"):
    nodes = (f'<node id="{i}">{data(a=name)}</node>' for i, name in zip(ids, names, strict=False))
    edge = f'<edge source="{ids[0]}" target="{ids[1]}"/>'
    return f"<graphml>{keys('node', a=attribute)}<graph>{''.join(nodes)}{edge}</graph></graphml>"


def test_ids_that_mean_something_stay(folder):
    people, _ = read(folder, "a.graphml", graph("Ann", "Bo", ids=("acct7", "acct9")))
    assert people == [("acct7", "Ann"), ("acct9", "Bo")]
    people, _ = read(folder, "a.graphml", graph("x", "x", "y", attribute="label"))
    assert people == [("n0", "x"), ("n1", "x"), ("n2", "y")]


def test_namesakes_stay_two_people(folder):
    people, ties = read(folder, "a.graphml", graph("Ann", "Bo", "Cy", "Di", "Ann"))
    assert [row[0] for row in people] == ["n0", "Bo", "Cy", "Di", "n4"]
    assert ties[0][:2] == ("n0", "Bo")


def test_any_attribute_can_be_the_id(folder):
    content = graph("a@x", "b@x", attribute="mail")
    people, ties = read(folder, "a.graphml", content, columns={"person": "mail"})
    assert (people, ties[0][:2]) == ([("a@x",), ("b@x",)], ("a@x", "b@x"))


def test_labels_that_use_the_ids_of_nodes(folder):
    folder.save("a.graphml", graph("Ann", "Bo"))
    folder.save("beliefs.csv", "person,variable,value\nn1,type,x\n")
    options = advised(refusal(folder.path), "--column person")
    people, ties, _ = files.read(folder.path, options=options).tables
    assert people.rows.drop("line").rows() == [("n0", "Ann"), ("n1", "Bo")]
    assert ties.rows["target"].to_list() == ["n1"]


def test_nested_graphs_a_second_graph_and_defaults_for_all(folder):
    content = """<graphml><key id="s" for="all" attr.name="site"><default>x</default></key>
    <graph><node id="a"><graph><node id="b"/><edge source="a" target="b"/></graph></node></graph>
    <graph><node id="c"><data key="s">y</data></node><edge source="c" target="a"/></graph>
    </graphml>"""
    people, ties = read(folder, "a.graphml", content)
    assert people == [("a", "x"), ("b", "x"), ("c", "y")]
    assert [({a, b}, site) for a, b, _, _, site in ties] == [({"a", "b"}, "x"), ({"a", "c"}, "x")]


def test_graphs_that_use_one_id_for_two_nodes(folder):
    def two(attribute):
        each = (f'<graph><node id="1">{data(a=value)}</node></graph>' for value in "uv")
        return f"<graphml>{keys('node', a=attribute)}{''.join(each)}</graphml>"

    assert "a file of its own" in folder.refusal("a.graphml", two("name"))
    assert read(folder, "a.graphml", two("networkCanvasUUID"))[0] == [("u",), ("v",)]


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("*Vertices 3\n*Arcs\n1 2\n2 1\n*Edges\n2 3\n", ["12", "21", "23"]),
        ("*vertices 3\n*Edgeslist\n1 2 3\n2\n", ["12", "13"]),
        ("*Vertices 2\r\n*Matrix\r\n0 1.5\r\n0 0\r\n", ["12"]),
        ("*Vertices 3 1\n*Matrix\n0 1\n", ["13"]),
    ],
)
def test_the_sections_of_pajek(folder, content, pairs):
    assert [tie[0] + tie[1] for tie in read(folder, "a.net", content)[1]] == pairs


def test_a_vertex_that_is_not_there(folder):
    assert "line 3: there is no vertex '9'" in folder.refusal("a.net", "*Vertices 2\n*Arcs\n1 9\n")
