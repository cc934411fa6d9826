"""The groups' sizes, and the three kinds of feature."""

import numpy as np
from scipy.sparse import csr_array, hstack

from coterie.models.groups.evidence import Answers, Floats, Numbers, Parameters, Tags
from coterie.models.groups.kinds.kind import TINY, Kind, Statistics

# In standard deviations of the whole column. Without a floor, a group of equal values has an
# infinite likelihood.
_LEAST_DEVIATION = 0.03


def _everyone(people: int) -> csr_array:
    return csr_array(np.ones((people, 1)))


class SizeKind(Kind):
    def __init__(self, people: int, equal: bool) -> None:
        self.cells, self.free, self.equal = _everyone(people), 0 if equal else 1, equal

    def table(self, parameters: Parameters) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(parameters["size"])[..., None]

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        return {"members": tallies[..., 0]}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        members = statistics["members"] * (not self.equal) + (smooth or TINY)
        return {"size": members / members.sum(axis=1, keepdims=True)}

    def trials(self, statistics: Statistics) -> Statistics:
        everyone = statistics["members"].sum(axis=1, keepdims=True)
        return {} if self.equal else {"size": everyone}


class FixedKind(Kind):
    """A log-likelihood of shape (people, groups) that is taken as known."""

    def __init__(self, field: Floats) -> None:
        self.cells, self.free = csr_array(field.astype(np.float64)), 0

    def table(self, parameters: Parameters) -> Floats:
        draws, groups = parameters["size"].shape
        return np.tile(np.eye(groups), (draws, 1, 1))

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        return {}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        return {}


class AnswerKind(Kind):
    def __init__(self, answers: Answers) -> None:
        self.cells, self.first, self.levels = answers.given, answers.first, np.diff(answers.first)
        self.free = int((self.levels - 1).sum())

    def table(self, parameters: Parameters) -> Floats:
        return np.log(np.maximum(parameters["answers"], TINY**2))

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        return {"answered": tallies}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        counts = statistics["answered"] + (smooth or TINY)
        return {"answers": counts / self._of_feature(counts)}

    def trials(self, statistics: Statistics) -> Statistics:
        return {"answers": self._of_feature(statistics["answered"])}

    def _of_feature(self, counts: Floats) -> Floats:
        return np.repeat(np.add.reduceat(counts, self.first[:-1], axis=-1), self.levels, axis=-1)


class TagKind(Kind):
    """The last cell is the lack of every tag, so that absent tags need no entries."""

    def __init__(self, tags: Tags) -> None:
        people, self.free = tags.held.shape
        self.cells = hstack([tags.held, _everyone(people)], format="csr")

    def table(self, parameters: Parameters) -> Floats:
        held, lacked = tag_log_chances(parameters)
        return np.concatenate([held - lacked, lacked.sum(axis=-1, keepdims=True)], axis=-1)

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        held = tallies[..., :-1]
        return {"held": held, "lacked": np.maximum(tallies[..., -1:] - held, 0)}

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        held, lacked = (statistics[name] + (smooth or TINY) for name in ("held", "lacked"))
        return {"tags": held / (held + lacked)}

    def trials(self, statistics: Statistics) -> Statistics:
        return {"tags": statistics["held"] + statistics["lacked"]}


def tag_log_chances(parameters: Parameters) -> tuple[Floats, Floats]:
    """Of holding each tag, and of lacking it."""
    chance = np.clip(parameters["tags"], TINY, 1 - TINY)
    return np.log(chance), np.log1p(-chance)


class NumberKind(Kind):
    """The cells are each column's 1 (where there is a value), then its x, then its x²."""

    def __init__(self, numbers: Numbers) -> None:
        values = np.nan_to_num(numbers.values)
        self.cells = csr_array(np.hstack([~np.isnan(numbers.values), values, values**2]))
        self.free = 2 * values.shape[1]

    def table(self, parameters: Parameters) -> Floats:
        centre, precision = parameters["centre"], parameters["deviation"] ** -2
        constant = np.log(precision / (2 * np.pi)) - precision * centre**2
        return np.concatenate([constant / 2, precision * centre, -precision / 2], axis=-1)

    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        return dict(zip(("measured", "sum", "squares"), np.split(tallies, 3, axis=-1), strict=True))

    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        count = statistics["measured"] + TINY
        centre = statistics["sum"] / (count + smooth * Numbers.STRENGTH)
        scatter = statistics["squares"] - centre * statistics["sum"] + smooth * 2 * Numbers.SCALE
        variance = scatter / (count + smooth * 2 * Numbers.SHAPE)
        return {"centre": centre, "deviation": np.sqrt(np.maximum(variance, _LEAST_DEVIATION**2))}
