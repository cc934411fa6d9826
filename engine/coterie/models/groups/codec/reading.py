"""A stored run as arrays and typed records again. Each part is read only when it is asked for."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.findings import Record, matrix
from coterie.encoding.columns import COVARIATE, from_lists
from coterie.mixture.params import Estimate, Param, Params, select_draws, shares_of, take_groups
from coterie.mixture.posterior import CatalogueInfo, ChainInfo, FitRow, SelectionInfo, TieGain
from coterie.models.groups import codec
from coterie.models.groups.codec import ties
from coterie.models.groups.codec.attributes import stored_attributes
from coterie.models.groups.codec.tables import stored_tables
from coterie.models.groups.codec.waves import waves_of
from coterie.models.groups.records import GroupsInfo
from coterie.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from coterie.encoding.codebook import Codebook
    from coterie.mixture.model import Mixture

# Set by hand: newcomers together get about this many draws, and each gets at least so many.
_PLACINGS, _FEWEST_DRAWS = 200_000, 25


@dataclass(frozen=True)
class StoredGroups:
    record: Record

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def info(self) -> GroupsInfo:
        run = self.record.run
        chains = selection = catalogue = None
        if "rHat" in run:
            chains = ChainInfo(**{field: run[stored] for field, stored in codec.CHAINS.items()})
        if "fitGroups" in run:
            rows = [
                FitRow(**{field: run[stored][row] for field, stored in codec.FIT_TABLE.items()})
                for row in range(len(run["fitGroups"]))
            ]
            structure = dict(pair.split("=", 1) for pair in run.get("structure", ()))
            selection = SelectionInfo(
                run["criterion"],
                run["groups"],
                rows,
                run["fewerFitBetter"],
                structure,
                run.get("fitScores", ()),
                run.get("sandwich", False),
            )
        if "runsAveraged" in run:
            catalogue = CatalogueInfo(run["runsAveraged"], run["popularityWeight"])
        return GroupsInfo(
            method=run["method"],
            converged=run["converged"],
            people=run["people"],
            min_groups=run["minGroups"],
            max_groups=run["maxGroups"],
            group_count=run["groupCountProbabilities"],
            occupied=run["occupiedProbabilities"],
            columns=[column for column in from_lists(run) if column.kind != COVARIATE],
            left=dict(zip(run["featuresLeft"], run["featuresLeftReasons"], strict=True)),
            taste=run.get("taste"),
            options=run["options"],
            ties_used=run["tiesUsed"],
            tie_layers=ties.layers_of(run),
            ties_counted=run.get("tiesCounted", 1.0),
            tie_teams=run.get("tieTeams", 0),
            approximated=run.get("approximated", ()),
            tie_gain=TieGain(run["tiesGain"], run["tiesGainError"]) if "tiesGain" in run else None,
            chains=chains,
            selection=selection,
            catalogue=catalogue,
        )

    @cached_property
    def nodes(self) -> pl.DataFrame:
        return self.record.nodes("Group")

    @property
    def names(self) -> list[str]:
        return self.nodes["name"].to_list()

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables of estimates and tests that the run has."""
        return stored_tables(self.record.run, self.names)

    @property
    def shares(self) -> Estimate:
        return Estimate(*self.nodes.select("size", "sizeLow", "sizeHigh").to_numpy().T)

    @property
    def sampled(self) -> bool:
        return self.info.method == "sampling"

    @cached_property
    def codebook(self) -> Codebook:
        from coterie.encoding.codebook import Codebook

        array, totals = self.record.array, Params()
        for stored in self.record.run.get("totalNames", ()):
            block, name = stored.split(".", 1)
            totals.setdefault(block, {})[name] = array(f"total.{stored}")
        return Codebook(
            from_lists(self.record.run),
            taste=self.info.taste,
            options=pl.Series("option", json.loads(array("options").tobytes()), pl.String),
            totals=totals,
            attributes=stored_attributes(self.record.run),
            **{field: array(stored) for field, stored in codec.CODEBOOK_ARRAYS.items()},
        )

    def mixture(self, data: Dataset) -> Mixture:
        """Anyone's features and choices, as the run would have read them, without weights.

        After a run with waves, each person is as they were at their last one.
        """
        from coterie.encoding.codebook import Encoded
        from coterie.encoding.panel import Panel
        from coterie.mixture.registry import mixture_of
        from coterie.models.groups.history import History, seen_in

        settings = self.record.settings
        features = settings.features.model_copy(update={"weight": None})
        unweighted = settings.model_copy(update={"features": features})
        if not (waves := waves_of(self.record)):
            return mixture_of(Encoded.of(data, unweighted, self.codebook))
        panel = Panel.of(data, settings.groups.waves, waves)
        occasions = mixture_of(Encoded.of(panel.occasions, unweighted, self.codebook))
        return History.of(occasions, seen_in(panel, occasions), self.draws).latest()

    @cached_property
    def every_draw(self) -> Params:
        """The draws that labels refer to. The named groups come first, then any empty ones."""
        draws: Params = {}
        for stored in self.record.run["parameterNames"]:
            block, name = codec.parameter_of(stored, self.info.taste)
            draws.setdefault(block, {})[name] = self.record.array(f"parameter.{stored}")
        return draws

    @cached_property
    def draws(self) -> Params:
        """Draws of the named groups."""
        run, named = self.record.run, np.arange(len(self))
        usable = shares_of(self.every_draw)[:, named].sum(axis=1) > 0
        usable[1:] &= run["drawsAligned"]
        square = ["affinity", *run.get("squareParameters", ())]
        draws = select_draws(self.every_draw, usable)
        for block, arrays in draws.items():
            for name, values in arrays.items():
                param = Param("real", 1 + (codec.parameter_name(block, name) in square))
                arrays[name] = take_groups(values, param, named, 1).astype(np.float64)
        return draws

    def draws_for(self, people: int) -> Params:
        """Fewer draws for more people."""
        wanted = max(_PLACINGS // max(people, 1), _FEWEST_DRAWS)
        step = max(len(shares_of(self.draws)) // wanted, 1)
        return select_draws(self.draws, slice(None, None, step))

    def estimate(self, block: str, name: str) -> Estimate:
        """Of a parameter that format 1 does not keep on nodes and relationships."""
        return Estimate(*self.record.array(f"estimate.{block}.{name}"))

    def traces(self) -> dict[str, NDArray[Any]]:
        return {name: self.record.array(f"trace.{name}") for name in self.record.run["traceNames"]}

    def fit_trace(self) -> Floats:
        """(chains, draws): the log-likelihood, but for a constant."""
        return self.record.array("trace.fit")

    def affinity(self, layer: str, incoming: bool) -> tuple[Floats, Floats]:
        """The groups' affinities, and the ties that each expects for each unit of degree."""
        return ties.affinity_of(self.record, layer, incoming)

    def membership_lists(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        """`id`, and a list of each person's probabilities."""
        return self.record.people(ids, ["groupProbabilities"])

    def memberships(self, ids: Sequence[str] | None = None) -> Floats:
        return matrix(self.membership_lists(ids)[:, 1], len(self))

    def known(self, ids: pl.Series) -> tuple[Integers, Floats]:
        """The places of those ids that are in the run, and their memberships."""
        places = self.record.knows(ids).arg_true()
        return places.to_numpy(), self.memberships(ids.gather(places).to_list())

    def labels(self, ids: Sequence[str]) -> NDArray[np.uint8] | None:
        """(people, samples): these people's groups in joint samples, if the run kept any."""
        if not self.record.run["groupDraws"]:
            return None
        draws = self.record.people(ids, ["groupDraws"])["groupDraws"]
        return np.frombuffer(b"".join(draws), np.uint8).reshape(len(draws), -1)

    def draw_of_label(self) -> NDArray[np.int32]:
        return self.record.array("draw_of_label")

    def personal(self, ids: Sequence[str], block: str, name: str) -> Floats:
        """What a family inferred of these people, with people first."""
        stored = codec.personal_name(block, name)
        assert stored is not None
        values = self.record.people(ids, [stored])[stored]
        return matrix(values, len(values[0])) if values.dtype.is_nested() else values.to_numpy()

    def tastes(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        rows = self.record.links("HAS_TASTE", ids)
        return rows.select(person="start", option="end", mean="mean", sd="sd")

    def duplicates(self) -> list[tuple[str, str]]:
        return self.record.links("RESEMBLES").select("start", "end").sort(pl.all()).rows()
