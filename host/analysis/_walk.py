"""Walks a function once, in flow order, with nodes for values."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..ptx import Address, Instruction, flow
from ._compute import compute
from ._frame import Frame, State
from ._memory import access
from ._region import Region, Way
from ._slots import Slot, recall
from ._values import Loop, Node

Call: TypeAlias = Callable[[Frame, Instruction, Node], Node]
"""Follows a call under a guard, and gives whether the thread goes on after it."""

_DEAD = flow.EXIT - 1
"""Where a thread goes that ends, as opposed to one that returns."""
_MOST_NODES = 500_000


class TooComplexError(Exception):
    """The kernel, with its calls inlined, is more than the analysis takes on."""


class _Lessons:
    """What earlier walks of a loop's body found that they had wrongly taken for granted."""

    def __init__(self) -> None:
        self.changing: set[Slot] = set()
        self.lost: set[Slot] = set()
        self.local: set[str | Slot] = set()

    def __len__(self) -> int:
        return len(self.changing) + len(self.lost) + len(self.local)


class Walker:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._loops = self._walked = 0
        self._lessons: dict[object, _Lessons] = {}

    def function(self, frame: Frame, reach: Node) -> tuple[Node, State]:
        """From the frame's present state: whether the function returns, and the state then."""
        state = State(frame.registers, frame.slots)
        region = self._region(frame, frame.body.flow.nest, state, reach)
        returns = region.pending.get(flow.EXIT)
        if not frame.path or not returns:
            return frame.graph.false, state
        return region.reach(returns), region.merge(returns, frame.body.live[flow.EXIT])

    def _region(
        self, frame: Frame, parts: Sequence[int | flow.Loop], state: State, entered: Node
    ) -> Region:
        g, live = frame.graph, frame.body.live
        region, reach = Region(g), entered
        for position, part in enumerate(parts):
            if position:
                if isinstance(part, int) or part.reducible:
                    block = part if isinstance(part, int) else part.header
                    within, state = region.enter([block], live[block])
                else:
                    names = set[str]().union(*(live[block] for block in part.blocks))
                    within, state = region.enter(part.blocks, names)
                reach = g.both(entered, within)
            if isinstance(part, int):
                region.leave(self._block(frame, part, state, reach))
            else:
                walk = self._loop if part.reducible else self._tangle
                region.leave(walk(frame, part, state, reach) or [(g.true, _DEAD, state)])
        return region

    def _block(self, frame: Frame, number: int, state: State, reach: Node) -> list[Way]:
        g, block = frame.graph, frame.body.flow.blocks[number]
        self._walked += len(block.instructions) + 1
        if self._walked + g.size > _MOST_NODES:
            raise TooComplexError
        frame.registers, frame.slots = state
        frame.reach, alive, guard = reach, g.true, g.true
        for instruction in block.instructions:
            guard = frame.read(instruction.guard, "pred") if instruction.guard else g.true
            if frame.kernel.marks is not None:
                frame.kernel.marks.append(frame.mark(instruction, guard))
            if instruction.opcode == "call":
                alive = g.both(alive, self._call(frame, instruction, guard))
                frame.reach = g.both(reach, alive)
            elif Address in map(type, instruction.operands):
                access(frame, instruction, guard)
            else:
                compute(frame, instruction, guard)

        conditions, targets = [guard] * len(block.successors), list(block.successors)
        last = block.instructions[-1] if block.instructions else None
        if last and last.opcode in ("exit", "trap"):
            targets[0] = _DEAD
        elif last and last.opcode == "brx":
            index = frame.read(last.operands[0], "u32")
            conditions = [g.both(guard, g.binary("equal", index, n)) for n in range(len(targets))]
        if alive is not g.true:
            conditions, targets = [g.negation(alive), *conditions], [_DEAD, *targets]
        state = State(frame.registers, frame.slots)
        return [(*way, state) for way in zip(conditions, targets, strict=True)]

    def _loop(self, frame: Frame, part: flow.Loop, state: State, reach: Node) -> list[Way]:
        """Walks the body as if no slot changed, and again for as long as that proves wrong."""
        g, body, outer, sites = frame.graph, frame.body, frame.loop, frame.kernel.sites
        lessons = self._lessons.setdefault((frame.path, part.header), _Lessons())
        live = body.live[part.header]
        changing = sorted(
            {name for block in part.blocks for name in body.defined[block] & live}
            & body.widths.keys()
        )
        marks = [] if frame.kernel.marks is None else frame.kernel.marks
        known_sites, known_marks, learnt = len(sites), len(marks), -1
        while learnt != len(lessons):
            learnt = len(lessons)
            del sites[known_sites:], marks[known_marks:]
            frame.loop = loop = Loop(outer)
            registers = state.registers.copy()
            slots = {slot: node for slot, node in state.slots.items() if slot not in lessons.lost}
            carries: dict[str | Slot, Node] = {}
            for name in changing:
                initial = registers.get(name, g.undefined)
                carries[name] = registers[name] = g.carry(loop, initial, body.widths[name])
            for slot in lessons.changing & slots.keys():
                carries[slot] = slots[slot] = g.carry(loop, slots[slot], slots[slot].bits)
            for key in lessons.local & carries.keys():
                carries[key].local = True

            region = self._region(frame, part.parts, State(registers, slots.copy()), g.true)
            back = region.pending.pop(part.header)
            end = region.merge(back, changing)
            stored = {slot: recall(g, end.slots, slot, node) for slot, node in slots.items()}
            lessons.lost.update(slot for slot in slots if not stored[slot])
            lessons.changing.update(slot for slot in slots if stored[slot] is not slots[slot])
            for key, carry in carries.items():
                value = end.registers.get(key) if isinstance(key, str) else stored[key]
                carry.args += (value or carry,)
                if value and value.local and not carry.local:
                    lessons.local.add(key)

        frame.loop = outer
        self._loops += 1
        loop.entry, loop.again, loop.order = reach, region.reach(back), self._loops
        ways = []
        for target, edges in region.pending.items():
            taken = region.reach(edges)
            other = g.negation(g.either(taken, loop.again))
            now = region.choose(dict.fromkeys(edges, g.true) | dict.fromkeys(back, g.false))
            names = body.live.get(target, ())
            registers, slots = region.merge(edges, names)
            kept = State(
                {n: g.result("last", loop, registers[n], now) for n in names if n in registers},
                {slot: g.result("last", loop, node, now) for slot, node in slots.items()},
            )
            ways.append((g.result("left", loop, taken, other), target, kept))
        return ways

    def _tangle(self, frame: Frame, part: flow.Loop, state: State, reach: Node) -> list[Way]:
        """A cycle with several entries: its course and all that it assigns are taken for data."""
        g, body = frame.graph, frame.body
        frame.kernel.leaked = True
        registers = state.registers.copy()
        for name in (name for block in part.blocks for name in body.defined[block]):
            if name in body.widths:
                registers[name] = frame.loaded(None, body.widths[name])
        reach, targets = g.both(reach, g.data(1)), dict[int, None]()
        for block in sorted(part.blocks):
            ways = self._block(frame, block, State(registers.copy(), {}), reach)
            targets |= {target: None for _, target, _ in ways if target not in part.blocks}
        return [(g.data(1), target, State(registers, {})) for target in targets]
