"""Reading a study's file."""

import os
from itertools import islice

from ...host.toml_file import parse, read_text
from ...spec.errors import InputError
from ._crossing import Combination, combinations
from ._points import PointMaker
from ._schema import Place, check_study
from ._shipped import find_study
from ._study import Point, Study

_MAX_BYTES = 1 << 20
_MAX_POINTS = 100_000


def read_study(study: str | os.PathLike[str], *, quick: bool = False) -> Study:
    """The points of a study's file, or of the shipped study of that name. Nothing is run.

    Raises `InputError`, with the line, for whatever is wrong with the study as a whole. An
    impossible machine among possible ones is a `Point` with an `error`.
    """
    path = find_study(study)
    text = read_text(path, "a study", _MAX_BYTES)
    table, place = parse(text, path), Place(path, text)
    maker = PointMaker(place)
    points: dict[tuple[object, ...], Point] = {}
    try:
        check_study(table, place)
        top = Combination().under(table, place, quick)
        assert top
        every = list(islice(combinations(top, quick), _MAX_POINTS + 1))
        for combination in every:
            if max(len(every), len(points)) > _MAX_POINTS:
                place.refuse(f"the study has more than {_MAX_POINTS:,} points")
            for point in maker.points(combination):
                if points.setdefault(tuple(point.labels.items()), point) is not point:
                    place.refuse(
                        f"two workloads are called '{point.labels['workload']}'; give each a name"
                    )
    except RecursionError:
        raise InputError("the study has too many axes", path) from None
    maker.check_axes_are_used()
    if not points:
        place.refuse(f"no point is left in the {'quick' if quick else 'full'} size")
    if not any(point.config for point in points.values()):
        place.refuse(f"no point has a possible machine: {next(iter(points.values())).error}")

    analysis = top.option("analysis")
    if analysis and analysis.endswith(".py"):
        analysis = str(maker.file(analysis, top.options["analysis"][1]))
    return Study(
        path=path,
        title=top.option("title", path.stem),
        description=top.option("description", ""),
        quick=quick,
        analysis=analysis,
        points=list(points.values()),
        axes=list(maker.axes),
        workload_axes=maker.workload_axes(),
    )
