"""A spreadsheet runs a CSV cell that starts with =, +, - or @, unless an apostrophe comes first."""

import polars as pl

_FORMULA = r"^'*[\t\r\n ]*[=+\-@]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"


def guarded(text: pl.Expr) -> pl.Expr:
    """Text that starts with apostrophes of its own gets one more, so that `unguarded` is exact."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then(text.str.replace("^", "'")).otherwise(text)


def unguarded(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA)).then(text.str.strip_prefix("'")).otherwise(text)
