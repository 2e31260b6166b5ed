"""A kernel's accesses, and the footprint of each of its launches."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ..footprint import ALL_MEMORY
from ..launch_limits import MAX_THREADS
from ..ptx import Instruction, Module, layout
from ._calls import find_sites
from ._feeds import address_tree
from ._frame import SHAPE, Site
from ._native import evaluate
from ._origins import Bases, is_private, may_have_base
from ._program import Program
from ._slice import Caution, Slice
from ._taint import DATA, closure
from ._tree import AddressTree

Fallback = Literal["allocation", "anywhere"]

_KINDS: tuple[Literal["static"] | Fallback, ...] = ("static", "allocation", "anywhere")


@dataclass(frozen=True)
class Access:
    """An instruction that may touch global or constant memory."""

    instruction: Instruction
    use: int
    """READ, WRITE or both."""
    address: Literal["static"] | Fallback
    """What is known of it before any launch. `Prediction.fallbacks` has the last word."""
    conditional: bool
    """The address is static, but data decides whether a thread gets there."""
    loads: tuple[Instruction, ...]
    """The instructions whose data feeds the address."""

    @property
    def is_launch(self) -> bool:
        """It launches a grid, which may touch anything."""
        return any(name.startswith("__cudaCDP2LaunchDevice") for name in self.instruction.uses())


@dataclass(frozen=True)
class Prediction:
    boxes: NDArray[np.void]
    """A BOX array that holds every byte which the blocks may touch."""
    fallbacks: Mapping[int, Fallback]
    """By PTX line, what the launch's accesses that are not static were widened to."""
    covers: Mapping[int, frozenset[tuple[int, int]]]
    """For the same lines, the start and size of each span of memory that they stand for."""


class KernelAnalysis:
    """What a kernel's blocks touch, from its PTX and a launch's shape and arguments alone.

    Raises `InputError` if the module has no such kernel, or if a branch in it has no target.
    """

    def __init__(self, module: Module, kernel: str) -> None:
        function = module.function.get(kernel)
        if function is None or not function.kernel or function.body is None:
            raise InputError(f"there is no kernel '{kernel}'", module.name)
        self._name, self._argument_bytes = kernel, layout(function.parameters)[1]
        self._module, self._function = module, function
        self._graph, self._sites = find_sites(module, function)
        self._slice = Slice(self._graph, self._sites, Caution.NONE)
        self._programs: dict[Caution, Program] = {}

    @cached_property
    def accesses(self) -> tuple[Access, ...]:
        """In the order of the text. An instruction in a function is as its worst call makes it."""
        return self._accesses(self._slice.sites)

    @cached_property
    def address_tree(self) -> AddressTree:
        """Which load feeds which address or branch."""
        return address_tree(self._module, self._function)

    def accesses_at(self, line: int) -> tuple[Access, ...]:
        """Those of a line that a `Prediction` names.

        They need not be among `accesses`: one to local memory may be anywhere in a launch that
        cannot be followed.
        """
        return self._accesses(site for site in self._sites if site.instruction.line == line)

    def footprint(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: bytes,
        *,
        symbols: Mapping[str, int],
        allocations: Mapping[int, int],
        shared: int = 0,
        blocks: Sequence[int] | None = None,
        by_line: bool = False,
        skip: Container[int] = (),
    ) -> Prediction:
        """The boxes of all blocks, or of those whose linear indices are in `blocks`.

        `symbols` has the addresses of the module's variables, and `allocations` the size at each
        address, of those variables too. `by_line` keeps instructions apart and fills in `line`.
        An access on one of the PTX lines in `skip` gives no boxes if it would have to be widened.
        """
        grid, block = ((*map(int, shape), 1, 1, 1)[:3] for shape in (grid, block))
        spans = self._spans(grid, block, arguments, blocks)
        values = dict(zip(SHAPE, (*block, *grid, shared), strict=True))
        parts, fallbacks = [], dict[int, Fallback]()
        covered: dict[int, frozenset[tuple[int, int]]] = {}
        for program in self._attempts():
            for symbol in program.inputs[len(SHAPE) :]:
                if symbol not in symbols:
                    raise InputError(f"{self._name} uses '{symbol}', which has no address")
                values[symbol] = symbols[symbol]
            found = []
            if program.fallbacks:
                bases = Bases(arguments, symbols, allocations)
                found = [
                    [] if line in skip else bases.allocations(origin)
                    for line, origin in program.fallbacks
                ]
            covers = [
                [(0, ALL_MEMORY)] if starts is None else [(a, allocations[a]) for a in starts]
                for starts in found
            ]
            inputs = [values[name] for name in program.inputs]
            boxes, reached, spans = evaluate(
                program.steps, program.block_start, inputs, bytes(arguments), covers, spans, by_line
            )
            parts.append(boxes)
            for number in reached:
                line = program.fallbacks[number][0]
                anywhere = found[number] is None or fallbacks.get(line) == "anywhere"
                fallbacks[line] = "anywhere" if anywhere else "allocation"
                covered[line] = covered.get(line, frozenset()).union(covers[number])
            if not spans:
                boxes = np.concatenate(parts) if len(parts) > 1 else boxes
                return Prediction(boxes, fallbacks, covered)
        raise InputError(f"there is not enough memory to analyse a launch of {self._name}")

    def _attempts(self) -> Iterator[Program]:
        for caution in Caution:
            if caution is Caution.NO_ASSUMPTIONS and not self._slice.assumptions:
                continue
            if caution not in self._programs:
                part = Slice(self._graph, self._sites, caution) if caution else self._slice
                self._programs[caution] = Program(part)
            yield self._programs[caution]

    def _spans(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: bytes,
        blocks: Sequence[int] | None,
    ) -> list[range]:
        """Checks a launch, and gives the blocks that are wanted as runs."""
        count = math.prod(grid)
        if min(grid) < 0 or count >> 32 or min(block) < 0 or math.prod(block) > MAX_THREADS:
            raise InputError(f"cannot analyse {self._name} on a grid {grid} of blocks {block}")
        if len(arguments) < self._argument_bytes:
            raise InputError(
                f"{self._name} takes {self._argument_bytes} bytes of arguments, "
                f"not {len(arguments)}"
            )
        if not count * math.prod(block):
            return []
        if blocks is None:
            return [range(count)]
        spans: list[range] = []
        for number in sorted(set(map(int, blocks))):
            if not 0 <= number < count:
                raise InputError(f"this launch of {self._name} has no block {number}")
            start = spans.pop().start if spans and spans[-1].stop == number else number
            spans.append(range(start, number + 1))
        return spans

    def _accesses(self, sites: Iterable[Site]) -> tuple[Access, ...]:
        groups: dict[int, list[Site]] = {}
        for site in sorted(sites, key=lambda site: site.instruction.line):
            groups.setdefault(id(site.instruction), []).append(site)
        return tuple(map(self._access, groups.values()))

    def _access(self, sites: list[Site]) -> Access:
        taint, use, kind, conditions = self._slice.taint, 0, 0, []
        for site in sites:
            use |= site.use
            conditions += site.when.conditions()
            if not self._slice.is_static(site):
                terms = self._slice.origins[site.address]
                based = all(may_have_base(term) or is_private(term) for term in terms)
                kind = max(kind, 1 if based else 2)
        conditional = not kind and any(taint.level(node) == DATA for node in conditions)
        addresses = [site.address for site in sites if taint.level(site.address) == DATA]
        fed = closure(addresses, taint.sources)
        loads = {id(node.value): node.value for node in fed if node.op == "data" and node.value}
        return Access(sites[0].instruction, use, _KINDS[kind], conditional, tuple(loads.values()))
