"""Whether a run can be trusted: its calibration, and its convergence."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.models.model import AnyFitted
from coterie.numerics.arrays import Floats
from coterie.numerics.metrics import Reliability
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import DIAGONAL, Axis, Dot, Line, Plot, segments
from coterie.present.report.marks import BLUE

_Z_95 = 1.96


def no_calibration(why: str) -> Figure:
    return Figure("Calibration", f"Not measured: this run kept no held-out predictions. {why}")


def calibration(bins: Reliability, cases: str, command: str) -> Figure:
    """A reliability diagram. `cases` names what was predicted, and `command` says more."""
    count, said, true = np.array([bins.counts, bins.confidence, bins.accuracy], float)
    ends = wilson_interval(true, count)
    lines = [DIAGONAL, Line(segments(np.c_[said, said]), segments(ends), width=1.2)]
    radii = 3 + 6 * np.sqrt(count / count.max())
    dots = [
        Dot(x, y, BLUE, radius, tip=f"Said {x:.0%}; {y:.0%} of {size:,.0f} came true")
        for x, y, radius, size in zip(said, true, radii, count, strict=True)
    ]
    gap = 100 * np.abs(said - true) @ count / count.sum()
    says = (
        f"How often a prediction came true, against the probability that it was given, on "
        f"{count.sum():,.0f} {cases}. Calibrated probabilities lie on the dashed line; "
        f"these are {gap:.1f} points off on average. Larger dots hold more cases, and whiskers "
        "are 95% intervals."
    )
    plot = Plot(Axis.of_chances("probability given"), Axis.of_chances("came true"), lines, dots)
    rows = pl.DataFrame({"probability": said, "cases": bins.counts, "came_true": true})
    rows = rows.with_columns(low=ends[:, 0], high=ends[:, 1])
    return Figure("Calibration", says, [plot], command=command, rows=rows)


def wilson_interval(rate: Floats, count: Floats) -> Floats:
    """Shape (rates, 2)."""
    pull = _Z_95**2 / count
    margin = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.asarray((rate + pull / 2 + np.outer([-1, 1], margin)) / (1 + pull)).T


def convergence(result: AnyFitted, how: str, plots: Sequence[Plot] = ()) -> Figure:
    """`how` says what the method did."""
    verdict = (
        "" if result.info.converged else "The run did not converge, so its answers are rough. "
    )
    return Figure("Convergence", f"{verdict}{how} The seed was {result.status.seed}.", plots)
