"""Whether a mixture can be sampled, and what that will cost, from the size of its data alone.

Runs are planned in these estimated seconds of one core, never by the clock, so that a result
does not depend on the machine. The figures were fitted by hand to timings on one machine.
"""

from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.sizes import Sizes
from coterie.mixture.family import Sampled
from coterie.mixture.model import Mixture
from coterie.mixture.params import TIES, GroupPrior

# Past this, the sweeps that a run may do in a minute are too few to expect convergence.
_LONGEST_SWEEP = 2.5e-3
_USUAL_GROUPS, _BIRTHS_SCORED = 5, 3


def without_kernels(mixture: Mixture, ties: Channels | None) -> list[str]:
    """The blocks that the sampler cannot use. It refuses them, and never leaves them out."""
    blocks = [
        block
        for block, family in mixture.families.items()
        if block in mixture.frozen or not (isinstance(family, Sampled) or type(family) is Sizes)
    ]
    return blocks + [TIES] * (ties is not None and not ties.simple)


def whole_weights(mixture: Mixture) -> bool:
    """The sampler turns a weight of 3 into three people."""
    return bool(((mixture.weights >= 1) & (mixture.weights % 1 == 0)).all())


def sweep_seconds(mixture: Mixture, ties: Channels | None, groups: float) -> float:
    scored = groups + (0 if ties else _BIRTHS_SCORED)
    nanoseconds = 1000 + mixture.weights.sum() * (25 + 15 * groups)
    for family in mixture.families.values():
        if isinstance(family, Sampled):
            nanoseconds += family.sweep_nanoseconds(mixture.weights, scored)
    if ties:
        nanoseconds += ties.adjacency.nnz * (6 + 2 * groups)
    return 1e-9 * float(nanoseconds)


def affordable(mixture: Mixture, ties: Channels | None, prior: GroupPrior) -> bool:
    """Whether sampling can be expected to converge within a minute."""
    groups = max(prior.fewest, min(prior.most, _USUAL_GROUPS))
    return sweep_seconds(mixture, ties, groups) <= _LONGEST_SWEEP
