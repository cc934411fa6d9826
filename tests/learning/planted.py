"""Small networks with known types, to learn from."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

import coterie

ALIKE = [[6, 1], [1, 6]]
OPPOSITES = [[1, 6], [6, 1]]
NOISE = [[1, 1], [1, 1]]


def ids(numbers):
    return [f"p{number:05}" for number in np.atleast_1d(numbers)]


@dataclass(frozen=True)
class Planted:
    """Types are named t0, t1 and so on; the first `labels` people are known."""

    truth: np.ndarray
    labels: int
    seed: int
    frames: dict = field(default_factory=dict)

    @classmethod
    def of(cls, people, shares, labels, seed=0):
        truth = np.random.default_rng(seed).choice(len(shares), people, p=shares)
        everyone = pl.DataFrame({"person": ids(range(people))})
        planted = cls(truth, labels, seed, {"people": everyone})
        return planted.knowing(np.arange(labels))

    def knowing(self, people, names=None):
        values = names or [f"t{type_}" for type_ in self.truth[people]]
        beliefs = pl.DataFrame({"person": ids(people), "variable": "type", "value": values})
        return self.having(beliefs=beliefs)

    def having(self, **frames):
        return replace(self, frames=self.frames | frames)

    def adding(self, kind, rows):
        return self.having(
            **{kind: pl.concat([self.frames.get(kind, rows[:0]), rows], how="diagonal_relaxed")}
        )

    def tied(self, table, count, kind="tie", usual_weight=None):
        """Random pairs, kept in proportion to the table's entry for their types."""
        rng = np.random.default_rng([self.seed, count, len(self.frames.get("ties", ()))])
        source, target = rng.integers(len(self.truth), size=(2, 60 * count))
        chance = np.array(table)[self.truth[source], self.truth[target]] / np.max(table)
        kept = np.flatnonzero((rng.random(len(chance)) < chance) & (source != target))[:count]
        ties = pl.DataFrame(
            {"source": ids(source[kept]), "target": ids(target[kept]), "kind": kind}
        )
        if usual_weight:
            ties = ties.with_columns(weight=usual_weight * rng.lognormal(0, 0.7, count))
        return self.adding("ties", ties.unique(["source", "target"], maintain_order=True))

    def worded(self, words, each, topical):
        """Each person gets some tags, of which the `topical` share are their type's own."""
        rng, types = np.random.default_rng(self.seed), self.truth.max() + 1
        holder = np.arange(len(self.truth)).repeat(each)
        word = rng.integers(words, size=len(holder))
        own = word - word % types + self.truth[holder]
        word = np.where(rng.random(len(word)) < topical, own, word)
        tags = pl.DataFrame({"person": ids(holder), "feature": [f"word{w}" for w in word]})
        return self.adding("features", tags.unique(maintain_order=True))

    def described(self, **columns):
        return self.having(people=self.frames["people"].with_columns(**columns))

    def infer(self, **options):
        return coterie.infer("types", **self.frames, **options)

    def log_loss(self, chances):
        unknown = np.arange(self.labels, len(self.truth))
        return -np.log(chances[unknown, self.truth[unknown]]).mean()


def column(result, name="typeProbabilities", people=None):
    return np.array(result.record.people(people, [name])[name].to_list())


def mixed(people=500, labels=100):
    """Three types, two kinds of tie (one directed), and one feature of each sort."""
    planted = Planted.of(people, [0.5, 0.3, 0.2], labels)
    planted = planted.tied(1 + 5 * np.eye(3), 2 * people, "friend")
    planted = planted.tied(0.2 + 4 * np.roll(np.eye(3), 1, axis=1), people, "pays")
    rng, truth = np.random.default_rng(1), planted.truth
    town = np.where(rng.random(people) < 0.5, truth, rng.integers(3, size=people))
    tagged = np.flatnonzero(rng.random(people) < np.where(truth == 2, 0.7, 0.1))
    return planted.described(
        town=np.array(["north", "east", "south"])[town], age=rng.normal(30 + 8 * (truth == 1), 6)
    ).having(features=pl.DataFrame({"person": ids(tagged), "feature": "chess"}))
