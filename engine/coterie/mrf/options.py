"""What is asked of a network, when an approximate method may stop, and how much work to spend.

The defaults were chosen by hand; none was fitted to data.
"""

from dataclasses import dataclass

from coterie.numerics.tiers import STEPS_TO_START_NUMBA
from coterie.settings.types import Method, TypesSettings


@dataclass(frozen=True)
class Stopping:
    """When an approximate method is done.

    tolerance: how far a marginal may be from the fixed point of loopy propagation.
    max_sweeps: after so many, propagation is reported as not converged.
    standard_error: the largest error at which sampling stops early. Two of them are under a point.
    min_scans: what each chain should count before the spread of the chains is trusted.
    mean_error, worst_error: past either, an answer is reported as not converged.
    """

    tolerance: float = 1e-4
    max_sweeps: int = 300
    standard_error: float = 0.004
    min_scans: int = 200
    mean_error: float = 0.01
    worst_error: float = 0.05

    def excess(self, mean_error: float, worst_error: float) -> float:
        """How many times these errors are as large as is acceptable."""
        return float(max(mean_error / self.mean_error, worst_error / self.worst_error))


@dataclass(frozen=True)
class Budget:
    """Work, in nanoseconds as estimated from counted steps. No clock is read, so a seed repeats.

    exact: what exact inference may cost in any component, before an approximation is preferred.
    exact_per_node, max_exact_extra: a large component may cost so much more, up to a limit.
    insisting: the multiple of all that which is allowed when the exact method is asked for.
    checking: for the short chains that test propagation. A large network takes a few scans anyway.
    edges_for_spot_check: from this size, the chains first try a sample of the network.
    ample: after so much sampling, errors need only be well within what is acceptable.
    sampling: the most for all sampled components together; tempering may take as much again.
    effort: multiplies `ample` and `sampling`, and asks for errors smaller by its square root.

    The rest divide the work, and do not choose a method.

    batch: cheap components are solved together, in tasks of about this size.
    exact_slice: exact inference reports progress, and hears Ctrl-C, this often.
    interpreted_steps: exact inference of up to so many steps is run without compiling.
    """

    exact: float = 1e9
    exact_per_node: float = 1e4
    max_exact_extra: float = 8e9
    insisting: float = 30
    checking: float = 5e8
    edges_for_spot_check: int = 1_000_000
    ample: float = 2.5e9
    sampling: float = 4e10
    effort: float = 1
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

    @classmethod
    def of(cls, settings: TypesSettings) -> "Options":
        stopping, budget = Stopping(settings.tolerance), Budget(effort=settings.effort)
        return cls(settings.method, stopping=stopping, budget=budget)
