"""Seeded networks of many kinds, in which everyone's type is known.

Each seed draws a size, the types' shares, degrees, features and a number of labels. The family
decides how ties relate to types.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from benchmarks.labelled import Labelled
from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.numerics.arrays import softmax
from coterie.settings import Settings

Rng = np.random.Generator


@dataclass(frozen=True)
class Population:
    """`circles` are what features follow besides the types. `tie` draws so many pairs."""

    types: np.ndarray
    circles: np.ndarray
    tie: Callable[[int], np.ndarray]


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _drawn(rng: Rng, probabilities: np.ndarray) -> np.ndarray:
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _block_pairs(
    rng: Rng, blocks: np.ndarray, table: np.ndarray, activity: np.ndarray, count: int
) -> np.ndarray:
    """Pairs from a degree-corrected block model."""
    mass = np.bincount(blocks, activity, len(table))
    cells = (table * np.outer(mass, mass)).ravel()
    ends = np.array(np.divmod(rng.choice(len(cells), count, p=cells / cells.sum()), len(table)))
    order = np.argsort(blocks, kind="stable")
    places = (mass.cumsum() - mass)[ends] + rng.random(ends.shape) * mass[ends]
    return order[np.searchsorted(activity[order].cumsum(), places).clip(max=len(order) - 1)]


def _activity(rng: Rng, types: np.ndarray, by_type: float) -> np.ndarray:
    """From equal to heavy-tailed, and somewhat higher in some types than in others."""
    own = rng.lognormal(0, rng.uniform(0, 1.3), len(types))
    return own * rng.lognormal(0, rng.uniform(0, by_type), types.max() + 1)[types]


def homophily(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """A planted partition."""
    types = rng.choice(len(shares), people, p=shares)
    activity = _activity(rng, types, 0.3)

    def tie(count: int) -> np.ndarray:
        table = 1 + _log_uniform(rng, 0.5, 8) * np.diag(1 / shares)
        return _block_pairs(rng, types, table, activity, count)

    return Population(types, types, tie)


def heterophily(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """A block model with a random table, in which types avoid their own and differ in degree."""
    types = rng.choice(len(shares), people, p=shares)
    activity = _activity(rng, types, 0.8)

    def tie(count: int) -> np.ndarray:
        table = rng.lognormal(0, rng.uniform(0.5, 1.5), (len(shares), len(shares)))
        table *= 1 - rng.uniform(0.5, 1) * np.eye(len(shares))
        return _block_pairs(rng, types, table, activity, count)

    return Population(types, types, tie)


def communities(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """Many close-knit circles of unequal size, each with its own mix of types."""
    sizes = rng.lognormal(0, 1, max(int(people / _log_uniform(rng, 10, 80)), 2 * len(shares)))
    circles = rng.choice(len(sizes), people, p=sizes / sizes.sum())
    mixes = rng.dirichlet(shares / _log_uniform(rng, 0.1, 8), len(sizes))
    types = _drawn(rng, mixes[circles])
    activity = _activity(rng, types, 0.5)

    def tie(count: int) -> np.ndarray:
        between = 0.3 + rng.uniform(0, 1) * (mixes / shares) @ mixes.T
        within = _log_uniform(rng, 0.5, 6) * np.diag(sizes.sum() / sizes)
        return _block_pairs(rng, circles, between + within, activity, count)

    return Population(types, circles, tie)


def unrelated(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """Circles that have nothing to do with the types."""
    return replace(
        communities(rng, people, shares), types=rng.choice(len(shares), people, p=shares)
    )


def geometric(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """People tie to those near them in a hidden space, over which the types vary smoothly."""
    places = rng.normal(size=(people, rng.integers(2, 6)))
    waves = rng.normal(size=(places.shape[1], 8)) * rng.uniform(0.5, 2)
    field = np.cos(places @ waves + rng.uniform(0, 7, 8)) @ rng.normal(size=(8, len(shares))) / 2
    types = _drawn(rng, softmax(np.log(shares) + _log_uniform(rng, 0.5, 8) * field))
    activity, (_, nearest) = _activity(rng, types, 0.5), KDTree(places).query(places, 100)

    def tie(count: int) -> np.ndarray:
        source, stranger = rng.choice(people, (2, count), p=activity / activity.sum())
        rank = rng.geometric(1 / (1 + 2 * count / people * activity[source] / activity.mean()))
        near = nearest[source, rank.clip(max=99)]
        return np.array([source, np.where(rng.random(count) < rng.uniform(0, 0.4), stranger, near)])

    return Population(types, KDTree(places[:30]).query(places)[1], tie)


def untied(rng: Rng, people: int, shares: np.ndarray) -> Population:
    """Features alone."""
    return replace(communities(rng, people, shares), tie=lambda count: np.zeros((2, 0), int))


FAMILIES = (homophily, heterophily, communities, geometric, unrelated, untied)


def _ties(rng: Rng, population: Population) -> pl.DataFrame:
    """One kind, or two, of which the second may be noise or join opposites."""
    types, count = population.types, int(len(population.types) * _log_uniform(rng, 1.2, 8))
    kinds = {"a": population.tie(count)}
    if kinds["a"].size and rng.random() < 0.35:
        table = 1 - rng.choice([0, 0.9]) * np.eye(types.max() + 1)
        unlike = _block_pairs(rng, types, table, _activity(rng, types, 0), count // 2)
        kinds["b"] = unlike if rng.random() < 0.5 else population.tie(count // 2)
    return pl.concat(
        pl.DataFrame({"source": source, "target": target}).with_columns(kind=pl.lit(kind))
        for kind, (source, target) in kinds.items()
    )


def _tags(rng: Rng, population: Population) -> pl.DataFrame:
    """A sparse bag of words, of which some follow the type and some the circle.

    As in real text, some people say more than others, and words come in phrases.
    """
    words, each = int(_log_uniform(rng, 100, 3000)), int(_log_uniform(rng, 3, 30))
    talk = _activity(rng, population.types, 0.3) ** 0.5
    holder = np.arange(len(talk)).repeat(rng.poisson(each * talk / talk.mean()))
    word = (words * rng.random(len(holder)) ** 2).astype(int)
    for follows, share in (
        (population.circles, rng.uniform(0, 0.3)),
        (population.types, _log_uniform(rng, 0.02, 0.4)),
    ):
        topics = rng.integers(words, size=(follows.max() + 1, words // 10))
        topical = topics[follows[holder], (words // 10 * rng.random(len(word)) ** 2).astype(int)]
        word = np.where(rng.random(len(word)) < share, topical, word)
    follower, spoken = rng.permutation(words), rng.random(len(word)) < rng.uniform(0, 0.8)
    holder, word = np.r_[holder, holder[spoken]], np.r_[word, follower[word[spoken]]]
    tags = pl.DataFrame({"person": holder, "feature": word}).unique(maintain_order=True)
    return tags.with_columns(feature="word" + pl.col("feature").cast(pl.String))


def _columns(rng: Rng, population: Population) -> dict[str, np.ndarray]:
    """A few numbers and categories, from useless to telling."""
    count, strength = rng.integers(2, 9), _log_uniform(rng, 0.1, 1)
    values = rng.normal(size=(len(population.types), count))
    for follows, sd in ((population.types, strength), (population.circles, rng.uniform(0, 0.6))):
        values += rng.normal(0, sd, (follows.max() + 1, count))[follows]
    categories = np.array(["low", "middle", "high"])[np.digitize(values, [-0.5, 0.5])]
    return {f"x{at}": (categories if at % 2 else values)[:, at] for at in range(count)}


def network(seed: int) -> Labelled:
    """The families take turns. Some types are rare, and there are from 20 to 600 labels."""
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    people, count = int(_log_uniform(rng, 300, 2500)), rng.choice([2, 2, 3, 4, 6, 10])
    shares = 0.02 + rng.dirichlet(np.full(count, _log_uniform(rng, 0.7, 10)))
    population = family(rng, people, shares / shares.sum())
    ties = _ties(rng, population)
    features = rng.choice(["tags", "columns", "none"][: 3 if len(ties) else 2])
    columns = _columns(rng, population) if features == "columns" else {}
    frames = {"ties": ties, "people": pl.DataFrame({"person": range(people), **columns})}
    if features == "tags":
        frames["features"] = _tags(rng, population)
    data = Dataset.from_tables(Table.of(kind, kind, rows) for kind, rows in frames.items())
    directed = [kind for kind in "ab" if rng.random() < 0.25]
    truth = pl.Series([f"t{type_}" for type_ in population.types])[data.ids.cast(pl.Int64)]
    settings = Settings.of({"types": {"directed": directed}})
    whole = Labelled.of(f"{family.__name__} {seed}", data, settings, truth)
    labels = int(_log_uniform(rng, max(20, 4 * count), min(600, people / 2)))
    return whole.knowing(rng.choice(people, labels, replace=False))
