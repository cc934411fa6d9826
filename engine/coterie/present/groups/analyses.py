"""A run's tables of estimates and tests, in words. The summary and the report both come from here.

To show another table, give `VIEWS` a function that makes a `View` of it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from coterie.core.words import counted, listed, people
from coterie.models.groups.analyses import notices
from coterie.models.groups.codec.waves import waves_of
from coterie.models.groups.fitted import FittedGroups
from coterie.present.sections import Section
from coterie.present.words import number, percent

_MOST_ROWS, _MOST_TESTS, _PAIRS_SHOWN = 24, 6, 10
# The 95% point of chi-squared with one degree of freedom, by which residuals are usually read.
_LARGE_RESIDUAL = 3.84


@dataclass(frozen=True)
class View:
    """What a reader sees of a table. The report draws `estimate`, within `low` and `high`.

    The summary leaves out a view that is not `summarised`, and the rows of one that is `brief`.
    """

    title: str
    text: list[str]
    rows: pl.DataFrame
    estimate: str | None = None
    summarised: bool = True
    brief: bool = False


def views(result: FittedGroups) -> dict[str, View]:
    tables = result.stored.tables
    return {name: view(result, tables[name]) for name, view in VIEWS.items() if name in tables}


def analysis_sections(result: FittedGroups) -> list[Section]:
    sections = []
    for name, view in views(result).items():
        if view.summarised:
            rows = None if view.brief else view.rows.head(_MOST_ROWS)
            cut = rows is not None and len(rows) < len(view.rows)
            text = [*view.text, *[f"These are the first {_MOST_ROWS} rows."] * cut]
            sections.append(
                Section(view.title, text, rows, try_next=["export", name] * (not view.brief))
            )
    return sections


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _wald_tests(rows: pl.DataFrame, p: str, hypothesis: str) -> list[str]:
    tests = rows.unique("variable", maintain_order=True).drop_nulls("wald")
    said = [
        f"{name} (χ² = {number(statistic)} on {df} df, {p_value(chance)})"
        for name, statistic, df, chance in tests.select("variable", "wald", "df", p).iter_rows()
    ]
    return [f"Wald tests of {hypothesis}: {listed(said, _MOST_TESTS)}."] if said else []


def _without_blank_values(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop("value") if rows["value"].is_null().all() else rows


def _covariates(result: FittedGroups, rows: pl.DataFrame) -> View:
    title, first = "Who is in each group", result.stored.names[0]
    if rows.is_empty():
        return View(
            title, ["With one group, covariates have nothing to predict."], rows, brief=True
        )
    steps = "with the groups" if result.record.settings.groups.one_step else "in three steps"
    rows = rows.filter(pl.col("variable") != "(intercept)")
    text = [f"The log-odds of being in each group rather than in {first}, fitted {steps}."]
    if rows["value"].is_not_null().any():
        text.append("A category is compared with its variable's first value, which has no row.")
    text += _wald_tests(rows, "wald_p", "no relation to the groups")
    rows = rows.select("group", "variable", "value", "estimate", "low", "high", "odds_ratio", "p")
    return View(title, text, _without_blank_values(rows), "estimate")


def _outcomes(result: FittedGroups, rows: pl.DataFrame) -> View:
    text = ["Each group's mean or share, corrected for errors of classification (BCH)."]
    text += _wald_tests(rows, "p", "no difference between groups")
    rows = rows.select("variable", "value", "group", "mean", "low", "high")
    return View("Outcomes by group", text, _without_blank_values(rows), "mean")


def _adequacy(result: FittedGroups, rows: pl.DataFrame) -> View:
    text = []
    for test, groups, statistic, df, p, _ in rows.iter_rows():
        if test == "G2" and groups == len(result.groups):
            verdict = "too sparse or too weighted a table for a test" if p is None else p_value(p)
            said = f"G² is {number(statistic)} on {number(df) if df < 1e9 else f'{df:.2g}'} df"
            text.append(f"{said} ({verdict})." if df > 0 else f"{said}, which leaves no test.")
        elif test == "bootstrap":
            text.append(
                f"{groups} groups against {groups - 1}: twice the gain in log-likelihood is "
                f"{number(statistic)}, and p = {p:.3f} in "
                f"{counted(result.record.settings.groups.bootstrap, 'bootstrap sample')}."
            )
    asked = bool(result.record.settings.groups.bootstrap)
    return View("Tests of the model", text, rows.drop("n"), summarised=asked, brief=True)


def _residuals(result: FittedGroups, rows: pl.DataFrame) -> View:
    large = int((rows["residual"] > _LARGE_RESIDUAL).sum())
    text = [
        "A bivariate residual measures how much of the link between two features the groups leave "
        f"unexplained. Of {counted(len(rows), 'pair')}, {large:,} exceed{'s' * (large == 1)} "
        f"{_LARGE_RESIDUAL}, the usual limit."
    ]
    shown = rows.head(_PAIRS_SHOWN).select("first", "second", "residual")
    return View("What the groups leave", text, shown, "residual", summarised=False)


def _classification(result: FittedGroups, rows: pl.DataFrame) -> View:
    wrong = rows.filter(pl.col("group") != pl.col("assigned"))
    share = wrong.select(pl.sum("people")).item() / rows["people"].sum()
    text = [
        f"Putting each person in their likeliest group is expected to misplace {percent(share)} "
        "of them. These are the commonest errors, with their chance for a member of the group."
    ]
    shown = wrong.sort("probability", descending=True, maintain_order=True).head(_PAIRS_SHOWN)
    return View("Errors of classification", text, shown, "probability", summarised=False)


def _preferences(result: FittedGroups, rows: pl.DataFrame) -> View:
    text = ["What one unit of each attribute adds to the log-odds that an offer is chosen."]
    if firsts := [f"{a.name}={a.values[0]}" for a in result.stored.codebook.attributes if a.values]:
        text.append(f"Other values are compared with {listed(firsts)}.")
    if "wtp" in rows.columns:
        price = result.record.settings.groups.price_attribute
        text.append(f"Willingness to pay (wtp) is the rise in {price} that the unit makes up for.")
    else:
        text.append("For willingness to pay, name an attribute that is a number in groups.price.")
    shown = result.preferences.select(pl.col("^(group|attribute|estimate|low|high|wtp)$"))
    return View("What each group wants", text, shown, "estimate")


def _transitions(result: FittedGroups, rows: pl.DataFrame) -> View:
    text = [
        "The chance that a member of the source is in the target at the next wave. The waves, in "
        f"order, are {listed(waves_of(result.record), _MOST_ROWS)}. A group's share is over all of "
        "them, and its members are counted at each person's last."
    ]
    return View("Transitions", text, rows, "probability")


def _prevalence(result: FittedGroups, rows: pl.DataFrame) -> View:
    text = ["Each group's share of everyone at each wave, with those who missed it."]
    return View("Groups by wave", text, rows.drop("seen"), "share", summarised=False)


VIEWS: dict[str, Callable[[FittedGroups, pl.DataFrame], View]] = {
    "preferences": _preferences,
    "transitions": _transitions,
    "prevalence": _prevalence,
    "covariates": _covariates,
    "outcomes": _outcomes,
    "adequacy": _adequacy,
    "residuals": _residuals,
    "classification": _classification,
}


def analysis_sentence(notice: notices.AnalysisNotice) -> str:
    match notice:
        case notices.LackingCovariates(count, True):
            return (
                f"The fit leaves out {people(count)} for lack of a covariate. They are placed "
                "by their other evidence. With groups.steps = 3, they would shape the groups too."
            )
        case notices.LackingCovariates(count, False):
            return f"The table of covariates leaves out {people(count)} for lack of a covariate."
        case notices.ErrorsWithheld(table, variables):
            return (
                f"Some standard errors of the {table} are withheld ({listed(variables)}), because "
                f"the data do not fix those estimates. {_CAUSES.get(table, _TOO_MANY)}"
            )
        case notices.NotIdentified(parameters, free):
            return (
                f"The model is not identified: it has {parameters} parameters, and the table of "
                f"answers has only {counted(free, 'free cell')}. Other groups would fit as well."
            )
        case notices.MovesNotIdentified():
            return (
                "The transitions are not identified, so their intervals are withheld: with so few "
                "answers, other moves would fit as well. Add features or waves, or allow fewer "
                "groups."
            )
        case notices.NoCorrection():
            return (
                "The outcomes have no means, because some group is nobody's likeliest or is too "
                "like another to correct for errors of classification. Allow fewer groups."
            )
        case notices.GroupsTakenAsKnown():
            return (
                "Standard errors and intervals take the groups' profiles as known, so they are too "
                "narrow. Allowing for those needs a single fit of at most 1,000 parameters."
            )
    raise TypeError(notice)


_TOO_MANY = "There may be more groups than the data can identify."
_CAUSES = {
    "covariates": (
        "A covariate may separate the groups perfectly or repeat others, or there may be more "
        "groups than the data can identify."
    ),
    "preferences": (
        "An attribute may explain some of a group's choices perfectly (separation) or repeat "
        "others, or there may be more groups than the data can identify."
    ),
    "outcomes": f"A group may have nobody who answered. {_TOO_MANY}",
}
