"""The methods of a run of groups."""

from collections.abc import Iterable, Iterator

from coterie.core.words import counted, listed, people, plural
from coterie.models.groups.codec.waves import waves_of
from coterie.models.groups.fitted import FittedGroups
from coterie.models.groups.records import GroupsInfo
from coterie.present.groups.sections import CRITERIA
from coterie.settings import Settings

_PRIORS = (
    "weak priors, which are uniform Dirichlet distributions for the shares and for categorical "
    "answers, and are scaled to the data for other evidence"
)


def sentences(result: FittedGroups) -> Iterator[str]:
    info, settings = result.info, result.record.settings
    yield from _model(info, settings)
    if waves := waves_of(result.record):
        yield (
            f"Each person's group could change over {counted(len(waves), 'wave')}, by a Markov "
            "chain with one table of transitions, and the groups' profiles were the same at every "
            "wave (a latent transition model). Missed waves were taken as missing at random, and "
            "the bootstrap drew whole people."
        )
    if settings.groups.attributes:
        errors = "sandwich" if settings.features.surveyed else "observed-information"
        yield (
            "Within each group, choices followed a conditional logit in "
            f"{listed(settings.groups.attributes, 50)}, with no prior on its coefficients and with "
            f"{errors} standard errors."
        )
        if "wtp" in result.preferences.columns:
            yield "The errors of willingness to pay are from the delta method."
    yield from _estimation(info, len(result.groups))
    yield from _design(settings)
    if settings.groups.covariates:
        yield from _covariates(result, settings)
    if settings.groups.outcomes:
        names = _joined(result.outcomes["variable"].unique(maintain_order=True))
        yield (
            f"Outcomes ({names}) were compared across groups by the method of Bolck, Croon and "
            "Hagenaars (2004) on each person's likeliest group, among those who had the outcome, "
            "with sandwich standard errors and Wald tests."
        )
    if samples := settings.groups.bootstrap:
        yield (
            "The number of groups was tested against one fewer by the parametric bootstrap "
            f"likelihood-ratio test, with {counted(samples, 'sample')}."
        )


def _joined(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _model(info: GroupsInfo, settings: Settings) -> Iterator[str]:
    kinds = [column.kind for column in info.columns]
    evidence = [counted(kinds.count(kind), f"{kind} feature") for kind in dict.fromkeys(kinds)]
    if info.taste:
        evidence.append(f"choices among {counted(info.options, 'option')} ({info.taste} model)")
    if settings.groups.attributes:
        evidence.append("choice sets")
    if info.ties_used:
        evidence.append("ties (a degree-corrected stochastic block model)")
    model = "latent class model" if kinds and {*kinds} <= {"categorical"} else "finite mixture"
    who = counted(info.people, "weighted row") if settings.features.weight else people(info.people)
    yield f"A {model} was fitted to {_joined(evidence)} of {who}."
    if info.selection and (n := round(info.selection.best.n)) != info.people:
        yield f"The likelihood counted N = {n:,}."
    if info.tie_teams:
        yield f"Ties within {info.tie_teams:,} tight teams gave way to a latent class for each."
    elif info.ties_counted < 1:
        yield f"The {1 - info.ties_counted:.0%} of ties that closed a triangle were left out."
    if kinds:
        yield "Missing answers were left out of the likelihood, as if missing at random."


def _estimation(info: GroupsInfo, groups: int) -> Iterator[str]:
    if chains := info.chains:
        yield (
            f"The posterior was sampled by Markov chain Monte Carlo under {_PRIORS}. The number of "
            f"groups was uniform from {info.min_groups} to {info.max_groups}. There were "
            f"{chains.chains} chains of {chains.sweeps:,} sweeps, the largest R-hat was "
            f"{chains.r_hat:.3f}, and the least effective sample size {chains.effective_size:,.0f}."
        )
        return
    how = "by maximum likelihood" if info.method == "em" else f"under {_PRIORS}"
    yield f"Parameters were estimated with the EM algorithm, {how}."
    if (selection := info.selection) is None:
        yield f"Predictions of held-out choices chose {counted(groups, 'group')}."
        return
    best, rows = selection.best, selection.rows
    if len(rows) == 1:
        yield f"The number of groups was fixed at {best.groups}."
    else:
        yield (
            f"Of models with {rows[0].groups} to {rows[-1].groups} groups, "
            f"{CRITERIA[selection.criterion]} chose {best.groups}."
        )
    if selection.scores:
        yield (
            "The score was BIC, with the probabilities of answers and tags, and any parameters of "
            "covariance, charged as in the sample-size adjusted BIC, but at least half as much as "
            "others. Where there were numbers, it had penalties for the entropy of the memberships "
            "and for narrow groups."
        )
    if "numbers" in selection.structure:
        shape = "normal" if info.method == "em" else "t"
        yield f"Numbers were multivariate {shape} within a group."
    for block, name in selection.structure.items():
        yield f"The structure of the {block} was {name}."
    yield (
        f"The log-likelihood was {best.log_likelihood:,.2f} with "
        f"{counted(best.parameters, 'parameter')}, which {best.starts_at_best} of "
        f"{counted(best.starts, 'start')} reached, and the relative entropy was {best.entropy:.2f}."
    )
    source = "the sandwich estimator" if selection.sandwich else "a Bayesian bootstrap"
    yield f"The 95% intervals of the profiles are from {source}."


def _design(settings: Settings) -> Iterator[str]:
    features = settings.features
    if features.survey_weight:
        yield (
            f"The likelihood was weighted by the survey weights {features.survey_weight}, scaled "
            "to a mean of 1."
        )
    if features.cluster:
        yield f"Standard errors and intervals allow for clustering by {features.cluster}."


def _covariates(result: FittedGroups, settings: Settings) -> Iterator[str]:
    names = result.covariates["variable"].unique(maintain_order=True)[1:]
    if names.is_empty():
        return
    how, errors = "by the three-step maximum likelihood of Vermunt (2010)", "sandwich"
    if settings.groups.one_step:
        how = "in one step with the groups"
        errors = errors if settings.features.surveyed else "observed-information"
    yield (
        f"Membership was regressed on the {plural(len(names), 'covariate')} {_joined(names)} in a "
        f"multinomial logit, {how}, with {errors} standard errors. People who lacked a covariate "
        "were left out of that step."
    )
