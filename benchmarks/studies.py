"""Seeded studies of a chosen size and shape, as files."""

from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

_RELATIONS = ["duality", "mirror", "activation", "identity", "supervisor", "conflict"]


def _ids(numbers: np.ndarray) -> pl.Series:
    return "p" + pl.Series(numbers).cast(pl.String)


def pairs(rng: np.random.Generator, people: int, count: int, shape: str = "even") -> pl.DataFrame:
    """About `count` links: even, power-law, one hub, many triangles, or mostly among the alike.

    People are alike if their numbers leave the same remainder by 4.
    """
    source = rng.permutation(count) % people
    target = (source + rng.integers(1, people, count)) % people
    if shape == "power-law":
        target = (people * rng.random(count) ** 3).astype(np.int64)
    elif shape == "alike":
        target = (
            np.where(rng.random(count) < 0.4, target - target % 4 + source % 4, target) % people
        )
    elif shape == "hub":
        target[np.unique(source, return_index=True)[1]] = 0
    elif shape == "triangles":
        source = np.arange(people - people % 3)
        target = source - source % 3 + (source + 1) % 3
    # Each pair once, so that peers need not know how Coterie merges repeated ties.
    key = np.minimum(source, target) * people + np.maximum(source, target)
    apart = pl.Series(key).is_first_distinct().to_numpy() & (source != target)
    return pl.DataFrame({"source": _ids(source[apart]), "target": _ids(target[apart])})


def _beliefs(rng: np.random.Generator, people: int, names: list[str]) -> pl.DataFrame:
    who = rng.choice(people, people // 10, replace=False)
    value = rng.choice(names, len(who))
    return pl.DataFrame({"person": _ids(who), "variable": "type", "value": value, "weight": 9.0})


def socionics(folder: Path, people: int, beliefs: int) -> Path:
    """Sixteen types, and a weighted belief about the relation of each of many pairs."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    relations = pairs(rng, people, beliefs)
    relations = relations.with_columns(
        relation=pl.Series(rng.choice(_RELATIONS, len(relations))),
        weight=pl.Series(rng.uniform(1.5, 4, len(relations)).round(2)),
    )
    relations.write_csv(folder / "relations.csv")
    _beliefs(rng, people, ["NeTi", "SiFe", "TeSi", "FiNe"]).write_csv(folder / "beliefs.csv")
    (folder / "model.toml").write_text('[types]\nschema = "socionics"\n')
    return folder


def tie_table(types: int) -> np.ndarray:
    return np.ones((types, types)) + 0.2 * np.eye(types)


def declared(folder: Path, people: int, ties: int, types: int, shape: str = "even") -> Path:
    """Bare ties under one declared table, and a belief about every tenth person."""
    rng, names = np.random.default_rng(0), [f"t{number}" for number in range(types)]
    folder.mkdir(parents=True)
    pairs(rng, people, ties, shape).write_csv(folder / "ties.csv")
    _beliefs(rng, people, names).write_csv(folder / "beliefs.csv")
    settings = {"types": {"names": names, "ties": {"tie": tie_table(types).tolist()}}}
    (folder / "model.toml").write_text(tomli_w.dumps(settings))
    return folder


def labels(people: int, types: int) -> pl.DataFrame:
    """A tenth of the people, known to be of the type that their number's remainder gives."""
    who = np.random.default_rng(1).choice(np.arange(10, people), people // 10, replace=False)
    value = "t" + pl.Series(who % types).cast(pl.String)
    return pl.DataFrame({"person": _ids(who), "variable": "type", "value": value})


def labelled(folder: Path, people: int, ties: int) -> Path:
    """Four types, with nothing declared."""
    folder.mkdir(parents=True)
    pairs(np.random.default_rng(0), people, ties, "alike").write_csv(folder / "ties.csv")
    labels(people, 4).write_csv(folder / "beliefs.csv")
    return folder


def survey(folder: Path, people: int) -> Path:
    """Six answers from 1 to 5 each. Half of them are usual in the person's group, one of three."""
    rng, who = np.random.default_rng(0), np.arange(people)
    folder.mkdir(parents=True)
    usual, other = rng.integers(1, 6, (3, 6))[who % 3], rng.integers(1, 6, (people, 6))
    answers = np.where(rng.random(other.shape) < 0.5, usual, other)
    rows = pl.DataFrame(answers, [f"Q{number}" for number in range(6)])
    rows.select(_ids(who).alias("person"), pl.all()).write_csv(folder / "people.csv")
    return folder


def catalogue(folder: Path, people: int) -> Path:
    """Five choices each among half as many options as people; eight groups have favourites."""
    rng, options = np.random.default_rng(0), people // 2
    folder.mkdir(parents=True)
    who = np.arange(5 * people) % people
    rank = (options * rng.random(len(who)) ** 4).astype(np.int64)
    option = (rank + who % 8 * (options // 8)) % options
    choices = pl.DataFrame({"person": _ids(who), "option": "o" + pl.Series(option).cast(pl.String)})
    choices.write_csv(folder / "choices.csv")
    return folder


def games(folder: Path, people: int) -> Path:
    """Three games each, by people who differ in how often they cooperate."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    who = np.arange(3 * people) % people
    chances = {"move": rng.random(people)[who], "partner_move": 0.5}
    moves = {name: np.where(rng.random(len(who)) < p, "C", "D") for name, p in chances.items()}
    pl.DataFrame({"person": _ids(who), **moves}).write_csv(folder / "games.csv")
    (folder / "model.toml").write_text("[cooperation]\nu = -0.5\nv = 1.5\n")
    return folder
