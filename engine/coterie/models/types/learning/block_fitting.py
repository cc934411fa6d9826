"""The block model for each view of the labels, with hidden states where they help."""

from collections.abc import Callable, Sequence

import numpy as np

from coterie.core.job import Job
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.blend import WORTHWHILE, blend
from coterie.models.types.learning.blocks import Blocks, Propagation, Settled
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.network import Network
from coterie.models.types.learning.slices import Steps, finished, in_slices
from coterie.models.types.learning.terms import blocks_term
from coterie.numerics.arrays import Reals, Wholes, normalised

_SWEEPS = 16
_SWEEPS_ON_MILLIONS = 10
_MOST_STARTS = 8
_EXTRA_STATES = 2
# Sizes are in ties × states, and work in sizes × sweeps.
_SIZE_OF_MILLIONS = 10_000_000
_SIZE_AT_ONCE = 90_000_000
_WORK_OF_A_TASK = 30_000_000
_WORK_OF_STARTS = 400_000_000


def fit_blocks(material: Material, features: Callable[[int], Reals], job: Job) -> list[Settled]:
    """`features` gives the log evidence of people's features in a view."""
    examples, network = material.examples, material.network
    whole, plain = examples.held_folds, np.arange(examples.count)
    if not network.channels:
        blocks = _from_labels(network, plain, examples.prior(whole), material.declared)
        return [Settled(blocks, np.zeros_like(material.declared), 0.0)] * len(examples.views)

    def fits(
        owner: Wholes, sweeps: int, beginnings: Sequence[tuple[int, int | None]], stage: str
    ) -> list[Settled]:
        def begin(view: int, start: int | None) -> Propagation:
            prior, shown = examples.prior(view), material.declared_in(view)
            blocks = _from_labels(network, owner, prior, shown)
            blocks = blocks if start is None else blocks.shaken(job.rng(1, start))
            return Propagation(network, blocks, features(view), shown, prior, sweeps)

        def steps(view: int, start: int | None) -> Steps[Settled]:
            return (yield from begin(view, start).steps())

        size = len(network) * len(owner)
        if size * sweeps <= _WORK_OF_A_TASK:
            return job.map(_settled, [begin(*each) for each in beginnings], stage)
        return in_slices(
            [steps(*each) for each in beginnings], job, stage, max(_SIZE_AT_ONCE // size, 1)
        )

    views = [(view, None) for view in examples.views]
    simple = fits(plain, _sweeps(network, plain), views, "Learning how types link")
    if examples.background is None and examples.count > 2:
        return simple
    # A background is a mixed bag, and so may be the commoner of two types.
    mixed = examples.prior(whole).argmax() if examples.background is None else examples.background
    owner, stage, best = np.array([*plain, *[mixed] * _EXTRA_STATES]), "Looking for hidden types", 0
    sweeps = 2 * _sweeps(network, owner)
    if (count := min(_WORK_OF_STARTS // (len(network) * len(owner) * sweeps), _MOST_STARTS)) > 1:
        # The views share only the best start's number: its parameters would betray hidden labels.
        starts = fits(owner, sweeps, [(whole, start) for start in range(count)], stage)
        best = int(np.argmax([start.log_likelihood for start in starts]))
    split = fits(owner, sweeps, [(view, best) for view in examples.views], stage)
    return split if _gain(split, examples) > _gain(simple, examples) + WORTHWHILE else simple


def apply_blocks(
    network: Network, blocks: Blocks, features: Reals, declared: Reals, job: Job
) -> Reals:
    """(people, S): log evidence for states, under blocks that stay as they are."""
    steps = Propagation(
        network, blocks, features, declared, None, _sweeps(network, blocks.owner)
    ).steps()
    return in_slices([steps], job, "Applying what was learned")[0].states


def _sweeps(network: Network, owner: Wholes) -> int:
    return _SWEEPS if len(network) * len(owner) < _SIZE_OF_MILLIONS else _SWEEPS_ON_MILLIONS


def _from_labels(network: Network, owner: Wholes, prior: Reals, declared: Reals) -> Blocks:
    known = known_types(declared)[:, None] >= 0
    seeds = normalised(declared[:, owner]) * known
    return Blocks.estimate(network, owner, prior, seeds.T, network.counted(seeds))


def _settled(propagation: Propagation) -> Settled:
    return finished(propagation.steps())


def _gain(views: Sequence[Settled], examples: Examples) -> float:
    priors, verdicts = [], []
    for view, settled in enumerate(views[:-1]):
        prior, hidden = examples.prior(view), examples.people[examples.hidden(view)]
        priors.append(np.tile(np.log(prior), (len(hidden), 1)))
        verdicts.append(blocks_term(settled.states[hidden], settled.blocks.belongs, prior))
    return blend({"prior": np.vstack(priors), "blocks": np.vstack(verdicts)}, examples).gain
