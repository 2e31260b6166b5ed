"""The words that the host works out for each launch, and hands over as the block's constants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._evaluate import evaluate

DESCRIPTOR_ADDRESS = 3
"""The number of that constant."""
FIRST_CONSTANT = 4


class Given(NamedTuple):
    """One of `literal`, `argument` (a word), `grid`, `dynamic_shared` and `arguments_address`;
    or `block`, which only a thread that launches gives."""

    name: str
    number: int = 0


class Derived(NamedTuple):
    """An operation on earlier formulas."""

    op: int
    mode: int
    operands: tuple[int, ...]


Formula: TypeAlias = Given | Derived


@dataclass(frozen=True)
class ConstantTable:
    formulas: tuple[Formula, ...]
    slots: tuple[int, ...]
    """The formula of each constant."""
    argument_bytes: int
    copies_arguments: bool
    """The code takes their address, so they follow the constants."""

    def words(
        self, grid: Sequence[int], arguments: bytes, dynamic_shared: int, address: int
    ) -> NDArray[np.uint32]:
        size = self.argument_bytes
        given = np.frombuffer(bytes(arguments[:size]).ljust(size + -size % 16, b"\0"), "<u4")
        padding = [0] * (-len(self.slots) % 4)
        sources = {
            "argument": given.tolist(),
            "grid": [*map(int, grid), 1, 1],
            "dynamic_shared": [int(dynamic_shared)],
            "arguments_address": [address + 4 * (FIRST_CONSTANT + len(self.slots) + len(padding))],
        }
        results: list[int] = []
        for formula in self.formulas:
            if isinstance(formula, Derived):
                operands = (results[at] for at in formula.operands)
                results.append(evaluate(formula.op, formula.mode, *operands))
            elif formula.name == "literal":
                results.append(formula.number)
            else:
                results.append(sources[formula.name][formula.number])
        copy = sources["argument"] if self.copies_arguments else []
        return np.array([*(results[at] for at in self.slots), *padding, *copy], np.uint32)
