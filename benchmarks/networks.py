"""Seeded studies of types for the benchmarks, and their hand-over to peers."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from benchmarks.harness import Measured, run_peer
from coterie.core.dataset import Dataset
from coterie.models.types.socionics import relations
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers
from coterie.settings import Settings

SCRIPTS = Path(__file__).parent / "peers"
Pairs = tuple[Integers, Integers]
Study = tuple[Dataset, Settings]


def random_pairs(people: int, links: int, skew: float = 1.0) -> Pairs:
    """With a skew above 1, degrees follow a power law."""
    rng = np.random.default_rng(1)
    source = (people * rng.random(links) ** skew).astype(np.int32)
    return source, ((source + rng.integers(1, people, links)) % people).astype(np.int32)


def tree(people: int) -> Pairs:
    child = np.arange(1, people)
    return (np.random.default_rng(1).random(people - 1) * child).astype(np.int32), child


def triangles(count: int) -> Pairs:
    corner = np.arange(3 * count)
    return corner, corner - corner % 3 + (corner + 1) % 3


def teams(people: int, size: int = 8, outside: float = 0.5) -> Pairs:
    """Everyone is tied to their whole team, and has on average `outside` ties to anyone."""
    one, other = np.triu_indices(size, 1)
    firsts = np.arange(0, people - size + 1, size)[:, None]
    source, target = random_pairs(len(firsts) * size, int(outside * people / 2))
    return np.append(firsts + one, source), np.append(firsts + other, target)


def neighbours(people: int, degree: float = 7) -> Pairs:
    """People live at random places in a square, and are tied to all who live near enough."""
    places = np.random.default_rng(1).random((people, 2))
    pairs = KDTree(places).query_pairs((degree / np.pi / people) ** 0.5, output_type="ndarray")
    return pairs[:, 0], pairs[:, 1]


def _study(pairs: Pairs, types: dict[str, Any], kind: Any, rows: Callable[..., Any]) -> Study:
    """A third of the people have a belief about their type."""
    rng, people = np.random.default_rng(2), int(max(pairs[0].max(), pairs[1].max())) + 1
    settings = Settings.of({"types": types})
    names = pl.Series(types.get("names") or ["TeSi", "FeNi", "SeFi", "NiTe", "SiFe"])
    believed = np.arange(0, people, 3, dtype=np.int32)
    beliefs = pl.DataFrame({"person": believed}).with_columns(
        variable=pl.lit("type"),
        value=names.gather(rng.integers(0, len(names), len(believed))),
        weight=rng.uniform(1.5, 6, len(believed)),
    )
    links = pl.DataFrame({"source": pairs[0], "target": pairs[1]}).cast(pl.Int32)
    ids = pl.int_range(people, eager=True).cast(pl.String).str.zfill(8).alias("id")
    return Dataset.of(ids, {"beliefs": beliefs, kind: links.with_columns(**rows(rng))}), settings


def related(pairs: Pairs) -> Study:
    """16 types, and for each pair a relation belief with a weight of its own."""
    names, count = pl.Series(relations()[0]), len(pairs[0])

    def rows(rng: np.random.Generator) -> dict[str, Any]:
        relation = names.gather(rng.integers(0, 16, count))
        return {"relation": relation, "weight": rng.uniform(1.2, 4, count)}

    return _study(pairs, {"schema": "socionics"}, "relations", rows)


def tied(pairs: Pairs, types: int, alike: float = 1.15) -> Study:
    table = {"tie": (1 + (alike - 1) * np.eye(types)).tolist()}
    declared = {"names": [f"t{number}" for number in range(types)], "ties": table}
    rows = {"kind": pl.lit("tie"), "weight": pl.lit(None, pl.Float64)}
    return _study(pairs, declared, "ties", lambda _: rows)


def ask_peer(
    python: Path | str, script: str, network: Network, *arguments: object, **arrays: Floats
) -> tuple[Measured[Any], Floats]:
    """Run a peer's script on the network; return its measures and its marginals."""
    shared = network.factors.size == 1
    tables = network.factors.tables() if shared else network.tables()
    edges: dict[str, Any] = {"first": network.first, "second": network.second, "tables": tables}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "network.npz"), Path(folder, "marginals.npy")
        np.savez(source, logs=network.log_potentials, **edges, **arrays)
        return run_peer(python, SCRIPTS / script, source, target, *arguments), np.load(target)
