"""Which instructions of a basic block must stay together to compute what they did.

A carry passes through one flag that both kernels share, and a call's arguments must lie right
before it. And ptxas fuses a product into a sum only within a basic block, which changes the last
bit: so such a pair stays in one, and every other product and sum is pinned, lest two that were
apart come to lie in one.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..ptx import Directive, Function, Instruction
from ..ptx.reach import mentions
from ..ptx.vocabulary import CARRY_READERS, FLOATS, ROUNDINGS
from ._graph import Unit, union
from ._kernels import FusionError
from ._syncs import Sync

_FLOATS = {*FLOATS, "f32x2"}
_STACK = "[local]"

_Span = tuple[int, int]


class Bundler:
    def __init__(
        self, kernel: Function, sync_of: Callable[[Instruction], Sync], pin_all: bool
    ) -> None:
        self._name, self._sync_of, self._pin_all = kernel.name, sync_of, pin_all
        self._mentions = Counter(name for step in kernel.instructions() for name in mentions(step))
        self._declared = {one.name for one in kernel.variables}
        self._arguments = {one.name for one in kernel.variables if one.space == "param"}
        labelled = (step for step in kernel.body or () if isinstance(step, Directive))
        self._prototypes = {one.label: one for one in labelled if one.name.startswith("call")}

    def units(self, block: Sequence[Instruction]) -> list[Unit]:
        products = [] if self._pin_all else list(_products(block))
        free = {at for span in products for at in span}
        steps = [
            replace(step, modifiers=("rn", *step.modifiers))
            if at not in free and _is_loose(step, "mul", "add", "sub")
            else step
            for at, step in enumerate(block)
        ]
        ends = list(range(len(steps)))
        for first, last in (*products, *self._carries(block), *self._calls(block)):
            ends[first] = max(ends[first], last)
        units, first, last = [], 0, 0
        for at, end in enumerate(ends):
            last = max(last, end)
            if at == last:
                units.append(self._unit(steps[first : at + 1]))
                first = at + 1
        return units

    def _unit(self, steps: Sequence[Instruction]) -> Unit:
        inside = Counter(name for step in steps for name in mentions(step))
        # The interpreter fuses a product only if it has no other use, which a copy would be.
        products = (step for step in steps if _is_product(step) and not step.guard)
        own = {name for step in products for name in step.defines() if _is_set_first(name, steps)}
        own = (own & self._declared) | (self._arguments & inside.keys())
        return Unit(
            (*(self._prototypes[name] for name in inside if name in self._prototypes), *steps),
            union(map(self._sync_of, steps)),
            frozenset(name for name in own if inside[name] == self._mentions[name]),
        )

    def _carries(self, block: Sequence[Instruction]) -> Iterator[_Span]:
        latest = None
        for at, step in enumerate(block):
            if step.opcode in CARRY_READERS:
                if latest is None:
                    raise FusionError(f"{step.place}: {self._name} keeps a carry across a branch")
                yield latest, at
            if "cc" in step.modifiers and (latest is None or not step.guard):
                latest = at

    def _calls(self, block: Sequence[Instruction]) -> Iterator[_Span]:
        latest: dict[str, int] = {}
        for at, step in enumerate(block):
            for name in self._arguments.intersection(mentions(step)):
                yield latest.get(name, at), at
                latest[name] = at


def _is_loose(step: Instruction, *opcodes: str) -> bool:
    """Whether ptxas is free to round it differently."""
    floating = not _FLOATS.isdisjoint(step.modifiers)
    return (
        step.opcode in opcodes
        and floating
        and not any(word in ROUNDINGS for word in step.modifiers)
    )


def _is_product(step: Instruction) -> bool:
    """ptxas ends these approximations with one, which scales the result."""
    return _is_loose(step, "mul", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2")


def _is_set_first(name: str, steps: Sequence[Instruction]) -> bool:
    first = next(step for step in steps if name in mentions(step))
    return not first.guard and name not in first.uses()


def _products(block: Sequence[Instruction]) -> Iterator[_Span]:
    """From each product to each sum that takes it, or a copy of it that may differ in sign."""
    holds: dict[str, int] = {}
    for at, step in enumerate(block):
        # ptxas may keep a local variable in a register.
        stack = [_STACK] * ("local" in step.modifiers)
        taken = [holds[name] for name in (*step.uses(), *stack) if name in holds]
        if stack and taken and step.opcode == "st":
            holds[_STACK] = min(taken)
        if _is_loose(step, "add", "sub"):
            yield from ((product, at) for product in taken)
        for name in step.defines():
            holds.pop(name, None)
            if _is_product(step):
                holds[name] = at
            elif taken and step.opcode in ("mov", "neg", "abs", "cvt", "selp", "ld"):
                holds[name] = min(taken)
