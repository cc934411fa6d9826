"""A run's answers in words and short tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from coterie.models.groups.evidence import Floats
from coterie.present.sections import Section

if TYPE_CHECKING:
    from coterie.models.groups.fitted import FittedGroups

_MOST_ROWS = 12
_METHODS = {"sampling": "sampling", "em": "maximum likelihood", "variational": "a variational fit"}
_CRITERIA = {"bic": "BIC", "adjusted_bic": "adjusted BIC", "aic": "AIC"}
_TASTES = {
    "utility": "The chance that {} enjoys each option.",
    "shares": "Each option's share of what {} chooses.",
}


class Seen(NamedTuple):
    """What is believed of one or two people. `tastes` has `start, end, mean, sd`."""

    ids: Sequence[str]
    memberships: Floats
    together: float | None
    tastes: pl.DataFrame | None


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_ROWS
    return ", ".join(names[:_MOST_ROWS]) + (f" and {more:,} more" if more > 0 else "")


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def summary(result: FittedGroups) -> list[Section]:
    run, groups = result.run, result.groups
    occupied = int((~groups["empty"]).sum())
    found = f"{_count(run['people'], 'person', 'people')} in {_count(occupied, 'group', 'groups')}"
    shown = groups.filter(
        ~pl.col("empty") | (pl.col("size") >= 0.02) | (len(groups) <= run["minGroups"])
    )
    shown = shown.sort("size", descending=True, maintain_order=True).head(_MOST_ROWS)
    marks = _marks(result)
    rows = shown.select(
        group="name",
        members=pl.col("members").round().cast(pl.Int64),
        share="size",
        marks=pl.Series([marks.get(name, "") for name in shown["name"]]),
    ).rename({"marks": "what sets it apart"})
    text = [f"{found}, by {_METHODS[run['method']]}.", *_evidence(result)]
    if result.record.settings.groups.sizes == "equal":
        rows = rows.with_columns(share=pl.col("members") / groups["members"].sum())
    if not marks:
        rows = rows.drop("what sets it apart")
    if occupied > _MOST_ROWS:
        text.append(f"These are the {_MOST_ROWS} largest.")
    groups_section = Section(
        "Groups", text, rows, "share", try_next=["export", "profiles", "--wide"]
    )
    return [groups_section, *_how_many(result)]


def _evidence(result: FittedGroups) -> list[str]:
    run, text = result.run, []
    if run["featureNames"]:
        text.append(f"Features used: {_listed(run['featureNames'])}.")
    if run["featuresLeft"]:
        left = zip(run["featuresLeft"], run["featuresLeftReasons"], strict=True)
        text.append(f"Left out: {_listed([f'{name} ({reason})' for name, reason in left])}.")
    if run.get("taste"):
        options = _count(run["options"], "option", "options")
        text.append(f"Choices among {options}, under the {run['taste']} model of taste.")
    if run["tiesUsed"] and "tiesHelped" in run:
        verdict = "helped" if run["tiesHelped"] else "did not clearly help"
        gain = f"{run['tiesGain']:+,.1f} ± {run['tiesGainError']:,.1f} nats"
        text.append(f"The ties {verdict} to predict features and choices ({gain}).")
    elif run["tiesUsed"]:
        text.append("The groups rest on ties alone.")
    return text


def _marks(result: FittedGroups) -> dict[str, str]:
    """For each group, the values and options in which it most exceeds everyone together."""
    run, groups = result.run, result.groups
    kinds = zip(run["featureNames"], run["featureKinds"], strict=True)
    numeric = pl.col("variable").is_in([name for name, kind in kinds if kind == "numeric"])
    rows = result.profiles.drop_nulls("value").filter(
        ~pl.col("variable").is_in(["affinity", "reward"])
    )
    rows = rows.join(groups.select(group="name", size="size"), on="group", maintain_order="left")
    gap = pl.col("mean") - (pl.col("mean") * pl.col("size")).sum().over("variable", "value")
    width = pl.col("mean").filter(pl.col("value") == "sd").first().over("group", "variable")
    averse = (pl.col("variable") == "taste") & (gap < 0) & (run.get("taste") == "utility")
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
    ).filter(~(numeric & (pl.col("value") == "sd")))
    rows = rows.filter(pl.col("strength") > (0.03 if run["options"] <= 20 else 0.001))
    rows = rows.sort("strength", descending=True, maintain_order=True)
    marks = dict(rows.group_by("group").agg(pl.col("mark").head(3).str.join(", ")).iter_rows())
    for first, second in (
        result.record.links("RESEMBLES").select("start", "end").sort(pl.all()).rows()
    ):
        marks[second] = f"(hardly differs from {first})"
    return marks | dict.fromkeys(groups.filter("empty")["name"], "(empty: nobody's likeliest)")


def _how_many(result: FittedGroups) -> list[Section]:
    run = result.run
    if "fitGroups" in run:
        criterion = run["criterion"]
        rows = result.fit.select("groups", "log_likelihood", criterion, "entropy", "smallest")
        best = rows["groups"][rows[criterion].arg_min() or 0]
        text = [f"The lowest {_CRITERIA[criterion]} is at {best}."] if len(rows) > 1 else []
        return [Section("Fit", text, rows, try_next=["export", "fit"])]
    if run["method"] != "sampling" or run["minGroups"] == run["maxGroups"]:
        return []
    rows = result.group_count.select("groups", probability="occupied")
    rows = rows.filter(pl.col("probability") >= 0.005)
    text = ["The chance that so many groups have a member."]
    return [Section("How many groups", text, rows, "probability")] if len(rows) > 1 else []


def people(result: FittedGroups, seen: Seen, given: Sequence[str] = ()) -> list[Section]:
    text = [f"Supposing {'; '.join(given)}."] if given else []
    rows = pl.concat(
        pl.DataFrame({"person": person, "group": result.groups["name"], "probability": chances})
        .sort("probability", descending=True, maintain_order=True)
        .head(min(max(int((chances >= 0.005).sum()), 1), _MOST_ROWS))
        for person, chances in zip(seen.ids, seen.memberships, strict=True)
    )
    if seen.together is not None:
        text.append(f"They are in one group with probability {seen.together:.3f}.")
        return [Section(" and ".join(seen.ids), text, rows, "probability")]
    person = seen.ids[0]
    sections = []
    if len(result.groups) > 1 or seen.tastes is None:
        rows, why = rows.drop("person"), ["explain", person]
        sections.append(Section(f"{person}: group", text, rows, "probability", try_next=why))
        text = []
    if seen.tastes is not None:
        rows = seen.tastes.select(option="end", taste="mean", sd="sd")
        rows = rows.sort("taste", "option", descending=[True, False]).head(_MOST_ROWS)
        sections.append(
            Section(
                f"{person}: tastes",
                [*text, _TASTES[result.run["taste"]].format(person)],
                rows,
                "taste",
            )
        )
    return sections


def explanation(result: FittedGroups, person: str) -> list[Section]:
    rows = result.explanation(person)
    group = result.groups["name"][int(result.stored.memberships([person]).argmax())]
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
