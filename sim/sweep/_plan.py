"""Which of a study's work is left, and the rows that the finished work gives."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...host.seer import is_built_in
from ...spec.config import Config
from ...spec.errors import InputWarning
from ...spec.progress import Progress
from ._analysis import Script
from ._isolation import Outcome
from ._jobs import SCHEDULER_KEYS, load, simulate, simulate_with, synthesize_design
from ._journal import Journal
from ._keys import code_digest, digest, file_digest
from ._results import config_cells
from ._sources import Prepared, Sources
from ._study import Point, Study

if TYPE_CHECKING:
    from ._dispatch import Dispatcher, Task


class Plan:
    """A simulation or a synthesis is known by a key of all that it depends on, and is done once.

    Only successes enter the journal, so the next sweep tries each failure again.
    """

    def __init__(
        self, study: Study, analysis: Script | None, sources: Sources, journal: Journal
    ) -> None:
        self._study, self._sources, self._journal = study, sources, journal
        self._errors: dict[str, str] = {}
        self._warned: set[str] = set()
        self._designs: set[str] = set()
        self._library = cache(_library)
        measure = analysis.measure_key() if analysis else []
        self._analysis = analysis if measure else None
        self._measure = digest(*measure) if measure else ""
        code = digest(code_digest(), self._measure)

        sources.identify(point.source for point in study.points if point.config)
        self._keys: dict[Point, str] = {}
        self._sharing: dict[str, list[Point]] = {}
        for point in study.points:
            if point.config and not (prepared := sources.prepared[point.source]).error:
                labels = sorted(point.labels.items()) if measure else point.scheduler
                key = digest(code, prepared.key, point.reading, point.config, point.expect, labels)
                if weights := self._weights(point):
                    key = digest(key, weights.key)
                self._keys[point] = key
                self._sharing.setdefault(key, []).append(point)
        self.reused = sum(key in journal.values for key in self._keys.values())
        self._open = self._sharing.keys() - journal.values.keys()
        self._total = len(self._sharing)

    def prepare(self) -> int:
        """Capture what the open points need. Returns how many jobs are known to be left."""
        points = [self._sharing[key][0] for key in self._sharing if key in self._open]
        self._sources.capture(point.source for point in points)
        for point in points:
            if error := self._sources.prepared[point.source].error:
                self._record(self._keys[point], Outcome(error=error))
        designs = {self._design_key(point) for point in self._keys if point.flow}
        return len(self._open) + len(designs - self._journal.values.keys())

    def execute(self, dispatcher: "Dispatcher", progress: Progress) -> None:
        from ._dispatch import Task

        def simulated(key: str, outcome: Outcome) -> None:
            self._record(key, outcome)
            dispatcher.add(self._syntheses(self._sharing[key]))

        loads: dict[str, Task] = {}
        for key, (point, *_) in self._sharing.items():
            if key in self._open:
                assert point.config
                prepared = self._sources.prepared[point.source]
                machine = [
                    item for item in vars(point.config).items() if item[0] not in SCHEDULER_KEYS
                ]
                reader = Task(partial(_loading, prepared, point), timeout=point.timeout)
                reader = loads.setdefault(digest(prepared.key, point.reading, machine), reader)
                make = partial(_simulating, point, self._analysis, self._weights(point))
                done = partial(simulated, key)
                reader.users.append(Task(make, done, timeout=point.timeout, analysis=self._measure))
        dispatcher.add(loads.values())
        dispatcher.add(self._syntheses(list(self._keys)))

        def tick(workers: int) -> None:
            stage = "Simulating and synthesizing" if self._designs else "Simulating"
            stage = stage if workers else "Waiting for a worker to join the cluster"
            progress(stage, self._total - len(self._open), self._total)

        dispatcher.run(tick)

    def _weights(self, point: Point) -> Prepared | None:
        """The file of the point's predictor, which must travel with it."""
        assert point.config
        if point.scheduler != "seer" or is_built_in(name := point.config.predictor):
            return None
        return self._library(Path(name)) if os.path.isfile(name) else None

    def _syntheses(self, points: list[Point]) -> "list[Task]":
        """The new designs among the points that were simulated, which settles their machines."""
        from ._dispatch import Task

        tasks = []
        for point in points:
            if point.flow and self._keys[point] in self._journal.values:
                key = self._design_key(point)
                if key not in self._designs and key not in self._journal.values:
                    self._designs.add(key)
                    self._open.add(key)
                    self._total += 1
                    tasks.append(
                        Task(partial(self._synthesizing, point), partial(self._record, key))
                    )
        return tasks

    def _synthesizing(self, point: Point) -> Callable[[], Any]:
        assert point.flow
        cells = self._library(point.flow.liberty).payload() if point.flow.liberty else None
        return partial(synthesize_design, self._machine(point), point.flow, cells)

    def _machine(self, point: Point) -> Config:
        assert point.config
        changes = self._journal.values.get(self._keys.get(point, ""), {}).get("changes")
        return point.config.updated(changes) if changes else point.config

    def _design_key(self, point: Point) -> str:
        assert point.flow
        cells = point.flow.liberty and self._library(point.flow.liberty).key
        hardware = self._machine(point).hardware(point.flow.top)
        return digest(code_digest(), hardware, replace(point.flow, liberty=None), cells)

    def _record(self, key: str, outcome: Outcome) -> None:
        self._open.discard(key)
        if outcome.error:
            self._errors[key] = outcome.error
        else:
            self._journal.add(key, outcome.value)
        for message in outcome.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, InputWarning, stacklevel=1)

    def rows(self) -> tuple[list[dict[str, Any]], list[str]]:
        """Each point's row, and the names of the measures."""
        rows: list[dict[str, Any]] = []
        measures: dict[str, Any] = {}
        baselines = {}
        folder = f"{self._study.path.absolute().parent}/"
        for point in self._study.points:
            row = (config_cells(self._machine(point)) if point.config else {}) | dict(point.labels)
            key = self._keys.get(point, "")
            if found := self._journal.values.get(key):
                row |= found["figures"] | found["measures"]
                measures |= found["measures"]
                design = self._design_key(point) if point.flow else ""
                row |= self._journal.values.get(design, {})
                error = self._errors.get(design) and f"synthesis: {self._errors[design]}"
                if point.scheduler == "barrier":
                    baselines[_apart_from_scheduler(point)] = row["cycles"]
            else:
                error = point.error or self._errors.get(key)
                error = error or self._sources.prepared[point.source].error
            row |= {"status": "failed" if error else "ok", "error": error or ""}
            # Results are passed on, and so must not tell where the study lay.
            for column in row.keys() & {"predictor", "error"}:
                row[column] = str(row[column]).replace(folder, "")
            rows.append(row)
        for point, row in zip(self._study.points, rows, strict=True):
            baseline = baselines.get(_apart_from_scheduler(point))
            row["speedup"] = baseline / row["cycles"] if baseline and row.get("cycles") else None
        return rows, list(measures)


def _apart_from_scheduler(point: Point) -> tuple[object, ...]:
    return tuple(item for item in point.labels.items() if item[0] != "scheduler")


def _library(path: Path) -> Prepared:
    content = file_digest(path)
    return Prepared(content, path, content)


def _loading(prepared: Prepared, point: Point) -> Callable[[], Any]:
    assert point.config
    return partial(load, prepared.payload(), point.reading, point.config)


def _simulating(
    point: Point, analysis: Script | None, weights: Prepared | None
) -> Callable[..., Any]:
    if weights:
        return partial(simulate_with, weights.payload(), point, analysis)
    return partial(simulate, point, analysis)
