"""Networks whose missing ties are known."""

import numpy as np
import polars as pl


def frame(pairs, **columns):
    rows = pl.DataFrame(np.asarray(pairs), ["source", "target"], orient="row").cast(pl.String)
    return rows.with_columns(**{name: pl.lit(value) for name, value in columns.items()})


def geometric(people, degree, seed):
    """People's places on a square, and ties that favour the near and the popular."""
    rng = np.random.default_rng(seed)
    places, popularity = rng.random((people, 2)), rng.lognormal(0, 0.5, people)
    squares = ((places[:, None] - places) ** 2).sum(axis=2)
    rate = np.triu(np.outer(popularity, popularity) * (np.exp(-squares * people / 5) + 1e-3), 1)
    chance = 1 - np.exp(-rate * people * degree / 2 / rate.sum())
    return places, np.argwhere(rng.random(chance.shape) < chance)


def split(pairs, share, seed):
    """The recorded ties and the missing ones."""
    missing = np.random.default_rng(seed).random(len(pairs)) < share
    return pairs[~missing], pairs[missing]


def among(rows, pairs, directed=False):
    known = {(str(a), str(b)) for a, b in pairs}
    known |= set() if directed else {(b, a) for a, b in known}
    return np.array([pair in known for pair in rows.select("source", "target").iter_rows()])
