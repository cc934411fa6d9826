"""A study in Neo4j: inferring, and asking about the results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from coterie.api.asking import Format, ask_each, in_words, is_json
from coterie.api.ingesting import IngestingStudy
from coterie.api.jobs import GivenSettings, job_for, settings_from
from coterie.api.labels import require_labels
from coterie.api.renewing import StoredResult
from coterie.api.result import Result
from coterie.api.running import Run
from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.job import Job
from coterie.core.overruling import in_force
from coterie.core.tables import Kind
from coterie.models import DEFAULT_HIDDEN_SHARE, MODELS, model_named
from coterie.present import data as as_data
from coterie.settings import Settings
from coterie.store.run_writing import rename_group
from coterie.store.runs import StoredRecord

if TYPE_CHECKING:
    from coterie.files import ReadOptions
    from coterie.models.cooperation.simulation import Simulation

_PREDICTS = {what: model.name for model in MODELS.values() for what in model.predicts}


class Study(IngestingStudy):
    """A named study. Studies share a database and never see each other.

    >>> study = coterie.Study("school")
    >>> study.ingest("survey/")
    >>> study.infer("groups", max=6).memberships
    """

    def infer(
        self,
        model: str,
        *,
        settings: GivenSettings | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
        dry_run: bool = False,
        share: bool = False,
        **overrides: Any,
    ) -> Result:
        """Extract, infer and write back. Other keywords set keys of the model's section.

        `settings` stands in for the study's model.toml in this run; with a [graph] section it
        becomes the study's. A dry run only reads, and says how much memory it needs.
        """
        model, store = model_named(model).name, self._store()
        given = None if settings is None else settings_from(settings)
        with job_for(seed, scheduler, self._progress) as job:
            run = Run(store, model, given, overrides, job)
            record = run.dry() if dry_run else run.written(share=share)
        return self._renewing(record) if isinstance(record, StoredRecord) else Result(record)

    def _renewing(self, record: StoredRecord) -> StoredResult:
        job = Job(record.run["seed"], progress=self._progress)
        run = Run(self._store(), record.run["model"], None, {}, job)
        return StoredResult(record, lambda: run.renewed(record))

    def evaluate(
        self,
        model: str,
        *,
        hide: float = DEFAULT_HIDDEN_SHARE,
        settings: GivenSettings | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
        **overrides: Any,
    ) -> pl.DataFrame:
        """Hide some labels, choices, moves or ties, and score the model beside baselines."""
        from coterie.api.offline import checked_share

        entry = model_named(model)
        data, chosen = self._extract(entry.reads, settings)
        with job_for(seed, scheduler, self._progress) as job:
            chosen = chosen.overridden(model, overrides)
            require_labels(model, data, chosen)
            return entry.estimator.evaluate(data, chosen, job, checked_share(hide))

    def dataset(self, kinds: Sequence[Kind] = ROW_KINDS) -> Dataset:
        """The study's rows of these kinds, with people numbered, as a model is given them."""
        data = self._extract(kinds)[0]
        return replace(data, beliefs=in_force(data.beliefs))

    def _extract(
        self, kinds: Sequence[Kind], settings: GivenSettings | None = None
    ) -> tuple[Dataset, Settings]:
        store, given = self._store(), None if settings is None else settings_from(settings)
        if not (given and given.graph):
            store.existing()
        return store.consistently(
            lambda state: (store.population(state, given).dataset(kinds), given or state.settings)
        )

    def result(self, model: str) -> StoredResult:
        """The model's current run. It reads from Neo4j what it is asked for."""
        model, store = model_named(model).name, self._store()
        return self._renewing(self._require_run(store, store.existing(), model))

    def results(self) -> list[StoredResult]:
        """The current run of each model that has one."""
        models = [model for model in MODELS if model in self._store().existing().runs]
        if not models:
            raise InputError(f"The study {self.name!r} has no results. Run `coterie infer` first.")
        return [self.result(model) for model in models]

    def export(
        self,
        table: str,
        *,
        pairs: Sequence[tuple[str, str]] = (),
        type: str | None = None,
        top: int | None = None,
        wide: bool = False,
        reasons: bool = True,
        of: str | None = None,
    ) -> pl.DataFrame:
        """A result table, read from Neo4j. Each model's page lists its tables.

        `pairs` is for `relations` and `together`, `type` and `top` are for `ranking`, and `wide`
        gives `profiles` a column for each group. The `top` of a ranking comes with its reasons,
        unless `reasons` is false. `changes` takes `type` and `top` too, and is of the model that
        ran last unless `of` names another. `methods` has a paragraph for each run, or for `of`.

        >>> study.export("ranking", type="fraudster", top=50)
        """
        if table == "methods":
            results = [self.result(of)] if of else self.results()
            rows = [(result.model, result.methods()) for result in results]
            return pl.DataFrame(rows, ["model", "paragraph"], orient="row")
        if table == "changes":
            from coterie.api.changes import changes

            runs = self._store().existing().runs
            latest = max(runs, key=lambda model: runs[model]["number"], default="types")
            result = self.result(of or ("types" if type else latest))
            return changes(result.as_written.fitted, type, top)
        if table == "ranking" and top and reasons:
            from coterie.present.types.ranking import with_reasons

            def explained(result: Any) -> pl.DataFrame:
                return with_reasons(result.fitted, result.ranking(type, top), type)

            return self.result("types").ask(explained)
        models = {name: model.name for model in MODELS.values() for name in model.tables}
        if table not in models:
            hint = did_you_mean(table, [*models, "changes", "methods", "inputs", "graph"])
            raise InputError(f"There is no result table {table!r}.{hint}")
        return self.result(models[table]).table(table, pairs=pairs, type=type, top=top, wide=wide)

    def export_inputs(self, folder: str | Path) -> None:
        """Write the input tables and model.toml, ready to ingest."""
        from coterie.files import write_inputs

        write_inputs(*self.inputs(), Path(folder))

    def export_graph(self, path: str | Path) -> None:
        """Write the study as GraphML."""
        from coterie.files import write_graphml

        self._require_no_input(path)
        write_graphml(self.to_networkx(), Path(path))

    def show(
        self,
        person: str | int,
        other: str | int | None = None,
        given: Sequence[str] = (),
        *,
        of: str | None = None,
        format: Format = "text",
    ) -> Any:
        """All that is believed about a person or a pair, under the supposed facts in `given`.

        Every current run answers, unless `of` names one model. The answer is a list of sections
        that prints itself, and each section has its table as the frame `rows`. In the format
        "json" it is each model's record of beliefs, as plain dicts and lists.

        >>> study.show("Ann", given=["Bob:type=x"])
        """
        facts = [given] if isinstance(given, str) else given
        if is_json(format):
            people = [str(one) for one in (person, other) if one is not None]
            return ask_each(self._asked(of), lambda r: as_data.of_beliefs(r.fitted, people, facts))
        return in_words(self._asked(of), lambda result: result.show(person, other, facts))

    def explain(
        self,
        person: str | int,
        other: str | int | None = None,
        *,
        of: str | None = None,
        format: Format = "text",
    ) -> Any:
        """How much each belief, feature, choice, neighbour and game moved the answer.

        With two people, the run of ties explains why they may be missing a tie. `of` and `format`
        are those of `show`.
        """
        if other is not None and of in (None, "ties"):
            ties, pair = [self.result("ties")], (str(person), str(other))
            if is_json(format):
                return ask_each(ties, lambda result: as_data.of_pair(result.fitted, *pair))
            return in_words(ties, lambda result: result.explain(*pair))
        if other is not None:
            raise InputError(f"A run of {of} explains one person, and not a pair.")
        if is_json(format):
            who = str(person)
            return ask_each(self._asked(of), lambda r: as_data.of_explanation(r.fitted, who))
        return in_words(self._asked(of), lambda result: result.explain(person))

    def _asked(self, model: str | None) -> list[StoredResult]:
        return [self.result(model)] if model else self.results()

    def suggest(self, top: int = 10) -> pl.DataFrame:
        """Whose type, or which pair's relation, would tell most about everyone."""
        suggestions: pl.DataFrame = self.result("types").suggest(top)
        return suggestions

    def predict(
        self, what: str, rows: Any, *, new: bool = False, options: "ReadOptions | None" = None
    ) -> pl.DataFrame:
        """The rows of a file or frame again, in order, each with its `probability`.

        `what` is "choices" or "rewards" after a run of groups, "moves" after one of cooperation,
        or "ties". With `new`, a choice is among the options that the person has not yet chosen.
        """
        from coterie.files import ReadOptions, read_questions

        if what not in _PREDICTS:
            raise InputError(f"Coterie cannot predict {what!r}.{did_you_mean(what, _PREDICTS)}")
        as_given, table = read_questions(rows, what, options or ReadOptions())
        chances = self.result(_PREDICTS[what]).probabilities(what, table, new=new)
        return as_given.with_columns(probability=chances)

    def score(
        self,
        *sources: Any,
        person: str | int | Sequence[str | int] = (),
        of: str | None = None,
        options: "ReadOptions | None" = None,
        **frames: Any,
    ) -> pl.DataFrame:
        """Answers for new people under the current runs. Nothing is fitted again, or stored.

        Their rows come from files and frames, as for `ingest`. Or `person` names one or more who
        have come to the study, or to your own graph, since the run. Each run that can use the
        rows answers, unless `of` names one. If several do, the column `model` tells them apart.

        >>> study.score(ties=pl.DataFrame({"source": ["new"], "target": ["Ann"]}))
        """
        from coterie.api import scoring

        people = [str(one) for one in ([person] if isinstance(person, str | int) else person)]
        if bool(people) == bool(sources or frames):
            raise InputError("Give either the newcomers' files or a person's id.")
        store = self._store()
        results = scoring.current_runs(store, of and model_named(of).name)
        if people:
            return scoring.as_one_table(scoring.score_people(results, store, people))
        return scoring.as_one_table(scoring.score_tables(results, sources, frames, options))

    def place(
        self, *sources: Any, options: "ReadOptions | None" = None, **frames: Any
    ) -> pl.DataFrame:
        """The memberships of newcomers, against the current groups and without refitting."""
        from coterie.api.offline import place

        return place(self.result("groups"), *sources, options=options, **frames)

    def rename(self, group: str, name: str) -> None:
        """Give a group a name of your own, which later runs keep."""
        store = self._store()
        with store.writing() as writer:
            record = self._require_run(store, writer.state(), "groups")
            names = record.nodes("Group")["name"].to_list()
            if group not in names:
                raise InputError(f"There is no group {group!r}.{did_you_mean(group, names)}")
            if not name.strip() or name.strip() in names:
                raise InputError(f"A group needs a name of its own, which {name!r} is not.")
            rename_group(writer, record, group, name.strip())

    def report(self, path: str | Path | None = None) -> Path:
        """Write one HTML file that shows the study's results and needs no network."""
        from coterie.present.report import write_report

        target = Path(path or "report.html")
        self._require_no_input(target)
        runs = [result._with_inputs().fitted for result in self.results()]
        write_report(self.name, runs, target, self._progress)
        return target

    def simulate(self, agents: Mapping[str, int] | None = None, **plan: Any) -> "Simulation":
        """Let the study's fitted people, or these agents, play; see `coterie.simulate`."""
        from coterie.api import experiments

        return experiments.simulate(agents, study=self, progress=self._progress, **plan)

    def ingest_otree(self, *paths: str | Path, **fields: Any) -> pl.DataFrame:
        """Load oTree exports, per app or wide, as games. Files are in the order of play.

        `decision`, `treatment`, `match` and `timeout` name fields, and `cooperate` and `defect`
        are values of the decision. `payoffs` is one game, or one for each treatment. `apps` picks
        from a wide export. `options`, `replace`, `append` and `share` are those of `ingest`.

        >>> study.ingest_otree("game.csv", decision="choice", cooperate=1, payoffs=(3, 0, 5, 1))
        """
        from coterie.api import experiments

        return experiments.ingest_games(self, "oTree", *paths, **fields)

    def ingest_ztree(
        self, *paths: str | Path, parts: Sequence[int] = (), **fields: Any
    ) -> pl.DataFrame:
        """Load z-Tree's output as games. Pairs come from the session, `Period` and `Group`.

        The fields are those of `ingest_otree`, from the tables `subjects` and `globals`. `parts`
        picks among a session's treatments, by their numbers.

        >>> study.ingest_ztree("260314_0930.xls", decision="Choice", cooperate=1)
        """
        from coterie.api import experiments

        return experiments.ingest_games(
            self, "z-Tree", *paths, apps=list(map(str, parts)), **fields
        )

    def to_networkx(self) -> Any:
        """The study's people, features and ties as a NetworkX graph."""
        from coterie.models.types.exports import to_networkx

        return to_networkx(self.dataset())

    def to_pgmpy(self) -> Any:
        """The types model as a pgmpy Markov network."""
        from coterie.models.types.exports import to_pgmpy

        return to_pgmpy(*self._extract(MODELS["types"].reads))
