"""Networks in which everyone's type is known, to score what is learned from a few labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl

from coterie import files
from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.settings import Settings


@dataclass(frozen=True)
class Labelled:
    """`truth` is each person's place in `names`, or -1; the beliefs in `data` show some of it."""

    title: str
    data: Dataset
    settings: Settings
    names: list[str]
    truth: np.ndarray

    @classmethod
    def of(cls, title: str, data: Dataset, settings: Settings, truth: pl.Series) -> "Labelled":
        names = list(settings.types.names or truth.unique().sort())
        numbers = truth.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return cls(title, data, settings.overridden("types", {"names": names}), names, numbers)

    @property
    def unknown(self) -> np.ndarray:
        """Those who have a type to be scored against, and no label."""
        return np.setdiff1d(np.flatnonzero(self.truth >= 0), self.data.beliefs["person"].to_numpy())

    def knowing(self, people: np.ndarray, picked: pl.Series | None = None) -> "Labelled":
        values = pl.Series(self.names).gather(self.truth[people])
        beliefs = {"person": people, "variable": "type", "value": values, "picked": picked}
        schema = self.data.beliefs.schema
        frame = pl.DataFrame(dict.fromkeys(schema) | beliefs).cast(schema)
        return replace(self, data=replace(self.data, beliefs=frame))


def from_folder(folder: Path) -> Labelled:
    """The study is in `input/`; `truth.csv` has `person, type` for people without a label."""
    inputs = files.read(folder / "input", options=files.ReadOptions())
    data = Dataset.from_tables(inputs.tables)
    hidden = pl.read_csv(folder / "truth.csv", infer_schema=False)
    truth = pl.repeat(None, len(data), dtype=pl.String, eager=True)
    truth.scatter(data.numbers(hidden["person"]), hidden["type"])
    truth.scatter(data.beliefs["person"], data.beliefs["value"])
    return Labelled.of(folder.name, data, inputs.settings or Settings(), truth)


def from_networkx(title: str, graph: nx.Graph, attribute: str) -> Labelled:
    ties = pl.DataFrame(
        [(str(a), str(b)) for a, b in graph.edges], ["source", "target"], orient="row"
    )
    data = Dataset.from_tables([Table.of("ties", title, ties)])
    types = {str(node): str(value) for node, value in graph.nodes(attribute)}
    return Labelled.of(title, data, Settings(), data.ids.replace_strict(types))


def planted(people: int, ties: int, tags: int = 0) -> Labelled:
    """Four types, hubs, and a tenth of the labels known. Some ties and tags follow the type."""
    rng = np.random.default_rng(0)
    source = rng.integers(people, size=ties, dtype=np.int32)
    target = (people * rng.random(ties, np.float32) ** 2).astype(np.int32)
    target = np.where(rng.random(ties) < 0.4, target - target % 4 + source % 4, target) % people
    frames = {
        "ties": pl.DataFrame({"source": source, "target": target}).with_columns(
            kind=pl.lit("tie"), weight=pl.lit(None, pl.Float64)
        )
    }
    if tags:
        holder, word = (
            np.arange(people, dtype=np.int32).repeat(tags),
            rng.integers(4000, size=people * tags),
        )
        word = np.where(rng.random(len(word)) < 0.2, word - word % 4 + holder % 4, word)
        frames["features"] = pl.DataFrame({"person": holder}).with_columns(
            feature="word" + pl.Series(word).cast(pl.String), value=pl.lit(None, pl.String)
        )
    numbers = pl.int_range(people, eager=True)
    data = Dataset.of(numbers.cast(pl.String).str.zfill(8).alias("id"), frames)
    network = Labelled.of("planted", data, Settings(), "t" + (numbers % 4).cast(pl.String))
    return network.knowing(rng.choice(people, people // 10, replace=False))
