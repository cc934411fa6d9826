"""Damaged files end in a result or a clear error, whichever parser they meet."""

import os
import random
import re
from contextlib import suppress

import pytest
from files import test_edge_lists, test_matrices, test_survey_tools
from files.graph_specimens import SPECIMENS
from files.test_ztree import FIELDS, OUTPUT

from coterie import files
from coterie.core.errors import CoterieError
from coterie.files.ztree import read_ztree

ROUNDS = int(os.environ.get("COTERIE_FUZZ_ROUNDS", "60"))
SEEDS = {
    "edge lists": list(test_edge_lists.FORMS.items()),
    "matrices": [("a.csv", text) for text in test_matrices.FORMS.values()],
    "surveys": [
        *(("a.csv", text) for text in test_survey_tools.EXPORTS.values()),
        ("a.csv", 'id,visit,Q_1,Q_2,R\na,1,x,,"u,v"\na,2,,x,v\nb,1,,x,"u,w"\nc,1,x,,w\n'),
    ],
    "ties and ratings": [
        ("a.csv", "from,to,type,sign,weight\na,b,x,-1,2\nb,c,y,1,-3\nc,a,y,0,no\n"),
        ("a.csv", "from,to,tied\na,b,0\na,c,1\na,d,0\nb,c,1\nb,d,0\nc,d,1\n"),
        ("a.csv", ":START_ID(a),w:int,:END_ID(b),:TYPE\n1,2,3,X\n"),
        ("a.csv", "k:ID,n:int,:LABEL\n1,2,X\n2,3,Y\n"),
        ("a.csv", "person,option,rating\na,x,1\na,y,4.5\n"),
    ],
    "XML graphs": [item for item in SPECIMENS.items() if item[1].startswith("<")],
    "GML and Pajek": [
        *(item for item in SPECIMENS.items() if not item[1].startswith("<")),
        ("a.net", "*Vertices 3 1\n*Matrix\n0 1\n*Arcslist\n1 2 3\n*Arcs\n2: 1 2\n"),
    ],
    "z-Tree": [("a.xls", OUTPUT)],
}
ODD = [
    *("", " ", "\n", "\r", "\t", '"', ",", ";", "#", "%", "*", "\0", "é", "²", "^.*$", "-1", "0"),
    *("NA", "1e999", "9" * 30, "line", "person", "column 1", "source", "label", "name", "x"),
]
OPTIONS = [
    *[{}] * 3,
    {"no_header": True},
    {"kind": "ties"},
    {"kind": "choices", "liked": 3},
    {"kind": "people", "no_header": True},
    {"separator": " "},
    {"columns": {"person": "name"}},
]


def damaged(text, rng):
    """Whole words are swapped more often than marks, so that most files get past the syntax."""
    pieces = re.findall(r"\w+|\W", text)
    words = [place for place, piece in enumerate(pieces) if piece.isalnum()]
    for _ in range(rng.randint(1, 3)):
        place = rng.choice(words) if rng.random() < 0.7 else rng.randrange(len(pieces))
        pieces[place] = rng.choice(ODD) if rng.random() < 0.5 else pieces[rng.choice(words)]
    lines = "".join(pieces).splitlines(keepends=True) or [""]
    place = rng.randrange(len(lines))
    choices = [lines, lines[:place], lines[:place] + lines[place + 1 :], lines + lines[place:]]
    return "".join(rng.choices(choices, [5, 1, 1, 1])[0])


@pytest.mark.parametrize("parser", SEEDS)
def test_a_result_or_a_clear_error(folder, parser):
    rng, results = random.Random(parser), 0
    for _ in range(ROUNDS):
        name, text = rng.choice(SEEDS[parser])
        path = folder.save(name, text := damaged(text, rng))
        options = files.ReadOptions(**rng.choice(OPTIONS))
        try:
            with suppress(CoterieError):
                if parser == "z-Tree":
                    tables, _ = read_ztree([path], FIELDS, None, options)
                else:
                    tables = files.read(path, options=options).tables
                results += all(table.digest() for table in tables)
        except BaseException as error:
            error.add_note(f"{name}: {text!r} with {options}")
            raise
    assert results > ROUNDS / 10
