"""Choose the method and the range of groups, and run it."""

from dataclasses import replace

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.models.groups.codebook import prepare
from coterie.models.groups.evidence import Evidence, Floats, GroupPrior
from coterie.models.groups.naming import Earlier
from coterie.models.groups.posterior import Posterior
from coterie.models.groups.sampling.cost import affordable
from coterie.models.groups.tastes import taste_rows
from coterie.models.groups.writing import Outcome, findings
from coterie.settings import Settings
from coterie.settings.groups import GroupsSettings

_CATALOGUE_OPTIONS, _CATALOGUE_CHOICES, _MOST_COVERED = 60, 2_000, 0.25
_CATALOGUE_GROUPS, _CATALOGUE_NUMBERS = 128, 8_000_000


def infer_whole(data: Dataset, settings: Settings, job: Job, previous: Record | None) -> Findings:
    job.progress("Encoding", None)
    codebook, evidence, left = prepare(data, settings)
    require_evidence(float(evidence.weights @ evidence.informed()), left)
    earlier = Earlier.of(previous, data) if previous else None
    shift, warm = codebook.shift(evidence), earlier.memberships if earlier else None
    prior, posterior = _solve(evidence, settings.groups, job, shift, warm)
    tastes = taste_rows(evidence, posterior, job)
    degrees = evidence.ties.degrees if evidence.ties else None
    outcome = Outcome(data.ids, evidence.weights, degrees, codebook, left, prior, posterior, tastes)
    return findings(outcome, settings.groups, earlier)


def require_evidence(informed: float, left: dict[str, str]) -> None:
    if not informed:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(left.items())[:8])
        raise InputError(
            "Groups are found from features, choices or ties, and this run has none to use. "
            + (f"Columns left out ({reasons}) can be named in [features]. " if left else "")
            + "Ingest a table of people, choices or ties, or widen groups.use."
        )


def group_prior(settings: GroupsSettings, people: float, roomy: int = 0) -> GroupPrior:
    """By default 3 groups at most for 4 people, 8 for 300 and 15 for 3,000; or else `roomy`."""
    default = max(min(round(2 * people**0.25), 30, int(np.ceil(people))), roomy, settings.min)
    return GroupPrior(settings.min, settings.max or default, settings.sizes == "equal")


def _is_catalogue(evidence: Evidence) -> bool:
    """Are there many options, of which each person has tried few?"""
    if evidence.shares is None:
        return False
    counts = evidence.shares.counts
    covered = counts.nnz / max(np.count_nonzero(np.diff(counts.indptr)), 1) / counts.shape[1]
    return bool(
        counts.nnz >= _CATALOGUE_CHOICES
        and counts.shape[1] >= _CATALOGUE_OPTIONS
        and covered <= _MOST_COVERED
    )


def _solve(
    evidence: Evidence, settings: GroupsSettings, job: Job, shift: float, warm: Floats | None
) -> tuple[GroupPrior, Posterior]:
    people = float(evidence.weights.sum())
    prior = group_prior(settings, people)
    whole = bool(((evidence.weights >= 1) & (evidence.weights % 1 == 0)).all())
    if settings.method == "sampling" and not whole:
        raise InputError(
            "Sampling needs frequency weights that are whole numbers from 1 up. "
            "Use --method em or --method variational for other weights."
        )
    catalogue = evidence.shares if _is_catalogue(evidence) else None
    sampling = settings.method == "sampling" or (
        settings.method == "auto" and not catalogue and affordable(evidence, prior)
    )
    if catalogue and not sampling and settings.method != "em":
        from coterie.models.groups.fitting.catalogue import fit_catalogue

        roomy = min(len(evidence) // 12, _CATALOGUE_NUMBERS // len(catalogue.prior))
        prior = group_prior(settings, people, min(roomy, _CATALOGUE_GROUPS))
        posterior = fit_catalogue(evidence, catalogue, prior, bool(settings.use), job, warm)
    elif evidence.ties and (evidence.has_more_than_ties() or not sampling):
        from coterie.models.groups.fitting.choosing import Choosing
        from coterie.models.groups.fitting.weighing import Weighing

        weighing = Weighing.of(Choosing(prior, settings, job, shift), evidence, evidence.ties, warm)
        used = evidence if weighing.use_ties else replace(evidence, ties=None)
        posterior = _sampled(used, prior, settings, job) if sampling else weighing.posterior()
        judged = weighing.verdict.run_properties() if weighing.verdict else {}
        posterior = replace(posterior, diagnostics={**posterior.diagnostics, **judged})
    elif sampling:
        posterior = _sampled(evidence, prior, settings, job)
    else:
        from coterie.models.groups.fitting.choosing import Choosing

        posterior = Choosing(prior, settings, job, shift).without_ties(evidence, warm)
    if settings.method == "auto" and not sampling:
        obstacle = "The study is too large to sample" if whole else "Sampling needs whole weights"
        obstacle = "There are too many options to sample" if catalogue else obstacle
        notice = f"{obstacle}, so the run used the variational method."
        posterior = replace(posterior, notices=[notice, *posterior.notices])
    return prior, posterior


def _sampled(
    evidence: Evidence, prior: GroupPrior, settings: GroupsSettings, job: Job
) -> Posterior:
    from coterie.models.groups.sampling.sampler import sample

    return sample(evidence, prior, job, settings.chains, settings.tolerance)
