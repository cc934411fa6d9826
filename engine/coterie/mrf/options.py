"""What is asked of a network, when an approximate method may stop, and how much work to spend.

The defaults were chosen by hand; none was fitted to data.
"""

from dataclasses import dataclass

from coterie.numerics.tiers import STEPS_TO_START_NUMBA
from coterie.settings.types import Method


@dataclass(frozen=True)
class Stopping:
    """When an approximate method is done.

    tolerance: how far a marginal may be from the fixed point of loopy propagation.
    max_sweeps: after so many, propagation is reported as not converged.
    standard_error: the Monte Carlo error at which sampling stops. Two of them are under a point.
    min_scans: what each chain must count before the spread of the chains is trusted.
    """

    tolerance: float = 1e-4
    max_sweeps: int = 300
    standard_error: float = 0.004
    min_scans: int = 300


@dataclass(frozen=True)
class Budget:
    """Work, in nanoseconds as estimated from counted steps. No clock is read, so a seed repeats.

    exact: what exact inference may cost in any component, before an approximation is preferred.
    exact_per_node, max_exact_extra: a large component may cost so much more, up to a limit.
    insisting: the multiple of all that which is allowed when the exact method is asked for.
    sampling: for all sampled components together, within `sampling_each` for any one of them.

    The rest divide the work, and do not choose a method.

    batch: cheap components are solved together, in tasks of about this size.
    exact_slice: exact inference reports progress, and hears Ctrl-C, this often.
    interpreted_steps: exact inference of up to so many steps is run without compiling.
    """

    exact: float = 1e9
    exact_per_node: float = 1e4
    max_exact_extra: float = 8e9
    insisting: float = 30
    sampling: float = 6e10
    sampling_each: tuple[float, float] = (1e8, 3e10)
    batch: float = 4e7
    exact_slice: float = 4e8
    interpreted_steps: int = STEPS_TO_START_NUMBA


@dataclass(frozen=True)
class Options:
    """With `maximise` the answer is the MAP assignment, as marginals of 0 and 1."""

    method: Method = "auto"
    maximise: bool = False
    stopping: Stopping = Stopping()
    budget: Budget = Budget()
