"""When two spellings are the same word."""

from collections.abc import Iterable

import polars as pl


def loosely(text: pl.Expr) -> pl.Expr:
    """The same in any letter case, in full-width letters, and with a full stop after it."""
    return text.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def matched(word: str, names: Iterable[str]) -> str | None:
    """The name that a word stands for: itself, else the only one that differs in letter case."""
    alike = [name for name in names if name.casefold() == word.casefold()]
    return word if word in alike else alike[0] if len(alike) == 1 else None


def spellings(words: pl.Series, declared: Iterable[str] = ()) -> dict[str, str]:
    """The name of each word: the declared one, else its commonest spelling in any letter case."""
    if len(words) and words.eq_missing(words[0]).all():
        return {words[0]: matched(words[0], declared) or words[0]}
    counts = words.alias("word").value_counts().sort("count", "word", descending=[True, False])
    commonest: dict[str, str] = {}
    return {
        word: matched(word, declared) or commonest.setdefault(word.casefold(), word)
        for word in counts["word"]
    }
