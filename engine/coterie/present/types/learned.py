"""What a run of types learned from labels, in words."""

from collections.abc import Sequence

from coterie.core import words
from coterie.core.findings import Notice
from coterie.core.tables import DEFAULT_TIE_KIND
from coterie.models.types import timing
from coterie.models.types.learning import info, labels
from coterie.models.types.learning.info import FeatureFinding, LearningInfo, TieFinding

# A smaller factor is not worth a sentence.
_NOTABLE, _MANY_MORE_TIES = 1.15, 1.5
_MORE_LABELS = "More labels would help; `coterie suggest` says whom to label next."


def summary(learned: LearningInfo) -> list[str]:
    if learned.stored_summary:
        return list(learned.stored_summary)
    trees = ", with boosted trees" if learned.trees else ""
    # One label can be an outcome in two snapshots.
    examples = words.counted(learned.labels, "past outcome" if learned.outlook else "label")
    said = [f"Learned from {examples}{trees}."]
    if learned.outlook:
        said.append(_about_outlook(learned.outlook, everyone=learned.calibration is None))
    if (bins := learned.calibration) and (baseline := learned.baseline_loss) is not None:
        said.append(
            f"Hidden in turn, {bins.right:,} of {bins.cases:,} labels were guessed right (log-loss "
            f"{baseline - learned.gain:.2f}; {baseline:.2f} from the shares of the types "
            "alone)."
        )
    if learned.ties_help > 0.5:
        said += map(_about_ties, learned.tie_findings, learned.exponents)
    elif learned.kinds:
        said.append("The neighbours' types seem to say nothing about a person's own.")
    if learned.feature_finding:
        said.append(_about_feature(learned.feature_finding))
    if learned.features_left:
        said.append(
            f"Not used as evidence: {_quoted([name for name, _ in learned.features_left])}."
        )
    return said


def sentence(notice: Notice) -> str:
    match notice:
        case info.TooFewLabels():
            return _too_few_labels(notice)
        case info.FewLabels(count):
            rough = f"With only {count} labels to learn from, the probabilities are rough."
            return f"{rough} {_MORE_LABELS}"
        case info.RareTypes(names):
            few = f"With fewer than {labels.ENOUGH_OF_A_TYPE} labels each"
            return f"{few}, the probabilities of {_quoted(names)} are rough. {_MORE_LABELS}"
        case info.NoGain():
            return (
                "On hidden labels, ties and features did little or no better than the shares of "
                "the types. More labels or other features may help."
            )
        case info.OnlyShares():
            return (
                "There are no ties, features or choices to learn from, so the labels' shares "
                "stand for everyone else."
            )
        case info.NoTrees(reason):
            return f"Boosted trees were left out, so the answers may be worse. {reason}"
        case info.NoForecast():
            return (
                f"`horizon` was not used. Looking ahead needs {labels.ENOUGH_LABELS} labels whose "
                "times are spread over those of the ties or choices, and a history that is "
                "longer than the horizon."
            )
        case info.PriorUnused():
            return "`prior` was not used: the snapshots show how often people are found out."
        case info.KindsTooRecent(kinds):
            return f"Ties of kind {_quoted(kinds)} are too recent to learn from, and were not used."
        case timing.AsOf():
            return _about_as_of(notice)
        case info.Reused():
            return "What an earlier run learned was applied, not fitted again."
        case info.NewKindsUnused(kinds):
            return (
                f"Ties of the new {words.plural(len(kinds), 'kind')} {words.listed(kinds)} were "
                "not used. Run `coterie infer types` without `reuse` to learn afresh."
            )
    raise TypeError(notice)


def _about_outlook(outlook: info.Outlook, *, everyone: bool) -> str:
    ahead = words.duration(outlook.horizon, dated=outlook.dated)
    within = f"within {ahead} of {words.moment(outlook.now, dated=outlook.dated)}"
    meaning = f"that of being found out {within}"
    if not everyone:
        meaning = f"that of the type of someone who gets a label {within}"
    return (
        f"The labels have times, so it learned from {words.counted(outlook.snapshots, 'snapshot')} "
        f"of the past, and a probability is {meaning}. `horizon` under [types] sets how far ahead."
    )


def _about_as_of(notice: timing.AsOf) -> str:
    said = (
        f"Only what was known by {words.moment(notice.time, dated=notice.dated)} was used, "
        f"which leaves out {words.counted(notice.later, 'row')}."
    )
    undated = (f"{words.counted(count, 'row')} of {kind}" for kind, count in notice.undated)
    if notice.undated:
        said += f" Rows without a time count as always known: {words.listed(undated)}."
    return said


def _too_few_labels(notice: info.TooFewLabels) -> str:
    kinds = notice.kinds
    unused = f"ties of kind {_quoted(kinds)} and any features or choices"
    unused = unused if kinds else "the features and choices"
    said = [
        f"Too few labels to learn from ({notice.labels}), so {unused} were not used. Learning "
        f"needs {labels.MIN_LABELS} labels, with {labels.MIN_OF_A_TYPE} each of two types, and "
        f"about {labels.ENOUGH_LABELS} to be trusted: add some with `coterie label PERSON TYPE`."
    ]
    if kinds:
        said.append("A table under [types.ties] needs no labels.")
    if notice.only_type is not None:
        said.append(labels.BACKGROUND_HELP.format(notice.only_type))
    return " ".join(said)


def _about_ties(top: TieFinding, exponent: float) -> str:
    ties = "Ties" if top.kind == DEFAULT_TIE_KIND else f"Ties of kind {top.kind}"
    weight = f" A tie counts as its weight to the power {exponent:g}." if exponent else ""
    said = [_about_pair(ties, top)] if top.factor >= _NOTABLE else []
    if top.holder_factor >= _MANY_MORE_TIES:
        whose = f"people of type {top.holder}, who have {top.holder_factor:.1f} times as many"
        said.insert(0, f"{ties} are commonest among {whose} as the average person.")
    nothing = f"{ties} cannot yet be shown to join any two types much more often than by chance."
    return (" ".join(said) or nothing) + weight


def _about_pair(ties: str, top: TieFinding) -> str:
    if top.source == top.target:
        pair = f"join two people of type {top.source}"
    elif top.directed:
        pair = f"run from {top.source} to {top.target}"
    else:
        pair = f"join {top.source} and {top.target}"
    return f"{ties} {pair} {top.factor:.1f} times as often as by chance."


def _about_feature(top: FeatureFinding) -> str:
    if top.factor < _NOTABLE:
        return "No single feature stands out."
    feature = top.name if top.value is None else f"{top.name} = {top.value}"
    effect = f"makes {top.type} {top.factor:.1f} times as likely"
    return f"The most telling feature, {feature}, {effect}."


def _quoted(names: Sequence[str]) -> str:
    return words.listed(map(repr, names), 5)
