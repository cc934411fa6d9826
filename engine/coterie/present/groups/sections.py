"""A run's answers in words and short tables."""

from collections.abc import Sequence
from operator import attrgetter

import polars as pl

from coterie.core.words import counted, listed, people
from coterie.mixture.posterior import SelectionInfo
from coterie.models.groups.codec.ties import affinity_variable
from coterie.models.groups.codec.waves import likeliest_by_wave, waves_of
from coterie.models.groups.fitted import FittedGroups
from coterie.models.groups.records import GroupsInfo
from coterie.present.groups.analyses import analysis_sections
from coterie.present.sections import Section

_MOST_ROWS = 12
_METHODS = {"sampling": "sampling", "em": "maximum likelihood", "variational": "a variational fit"}
CRITERIA = {"bic": "BIC", "adjusted_bic": "adjusted BIC", "aic": "AIC", "score": "score"}
_USUAL_CRITERIA = ("bic", "adjusted_bic", "aic")
# Set by hand. Groups are slices of a continuum, rather than kinds, if their relative entropy is
# below the first and four of them hold the second's share of the gain in log-likelihood.
_CRISP, _MOST_OF_THE_GAIN = 0.95, 0.75
_KINDS = {
    "ordinal": "points on a scale",
    "skewed": "skewed numbers",
    "lognormal": "lognormal numbers",
    "dispersed count": "dispersed counts",
    "amount": "amounts that are often zero",
}
_COVARIANCES = {
    "diagonal": "diagonal (no correlation within a group)",
    "shared": "shared (the same in every group)",
    "scaled": "scaled (the same correlations in every group)",
    "full": "full (each group has its own)",
}
_TASTES = {
    "utility": "The chance that {} enjoys each option.",
    "shares": "Each option's share of what {} chooses.",
}


def listed_groups(result: FittedGroups) -> pl.DataFrame:
    """The groups that count. Runs stored by 0.1 also name those that only some draws have."""
    info, groups = result.info, result.groups
    whole = info.selection or len(groups) <= info.min_groups
    return groups if whole else groups.filter(~pl.col("empty"))


def summary(result: FittedGroups) -> list[Section]:
    info, groups = result.info, result.groups
    shown = listed_groups(result)
    count = len(shown)
    found = f"{people(info.people)} in {counted(count, 'group')}"
    shown = shown.sort("size", descending=True, maintain_order=True).head(_MOST_ROWS)
    apart = marks(result)
    rows = shown.select(
        group="name",
        members=pl.col("members").round().cast(pl.Int64),
        share="size",
        marks=pl.Series([apart.get(name, "") for name in shown["name"]]),
    ).rename({"marks": "what sets it apart"})
    text = [f"{found}, by {_METHODS[info.method]}.", *_evidence(info)]
    if result.record.settings.groups.sizes == "equal":
        rows = rows.with_columns(share=pl.col("members") / groups["members"].sum())
    if not apart:
        rows = rows.drop("what sets it apart")
    if count > _MOST_ROWS:
        text.append(f"These are the {_MOST_ROWS} largest.")
    groups_section = Section(
        "Groups", text, rows, "share", try_next=["export", "profiles", "--wide"]
    )
    return [groups_section, *_how_many(result), *analysis_sections(result)]


def _numbers(info: GroupsInfo) -> list[str]:
    """Which columns were not read as plain numbers, and how the numbers correlate."""
    text = [
        f"Read as {words}: {listed(names)}."
        for kind, words in _KINDS.items()
        if (names := [column.name for column in info.columns if column.kind == kind])
    ]
    if bounded := [column.name for column in info.columns if column.bounded]:
        text.append(f"Read as numbers that stop at a bound: {listed(bounded)}.")
    structure = info.selection.structure.get("numbers") if info.selection else None
    if structure:
        text.append(f"Covariance of the numbers: {_COVARIANCES.get(structure, structure)}.")
    return text


def _evidence(info: GroupsInfo) -> list[str]:
    text = []
    if info.columns:
        text.append(f"Features used: {listed(column.name for column in info.columns)}.")
    text += _numbers(info)
    if info.left:
        text.append(f"Left out: {listed(f'{name} ({why})' for name, why in info.left.items())}.")
    if info.taste:
        options = counted(info.options, "option")
        text.append(f"Choices among {options}, under the {info.taste} model of taste.")
    if info.approximated:
        blocks = " and ".join(info.approximated)
        text.append(f"The fit approximates the likelihood of the {blocks}; sampling does not.")
    if info.ties_used and (gain := info.tie_gain):
        verdict = "helped" if gain.helped else "did not clearly help"
        nats = f"{gain.gain:+z,.1f} ± {gain.error:,.1f} nats"
        text.append(f"The ties {verdict} to predict features and choices ({nats}).")
    elif info.ties_used:
        text.append("The groups rest on ties alone.")
    if info.tie_teams:
        teams = counted(info.tie_teams, "tight team")
        text.append(f"The ties within {teams} echo each other, so each team counts once.")
    elif info.ties_counted < 1:
        text.append(f"{1 - info.ties_counted:.0%} of ties only close triangles, and were left out.")
    if any(layer.kind for layer in info.tie_layers):
        text.append(f"Ties told apart: {listed(f'“{one.label}”' for one in info.tie_layers)}.")
    elif info.ties_used and info.method == "sampling":
        text.append("All ties count alike, without kind, direction or weight.")
    return text


def marks(result: FittedGroups) -> dict[str, str]:
    """For each group, the values and options in which it most exceeds everyone together."""
    info, groups = result.info, result.groups
    numeric = pl.col("variable").is_in([column.name for column in info.columns if column.numeric])
    rows = result.profiles.drop_nulls("value").filter(
        ~pl.col("variable").is_in(["reward", *map(affinity_variable, info.tie_layers)])
    )
    rows = rows.join(groups.select(group="name", size="size"), on="group", maintain_order="left")
    gap = pl.col("mean") - (pl.col("mean") * pl.col("size")).sum().over("variable", "value")
    width = pl.col("mean").filter(pl.col("value") == "sd").first().over("group", "variable")
    averse = (pl.col("variable") == "taste") & (gap < 0) & (info.taste == "utility")
    rows = rows.with_columns(
        strength=pl.when(numeric)
        .then(gap.abs() / width / 4)
        .when(averse)
        .then(-gap)
        .otherwise(gap),
        mark=pl.when(numeric)
        .then(pl.format("{} ≈ {}", "variable", pl.col("mean").round_sig_figs(3)))
        .when(averse)
        .then("not " + pl.col("value"))
        .when(variable="taste")
        .then("value")
        .otherwise(pl.format("{}={}", "variable", "value")),
    ).filter(~numeric | (pl.col("value") == "mean"))
    rows = rows.filter(pl.col("strength") > (0.03 if info.options <= 20 else 0.001))
    rows = rows.sort("strength", descending=True, maintain_order=True)
    found = dict(rows.group_by("group").agg(pl.col("mark").head(3).str.join(", ")).iter_rows())
    for first, second in result.stored.duplicates():
        found[second] = f"(hardly differs from {first})"
    return found | dict.fromkeys(groups.filter("empty")["name"], "(empty: nobody's likeliest)")


def passed_over(selection: SelectionInfo) -> list[str]:
    if selection.lowest is selection.best:
        return []
    return [
        "One of those groups would be nobody's likeliest, "
        f"so the run has {counted(selection.groups, 'group')}."
    ]


def _choice(selection: SelectionInfo) -> list[str]:
    """What chose the number of groups, which criteria disagree, and what fewer would hold."""
    best, last = selection.best, selection.rows[-1]
    text = [f"The lowest {CRITERIA[selection.criterion]} is at {selection.lowest.groups}."]
    text += passed_over(selection)
    if selection.scores:
        text.append("The score is BIC, adjusted for mixtures.")
    # Among very few people the adjusted BIC pays for parameters, instead of charging for them.
    usual = [name for name in _USUAL_CRITERIA if getattr(last, name) > -2 * last.log_likelihood]
    lowest = {name: min(selection.rows, key=attrgetter(name)) for name in usual}
    others = [
        f"{CRITERIA[name]} prefers {row.groups}{' or more' * (row is last)}"
        for name, row in lowest.items()
        if row is not best and name != selection.criterion
    ]
    if others:
        text.append(f"The criteria disagree: {listed(others)}.")
    by_count = {row.groups: row.log_likelihood for row in selection.rows}
    if best.groups > 4 and best.entropy < _CRISP and {1, 3, 4} <= by_count.keys():
        three, four, whole = (by_count[count] - by_count[1] for count in (3, 4, best.groups))
        if four > _MOST_OF_THE_GAIN * whole > 0:
            text.append(
                "More groups keep fitting a little better, as they do where people differ by "
                f"degree. Three groups hold {three / whole:.0%} of the gain over one, and four "
                f"hold {four / whole:.0%}."
            )
    return text


def _how_many(result: FittedGroups) -> list[Section]:
    info = result.info
    if info.selection:
        criterion = info.selection.criterion
        rows = result.fit.select("groups", "log_likelihood", criterion, "entropy", "smallest")
        text = _choice(info.selection) if len(rows) > 1 else []
        return [Section("Fit", text, rows, try_next=["export", "fit"])]
    if info.method != "sampling" or info.min_groups == info.max_groups:
        return []
    rows = result.group_count.select("groups", probability="occupied")
    rows = rows.filter(pl.col("probability") >= 0.005)
    text = ["The chance that so many groups have a member."]
    if info.occupied[len(listed_groups(result)) - 1] < max(info.occupied):
        text.append("The groups above are those that are somebody's likeliest.")
    return [Section("How many groups", text, rows, "probability")] if len(rows) > 1 else []


def show(result: FittedGroups, ids: Sequence[str], given: Sequence[str]) -> list[Section]:
    seen = result.query(ids, given)
    text = [f"Supposing {'; '.join(given)}."] if given else []
    rows = pl.concat(
        pl.DataFrame({"person": person, "group": result.groups["name"], "probability": chances})
        .sort("probability", descending=True, maintain_order=True)
        .head(min(max(int((chances >= 0.005).sum()), 1), _MOST_ROWS))
        for person, chances in zip(ids, seen.memberships, strict=True)
    )
    if seen.together is not None:
        text.append(f"They are in one group with probability {seen.together:.3f}.")
        return [Section(" and ".join(ids), text, rows, "probability")]
    person = ids[0]
    sections = []
    if len(result.groups) > 1 or seen.tastes is None:
        rows, why = rows.drop("person"), ["explain", person]
        sections.append(Section(f"{person}: group", text, rows, "probability", try_next=why))
        text = []
    if waves_of(result.record) and not given:
        rows = likeliest_by_wave(result.record, ids)
        said = ["The likeliest group at each wave. The group above is that of the last one seen."]
        sections.append(Section(f"{person}: waves", said, rows, "probability"))
    if seen.tastes is not None and (taste := result.info.taste):
        rows = seen.tastes.select("option", taste="mean", sd="sd")
        rows = rows.sort("taste", "option", descending=[True, False]).head(_MOST_ROWS)
        sections.append(
            Section(
                f"{person}: tastes",
                [*text, _TASTES[taste].format(person)],
                rows,
                "taste",
            )
        )
    return sections


def explain(result: FittedGroups, person: str) -> list[Section]:
    explanation = result.explain(person)
    rows, group = explanation.effects, explanation.group
    text = [
        f"{person} is in {group} with probability {rows['effect'].sum():.3f}. "
        "Starting from the group's share of people, these effects add up to it."
    ]
    if len(rest := rows[_MOST_ROWS + 1 :]) > 1:
        others = {
            "kind": "others",
            "evidence": f"{len(rest):,} more",
            "effect": rest["effect"].sum(),
        }
        rows = pl.concat([rows.head(_MOST_ROWS + 1), pl.DataFrame(others)])
    if "rest" in rows["kind"]:
        text.append("The rest is mostly the person's own part in defining the groups.")
    alike = ["query", "people-like", "--param", f"person={person}"]
    return [
        Section(f"Why {person} is in {group}", text, rows, signed_bars="effect", try_next=alike)
    ]
