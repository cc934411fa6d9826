"""The figure that docs/types.md gives for a newcomer, which none of its commands prints."""

import re
from pathlib import Path

import polars as pl

import coterie

PAGE = (Path(__file__).parents[2] / "docs" / "types.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, flags=re.MULTILINE | re.DOTALL)


def test_a_newcomer_to_the_line_of_four(tmp_path):
    texts = blocks("toml")[0], *blocks("csv")
    for name, text in zip(("model.toml", "ties.csv", "beliefs.csv"), texts, strict=True):
        (tmp_path / name).write_text(text)
    result = coterie.infer("types", tmp_path)
    eve = coterie.place(result, ties=pl.DataFrame({"source": ["Eve"], "target": ["Ben"]}))
    assert f"honest with probability {eve['probability'][0]:.3f}" in PAGE
