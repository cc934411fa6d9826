"""Tables for a manuscript, in Markdown or LaTeX. Every cell stays the text that it was."""

import re
from collections.abc import Callable, Iterator

import polars as pl

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # After a row's end, these would be its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")


def markdown(frame: pl.DataFrame) -> str:
    head, *rows = _cells(frame, lambda text: _MARKDOWN.sub(r"\\\g<0>", text), str)
    rule = ["---:" if dtype.is_numeric() else "---" for dtype in frame.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *rows))


def latex(frame: pl.DataFrame) -> str:
    """A `tabular` with the rules of the package booktabs."""
    escaped = str.maketrans(_LATEX)
    cells = _cells(frame, lambda text: text.translate(escaped), "${}$".format)
    head, *rows = (" & ".join(row) + r" \\" for row in cells)
    columns = "".join("r" if dtype.is_numeric() else "l" for dtype in frame.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cells(
    frame: pl.DataFrame, text: Callable[[str], str], number: Callable[[str], str]
) -> Iterator[list[str]]:
    def cell(column: str, value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, bool) or not isinstance(value, int | float):
            return text(" ".join(str(value).split()))
        return number(_figure(column, value))

    yield [cell("", name) for name in frame.columns]
    for row in frame.fill_nan(None).iter_rows():
        yield list(map(cell, frame.columns, row))


def _figure(column: str, value: float) -> str:
    """Three decimals, as journals print them, unless that would hide a small estimate."""
    if isinstance(value, int):
        return str(value)
    if column == "p" and value < 0.001:
        return "< 0.001"
    return f"{value:.6f}" if 5e-7 < abs(value) < 0.001 else f"{value:z.3f}"
