"""What a finished run of groups can be asked."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import matrix
from coterie.core.tables import Table
from coterie.models.groups.analyses import TABLES
from coterie.models.groups.codec.profiles import profile_table
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.codec.waves import wave_table, waves_of
from coterie.models.groups.records import Beliefs, Explanation, GroupsInfo
from coterie.models.model import Fitted, Selection
from coterie.numerics.arrays import Floats


class FittedGroups(Fitted[GroupsInfo, Beliefs, Explanation]):
    model, variable = "groups", "group"

    @cached_property
    def stored(self) -> StoredGroups:
        return StoredGroups(self.record)

    @property
    def info(self) -> GroupsInfo:
        return self.stored.info

    @property
    def names(self) -> Sequence[str]:
        return self.stored.names

    def standings(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        people, lists = self.stored.membership_lists(ids)
        return pl.select(people, values=lists, known=pl.repeat(False, len(people)))

    @property
    def groups(self) -> pl.DataFrame:
        """The Group nodes. `members` counts the people for whom a group is the likeliest."""
        return self.stored.nodes

    @property
    def memberships(self) -> pl.DataFrame:
        """`person, group, probability`."""
        ids, lists = self.stored.membership_lists()
        return self._membership_rows(ids, matrix(lists, len(self.stored)))

    @property
    def tastes(self) -> pl.DataFrame:
        """`person, option, mean, sd`: what each person is thought to like."""
        self._require_choices()
        return self.stored.tastes().sort("person", "option")

    @property
    def group_count(self) -> pl.DataFrame:
        """`groups, probability, occupied`: the posterior of the number of groups."""
        return pl.DataFrame(
            {
                "groups": range(1, len(self.info.group_count) + 1),
                "probability": self.info.group_count,
                "occupied": self.info.occupied,
            }
        )

    @cached_property
    def profiles(self) -> pl.DataFrame:
        """`group, variable, value, mean, low, high`: each group's parameters, with intervals."""
        return profile_table(self.record)

    @property
    def fit(self) -> pl.DataFrame:
        """The log-likelihood and information criteria of each number of groups that was fitted."""
        if self.info.selection is None:
            raise InputError('This run has no fit table. Infer again with groups.method = "em".')
        rows, scores = pl.DataFrame(self.info.selection.rows), self.info.selection.scores
        return rows.with_columns(score=pl.Series(scores)) if scores else rows

    @property
    def covariates(self) -> pl.DataFrame:
        """The log-odds of each group against the first, with errors, odds ratios and tests."""
        return self._kept("covariates")

    @property
    def outcomes(self) -> pl.DataFrame:
        """Each group's mean or share of each outcome, with the test that the groups are equal."""
        return self._kept("outcomes")

    @property
    def adequacy(self) -> pl.DataFrame:
        """`test, groups, statistic, df, p, n`: G², X² and the bootstrap likelihood-ratio test."""
        return self._kept("adequacy")

    @property
    def residuals(self) -> pl.DataFrame:
        """`first, second, residual, df, p`: what the groups leave of each pair's link."""
        return self._kept("residuals")

    @property
    def classification(self) -> pl.DataFrame:
        """`group, assigned, probability, people`: where each group's members are put."""
        return self._kept("classification")

    @property
    def preferences(self) -> pl.DataFrame:
        """Each group's coefficient of each attribute, and with a price its willingness to pay."""
        term = pl.concat_str("attribute", "value", separator="=", ignore_nulls=True)
        return self._kept("preferences").with_columns(attribute=term).drop("value")

    @property
    def transitions(self) -> pl.DataFrame:
        """`source, target, probability, low, high`: moves between groups, from wave to wave."""
        return self._kept("transitions")

    @property
    def prevalence(self) -> pl.DataFrame:
        """`wave, group, share, seen`: each group's share at each wave, and how many were seen."""
        return self._kept("prevalence")

    @property
    def waves(self) -> pl.DataFrame:
        """`person, wave, group, probability, seen`: memberships at every wave."""
        if not waves_of(self.record):
            raise InputError(f"This run has no waves. {TABLES['transitions']}")
        return wave_table(self.record, self.names)

    def together(self, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
        """The probability that each pair shares a group."""
        if not pairs:
            raise InputError("The table `together` needs at least one pair of people.")
        rows = pl.DataFrame(list(pairs), {"source": pl.String, "target": pl.String}, orient="row")
        ids = pl.concat([rows["source"], rows["target"]]).unique().sort()
        first, second = (ids.search_sorted(ends).to_numpy() for ends in rows)
        if (labels := self.stored.labels(ids.to_list())) is not None:
            probabilities = [
                (labels[a] == labels[b]).mean() for a, b in zip(first, second, strict=True)
            ]
        else:
            memberships = self.stored.memberships(ids.to_list())
            probabilities = (memberships[first] * memberships[second]).sum(axis=1)
        return rows.with_columns(probability=np.where(first == second, 1.0, probabilities))

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        if name == "together":
            return self.together(selection.pairs)
        if name == "profiles" and selection.wide:
            return _wide_table(self.profiles)
        if name == "tastes" and selection.top:
            best = self.tastes.sort("person", "mean", descending=[False, True], maintain_order=True)
            return best.group_by("person", maintain_order=True).head(selection.top)
        return super().table(name, selection)

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Beliefs:
        if given:
            from coterie.models.groups.querying import suppose

            return suppose(self.stored, people, given)
        together = tastes = None
        if len(people) == 2:
            together = self.together([(people[0], people[1])])["probability"][0]
        elif len(people) == 1 and self.info.taste:
            tastes = self.stored.tastes(people).drop("person")
        return Beliefs(people, self.stored.memberships(people), together, tastes)

    def explain(self, person: str) -> Explanation:
        from coterie.models.groups.explaining import explain

        return explain(self.stored, person)

    def reasons(self, people: Sequence[str] | None = None) -> pl.DataFrame:
        """`person, group, kind, evidence, effect`: `explanation` for these people, or everyone."""
        from coterie.models.groups.explaining import reasons

        return reasons(self.stored, people)

    def explanation(self, person: str) -> pl.DataFrame:
        """`kind, evidence, effect`: they add up to the probability of the likeliest group."""
        return self.explain(person).effects

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        if what not in ("choices", "rewards"):
            return super().predict(what, rows, new=new)
        if self.stored.codebook.attributes:
            from coterie.models.groups.choice_sets import predict_offers

            return pl.Series("probability", predict_offers(self.stored, what, rows, new))
        self._require_choices()
        from coterie.models.groups.predicting import predict

        return pl.Series("probability", predict(self.stored, what, rows, new), pl.Float64)

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        """`person, group, probability` for people outside the run, without refitting.

        Their ties may lead to people of the run, who keep their memberships and are not listed.
        """
        from coterie.models.groups.predicting import place

        return self._membership_rows(*place(self.stored, newcomers))

    def to_arviz(self) -> Any:
        """The chains, as ArviZ reads them."""
        if self.info.chains is None:
            raise InputError('Only a sampled run has chains. Set groups.method to "sampling".')
        from coterie.numerics.diagnostics import to_arviz

        return to_arviz(self.stored.traces())

    def _membership_rows(self, ids: pl.Series, probabilities: Floats) -> pl.DataFrame:
        person, group = np.indices(probabilities.shape).reshape(2, -1)
        return pl.DataFrame(
            {
                "person": ids.gather(person),
                "group": self.groups["name"].gather(group),
                "probability": probabilities.ravel(),
            }
        )

    def _kept(self, name: str) -> pl.DataFrame:
        if name not in (tables := self.stored.tables):
            raise InputError(f"This run has no table of {name}. {TABLES[name]}")
        return tables[name]

    def _require_choices(self) -> None:
        if self.record.settings.groups.attributes:
            raise InputError("A run of choice sets has the table `preferences`, and no tastes.")
        if not self.info.taste:
            raise InputError(
                "This run used no choices, so it has no tastes. Ingest some and rerun."
            )


def _wide_table(profiles: pl.DataFrame) -> pl.DataFrame:
    """A column for each group, with cells such as `0.85 [0.80, 0.90]`."""
    names = profiles["group"].unique(maintain_order=True).to_list()
    cells: dict[tuple[str, str | None], dict[str, str]] = {}
    for group, variable, value, mean, low, high in profiles.iter_rows():
        places = 4 if variable == "taste" and mean < 0.01 else 2
        interval = "" if low is None else f" [{low:.{places}f}, {high:.{places}f}]"
        cells.setdefault((variable, value), {})[group] = f"{mean:.{places}f}{interval}"
    rank = {name: n for n, name in enumerate(profiles["variable"].unique(maintain_order=True))}
    ordered = sorted(cells.items(), key=lambda item: rank[item[0][0]])
    headings = [f"group {name}" if name in ("variable", "value") else name for name in names]
    return pl.DataFrame(
        [(*key, *map(row.get, names)) for key, row in ordered],
        dict.fromkeys(["variable", "value", *headings], pl.String),
        orient="row",
    )
