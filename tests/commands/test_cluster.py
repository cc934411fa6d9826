"""Real Dask workers on loopback give what this machine gives, even if one of them dies."""

import os
import socket
import threading
import time
from dataclasses import replace

import cloudpickle
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from learning.planted import mixed
from polars.testing import assert_frame_equal

import coterie
from coterie.api import cluster as cluster_module
from coterie.store.shards import shards_of


@pytest.fixture(scope="module")
def cluster(connection):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, scheduler_kwargs={"dashboard": False}, **options) as cluster:
        yield cluster


def survey(people=400):
    rng = np.random.default_rng(0)
    keen = rng.random(people) < 0.4
    answers = {f"q{i}": rng.random(people) < np.where(keen, 0.85, 0.2) for i in range(6)}
    return pl.DataFrame({"person": [f"r{i}" for i in range(people)], **answers})


def test_em_on_shards_equals_the_local_fit_although_a_worker_dies(cluster, study, monkeypatch):
    study.ingest(people=survey())
    local = coterie.infer("groups", people=survey(), method="em", max=2)
    with Client(cluster, set_as_default=False) as client:
        victim = psutil.Process(min(client.run(os.getpid).values()))
    once = threading.Lock()

    def kill_a_worker(stage, done):
        if stage == "Encoding" and once.acquire(blocking=False):
            victim.kill()

    def refuse(*_):
        raise AssertionError("the client read the study's rows")

    monkeypatch.setattr("coterie.store.ingested.Ingested.dataset_of", refuse)
    far = coterie.Study(study.name, progress=kill_a_worker).infer(
        "groups", method="em", max=2, scheduler=cluster.scheduler_address
    )
    assert once.locked()
    assert_frame_equal(far.fit, local.fit)
    assert_frame_equal(far.memberships, local.memberships, check_row_order=False)


@pytest.fixture
def informed(cluster, connection):
    """Workers that have a login of their own."""
    login = {"NEO4J_URI": connection.uri, "NEO4J_PASSWORD": connection.password}
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(lambda: os.environ.update(login))
        yield
        client.run(lambda: [os.environ.pop(name) and None for name in login])


def test_tasks_hold_a_bookmark_and_no_needless_password(
    cluster, informed, connection, study, monkeypatch
):
    study.ingest(people=survey(60))
    ingested = study._store().database.bookmarks()
    sent, submit = [], cluster_module.Cluster.submit

    def recorded(self, *task):
        sent.append(cloudpickle.dumps(task))
        return submit(self, *task)

    monkeypatch.setattr(cluster_module.Cluster, "submit", recorded)
    far = study.infer("groups", method="em", max=1, scheduler=cluster.scheduler_address)
    assert len(far.memberships) == 60
    assert not any(connection.password.encode() in task for task in sent)
    assert ingested and b"FB:" in sent[0]  # How Neo4j's bookmarks begin.


def test_a_shard_is_read_no_earlier_than_its_bookmark(study):
    study.ingest(people=survey(5))
    store = study._store()
    people = store.population(store.state())
    (shard,) = shards_of(people, people.roster()["id"], 1, lambda: store.database.connection)
    assert len(shard()) == 5
    with pytest.raises(coterie.CoterieError, match=r"(?i)bookmark"):
        replace(shard, bookmarks=frozenset(["of another server"]))()
    assert len(shard()) == 5


def test_chains_give_the_same_draws_on_a_cluster(cluster):
    results = [
        coterie.infer("groups", people=survey(12), method="sampling", max=2, scheduler=scheduler)
        for scheduler in (None, cluster.scheduler_address)
    ]
    assert_frame_equal(*(result.memberships for result in results), check_exact=True)


@pytest.mark.parametrize("numbers", [0, 3], ids=["starts", "variants"])
def test_default_groups_and_their_evaluation_are_the_same_on_a_cluster(cluster, numbers):
    people, rng = survey(150), np.random.default_rng(1)
    centres = 3 * people["q0"].to_numpy()
    people = people.with_columns(**{f"x{n}": rng.normal(centres) for n in range(numbers)})
    before = cluster.scheduler.n_tasks
    here, far = (
        (coterie.infer("groups", **given), coterie.evaluate("groups", **given))
        for scheduler in (None, cluster.scheduler_address)
        for given in [{"people": people, "max": 3, "scheduler": scheduler}]
    )
    for table in "fit", "memberships", "profiles":
        assert_frame_equal(getattr(far[0], table), getattr(here[0], table))
    assert_frame_equal(far[1], here[1])
    assert cluster.scheduler.n_tasks - before >= (24 if numbers else 6)


def test_components_give_the_same_marginals_on_a_cluster(cluster):
    before = cluster.scheduler.n_tasks
    ties = pl.DataFrame(
        {"source": range(3000), "target": [i - i % 3 + (i + 1) % 3 for i in range(3000)]}
    )
    beliefs = pl.DataFrame(
        {"person": range(0, 3000, 7), "variable": "type", "value": "x", "weight": 3}
    )
    # With so many types, the triangles are more work than one task takes.
    names = ["x", *(f"t{number}" for number in range(39))]
    table = [[1 + (one == other) for other in names] for one in names]
    settings = {"types": {"names": names, "ties": {"tie": table}}}
    results = [
        coterie.infer("types", ties=ties, beliefs=beliefs, settings=settings, scheduler=scheduler)
        for scheduler in (None, cluster.scheduler_address)
    ]
    assert_frame_equal(*(result.types for result in results), check_exact=True)
    assert cluster.scheduler.n_tasks > before + 1


def test_folds_and_trees_are_fitted_on_the_cluster_as_they_are_here(cluster):
    planted, rng = mixed(300, 200), np.random.default_rng(0)
    stripe = 2 * rng.integers(4, size=300) + (planted.truth == 0) + rng.random(300)
    frames = planted.described(stripe=stripe).having(ties=planted.frames["ties"][::3]).frames
    before = cluster.scheduler.n_tasks
    here, there = (
        coterie.infer("types", **frames, scheduler=scheduler)
        for scheduler in (None, cluster.scheduler_address)
    )
    assert there.run["learnedTrees"] > 0
    assert_frame_equal(here.types, there.types, check_exact=True)
    # Eleven block models and ten sets of trees, at least.
    assert cluster.scheduler.n_tasks >= before + 21


def test_an_absent_scheduler_gets_one_message(monkeypatch):
    monkeypatch.setattr(cluster_module, "_PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(coterie.CoterieError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        coterie.infer("groups", people=survey(9), scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_a_cluster_that_loses_every_worker_is_given_up(cluster, monkeypatch, request):
    request.addfinalizer(lambda: cluster.scale(2))
    monkeypatch.setattr(cluster_module, "_PATIENCE_SECONDS", 2)
    monkeypatch.setattr(cluster_module, "_DESERTED_SECONDS", 0.1)
    with (
        pytest.raises(coterie.CoterieError, match="lost all its workers"),
        cluster_module.connected(cluster.scheduler_address) as executor,
    ):
        cluster.scale(0)
        while cluster.scheduler.workers:
            time.sleep(0.01)
        executor.submit(abs, -1).result(timeout=60)
