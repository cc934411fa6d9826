"""Whether a mixture can be sampled, and what that will cost, from the size of its data alone.

Runs are planned in these estimated seconds of one core, never by the clock, so that a result
does not depend on the machine. The figures were fitted by hand to timings on one machine.
"""

from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.sizes import Sizes
from coterie.mixture.family import Sampled
from coterie.mixture.model import Mixture
from coterie.mixture.params import TIES

# Set by hand. Averaging over parameters and numbers of groups matters most among few people, and
# longer sweeps are too few in some seconds to expect convergence.
_FEW_PEOPLE, _LONGEST_SWEEP = 100, 2.5e-4
# Among more, the sampler's prior on affinities hides groups that a fit finds.
_FEW_TIED_PEOPLE = 20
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


def worth_sampling(mixture: Mixture, ties: Channels | None) -> bool:
    """Whether the study is so small that sampling is quick, and tells more than a fit."""
    return (
        mixture.weights.sum() <= (_FEW_TIED_PEOPLE if ties else _FEW_PEOPLE)
        and whole_weights(mixture)
        and not without_kernels(mixture, ties)
        and sweep_seconds(mixture, ties, _USUAL_GROUPS) <= _LONGEST_SWEEP
    )
