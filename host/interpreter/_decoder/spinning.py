"""The loops in which a thread waits for another to change memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...ptx import Instruction, Integer
from ...ptx.calls import call_parts
from ...ptx.flow import EXIT, Flow, Loop
from .accesses import POLLING

_EFFECTS = ("st", "red", "call", "bar", "barrier", "cp", "mbarrier")
_CLOCKS = ("%clock", "%globaltimer", "%pm")
_IDEMPOTENT = {"cas", "exch", "and", "or", "min", "max"}


class Spinning:
    """What a loop's instructions say of its waiting."""

    def __init__(self, flow: Flow, loop: Loop) -> None:
        self._flow, self._loop = flow, loop
        self._body = [(at, one) for at in loop.blocks for one in flow.blocks[at].instructions]
        self._writers: dict[str, list[tuple[int, Instruction]]] = {}
        for at, one in self._body:
            for name in one.defines():
                self._writers.setdefault(name, []).append((at, one))

    def polls(self) -> set[int]:
        """The `id`s of the accesses that ask the same again and again, and steer the loop.

        A retry around a compare-and-swap and a probe of a table ask something new each time.
        """
        asking = [one for _, one in self._body if _polls(one)]
        if not asking:
            return set()
        guards = (one.guard.text for _, one in self._body if one.guard)
        steering = {id(one) for _, one in self._sources(guards)}
        return {id(one) for one in asking if id(one) in steering and self._settles(one.uses())}

    def only_waits(self) -> bool:
        """Whether it has no effect, and goes on for ever unless another thread changes memory."""
        loop, blocks = self._loop, self._flow.blocks
        if not loop.reducible or any(isinstance(part, Loop) for part in loop.parts):
            return False
        if any(_has_effect(one) for _, one in self._body):
            return False
        exits = [at for at in loop.blocks if self._leaves(at)]
        guards = [blocks[at].instructions[-1].guard for at in exits]
        names = [guard.text for guard in guards if guard]
        sources = self._sources(names)
        return (
            len(names) == len(exits)
            and all(blocks[at].instructions[-1].opcode != "brx" for at in exits)
            and any(one.opcode in ("ld", "atom") for _, one in sources)
            and not any(name.startswith(_CLOCKS) for _, one in sources for name in one.uses())
            and all(map(self._in_every_turn, {*exits, *(at for at, _ in sources)}))
            and self._settles(names)
        )

    def _sources(self, names: Iterable[str]) -> list[tuple[int, Instruction]]:
        """The instructions of the loop on which these registers depend, with their blocks."""
        found, pending = {}, list(names)
        while pending:
            for at, one in self._writers.get(pending.pop(), ()):
                if id(one) not in found:
                    found[id(one)] = at, one
                    pending += one.uses()
        return list(found.values())

    def _settles(self, names: Iterable[str]) -> bool:
        """Whether no register behind these depends on its own last value, as a counter does."""
        left: dict[str, set[str]] = {}
        for _, one in self._sources(names):
            for name in one.defines():
                left.setdefault(name, set()).update(one.uses())
        while settled := [name for name, uses in left.items() if left.keys().isdisjoint(uses)]:
            for name in settled:
                del left[name]
        return not left

    def _leaves(self, block: int) -> bool:
        """Giving up with a trap or a failed assertion is no way for a wait to end."""
        blocks = self._flow.blocks
        return not all(
            any(map(_gives_up, blocks[block].instructions[-1:]))
            if to == EXIT
            else any(_gives_up(one) and not one.guard for one in blocks[to].instructions)
            for to in set(self._flow.successors[block]) - self._loop.blocks
        )

    def _in_every_turn(self, block: int) -> bool:
        latches = self._loop.blocks.intersection(self._flow.predecessors[self._loop.header])
        return all(block in self._dominators(latch) for latch in latches)

    def _dominators(self, block: int) -> Iterator[int]:
        yield block
        while block != self._loop.header:
            yield (block := self._flow.dominator[block])


def with_wait_apart(flow: Flow, loop: Loop) -> Loop:
    """The loop, in which any wait that begins at its header is an inner loop.

    nvcc gives the two loops of `for (...) while (!flags[at]);` one header.
    """
    latches = sorted(loop.blocks.intersection(flow.predecessors[loop.header]))
    if len(latches) < 2 or not loop.reducible or Spinning(flow, loop).only_waits():
        return loop
    for latch in latches:
        blocks, pending = {loop.header}, [latch]
        while pending:
            if (block := pending.pop()) not in blocks:
                blocks.add(block)
                pending += flow.predecessors[block]
        inner, rest = Loop(loop.header, frozenset(blocks), reducible=True), list[int | Loop]()
        for part in loop.parts:
            first = part.header if isinstance(part, Loop) else part
            (inner.parts if first in blocks else rest).append(part)
        if Spinning(flow, inner).only_waits():
            return replace(loop, parts=[inner, *rest])
    return loop


def _polls(one: Instruction) -> bool:
    if one.opcode == "atom":
        return not _has_effect(one) and {"min", "max"}.isdisjoint(one.modifiers)
    return one.opcode == "ld" and any(word in POLLING for word in one.modifiers)


def _has_effect(one: Instruction) -> bool:
    """When it is repeated."""
    if one.opcode == "atom":
        return _IDEMPOTENT.isdisjoint(one.modifiers) and one.operands[-1:] != (Integer(0),)
    return one.opcode in _EFFECTS and "warp" not in one.modifiers


def _gives_up(one: Instruction) -> bool:
    return one.opcode == "trap" or (
        one.opcode == "call" and call_parts(one).callee == "__assertfail"
    )
