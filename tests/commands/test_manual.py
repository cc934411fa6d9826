"""The manual's examples, run as they are written."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import polars as pl

import coterie

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def test_the_python_page(connection, capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert "0.555556" in capsys.readouterr().out


def test_a_newcomer_to_the_line_of_four(tmp_path):
    texts = blocks("types.md", "toml")[0], *blocks("types.md", "csv")
    for name, text in zip(("model.toml", "ties.csv", "beliefs.csv"), texts, strict=True):
        (tmp_path / name).write_text(text)
    result = coterie.infer("types", tmp_path)
    eve = coterie.place(result, ties=pl.DataFrame({"source": ["Eve"], "target": ["Ben"]}))
    page = (DOCS / "types.md").read_text("utf-8")
    assert f"honest with probability {eve['probability'][0]:.3f}" in page


def test_the_fraud_ring_walk_through_finds_the_ring_and_leaves_nothing(connection, tmp_path):
    (tmp_path / "payments.toml").write_text(blocks("your-graph.md", "toml")[0])
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["bash", "-e", "-c", "\n".join(blocks("your-graph.md", "sh"))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    ranking = done.stdout.partition("person,probability,reasons\n")[2].splitlines()[:10]
    assert [int(row.split(",")[0]) % 15 for row in ranking] == [0] * 10
    left = "MATCH (n) WHERE n:Account OR n.study = $study RETURN n"
    assert coterie.Study("payments").query(left).is_empty()
