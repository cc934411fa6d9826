import io
import uuid
from datetime import date

import numpy as np
import polars as pl
import pytest
from daily.networks import KINDS, Watched, last, split
from learning.planted import Planted, mixed
from polars.testing import assert_frame_equal

import coterie
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.encoding.attributes import Attributes
from coterie.encoding.measures import Clock
from coterie.files import read
from coterie.models import types
from coterie.models.types.learning.batch import DEGREE, EVERYONE, Batch
from coterie.models.types.learning.inputs import Inputs, learned_graph
from coterie.models.types.learning.tree_rows import CONTEXT, Layout
from coterie.models.types.schema import Schema


def reused(result, frames):
    data, settings = Dataset.from_tables(read(**frames).tables), result.record.settings
    settings = settings.overridden("types", {"reuse": True})
    findings = types.fit(data, settings, Job(), result.record)
    return coterie.Result(MemoryRecord("types", findings, data, settings, 0))


def gap(scored, expected):
    both = scored.join(expected, on=["person", "variable", "value"])
    assert len(both) == len(scored) > 0
    return (both["probability"] - both["probability_right"]).abs().max()


@pytest.mark.parametrize("kind", KINDS)
def test_a_score_from_the_surroundings_is_that_of_reuse(kind):
    planted = KINDS[kind]()
    yesterday, today = split(planted.frames, last(planted, 3))
    first, then = split(yesterday, last(planted, 6)[:3])
    result = coterie.infer("types", **first)
    assert gap(result.types, reused(result, first).types) < 1e-5
    for new, frames in ((then, yesterday), (today, planted.frames)):
        watched, result = Watched.of(result.record), reused(result, frames)
        assert gap(coterie.place(coterie.Result(watched), **new), result.types) < 0.005
        assert len(watched.read) < len(planted.truth) / 2
    assert gap(result.types, reused(result, planted.frames).types) < 1e-3


def test_what_trees_see_of_a_newcomer_s_neighbours_is_what_a_whole_pass_finds():
    planted = mixed(300, 60)
    old, _ = split(planted.frames, last(planted, 2))
    data = Dataset.from_tables(read(**planted.frames).tables)
    settings = planted.infer().record.settings
    schema = Schema.of(settings.types, data.beliefs)
    attributes = Attributes.of(data, settings.features, Clock())
    declared = np.zeros((len(data), len(schema)))
    after = Inputs.of(learned_graph(data, schema), attributes, declared)
    earlier = data.only().joined(Dataset.from_tables(read(**old).tables))
    before = Inputs.of(learned_graph(earlier, schema), attributes, declared, after.knots)
    layout = Layout.of(after)
    signals = {CONTEXT: layout.context(before), DEGREE: after.graph.degree}
    changed = layout.changed_context(Batch(after, signals, declared[0], EVERYONE), before)
    assert set(layout.summaries[:, 2]) == {0, 1, 2}
    assert np.abs(signals[CONTEXT] - changed).max() > 0.5
    assert changed == pytest.approx(layout.context(after), abs=2e-3)


def test_a_feature_that_the_run_never_saw_is_named(caplog):
    planted = mixed(200, 60)
    days = pl.date_range(date(2020, 1, 1), date(2020, 7, 18), eager=True).cast(pl.String)
    old, new = split(planted.described(opened=days).frames, last(planted, 1))
    result = coterie.infer("types", **old)
    coterie.place(result, people=new["people"].rename({"town": "Town", "age": "agee"}))
    assert "new to the run, and were not used: agee." in caplog.text


def test_neighbours_who_depend_on_each_other_are_not_counted_twice():
    settings = {"types": {"names": ["x", "y"], "ties": {"tie": [[20, 1], [1, 20]]}}}
    beliefs = pl.DataFrame({"person": ["a"], "variable": "type", "value": "x", "weight": 2.0})
    ties = pl.DataFrame({"source": [*"aabnnn"], "target": [*"bccabc"]})
    result = coterie.infer("types", beliefs=beliefs, ties=ties[:3], settings=settings)
    whole = coterie.infer("types", beliefs=beliefs, ties=ties, settings=settings)
    assert gap(coterie.place(result, ties=ties[3:]), whole.types) < 1e-9


def test_groups_read_only_the_newcomer_s_neighbours():
    planted = Planted.of(200, [0.5, 0.5], 1).tied([[20, 1], [1, 20]], 1_000)
    old, new = split({"ties": planted.frames["ties"]}, last(planted, 1))
    result = coterie.infer("groups", **old, max=2, method="variational")
    watched = Watched.of(result.record)
    best = coterie.place(coterie.Result(watched), **new).sort("probability").row(-1, named=True)
    assert watched.read == {*new["ties"]["source"], *new["ties"]["target"]} - {best["person"]}
    alike = [f"p{number:05}" for number in np.flatnonzero(planted.truth == planted.truth[-1])]
    theirs = result.memberships.filter(pl.col("person").is_in(alike), group=best["group"])
    assert best["probability"] > 0.9 and theirs["probability"].mean() > 0.9


def test_the_command_asks_each_run_and_names_what_nobody_reads(study, cli, tmp_path):
    planted = mixed(200, 60)
    old, new = split(planted.frames, last(planted, 2))
    games = pl.DataFrame({"person": ["p00000"] * 2, "move": [*"CD"], "partner_move": [*"CC"]})
    study.ingest(**old, games=games)
    expected = coterie.place(study.infer("types"), **new)
    study.infer("cooperation", mind="objective")
    new["choices"] = pl.DataFrame({"person": ["p00199"], "option": "tea"})
    new["games"] = games.with_columns(person=pl.lit("p00199"))
    for kind, rows in new.items():
        rows.write_csv(tmp_path / f"{kind}.csv")
    done = cli("score", tmp_path)
    scored = pl.read_csv(io.StringIO(done.stdout))
    assert gap(scored.filter(model="types").select(expected.columns), expected) < 1e-5
    # One reply in kind after a Beta(1, 1) prior.
    assert scored.filter(model="cooperation", person="p00199")["p"].item() == pytest.approx(2 / 3)
    assert "no use of choices.csv" in done.stderr


@pytest.fixture
def own_graph(study):
    label = f"Account{uuid.uuid4().hex[:8]}"

    def add(frames):
        labels = dict(frames.get("beliefs", pl.DataFrame()).select("^(person|value)$").iter_rows())
        people = [[int(id[1:]), labels.get(id)] for id in frames["people"]["person"]]
        ties = [[int(a[1:]), int(b[1:])] for a, b, _ in frames["ties"].iter_rows()]
        other = coterie.Study(f"{study.name}-other")
        create = f"UNWIND $rows AS row CREATE (:{label} {{number: row[0], status: row[1]}})"
        other.query(create, rows=people, write=True)
        match = f"MATCH (a:{label} {{number: row[0]}}), (b:{label} {{number: row[1]}})"
        other.query(f"UNWIND $rows AS row {match} CREATE (a)-[:PAID]->(b)", rows=ties, write=True)

    graph = {"label": label, "key": "number", "type": "status", "ties": [{"type": "PAID"}]}
    yield add, {"graph": graph}
    study.drop()
    coterie.Study(f"{study.name}-other").query(f"MATCH (n:{label}) DETACH DELETE n", write=True)


def test_a_new_account_is_scored_by_its_key_along_with_its_new_friends(study, cli, own_graph):
    add, settings = own_graph
    planted = Planted.of(300, [0.7, 0.3], 60).tied([[6, 1], [1, 6]], 900)
    friends = pl.DataFrame({"source": ["p00298"], "target": "p00299", "kind": "tie"})
    old, new = split(planted.adding("ties", friends).frames, last(planted, 2))
    add(old)
    study.infer("types", settings=settings, share=True)
    add(new)
    scored = pl.read_csv(io.StringIO(cli("score", "--person", 299).stdout), infer_schema=False)
    assert_frame_equal(study.score(person=299), scored.cast({"probability": pl.Float64}))
    with pytest.raises(InputError, match="'7' is in the run already"):
        study.score(person=7)
    with pytest.raises(InputError, match=r"Nobody in the study .* has the id '300'"):
        study.score(person=300)

    assert gap(study.score(person=299), study.infer("types", reuse=True).types) < 0.01
    riskiest = f"MATCH (a:{settings['graph']['label']}) WHERE a.status IS NULL RETURN "
    riskiest += "toString(a.number) AS person ORDER BY a.coterieChanceOfT1 DESC LIMIT 5"
    assert study.query(riskiest)["person"].equals(study.export("ranking", type="t1")["person"][:5])
