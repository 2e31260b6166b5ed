"""Reading a study's file."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NoReturn

from ...host.toml_file import parse, read_text
from ...spec.errors import InputError
from ._crossing import Combination, combinations
from ._points import NoInputsError, PointMaker
from ._schema import CONFIG_KEYS, Place, check_study
from ._shipped import find_study
from ._study import Point, Study

_MAX_BYTES = 1 << 20
_MAX_POINTS = 100_000


def read_study(
    study: str | os.PathLike[str],
    *,
    quick: bool = False,
    inputs: str | os.PathLike[str] | None = None,
) -> Study:
    """The points of a study's file, or of the shipped study of that name. Nothing is run.

    `inputs` is the folder for which `{inputs}` stands. Without it, what uses that is left out.

    Raises `InputError`, with the line, for whatever is wrong with the study as a whole. An
    impossible machine among possible ones is a `Point` with an `error`.
    """
    path = find_study(study)
    text = read_text(path, "a study", _MAX_BYTES)
    table, place = parse(text, path), Place(path, text)
    if inputs is not None and not os.path.isdir(inputs):
        raise InputError("the inputs must be a folder", inputs)
    maker = PointMaker(place, None if inputs is None else Path(inputs).absolute())
    left_out = 0
    points: list[Point] = []
    origins: dict[tuple[object, ...], Combination] = {}
    try:
        check_study(table, place)
        top = Combination().under(table, place, quick)
        assert top
        every = list(islice(combinations(top, quick), _MAX_POINTS + 1))
        for combination in every:
            if max(len(every), len(points)) > _MAX_POINTS:
                place.refuse(f"the study has more than {_MAX_POINTS:,} points")
            try:
                made = maker.points(combination)
            except NoInputsError:
                made, left_out = [], left_out + 1
            for point in made:
                first = origins.setdefault(tuple(point.labels.items()), combination)
                if first is not combination:
                    _refuse_twins(first, combination, point, place)
                points.append(point)
    except RecursionError:
        raise InputError("the study has too many axes", path) from None
    maker.check_axes_are_used()
    if not quick:  # which may leave out the workloads that an option is for
        maker.check_options_are_used()
    if inputs is not None and not quick and not maker.uses_inputs:
        place.refuse("nothing uses {inputs}, so it takes no --inputs")
    if not points and left_out:
        place.refuse("every point uses {inputs}; name that folder with --inputs")
    if not points:
        place.refuse(f"no point is left in the {'quick' if quick else 'full'} size")
    if not any(point.config for point in points):
        place.refuse(f"no point has a possible machine: {points[0].error}")

    analysis = top.option("analysis")
    if analysis and analysis.endswith(".py"):
        analysis = str(maker.file(analysis, top.options["analysis"][1]))
    return Study(
        path=path,
        title=top.option("title", path.stem),
        description=top.option("description", ""),
        quick=quick,
        analysis=analysis,
        points=points,
        left_out=left_out,
        axes=list(maker.axes),
        workload_axes=[axis for axis in maker.axes if not _changes_machine(axis, points)],
    )


def _refuse_twins(first: Combination, second: Combination, point: Point, study: Place) -> NoReturn:
    for axis, (value, place) in second.chosen.items():
        if axis in first.chosen and (other := repr(first.chosen[axis][0])) != repr(value):
            place.refuse(f"{other} and {value!r} are the same value")
    study.refuse(f"two workloads are called '{point.labels['workload']}'; give each a name")


def _changes_machine(axis: str, points: Sequence[Point]) -> bool:
    """Whether a workload runs on other machines at one of the axis's values than at another."""
    if axis in CONFIG_KEYS or axis in ("config", "sm"):
        return True
    machines: dict[object, dict[object, set[object]]] = {}
    for point in points:
        own = machines.setdefault((point.labels.get("section"), point.labels["workload"]), {})
        machine = (point.config, point.scheduler, point.reading.sm, point.flow)
        own.setdefault(point.labels.get(axis), set()).add(machine)
    return any(len(set(map(frozenset, own.values()))) > 1 for own in machines.values())
