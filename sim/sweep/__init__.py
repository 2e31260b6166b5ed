"""Sweeps: a study's points, simulated on a Dask cluster. docs/sweeps.md has the file's format."""

from ._analysis import Trial
from ._read import read_study
from ._results import Results, geomean
from ._shipped import copy_study, shipped_studies
from ._study import Point, Study
from ._sweep import redraw, sweep
from .page import Page

__all__ = [
    "Page",
    "Point",
    "Results",
    "Study",
    "Trial",
    "copy_study",
    "geomean",
    "read_study",
    "redraw",
    "shipped_studies",
    "sweep",
]
