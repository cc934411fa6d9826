"""What a run of groups has to tell the user."""

from coterie.core.findings import Notice
from coterie.core.words import listed
from coterie.models.groups import notices
from coterie.models.groups.analyses.notices import AnalysisNotice
from coterie.present.groups.analyses import analysis_sentence

_WATCHED = {"groups": "the number of groups", "pairs": "who is with whom", "fit": "the fit"}


def sentence(notice: Notice) -> str:
    match notice:
        case notices.NotSampled():
            return (
                "The sampler's chains did not soon agree, so this is the best single fit. "
                'To sample for longer, set groups.method to "sampling".'
            )
        case notices.ChainsDisagree():
            return _chains_disagree(notice)
        case notices.OneQuestion(columns):
            return (
                f"Nobody has a yes in two of {listed(columns)}, so they were read as one question. "
                "To keep them apart, list them in features.categorical."
            )
        case notices.StillMoving():
            return "The fit did not converge: it was still moving when the run stopped it."
        case notices.LoneBestStart(starts, groups):
            return (
                f"Only one of {starts} starts reached the best fit of {groups} groups, "
                "so a better one may exist. Raise groups.starts."
            )
        case notices.ReachedLimit(most, set_by_user):
            return (
                f"The run reached {'its' if set_by_user else 'the default'} limit of {most} "
                "groups, and there may be more. Raise groups.max to find out."
            )
        case notices.EmptyGroups(count):
            return f"Empty groups, which are nobody's likeliest: {count}."
        case notices.DuplicateGroups(pairs):
            return f"Pairs of duplicate groups, which the data hardly tell apart: {pairs}."
        case notices.TooManyGroups(fewest):
            return f"The data hold fewer than {fewest} groups. Lower groups.min."
        case notices.TiesLeftOut():
            return (
                "The ties did not help to predict features and choices, so the run left them out. "
                'To use them anyway, list "ties" in groups.use.'
            )
        case AnalysisNotice():
            return analysis_sentence(notice)
    raise TypeError(notice)


def _chains_disagree(notice: notices.ChainsDisagree) -> str:
    block, _, parameter = notice.slowest.partition(".")
    slowest = _WATCHED.get(notice.slowest, f"the {parameter.replace('_', '-')} of the {block}")
    cause = f"The slowest to settle was {slowest}"
    if len(notice.usual_groups) > 1:
        counts = ", ".join(map(str, notice.usual_groups))
        cause = f"The chains settled on different numbers of groups ({counts})"
    return (
        "Sampling did not converge, so the probabilities may be off: "
        f"R-hat is {notice.chains.r_hat:.2f} (at most {notice.max_r_hat} is wanted) and the "
        f"effective sample size is {notice.chains.effective_size:.0f} "
        f"(at least {notice.min_effective_size}). {cause}. "
        'For the best single fit, set groups.method to "variational".'
    )
