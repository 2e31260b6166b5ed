"""How a program is built and run."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from ...spec.errors import InputError


@dataclass(frozen=True)
class ProgramOptions:
    arguments: Sequence[str] = ()
    """The program's own."""
    flags: Sequence[str] = ()
    """For nvcc, one word each."""
    _: KW_ONLY
    launches: int | None = None
    """Stop the program when it asks for one launch more."""
    budget: int | None = None
    """Warp instructions that may pass with no block ending. None is the interpreter's default."""
    any_status: bool = False
    """Accept a program that exits with a status other than 0."""

    def __post_init__(self) -> None:
        for name, words in (("arguments", self.arguments), ("flags", self.flags)):
            if isinstance(words, str) or not all(isinstance(word, str) for word in words):
                raise InputError(f"{name} must be a list of strings, not {words!r}")
        check_limit("launches", self.launches)
        check_limit("budget", self.budget)


def check_limit(name: str, limit: int | None) -> None:
    if limit is not None and not (isinstance(limit, int) and 1 <= limit < 2**63):
        raise InputError(f"{name} must be a whole number from 1 to 2**63 - 1, not {limit!r}")
