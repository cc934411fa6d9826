"""Encode a study, choose the method and the range of groups, and run it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Notice, Record
from coterie.core.job import Job
from coterie.core.limits import MOST_GROUPS
from coterie.encoding.codebook import Codebook, Encoded, Totals, usable
from coterie.encoding.offers import attributes_of, unused_attributes
from coterie.encoding.roles import features_with_roles
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.mcmc.cost import worth_sampling
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.mixture.posterior import Posterior
from coterie.mixture.registry import family_totals, mixture_of, with_totals
from coterie.models.groups.analyses import regressed
from coterie.models.groups.analyses.analysis import Analysis
from coterie.models.groups.analyses.preparing import settled_method, weighted
from coterie.models.groups.codec.writing import findings
from coterie.models.groups.naming import Earlier, named
from coterie.models.groups.notices import NotSampled, at_the_top, notices_of
from coterie.models.groups.outcome import Outcome
from coterie.models.groups.tastes import taste_rows
from coterie.numerics.arrays import Floats
from coterie.settings import Settings
from coterie.settings.groups import GroupsSettings

# Set by hand. A catalogue has at least so many options and choices, of which a person has tried at
# most this share. It may have a group for every dozen people, within these limits.
_CATALOGUE_OPTIONS, _CATALOGUE_CHOICES, _MOST_COVERED = 60, 2_000, 0.25
_CATALOGUE_GROUPS, _CATALOGUE_NUMBERS, _PEOPLE_A_GROUP = 128, 8_000_000, 12
# Set by hand: the estimated seconds of one core after which `auto` gives up on the chains.
_PATIENCE = 3.0


def infer_whole(data: Dataset, settings: Settings, job: Job, previous: Record | None) -> Findings:
    job.progress("Encoding", None)
    source, mixture, ties = prepare(data, settings)
    left = source.features.left | unused_attributes(source.data, source.codebook.attributes)
    require_evidence(ties is not None or bool(mixture.weights @ mixture.observed()), left)
    earlier = Earlier.of(previous, data) if previous else None
    warm = earlier.memberships if earlier else None
    prior, posterior, notices = _solve(mixture, ties, settled_method(settings), job, warm)
    tastes = taste_rows(mixture, posterior, job)
    posterior, names = named(posterior, prior, earlier, mixture.weights)
    analysis = Analysis.of(source, mixture, posterior, job)
    study = data.ids, source.features.weights, mixture.families, ties, source.codebook, left
    outcome = Outcome(*study, prior, analysis.posterior, names, tastes, analysis.tables)
    return findings(outcome, [*notices, *notices_of(outcome, settings.groups), *analysis.notices()])


def prepare(data: Dataset, settings: Settings) -> tuple[Encoded, Mixture, Channels | None]:
    data = usable(data, settings.groups)
    features = features_with_roles(data, settings)
    codebook = Codebook.of(features.columns, [Totals.of(data, features)], settings.groups)
    codebook = replace(codebook, attributes=attributes_of(data, settings.groups.attributes))
    source = Encoded(data, settings, codebook, features)
    source = replace(source, codebook=with_totals(codebook, [family_totals(source)]))
    ties = Channels.of(data, settings.groups)
    if ties and (features.weights != 1).any():
        raise InputError(
            "Frequency weights cannot be combined with ties, which join single people. "
            'Remove features.weight, or set groups.use = ["features", "choices"].'
        )
    return source, weighted(source, mixture_of(source), ties is not None), ties


def require_evidence(found: bool, left: Mapping[str, str]) -> None:
    if not found:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left.items())[:8])
        raise InputError(
            "Groups are found from features, choices or ties, and this run has none to use. "
            + (f"Columns left out ({reasons}) can be named in [features]. " if left else "")
            + "Ingest a table of people, choices or ties, or widen groups.use."
        )


def group_prior(settings: GroupsSettings, people: float, room: int = MOST_GROUPS) -> GroupPrior:
    """Without a `max`, there may be a group for each person, as far as there is `room`."""
    default = max(min(int(np.ceil(people)), room, MOST_GROUPS), settings.min)
    return GroupPrior(settings.min, settings.max or default, settings.sizes == "equal")


def _usual_room(people: float) -> int:
    """By a rule of thumb, 3 groups for 4 people, 8 for 300 and 15 for 3,000."""
    return int(min(round(2 * people**0.25), 30))


def _catalogue_options(mixture: Mixture) -> int:
    """The number of options if there are many, of which each person has tried few; else 0."""
    if (shares := mixture.find(DirichletMultinomial)) is None:
        return 0
    tried, options = shares.counts.nnz, len(shares.options)
    covered = tried / max(shares.observed().sum(), 1) / options
    many = tried >= _CATALOGUE_CHOICES and options >= _CATALOGUE_OPTIONS
    return options if many and covered <= _MOST_COVERED else 0


def _solve(
    mixture: Mixture, ties: Channels | None, settings: GroupsSettings, job: Job, warm: Floats | None
) -> tuple[GroupPrior, Posterior, Sequence[Notice]]:
    """Each method is imported only if it is used, since loading its kernels takes time."""
    people, notices = float(mixture.weights.sum()), []
    if settings.method == "sampling":
        return *_sampled(mixture, ties, settings, job, warm, np.inf), []
    options = _catalogue_options(mixture)
    samplable = not options and not (ties and settings.affinities == "planted")
    if settings.method == "auto" and samplable and worth_sampling(mixture, ties):
        prior, posterior = _sampled(mixture, ties, settings, job, warm, _PATIENCE)
        if posterior.converged:
            return prior, posterior, []
        notices.append(NotSampled())
    if settings.method != "em" and options:
        from coterie.mixture.catalogue import fit_catalogue

        room = len(mixture) // _PEOPLE_A_GROUP, _CATALOGUE_NUMBERS // options, _CATALOGUE_GROUPS
        prior = group_prior(settings, people, max(min(room), _usual_room(people)))
        return prior, fit_catalogue(mixture, ties, prior, bool(settings.use), job, warm), notices

    from coterie.mixture.selection import ModelSelection

    prior = group_prior(settings, people)
    selection = ModelSelection(prior, settings, job, intervals=not regressed(settings))
    if ties is None:
        return prior, selection.independent(mixture, warm), notices

    from coterie.mixture.with_ties import TieComparison

    comparison = TieComparison.of(selection, mixture, ties, warm)
    return prior, replace(comparison.posterior(), tie_gain=comparison.gain), notices


def _sampled(
    mixture: Mixture,
    ties: Channels | None,
    settings: GroupsSettings,
    job: Job,
    warm: Floats | None,
    patience: float,
) -> tuple[GroupPrior, Posterior]:
    """Whether ties help other evidence is decided first, by fits with them and without.

    The prior of the number of groups needs an end. Without a `max`, that is doubled for as long
    as the chains reach it.
    """
    from coterie.mixture.mcmc.sampler import require_samplable, sample

    require_samplable(mixture, ties)
    people, gain = float(mixture.weights.sum()), None
    prior = group_prior(settings, people, _usual_room(people))
    if ties and mixture.observed().any():
        from coterie.mixture.selection import ModelSelection
        from coterie.mixture.with_ties import TieComparison

        comparison = TieComparison.of(ModelSelection(prior, settings, job), mixture, ties, warm)
        ties, gain = ties if comparison.use_ties else None, comparison.gain
    while True:
        posterior = sample(mixture, ties, prior, job, settings.chains, settings.tolerance, patience)
        wider = group_prior(settings, people, 2 * prior.most)
        if wider == prior or not at_the_top(posterior, prior):
            return prior, replace(posterior, tie_gain=gain)
        prior = wider
