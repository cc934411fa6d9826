"""Small studies with known groups."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie import Result
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.models import groups
from coterie.models.groups.reads import READS
from coterie.present.groups import sentence
from coterie.settings import Settings


def ids(numbers):
    return [f"p{number:05}" for number in numbers]


def tables(**frames):
    return [Table.of(kind, f"{kind}.csv", pl.DataFrame(rows)) for kind, rows in frames.items()]


def dataset(**frames):
    return Dataset.from_tables(tables(**frames), READS)


def fit(data, previous=None, job=None, features=None, **settings):
    job, settings = job or Job(), Settings.of({"groups": settings, "features": features or {}})
    found = groups.fit(data, settings, job, previous and previous.record)
    found = replace(found, run={**found.run, "notices": [*map(sentence, found.notices)]})
    return Result(MemoryRecord("groups", found, data, settings, job.seed))


def truth_of(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def survey(truth, items=8, loyalty=0.8, seed=0):
    """Group g gives the answer g to each item with the chance `loyalty`, else any answer."""
    rng = np.random.default_rng(seed)
    shape = len(truth), items
    answers = np.where(rng.random(shape) < loyalty, truth[:, None], rng.integers(3, size=shape))
    columns = {f"q{item}": [f"a{one}" for one in answers[:, item]] for item in range(items)}
    return pl.DataFrame({"person": ids(range(len(truth))), **columns})


def choices(truth, shares, each, concentration=1e4, seed=0):
    rng = np.random.default_rng(seed)
    counts = np.array(
        [rng.multinomial(each, rng.dirichlet(concentration * shares[g])) for g in truth]
    )
    person, option = np.nonzero(counts)
    names = [f"o{number:03}" for number in option]
    return pl.DataFrame({"person": ids(person), "option": names, "count": counts[person, option]})


def ties(truth, inside, outside, seed=0):
    """`inside` and `outside` are the chances of a tie within a group and between two."""
    chances = np.where(truth[:, None] == truth, inside, outside)
    source, target = np.nonzero(
        np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)
    )
    return pl.DataFrame({"source": ids(source), "target": ids(target)})


def accuracy(result, truth):
    """Under the best one-to-one naming of the groups."""
    from scipy.optimize import linear_sum_assignment

    people = result.record.people()
    found = np.unique(people["group"].to_numpy(), return_inverse=True)[1]
    planted = truth[[int(name[1:]) for name in people["id"]]]
    table = np.zeros((found.max() + 1, truth.max() + 1))
    np.add.at(table, (found, planted), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(found)


def predict(result, what, person, option, new=False):
    rows = tables(choices={"person": person, "option": option})[0]
    return result.probabilities(what, rows, new=new).to_numpy()


def notices(result):
    return " ".join(result.run["notices"])
