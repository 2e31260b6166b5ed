"""The cover points of the load-store unit."""

from collections.abc import Callable, Mapping
from itertools import product

from ....golden.sm.load_store.data import MOST_WRITES
from ....golden.sm.load_store.engine import LoadStore
from ....golden.sm.load_store.lock import MOST_ADMITTED
from ....golden.sm.load_store.lookup import set_count
from ....golden.sm.load_store.passes import Pass
from ....spec.gpu import Fault
from ....spec.isa import Atomic, Opcode, Size, Space
from ...lockstep import Bench
from ..writer import SIZED


def _found(holds: Callable[[Pass], object]) -> Callable[[LoadStore], object]:
    return lambda m: m.lookup.found and holds(m.lookup.found)


def _remembered(m: LoadStore, *, mixed: bool, same: bool) -> bool:
    """A miss meets an open store in its set."""
    if not (found := m.lookup.found) or not found.miss or m.lookup.set is None:
        return False
    last = m.lookup.remembered[m.lookup.set]
    return m.lookup.is_open(last.number) and (last.mixed, last.row == found.row) == (mixed, same)


def _shares_a_word(found: Pass) -> bool:
    return found.stores and len(set(found.access.addresses[found.lanes])) < len(found.lanes)


_POINTS: Mapping[str, Callable[[LoadStore], object]] = {
    "no room": lambda m: not m.room,
    "a beat without a pass": lambda m: m.split.queue.o == [],
    "a far void pass": _found(lambda p: not p.lanes and p.access.loads and p.access.far),
    "a near void pass": _found(lambda p: not p.lanes and not p.access.far),
    "lanes store to one word": _found(_shares_a_word),
    "a load hits": _found(lambda p: p.hit and not p.stores),
    "an atomic hits": _found(lambda p: p.hit and p.access.atomic),
    "a store of words hits": _found(lambda p: p.hit and not p.access.loads and p.access.size == 4),
    "a narrow store hits": _found(lambda p: p.hit and p.stores and p.access.size < 4),
    "a volatile load passes over its row": lambda m: (
        (p := m.lookup.found) and p.miss and m.lookup.valid.get(m.lookup.set or 0) == p.row
    ),
    "an invalidation meets a miss": lambda m: (
        m.lookup.invalidate and m.lookup.found and m.lookup.found.miss
    ),
    "a miss follows a store to its row": lambda m: _remembered(m, mixed=False, same=True),
    "a miss follows a mixed store": lambda m: _remembered(m, mixed=True, same=False),
    "a miss overtakes a store in its set": lambda m: _remembered(m, mixed=False, same=False),
    "the far queue is full": lambda m: m.send.sending and not m.send.far.i_ready,
    "a near pass overtakes a miss": lambda m: m.send.takes_near and m.send.far.o,
    "a far pass goes before a near one": lambda m: (
        m.send.takes_far and m.send.sending and not m.send.sending.access.far
    ),
    "an atomic changes nothing": lambda m: m.write and not m.write.strobes,
    "a copy waits in the read stage": lambda m: m.data.task == "modify" and not m.free("result"),
    "512 writes are under way": lambda m: (
        m.data.action == "store" and m.data.fired - m.data.have_landed == MOST_WRITES
    ),
    "a fence waits for results": lambda m: m.data.action == "fence" and not m.data.fence,
    "a fence waits for a write": lambda m: m.data.fences.o and m.fenced is None,
    "a fence does not wait for a later write": lambda m: (
        m.fenced is not None and m.data.fired > m.data.have_landed
    ),
    "a drain": lambda m: m.fenced is not None and not m.data.invalidate,
    "the lock is given up for want of passes": lambda m: (
        m.lookup.lock.giving_up and not m.lookup.lock.wanted
    ),
    "the lock is given up after 64 passes": lambda m: (
        m.lookup.lock.giving_up and m.lookup.lock.admitted == MOST_ADMITTED
    ),
    "a bad strong pass": lambda m: m.fault and m.lookup.leaving and m.lookup.leaving.strong,
    "a misaligned access": lambda m: m.fault and m.fault.status == Fault.MISALIGNED_ADDRESS,
}


def cover_load_store(bench: Bench) -> None:
    for name, when in _POINTS.items():
        bench.cover(name, when)
    bench.cover(
        "a pass waits for the tables to clear",
        lambda m: m.lookup.checking and m.now < m.lookup.sets,
        waive="they clear at once" if set_count(bench.case) < 16 else None,
    )
    bench.cover(
        "every line is reserved",
        lambda m: (
            m.send.sending and m.send.sending.miss and m.send.reserved == bench.case.access_slots
        ),
        waive="the far queue fills first" if bench.case.lanes == 4 else None,
    )
    for space in (Space.GLOBAL, Space.LOCAL, Space.SHARED):
        bench.cover(f"a wild {space.name.lower()} address")
    for opcode, size in product(SIZED, Size):
        bench.cover(f"{opcode.name} of a {size.name.lower()}")
    for name in (*(f"the atomic {atomic.name}" for atomic in Atomic), "SHFL_GET", "ATOM_SHARED"):
        bench.cover(name)


def see_pass(bench: Bench, leaving: Pass) -> None:
    """Count the kind of a pass with lanes that leaves look up."""
    beat = leaving.access.beat
    if leaving.status == Fault.WILD_ADDRESS:
        bench.hit(f"a wild {leaving.access.space.name.lower()} address")
    if leaving.status:
        return
    if beat.opcode in SIZED:
        bench.hit(f"{beat.opcode.name} of a {Size(beat.mode % 4).name.lower()}")
    if leaving.access.atomic:
        bench.hit(f"the atomic {Atomic(beat.mode).name}")
    if beat.opcode in (Opcode.SHFL_GET, Opcode.ATOM_SHARED):
        bench.hit(beat.opcode.name)
