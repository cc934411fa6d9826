"""A Neo4j of the benchmarks' own, so that they neither touch nor wait for anyone's data."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

import coterie
from benchmarks import studies
from benchmarks.harness import MEGABYTE


@contextmanager
def warm_server() -> Iterator[Path]:
    """Gives a scratch folder. Java compiles as it goes, so a small study is run through first."""
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="coterie-benchmark-") as scratch:
        os.environ["COTERIE_HOME"] = str(Path(scratch, "home"))
        try:
            for name, folder in (
                ("warm-relations", studies.socionics(Path(scratch, "warm-1"), 40_000, 200_000)),
                ("warm-ties", studies.declared(Path(scratch, "warm-2"), 40_000, 200_000, 2)),
            ):
                study = coterie.Study(name)
                study.ingest(folder)
                study.infer("types", method="propagation")
            yield Path(scratch)
        finally:
            coterie.db.stop()


def server_megabytes() -> float:
    return psutil.Process(coterie.db.status().pid).memory_info().rss / MEGABYTE
