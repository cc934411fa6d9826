"""One small network, as each program writes it: Ann pays Bo 2, and Bo knows Cy."""

_OPEN = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"'
PEOPLE = [("Ann", "oak"), ("Bo", "elm"), ("Cy", "oak")]
TIES = [("Ann", "Bo", "pays", 2), ("Bo", "Cy", "knows", 1)]


def nodes(template, first=0):
    return "\n".join(
        template.format(n=n, name=name, team=team) for n, (name, team) in enumerate(PEOPLE, first)
    )


def edges(template, first=0):
    return "\n".join(
        template.format(a=n, b=n + 1, kind=kind, weight=weight)
        for n, (_, _, kind, weight) in enumerate(TIES, first)
    )


def keys(domain, **names):
    return "".join(f'<key id="{k}" for="{domain}" attr.name="{n}"/>' for k, n in names.items())


def data(**values):
    return "".join(f'<data key="{key}">{value}</data>' for key, value in values.items())


def graphml(declared, node, edge, before="", after="", graph='edgedefault="directed"'):
    body = f"{before}{nodes(node)}{after}{edges(edge)}"
    return f'{_OPEN} xmlns:y="http://www.yworks.com/xml/graphml">{declared}<graph {graph}>{body}</graph></graphml>'  # noqa: E501


_EDGE = '<edge source="n{a}" target="n{b}">'
_DRAWN = '<y:Geometry x="{n}" y="4"/><y:NodeLabel>{name}</y:NodeLabel><y:Shape type="ellipse"/>'

SPECIMENS = {
    "igraph.graphml": graphml(
        keys("node", v_name="name", v_team="team", v_x="x", v_y="y", v_color="color")
        + keys("edge", e_type="type", e_weight="weight"),
        '<node id="n{n}">'
        + data(v_name="{name}", v_team="{team}", v_x="{n}", v_y=1, v_color="red")
        + "</node>",
        _EDGE + data(e_type="{kind}", e_weight="{weight}") + "</edge>",
    ),
    "yed.graphml": graphml(
        '<key id="g" for="node" yfiles.type="nodegraphics"/>'
        '<key id="e" for="edge" yfiles.type="edgegraphics"/>'
        '<key id="u" for="node" attr.name="url" attr.type="int"><default/></key>'
        + keys("node", t="team")
        + keys("edge", w="weight"),
        '<node id="n3::n{n}">'
        + data(t="{team}", g=f"<y:ShapeNode>{_DRAWN}</y:ShapeNode>")
        + "</node>",
        '<edge source="n3::n{a}" target="n3::n{b}">'
        + data(w="{weight}", e="<y:PolyLineEdge><y:EdgeLabel>{kind}</y:EdgeLabel></y:PolyLineEdge>")
        + "</edge>",
        before='<node id="n3" yfiles.foldertype="folder"><graph>',
        after="</graph></node>",
    ),
    "gephi.graphml": graphml(
        keys("node", label="label", team="team", size="size", r="r", g="g", b="b", x="x", y="y")
        + keys("edge", edgelabel="Edge Label", weight="weight"),
        '<node id="{n}">'
        + data(label="{name}", team="{team}", size=10, r="{n}", g=0, b=0, x="{n}.5", y=2)
        + "</node>",
        '<edge source="{a}" target="{b}" directed="true">'
        + data(edgelabel="{kind}", weight="{weight}")
        + "</edge>",
        graph='edgedefault="undirected"',
    ),
    "apoc.graphml": graphml(
        keys("node", name="name"),
        '<node id="n{n}7" labels=":Person">' + data(name="{name}", team="{team}") + "</node>",
        '<edge id="e1" source="n{a}7" target="n{b}7" label="{kind}">'
        + data(weight="{weight}")
        + "</edge>",
    ),
    "canvas.graphml": graphml(
        keys("all", label="label", u="networkCanvasUUID")
        + keys("edge", t="networkCanvasType", w="weight")
        + keys("node", a="name", b="team", c="layout_X", d="layout_Y")
        + keys("graph", ego="age"),
        '<node id="{n}">'
        + data(u="u{n}", label="{name}", a="{name}", b="{team}", c="0.{n}", d=0.5)
        + "</node>",
        '<edge source="{a}" target="{b}">' + data(u="e{a}", t="{kind}", w="{weight}") + "</edge>",
        before=data(ego=41),
    ),
    "gephi.gexf": '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz">'
    '<graph defaultedgetype="undirected"><attributes class="node">'
    '<attribute id="0" title="team" type="string"><default>oak</default></attribute></attributes>'
    + "<nodes>"
    + nodes(
        '<node id="{n}" label="{name}"><attvalues><attvalue for="0" value="{team}"/></attvalues>'
        '<viz:position x="{n}" y="1"/></node>'
    ).replace('<attvalue for="0" value="oak"/>', "")
    + "</nodes><edges>"
    + edges('<edge source="{a}" target="{b}" type="directed" kind="{kind}" weight="{weight}"/>')
    + "</edges></graph></gexf>",
    "newman.gml": 'Creator "somebody, directed 1"\ngraph\n[\n  directed 0\n'
    + nodes('node [ id {n} label "{name}" team "{team}" graphics [ x {n}.0 y 1.0 ] ]')
    + "\n"
    + edges('edge [ source {a} target {b} label "{kind}" value {weight} ]')
    + "\n]\n",
    "project.paj": "% a comment\n*Network club\n*Vertices 3\n"
    + nodes('  {n} "{name}" 0.1 0.{n} 0.5 ic Red', 1)
    + '\n*Arcs :1 "pays"\n1 2 2 c Blue\n*Edges :2 "knows"\n2 3 1\n\n*Partition team\n*Vertices 3\n'
    + nodes("{team}"),
}
