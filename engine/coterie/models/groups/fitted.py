"""What a finished run of groups can be asked."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import matrix
from coterie.core.tables import Table
from coterie.models.groups.profiles import profile_table, wide_table
from coterie.models.groups.stored import StoredGroups, label_matrix
from coterie.models.model import Fitted, Selection

_FIT_COLUMNS = (
    *("groups", "log_likelihood", "parameters", "aic", "bic", "entropy"),
    *("adjusted_bic", "n", "smallest", "starts", "starts_at_best", "converged"),
)


class FittedGroups(Fitted[Any, Any, Any]):
    model = "groups"

    @cached_property
    def stored(self) -> StoredGroups:
        return StoredGroups(self.record)

    @property
    def groups(self) -> pl.DataFrame:
        """The Group nodes. `members` counts the people for whom a group is the likeliest."""
        return self.stored.nodes

    @property
    def memberships(self) -> pl.DataFrame:
        people = self.record.people(properties=["groupProbabilities"])
        chances = matrix(people["groupProbabilities"], len(self.stored))
        return self._membership_rows(people["id"], chances)

    @property
    def tastes(self) -> pl.DataFrame:
        self._require_choices()
        rows = self.record.links("HAS_TASTE")
        return rows.select(person="start", option="end", mean="mean", sd="sd").sort(
            "person", "option"
        )

    @property
    def group_count(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "groups": range(1, self.run["maxGroups"] + 1),
                "probability": self.run["groupCountProbabilities"],
                "occupied": self.run["occupiedProbabilities"],
            }
        )

    @cached_property
    def profiles(self) -> pl.DataFrame:
        return profile_table(self.record)

    @property
    def fit(self) -> pl.DataFrame:
        if "fitGroups" not in self.run:
            raise InputError("This run has no fit table. Run `infer groups --method em` for one.")
        camel = (re.sub("_(.)", lambda found: found[1].upper(), f"fit_{c}") for c in _FIT_COLUMNS)
        return pl.DataFrame([self.run[name] for name in camel], _FIT_COLUMNS, orient="col")

    def together(self, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
        """The chance that each pair shares a group."""
        if not pairs:
            raise InputError("The table `together` needs pairs: add --pair A B, once for each.")
        rows = pl.DataFrame(list(pairs), {"source": pl.String, "target": pl.String}, orient="row")
        ids = pl.concat([rows["source"], rows["target"]]).unique().sort()
        first, second = (ids.search_sorted(ends).to_numpy() for ends in rows)
        if self.stored.has_labels:
            labels = label_matrix(self.record.people(ids.to_list(), ["groupDraws"])["groupDraws"])
            chances = [(labels[a] == labels[b]).mean() for a, b in zip(first, second, strict=True)]
        else:
            memberships = self.stored.memberships(ids.to_list())
            chances = (memberships[first] * memberships[second]).sum(axis=1)
        return rows.with_columns(probability=np.where(first == second, 1.0, chances))

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        if name == "together":
            return self.together(selection.pairs)
        if name == "profiles" and selection.wide:
            return wide_table(self.profiles)
        if name == "tastes" and selection.top:
            best = self.tastes.sort("person", "mean", descending=[False, True], maintain_order=True)
            return best.group_by("person", maintain_order=True).head(selection.top)
        return super().table(name, selection)

    @property
    def info(self) -> Any:
        return self.run

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Any:
        from coterie.models.groups.supposing import suppose

        return suppose(self.stored, people, given)

    def explain(self, person: str) -> pl.DataFrame:
        return self.explanation(person)

    def explanation(self, person: str) -> pl.DataFrame:
        """`kind, evidence, effect`: the effects add up to the chance of the likeliest group."""
        from coterie.models.groups.explaining import effects

        return effects(self.stored, person)

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        if what not in ("choices", "rewards"):
            return super().predict(what, rows, new=new)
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
        if not self.run["traceNames"]:
            raise InputError("Only a sampled run has chains. Run it with --method sampling.")
        from coterie.models.groups.sampling.diagnostics import to_arviz

        return to_arviz(self.stored.arrays("trace"))

    def _membership_rows(self, ids: pl.Series, chances: Any) -> pl.DataFrame:
        person, group = np.indices(chances.shape).reshape(2, -1)
        return pl.DataFrame(
            {
                "person": ids.gather(person),
                "group": self.groups["name"].gather(group),
                "probability": chances.ravel(),
            }
        )

    def _require_choices(self) -> None:
        if not self.run.get("taste"):
            raise InputError(
                "This run used no choices, so it has no tastes. Ingest some and rerun."
            )
