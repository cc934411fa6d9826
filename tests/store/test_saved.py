"""What holds of every saved query. Each model's tests check the answers."""

from coterie.store.saved import saved_queries


def test_saved_queries_are_described_and_show_only_finished_runs():
    for name, query in saved_queries().items():
        assert query.description.endswith("."), name
        assert "current: true, status: 'finished'" in query.cypher, name
        assert "run.stale AS stale" in query.cypher, name
