"""Tables for a manuscript."""

import polars as pl
from markdown_it import MarkdownIt

from coterie.files import write_table

TABLE = pl.DataFrame(
    {
        "variable": ["income_k & 5% <b>", "[a|b]\n\\input{x} *y*"],
        "estimate": [-0.12345, 0.00004],
        "n": [12, None],
        "p": [0.00001, float("nan")],
    }
)


def test_latex_escapes_text_and_rounds_numbers(tmp_path):
    write_table(TABLE, tmp_path / "table.tex")
    assert (tmp_path / "table.tex").read_text().splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"variable & estimate & n & p \\",
        r"\midrule",
        r"income\_k \& 5\% \textless{}b\textgreater{} & $-0.123$ & $12$ & $< 0.001$ \\",
        r"{[}a\textbar{}b] \textbackslash{}input\{x\} {*}y{*} & $0.000040$ &  &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_markdown_renders_each_cell_as_its_text(tmp_path):
    write_table(TABLE, tmp_path / "table.md")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "table.md").read_text())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert ["".join(part.content for part in cell) for cell in cells[4:]] == [
        *("income_k & 5% <b>", "-0.123", "12", "< 0.001"),
        *("[a|b] \\input{x} *y*", "0.000040", "", ""),
    ]
