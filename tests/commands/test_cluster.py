"""Real Dask workers on loopback give what this machine gives, even if one of them dies."""

import os
import socket
import threading

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import coterie
from coterie.api import cluster as cluster_module
from coterie.mrf import solve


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


def test_chains_give_the_same_draws_on_a_cluster(cluster):
    results = [
        coterie.infer("groups", people=survey(12), method="sampling", max=2, scheduler=scheduler)
        for scheduler in (None, cluster.scheduler_address)
    ]
    assert_frame_equal(*(result.memberships for result in results), check_exact=True)


def test_components_give_the_same_marginals_on_a_cluster(cluster, monkeypatch):
    monkeypatch.setattr(solve, "_NANOSECONDS_A_BATCH", 1e4)
    before = cluster.scheduler.n_tasks
    ties = pl.DataFrame(
        {"source": range(3000), "target": [i - i % 3 + (i + 1) % 3 for i in range(3000)]}
    )
    beliefs = pl.DataFrame(
        {"person": range(0, 3000, 7), "variable": "type", "value": "x", "weight": 3}
    )
    settings = {"types": {"names": ["x", "y"], "ties": {"tie": [[2, 1], [1, 2]]}}}
    results = [
        coterie.infer("types", ties=ties, beliefs=beliefs, settings=settings, scheduler=scheduler)
        for scheduler in (None, cluster.scheduler_address)
    ]
    assert_frame_equal(*(result.types for result in results), check_exact=True)
    assert cluster.scheduler.n_tasks > before + 1


def test_an_absent_scheduler_gets_one_message(monkeypatch):
    monkeypatch.setattr(cluster_module, "_PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(coterie.CoterieError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        coterie.infer("groups", people=survey(9), scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
