"""Where a function's registers and per-thread variables are."""

import heapq
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...ptx import TYPE_BYTES, Function, Instruction, Variable, layout
from ...ptx.flow import EXIT, Flow
from ...ptx.vocabulary import CARRY_READERS
from ...rounding import round_up
from .._engine import RESERVED_ROWS, ROW_BYTES

CARRY = "%carry flag"
SLOT_BYTES = 16
"""Parameters are aligned and padded to this, so that a call can copy them in whole pieces."""


class Register(NamedTuple):
    operand: int
    type: str


def rows_of(kind: str) -> int:
    return -(-TYPE_BYTES[kind] // 4)


def slots(variables: Iterable[Variable], start: int = 0) -> tuple[list[int], int]:
    """The offsets of some variables in local memory, and their end."""
    offsets = []
    for variable in variables:
        offsets.append(start)
        start += round_up(variable.size, SLOT_BYTES)
    return offsets, start


def reads(instruction: Instruction) -> list[str]:
    return instruction.uses() + [CARRY] * (instruction.opcode in CARRY_READERS)


def writes(instruction: Instruction) -> list[str]:
    return instruction.defines() + [CARRY] * ("cc" in instruction.modifiers)


class Frame:
    """Registers that are never live together share rows, which keeps a warp in the CPU's cache.

    Local memory holds a function's results and parameters, then its variables, and then, from
    `outgoing` on, the results and parameters of the function that it is calling.
    """

    def __init__(self, function: Function, flow: Flow, alignment: int) -> None:
        self.function = function
        self.passed = () if function.kernel else (*function.results, *function.parameters)
        self.arguments, self.argument_bytes = layout(function.parameters if function.kernel else ())
        offsets, self.passed_bytes = slots(self.passed)
        self.local = {v.name: (v, at) for v, at in zip(self.passed, offsets, strict=True)}
        end = self.passed_bytes
        for variable in function.variables:
            if variable.space in ("local", "param"):
                slot = SLOT_BYTES if variable.space == "param" else 1
                start = round_up(end, max(variable.alignment, slot))
                self.local[variable.name] = variable, start
                end = start + round_up(variable.size, slot)
        self.outgoing = round_up(end, alignment)
        self.local_bytes = end

        self.registers: dict[str, Register] = {}
        self.read = {name for one in function.instructions() for name in reads(one)}
        self.cleared = 0
        self.temporaries = self.rows = self._allocate(flow)

    def _allocate(self, flow: Flow) -> int:
        types = _register_types(self.function, self.passed)
        # A register that is passed is live throughout.
        lasting = {variable.name for variable in self.passed} & types.keys()
        live = _live_on_entry(flow, types, lasting)
        first: dict[str, int] = dict.fromkeys(sorted(live[0] | lasting), 0)
        last = dict(first)
        position = 0
        for number in flow.order():
            block = flow.blocks[number]
            named = [[*reads(one), *writes(one)] for one in block.instructions]
            leaving = lasting.union(*(live[to] for to in block.successors))
            for names in (sorted(live[number]), *named, sorted(leaving)):
                position += 1
                for name in names:
                    if name in types:
                        first.setdefault(name, position)
                        last[name] = position

        end = RESERVED_ROWS
        taken: dict[int, list[tuple[int, int]]] = {}
        for name, start in first.items():
            rows = rows_of(types[name])
            pool = taken.setdefault(rows, [])
            if pool and pool[0][0] < start:
                row = heapq.heappop(pool)[1]
            else:
                row, end = end, end + rows
            heapq.heappush(pool, (last[name], row))
            self.registers[name] = Register(row * ROW_BYTES, types[name])
            if start == 0:
                self.cleared = end - RESERVED_ROWS
        return end


def _register_types(function: Function, passed: Sequence[Variable]) -> dict[str, str]:
    """Of the declared registers, those that something names."""
    declared = [v for v in (*passed, *function.variables) if v.space == "reg" and v.vector == 1]
    types = {CARRY: "b32"} | {v.name: v.type for v in declared if v.count is None}
    families = {v.name: v for v in declared if v.count is not None}
    for name in {name for one in function.instructions() for name in (*reads(one), *writes(one))}:
        digits = re.search(r"\d{0,9}$", name)
        for cut in range(digits.start() if digits else 0, len(name)):
            family = families.get(name[:cut])
            if family and int(name[cut:]) < (family.count or 0):
                types.setdefault(name, family.type)
    return types


def _live_on_entry(flow: Flow, types: Mapping[str, str], lasting: set[str]) -> dict[int, set[str]]:
    live: dict[int, set[str]] = {EXIT: lasting}
    killed: dict[int, set[str]] = {}
    for number in flow.successors:
        live[number], killed[number] = set(), set()
        for instruction in flow.blocks[number].instructions:
            live[number] |= {n for n in reads(instruction) if n in types} - killed[number]
            killed[number].update(() if instruction.guard else writes(instruction))
    order = flow.order()[::-1]
    while True:
        before = sum(map(len, live.values()))
        for number in order:
            for successor in flow.successors[number]:
                live[number] |= live[successor] - killed[number]
        if sum(map(len, live.values())) == before:
            return live
