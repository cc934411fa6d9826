"""When two spellings are the same word."""

import polars as pl


def loosely(text: pl.Expr) -> pl.Expr:
    """The same in any letter case, in full-width letters, and with a full stop after it."""
    return text.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
