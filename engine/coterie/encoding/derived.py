"""What features say beyond their values: dates, vectors, blanks, and two columns that agree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from coterie.core.errors import InputError
from coterie.core.limits import require_memory
from coterie.core.times import DAY, seconds
from coterie.core.words import moment
from coterie.encoding.answers import NOT_AVAILABLE, meaning
from coterie.encoding.features import Features
from coterie.encoding.measures import Clock, Measure, Measured
from coterie.numerics.arrays import Floats, Mask

DATE, DAYS_BETWEEN, VECTOR, MISSING, AGREE = "date", "days between", "vector", "missing", "agree"

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LIST = rf"^[\[({{]?\s*{_NUMBER}(?:[,;|\s]+{_NUMBER})+\s*[\])}}]?$"
# Set by hand: the share of a column that must look like vectors, and the fewest blanks that count.
_NEARLY_ALL = 0.9
_FEWEST_BLANKS = 5
# Two columns are alike if Cohen's kappa shows at least moderate agreement.
_LEAST_KAPPA = 0.4
# Budgets, since pairs grow with the square of the columns.
_MOST_COMPARED, _MOST_PAIRS, _SAMPLE = 100, 20, 2_000


class Cells:
    """The cells of chosen features, a value for each person. Of several, the least counts."""

    def __init__(self, people: int, rows: pl.DataFrame, names: Sequence[str]) -> None:
        wanted = {name.lower() for name in names}
        spelled = [name for name in rows["feature"].unique() if name.lower() in wanted]
        rows = rows.filter(pl.col("feature").is_in(spelled)).drop_nulls("value")
        rows = rows.with_columns(key=pl.col("feature").str.to_lowercase())
        self._people, self._none = people, rows.clear()
        self._parts = rows.partition_by("key", as_dict=True)

    def __getitem__(self, name: str) -> pl.Series:
        rows = self._parts.get((name.lower(),), self._none)
        rows = rows.group_by("person").agg(pl.col("value").min())
        blank = pl.repeat(None, self._people, dtype=pl.String, eager=True).alias("value")
        return blank.scatter(rows["person"], rows["value"])


def vector_sizes(rows: pl.DataFrame) -> dict[str, int]:
    """The features that hold equally long lists of numbers. Whole numbers are ticked boxes."""
    value = pl.col("value")
    lists = rows.filter(value.str.contains(r"[0-9.][,;|\s]+[-+.0-9]"))
    lists = lists.group_by("feature").agg(value.bottom_k(_SAMPLE), filled=pl.len())
    sizes = {}
    for name, values, filled in lists.iter_rows():
        texts = pl.Series(values)
        counts = texts.filter(texts.str.contains(_LIST)).str.count_matches(_NUMBER)
        size = counts.mode().max()
        share = (counts == size).sum() / len(texts) if size else 0
        measured = texts.str.contains(r"\.[0-9]*[1-9]").any()
        if measured and share * filled >= _NEARLY_ALL * (rows["feature"] == name).sum():
            sizes[name] = int(str(size))
    return dict(sorted(sizes.items()))


def choose(
    rows: pl.DataFrame, features: Features, dated: Sequence[str], comparable: Sequence[str]
) -> list[Measure]:
    """Dates that can be read, the days between them, blanks, and the columns that are alike."""
    comparable = comparable[:_MOST_COMPARED]
    cells = Cells(len(features.codes), rows, [*dated, *comparable])
    dated = [name for name in dated if len(np.unique(_days(cells[name]))) > 1]
    spans = [Measure(DAYS_BETWEEN, *pair) for pair in combinations(dated, 2)]
    blanks = {name: blank.sum() for name, blank in _blanks(features).items()}
    return [
        *(Measure(DATE, name) for name in dated),
        *spans[:_MOST_PAIRS],
        *(Measure(MISSING, name) for name in dated),
        *(Measure(MISSING, name) for name, count in blanks.items() if count >= _FEWEST_BLANKS),
        *(Measure(AGREE, *pair) for _, pair in sorted(_alike(cells, comparable))[:_MOST_PAIRS]),
    ]


def measured(
    rows: pl.DataFrame, features: Features, measures: Sequence[Measure], clock: Clock
) -> Measured:
    """A date is in days after the clock's `now`, or after 1970 if the clock has no dates."""
    people, blanks = len(features.codes), _blanks(features)
    if not measures:
        return Measured.of(people, {})
    require_memory(24 * people * len(measures), "The dates and vectors")
    read = (measure for measure in measures if measure.statistic != MISSING)
    cells = Cells(people, rows, [name for measure in read for name in measure[1:]])
    days = {}
    for name in (measure.subject for measure in measures if measure.statistic == DATE):
        days[name] = _days(cells[name]) - clock.dated * clock.now / DAY
        if clock.dated and clock.strict:
            days[name][days[name] > 0] = np.nan
        blanks[name] = np.isnan(days[name])
    columns: dict[Measure, Floats] = {}
    for measure, size in Counter(measures).items():
        statistic, name, other = measure
        if statistic == DATE:
            columns[measure] = days[name]
        elif statistic == DAYS_BETWEEN:
            columns[measure] = days[other] - days[name]
        elif statistic == MISSING:
            columns[measure] = blanks[name].astype(np.float32)
        elif statistic == AGREE:
            same = _answers(cells[name]) == _answers(cells[other])
            columns[measure] = same.cast(pl.Float32).to_numpy()
        else:
            columns[measure] = _vectors(cells[name], size)
    return Measured.of(people, columns)


def day_of(days: float, clock: Clock) -> str:
    """The date that a measure of a date stands for."""
    # Measures have single precision, so midnight may come out as a little before it.
    return moment((days + clock.dated * float(clock.now) / DAY + 1e-3) // 1 * DAY)


def _blanks(features: Features) -> dict[str, Mask]:
    names = [*(column.name for column in features.categorical), *features.numeric]
    return dict(zip(names, [*(features.codes < 0).T, *np.isnan(features.numbers).T], strict=True))


def _days(text: pl.Series) -> Floats:
    """Since 1970. A column that may have either the day or the month first has no dates."""
    try:
        read = seconds(text, None, pl.int_range(len(text), eager=True))
    except InputError:
        return np.full(len(text), np.nan)
    return (read / DAY).to_numpy()


def _vectors(text: pl.Series, size: int) -> Floats:
    lists = text.str.extract_all(_NUMBER).cast(pl.List(pl.Float64))
    whole = ((lists.list.len() == size) & text.str.contains(_LIST)).fill_null(False)
    vectors = np.full((len(text), size), np.nan)
    vectors[whole.to_numpy()] = lists.filter(whole).list.to_array(size).to_numpy()
    return vectors


def _answers(text: pl.Series) -> pl.Series:
    answers = text.to_frame().select(answer=meaning(pl.col("value"))["answer"])
    return answers.select(pl.when(~NOT_AVAILABLE).then("answer")).to_series()


def _alike(cells: Cells, names: Sequence[str]) -> Iterator[tuple[float, tuple[str, str]]]:
    """Minus kappa, for each pair of columns that mostly agree but sometimes differ."""
    codes = {}
    for name in names:
        answers = _answers((text := cells[name]).gather_every(1 + len(text) // _SAMPLE))
        codes[name] = np.where(answers.is_null(), 0, answers.hash().to_numpy())
    for pair in combinations(names, 2):
        first, second = (codes[name] for name in pair)
        both = (first > 0) & (second > 0)
        first, second = first[both], second[both]
        if 0 < (same := (first == second).sum()) < len(first):
            theirs = np.sort(second)
            matches = theirs.searchsorted(first, "right") - theirs.searchsorted(first)
            chance = matches.mean() / len(first)
            if (kappa := (same / len(first) - chance) / (1 - chance)) >= _LEAST_KAPPA:
                yield -kappa, pair
