"""The dependencies between the blocks of a CUDA program."""

from ._explain import explain_edge
from ._foresee import Foresight, KernelReport, foresee
from ._graph import KINDS, DependencyGraph
from ._guesses import find_guesses
from ._listing import EVERY_BLOCK, LaunchEdges, list_edges, write_edges
from ._patterns import PATTERNS, pattern_of
from ._profile import Profile
from ._report import Dependencies, access_table, find_dependencies
from ._workload import program_workload

__all__ = [
    "EVERY_BLOCK",
    "KINDS",
    "PATTERNS",
    "Dependencies",
    "LaunchEdges",
    "explain_edge",
    "find_dependencies",
    "list_edges",
    "write_edges",
]
