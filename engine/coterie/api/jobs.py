"""Running a model on a dataset, here or on a cluster."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from coterie.core import limits
from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings
from coterie.core.job import DEFAULT_SEED, Job, Progress
from coterie.models import MODELS
from coterie.present.sections import presenter
from coterie.settings import Settings

GivenSettings = Settings | Mapping[str, Any] | str | Path


def settings_from(given: GivenSettings) -> Settings:
    """From a path to a model.toml, or a mapping of its sections."""
    if isinstance(given, Settings):
        return given
    if isinstance(given, Mapping):
        return Settings.of(given)
    from coterie.files import read_settings

    return read_settings(Path(given))


def seed_or_default(seed: int | None) -> int:
    text = (os.environ.get("COTERIE_SEED") or str(DEFAULT_SEED)) if seed is None else str(seed)
    if not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {text!r}.")
    return int(text)


@contextmanager
def job_for(seed: int | None, scheduler: str | None, progress: Progress) -> Iterator[Job]:
    job = Job(seed_or_default(seed), progress=progress)
    if scheduler is None:
        yield job
        return
    from coterie.api.cluster import connected

    with connected(scheduler) as executor:
        yield replace(job, cluster=executor)


def estimated_bytes(model: str, data: Dataset, settings: Settings) -> int:
    """A rough peak: the libraries, a few copies of the rows, and what each row or person needs."""
    rows: int = sum(getattr(data, kind).estimated_size() for kind in ROW_KINDS)
    pairs, own = (
        len(data.ties) + len(data.relations),
        MODELS[model].estimator.memory(data, settings),
    )
    return 400 * 2**20 + 3 * rows + 40 * pairs + 100 * len(data) + own


def require_room(model: str, data: Dataset, settings: Settings) -> int:
    needed = estimated_bytes(model, data, settings)
    limits.require_memory(needed, f"Inferring {model} for {len(data):,} people")
    return needed


class Stopwatch:
    """Times the stages of a run, for its Run node."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self._seconds[f"{stage}Seconds"], self._last = round(now - self._last, 3), now

    def stamped(self, model: str, findings: Findings) -> Findings:
        """The findings as they are kept: with their times, version, and notices in words."""
        from importlib.metadata import version

        said = [*map(presenter(model).sentence, findings.notices)]
        stamps = {**self._seconds, "coterieVersion": version("coterie"), "notices": said}
        return replace(findings, run={**findings.run, **stamps})
