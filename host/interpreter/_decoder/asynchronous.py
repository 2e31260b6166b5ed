"""Asynchronous copies, and the barriers in shared memory that go with them."""

from collections.abc import Mapping

from ...ptx import Integer, Name, Operand
from .._engine import Unit
from .accesses import HINTS, locate
from .moves import generic, space_of
from .translation import RefusalError, Rule, Translation, upper


def _address(t: Translation, operand: Operand, space: str | None) -> int:
    place = locate(t, operand, space)
    return t.compute("add.b64", generic(t, place.base, place.space), t.constant(place.offset, 2))


def _copy(t: Translation) -> None:
    """A copy is over at once; only the latency model waits for it."""
    t.need("async")
    if action := t.take("commit_group", "wait_group", "wait_all"):
        t.emit("nothing" if action == "commit_group" else "drain")
        return
    if t.take("mbarrier"):
        # Without `noinc` it adds to the arrivals that are due, and the copies' end takes that back.
        t.ignore("arrive", "b64")
        address = _address(t, t.operands(1)[0], space_of(t))
        t.compute("mbarrier", address, t.constant(bool(t.take("noinc")), 2), t.constant(0, 2))
        return
    t.need("shared", "shared::cta")
    t.need("global")
    hinted = "L2::cache_hint" in t.instruction.modifiers
    t.ignore(*HINTS)
    operands = t.operands(3 + hinted, 4 + hinted)
    to, source, size, *partial = operands[: len(operands) - hinted]
    if not isinstance(size, Integer) or size.value not in (4, 8, 16):
        raise RefusalError("cp.async copies 4, 8 or 16 bytes")
    copied = t.constant(size.value)
    for operand in partial:
        register = t.frame.registers.get(operand.text) if isinstance(operand, Name) else None
        if register and register.type == "pred":
            copied = t.compute("select", t.constant(0), copied, t.source(operand, "pred"))
        else:
            copied = t.source(operand, "u32")
    addresses = _address(t, to, "shared"), _address(t, source, "global")
    t.emit("copy_async", *addresses, copied, offset=size.value)


def _barrier(t: Translation) -> None:
    """atomics.cpp has the layout of its word. What an arrival gives is the word before it."""
    action = t.need("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait")
    space = space_of(t)
    t.ignore("b64", "noComplete", "release", "acquire", "relaxed", "cta", "cluster")
    t.unit = Unit.SHARED
    if action == "init":
        place, count = t.operands(2)
        t.emit("store.generic.8", _address(t, place, space), *[t.source(count, "u32")] * 2)
    elif action.startswith("arrive"):
        result, place, count = (*t.operands(2, 3), Integer(1))[:3]
        arrivals = t.widened(t.source(count, "u32"), signed=False)
        leaving = arrivals if action == "arrive_drop" else t.constant(0, 2)
        t.write(result, "b64", t.compute("mbarrier", _address(t, place, space), arrivals, leaving))
    elif action.endswith("wait"):
        result, place, state = t.operands(3, 4)[:3]
        if t.take("parity"):
            phase = t.compute("shl.b32", t.source(state, "u32"), t.constant(31))
        else:
            phase = upper(t.source(state, "b64"))
        address, word = _address(t, place, space), t.temporary()
        t.emit("load.generic.4", address, word, offset=4)
        t.emit("poll.generic", address, word, offset=1)
        changed = t.compute("xor.b32", word, phase)
        t.write(result, "pred", t.compute("shr.s32", changed, t.constant(31)))


RULES: Mapping[str, Rule] = {"cp": _copy, "mbarrier": _barrier}
