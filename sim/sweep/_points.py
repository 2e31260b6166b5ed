"""From one combination of a study's tables to its points."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ...host.config_file import load_config
from ...host.cuda import ProgramOptions, is_capture
from ...host.inputs import is_program
from ...host.launch_list import read_launch_list
from ...host.seer import is_built_in
from ...spec.config import PRESETS, Config, usual_preset
from ...spec.errors import InputError
from ...spec.fusion import FusionOptions
from ...spec.schedulers import SCHEDULERS, obstacle
from ...spec.workload import Workload
from ._crossing import Combination
from ._results import as_cell, config_cells
from ._schema import CONFIG_KEYS, VARIED_OPTIONS, Place
from ._study import Flow, Point, Reading, Source

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([A-Za-z]\w*)\}")
_FILLED = ("input", "name", "arguments", "nvcc_flags", "expect", "data")
_RUNNING = ("launches", "budget", "keep_synchronize", "fuse", "expect")
_OPTIONS_OF_KIND = {
    "a program": ("arguments", "nvcc_flags", "any_status", "data", *_RUNNING),
    "a capture": _RUNNING,
    "a generator": ("arguments", "data", *_RUNNING),
    "a task graph": ("scale", "input_format"),
    "a launch list": (),
}
_INPUT_OPTIONS = frozenset(name for names in _OPTIONS_OF_KIND.values() for name in names)


class NoInputsError(Exception):
    """A combination uses `{inputs}`, and the sweep was given no such folder."""


class PointMaker:
    """Makes a study's points, and keeps track of how its axes and options are used."""

    def __init__(self, study: Place, inputs: Path | None = None) -> None:
        self._study = study
        self._inputs = {"inputs": str(inputs)} if inputs else {}
        self.uses_inputs = False
        self._folder = study.path.absolute().parent
        self.axes: dict[str, Place] = {}
        self._free_axes: set[str] = set()
        self._used: set[str] = set()
        self._offered: dict[object, Place] = {}
        self._taken: set[object] = set()
        self._machine, self._kind = cache(self._load_machine), cache(_kind_of_files)
        self._launch_list = cache(_launch_list)

    def points(self, one: Combination) -> list[Point]:
        """One for each scheduler."""
        labels = {name: as_cell(value) for name, (value, _) in (one.chosen | one.labels).items()}
        for name, (_, place) in one.chosen.items():
            self.axes.setdefault(name, place)
        self._free_axes |= one.chosen.keys() & one.labels.keys()

        sm = one.option("sm", "timed")
        base = self._base(one, sm)
        settings = {
            key: _filled(value, labels, place, self._used)
            for key, (value, place) in one.settings.items()
        }
        if isinstance(predictor := settings.get("predictor"), str) and not is_built_in(predictor):
            settings["predictor"] = str(self.file(predictor, one.settings["predictor"][1]))
        config, error = self._machine(base, sm, json.dumps(settings))
        possible = config or self._machine(base, sm, "{}")[0]
        assert possible
        cells = config_cells(possible) | ({} if config else settings)
        shown = labels.keys() & cells.keys() - {"predictor"}  # which stays as the study names it
        labels |= {key: as_cell(cells[key]) for key in shown}
        values = self._inputs | cells | labels
        if "inputs" not in cells | labels:
            self._require_inputs(one)
        kind, name, source, options = self._source(one, values)

        known = self._launch_list(source.paths[0]) if kind == "a launch list" else None
        obstacles = {name: obstacle(name, possible, known) for name in SCHEDULERS}
        allowed = [name for name in SCHEDULERS if not obstacles[name]]
        if sm == "rtl" and kind in ("a task graph", "a launch list"):
            error = error or f'{kind} has no code for RTL SMs to run; it needs sm = "timed"'
        fuse = options.get("fuse", False)
        reading = Reading(
            sm=sm,
            scale=options.get("scale"),
            format=options.get("input_format"),
            launches=options.get("launches"),
            budget=options.get("budget"),
            keep_synchronize=options.get("keep_synchronize", False),
            fuse=FusionOptions(**fuse) if isinstance(fuse, dict) else FusionOptions.of(fuse),
        )
        head = ({} if one.section is None else {"section": one.section}) | {"workload": name}
        return [
            Point(
                labels={**head, **labels, "scheduler": scheduler, "sm": sm},
                config=None if error or obstacles[scheduler] else config,
                error=error or obstacles[scheduler] or "",
                source=replace(source, timeout=one.option("timeout")),
                reading=reading,
                expect=options.get("expect", ""),
                flow=self._flow(one, sm),
                timeout=one.option("timeout"),
            )
            for scheduler in one.option("schedulers", allowed or ["barrier"])
        ]

    def check_axes_are_used(self) -> None:
        """An axis that changes nothing is most likely a misspelt configuration key."""
        for name in sorted(self._free_axes - self._used):
            near = difflib.get_close_matches(name.lower(), [*CONFIG_KEYS, *VARIED_OPTIONS], n=1)
            hint = f"; did you mean '{near[0]}'?" if near else ""
            self.axes[name].refuse(f"is no configuration key, and nothing uses {{{name}}}{hint}")

    def check_options_are_used(self) -> None:
        """Such as a `scale` that would scale nothing, or an `expect` that would check nothing."""
        for keys, place in self._offered.items():
            if keys not in self._taken:
                place.refuse("applies to none of the workloads")

    def file(self, name: str, place: Place) -> Path:
        path = self._folder / os.path.expanduser(name)
        if not os.path.isfile(path):
            place.refuse(f"{path} is not a file" if os.path.exists(path) else f"{path} is missing")
        return path

    def _require_inputs(self, one: Combination) -> None:
        """What a combination that is left out would have used is not refused as unused."""
        options = {key: one.options[key] for key in _FILLED if key in one.options}
        named = set(_PLACEHOLDER.findall(repr([value for value, _ in options.values()])))
        self.uses_inputs |= "inputs" in named
        if "inputs" in named and not self._inputs:
            self._used |= named
            self._taken |= {place.keys for _, place in one.options.values()}
            raise NoInputsError

    def _base(self, one: Combination, sm: str) -> str:
        name = one.option("config", usual_preset(sm))
        if name.lower() in PRESETS:
            return str(name)
        place = one.options["config"][1]
        if not os.path.lexists(self._folder / os.path.expanduser(name)):
            place.refuse(f"'{name}' is no file, and not a preset ({', '.join(PRESETS)})")
        return str(self.file(name, place))

    @staticmethod
    def _load_machine(base: str, sm: str, settings: str) -> tuple[Config | None, str]:
        changes = json.loads(settings)
        try:
            return load_config(base, changes, base=usual_preset(sm)), ""
        except InputError as error:
            if not changes:
                raise
            return None, error.cause

    def _source(
        self, one: Combination, values: Mapping[str, Any]
    ) -> tuple[str, str, Source, dict[str, Any]]:
        """The input's kind and name, its `Source`, and the options that apply to that kind."""

        def filled(key: str) -> Any:
            value, place = one.options[key]
            return _filled(value, values, place, self._used)

        paths: tuple[Path, ...] = ()
        if "generator" in one.options:
            generator, place = one.options["generator"]
            module, _, name = generator.rpartition(":")
            generator = f"{self.file(module, place) if module.endswith('.py') else module}:{name}"
            kind = "a generator"
        elif "input" in one.options:
            names, place = filled("input"), one.options["input"][1]
            paths = tuple(self.file(_word(n), place) for n in _listed(names))
            name = next((path for path in paths if path.suffix == ".cu"), paths[0]).stem
            try:
                kind = self._kind(paths, "input_format" in one.options)
            except InputError as error:
                place.refuse(str(error))
        else:
            where = "" if one.section is None else f" in the section '{one.section}'"
            self._study.refuse(f'there is nothing to run{where}; give workloads = ["FILE"]')

        # An outer table's option is for the workloads that can take it; a workload's own must fit.
        applying = _OPTIONS_OF_KIND[kind]
        for key in sorted(_INPUT_OPTIONS.intersection(one.options)):
            given = one.options[key][1]
            self._offered[given.keys] = given
            if key in applying:
                self._taken.add(given.keys)
            elif given.keys[:-1] == place.keys[:-1]:
                given.refuse(f"does not apply to {kind}")
        options = {key: filled(key) for key in applying if key in one.options}
        if "expect" in options:
            options["expect"] = _word(options["expect"])
        data = tuple(self.file(_word(n), one.options["data"][1]) for n in options.get("data", ()))
        arguments = options.get("arguments", [])
        if kind == "a generator":
            source = Source(
                kind="generator", generator=generator, arguments=json.dumps(arguments), data=data
            )
        elif kind == "a program":
            if isinstance(arguments, dict) or any(isinstance(one, list) for one in arguments):
                one.options["arguments"][1].refuse("a program's must be a list of words or numbers")
            program = ProgramOptions(
                tuple(map(_word, arguments)),
                tuple(map(_word, options.get("nvcc_flags", ()))),
                launches=options.get("launches"),
                budget=options.get("budget"),
                any_status=options.get("any_status", False),
            )
            source = Source(kind="program", paths=paths, program=program, data=data)
        else:
            source = Source(kind="file", paths=paths)
        return kind, _word(filled("name")) if "name" in one.options else name, source, options

    def _flow(self, one: Combination, sm: str) -> Flow | None:
        if not (value := one.option("synthesize")):
            return None
        table = value if isinstance(value, dict) else {"target": value}
        liberty = table.get("liberty")
        return Flow(
            target=table["target"],
            top=table.get("top", "gpu" if sm == "rtl" else "scheduler"),
            liberty=liberty and self.file(liberty, one.options["synthesize"][1] / "liberty"),
            seeds=tuple(table.get("seeds", ())),
            route=table.get("route", True),
        )


def _kind_of_files(paths: tuple[Path, ...], has_format: bool) -> str:
    if len(paths) == 1 and is_capture(paths[0]):
        return "a capture"
    if is_program(paths):
        return "a program"
    is_list = paths[0].suffix.lower() == ".toml" and not has_format
    return "a launch list" if is_list else "a task graph"


def _launch_list(path: Path) -> Workload | None:
    """Some cannot run under every scheduler. A broken one fails its points later."""
    with suppress(InputError):
        return read_launch_list(path)
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _filled(value: Any, values: Mapping[str, Any], place: Place, used: set[str]) -> Any:
    """With its placeholders replaced. A text that is one placeholder takes its value's type."""

    def look_up(name: str) -> Any:
        if name not in values:
            place.refuse(f"{{{name}}} is no axis, label or configuration key; a brace is {{{{")
        used.add(name)
        return values[name]

    if isinstance(value, list):
        return [_filled(item, values, place, used) for item in value]
    if isinstance(value, dict):
        return {key: _filled(item, values, place, used) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if (whole := _PLACEHOLDER.fullmatch(value)) and whole[1]:
        return look_up(whole[1])
    return _PLACEHOLDER.sub(lambda at: _word(look_up(at[1])) if at[1] else at[0][0], value)
