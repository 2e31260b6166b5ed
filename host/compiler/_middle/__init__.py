"""Making a program shorter, without regard to registers."""

from .._builder import Builder
from .._graph import reachable
from .addresses import split_addresses
from .branches import flatten, tidy
from .constants import fold_launch_values, place_constants, place_record_constants
from .numbering import remove_dead, renumber
from .windows import compare_windows, resolve_windows

__all__ = ["optimise", "place_constants", "place_record_constants"]

_MOST_ROUNDS = 8


def optimise(code: Builder, windows: set[int], *, has_shared: bool, from_device: bool) -> None:
    """`windows` are those in which the program makes generic addresses.

    Only the host works out formulas beforehand, so a kernel `from_device` computes them itself.
    """
    tidy(code)
    for _ in range(_MOST_ROUNDS):
        remove_dead(code)
        before = len(reachable(code.entry))
        resolve_windows(code, windows)
        renumber(code)
        tidy(code)
        remove_dead(code)
        while flatten(code, has_shared=has_shared):
            tidy(code)
        if len(reachable(code.entry)) == before:
            break
    compare_windows(code)
    split_addresses(code)
    tidy(code)
    remove_dead(code)
    if not from_device:
        fold_launch_values(code)
        remove_dead(code)
