import polars as pl
import pytest

from coterie.api import changes
from coterie.core.errors import InputError

SETTINGS = {"types": {"names": ["ok", "bad apple"], "ties": {"tie": [[3, 1], [1, 3]]}}}


@pytest.fixture
def chain(study):
    """a - b - c, and d - e apart from them. Each tie passes on half of what is known."""
    study.ingest(ties=pl.DataFrame({"source": [*"abd"], "target": [*"bce"]}), settings=SETTINGS)
    study.infer("types")
    return study


@pytest.mark.parametrize("scan_from", [0, 100])
def test_changes_say_who_moved_and_why(chain, cli, monkeypatch, scan_from):
    monkeypatch.setattr(changes, "_SCAN_FROM", scan_from)
    with pytest.raises(InputError, match="No earlier run"):
        chain.export("changes")
    chain.label("a", "bad apple")
    chain.infer("types")
    moves = chain.export("changes")
    assert moves.select("person", "value", "why").rows() == [
        ("a", "bad apple", "their label or beliefs changed"),
        ("b", "bad apple", "their neighbour a has a new label or belief"),
        ("c", "bad apple", "their neighbour b moved further"),
    ]
    assert moves["before"].to_list() == pytest.approx([0.5] * 3)
    assert moves["change"].to_list() == pytest.approx([0.5, 0.25, 0.125])
    lines = cli("export", "changes", "--type", "ok", "--top", 1).stdout.splitlines()
    assert lines[1:] == ["a,ok,0.5,0.0,-0.5,their label or beliefs changed"]

    chain.ingest(ties=pl.DataFrame({"source": ["a"], "target": "d"}), append=True)
    chain.infer("types")
    assert chain.export("changes").select("person", "why").rows() == [
        ("d", "their ties changed"),
        ("e", "their neighbour d moved further"),
    ]
    chain.infer("types")
    assert chain.export("changes").is_empty()


def test_a_tie_from_after_the_run_explains_no_change(chain):
    chain.label("a", "bad apple")
    chain.infer("types")
    chain.ingest(ties=pl.DataFrame({"source": ["a"], "target": "c"}), append=True)
    assert chain.export("changes").select("person", "why").rows()[1:] == [
        ("b", "their neighbour a has a new label or belief"),
        ("c", "the fit changed, or other people did"),
    ]


def test_someone_who_is_forgotten_is_in_no_change(chain):
    chain.label("a", "bad apple")
    chain.infer("types")
    chain.forget("a")
    assert chain.export("changes").select("person", "why").rows() == [
        ("b", "the fit changed, or other people did"),
        ("c", "their neighbour b moved further"),
    ]


def test_a_change_in_games_moves_beliefs(study):
    games = pl.DataFrame({"person": [*"ab"], "move": "C", "partner_move": "C"})
    study.ingest(games=games)
    study.infer("cooperation", mind="objective")
    study.ingest(games=games[:1].with_columns(partner_move=pl.lit("D")), append=True)
    study.infer("cooperation", mind="objective")
    [move] = study.export("changes").rows()
    assert move == pytest.approx(("a", "p", 2 / 3, 1 / 2, -1 / 6, "their games changed"))


def test_a_ranking_gives_reasons_and_cypher_can_order_by_a_type(chain):
    chain.label("a", "bad apple")
    chain.infer("types")
    ranking = chain.export("ranking", type="bad apple", top=3)
    # ln 3, and ln(5 / 3).
    reasons = ["neighbour a +1.10", "neighbour b +0.51", ""]
    assert ranking["reasons"].to_list() == reasons
    assert chain.export("ranking", type="ok", top=4)["reasons"].to_list() == [""] * 4
    assert chain.export("ranking", type="ok", top=4, reasons=False).width == 2

    people = "MATCH (p:Person {study: $study}) RETURN p.chanceOfBadApple AS p ORDER BY p DESC"
    assert chain.query(people)["p"].to_list() == pytest.approx([1, 0.75, 0.625, 0.5, 0.5])
