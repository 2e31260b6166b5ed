"""The device runtime: launches, waits, streams, events and each thread's last error.

A launch takes a record from the pool, fills it, and stores its address in the mailbox.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ....spec import gpu, image
from ....spec.config import WARP_THREADS
from ....spec.isa import CONSTANTS, Atomic, Opcode, Space, Special
from ....spec.nesting import Spawn
from ...launch_limits import MAX_BLOCK, MAX_GRID, MAX_SHARED
from ...ptx import layout
from ...ptx.calls import WAIT_FOR_CHILDREN
from ...ptx.reach import launchable_kernels, static_shared_bytes
from .. import _pool
from .._builder import Builder, Cell
from .._ir import INVARIANT, LOCK_FREE, Operand, Pseudo, Value, Words
from .._kernel import Trap
from .._pool import ARGUMENTS_OFFSET, DESCRIPTOR_OFFSET, Child, LaunchPool
from .places import Place, in_each_space
from .step import RefusalError, Step

_PREFIX = "__cudaCDP2"
_INVALID_VALUE, _INVALID_CONFIGURATION = 1, 9
_TAIL_STREAM, _DETACHED_STREAM, _HANDLE = 3, 4, 16
_MOST_LINES = CONSTANTS // 4 - 1
_GLOBAL = 1
"""The high word of a parameter buffer: any that is neither null nor a window's."""


class _Known(NamedTuple):
    """What a launch needs of its kernel that PTX alone tells. All are 0 for no kernel."""

    line: Value
    record_bytes: Value
    lines: Value
    most_threads: Value
    most_dynamic_shared: Value


class RuntimeFunction(NamedTuple):
    lowered: Callable[[Step, Sequence[Words]], Words]
    """From a call's arguments to its result."""
    parameters: tuple[int, ...]
    """Their sizes."""


def runtime_function(name: str) -> RuntimeFunction | None:
    if name == WAIT_FOR_CHILDREN:
        return RuntimeFunction(_wait, ())
    short = name.removeprefix(_PREFIX).removesuffix("_ptsz")
    return _FUNCTIONS.get(short) if name.startswith(_PREFIX) else None


def _pool_of(step: Step) -> LaunchPool:
    if step.unit.pool is None:
        raise RefusalError("a kernel that launches must be compiled with a pool")
    return step.unit.pool


def _trap_unless(condition: Value, cause: Trap) -> None:
    with condition.code.when(condition.equals(0), rare=True):
        condition.code.emit(Opcode.TRAP, 0, cause)


def _known(step: Step, pointer: Words, block: Words) -> _Known:
    unit, pool = step.unit, _pool_of(step)
    x, y, z = (side.known for side in block[:3])
    values = [step.code.zero] * len(_Known._fields)
    for name in launchable_kernels(unit.module):
        high, low = divmod(unit.addresses[name], 1 << 32)
        if (chosen := pointer[0].equals(low) & pointer[1].equals(high)).known == 0:
            continue
        number = pool.number(Child(unit.module, name, (x, y, z)))
        unit.children.add(number)
        kernel = unit.module.function[name]
        size = layout(kernel.parameters)[1]
        own = (
            pool.table + image.LINE_BYTES * number,
            _pool.record_bytes(size),
            min(len(_pool.SIZES) // 4 + -(-size // image.LINE_BYTES), _MOST_LINES),
            kernel.most_threads,
            MAX_SHARED - static_shared_bytes(unit.module, name),
        )
        values = [chosen.choose(new, old) for new, old in zip(own, values, strict=True)]
    return _Known(*values)


def _parameter_buffer(step: Step, given: Sequence[Words]) -> Words:
    """The spare record stands for a launch that CUDA refuses."""
    code, pool = step.code, _pool_of(step)
    pointer, grid, block, (shared, *_) = given
    grid, block, known = grid[:3], block[:3], _known(step, pointer, block)
    _trap_unless(known.line, Trap.NO_KERNEL)
    threads = block[0] * block[1] * block[2]
    valid = (threads.above(known.most_threads) | shared.above(known.most_dynamic_shared)) ^ 1
    for side, most in zip((*grid, *block), (*MAX_GRID, *MAX_BLOCK), strict=True):
        valid &= (side - 1).below(most)

    record = Cell(code.word(pool.spare))
    with code.when(valid):
        child = [
            code.emit(Opcode.LD_GLOBAL, known.line + at, 0, mode=INVARIANT) for at in (0, 4, 8)
        ]
        mode = Atomic.ADD | LOCK_FREE
        taken = code.emit(Opcode.ATOM_GLOBAL, pool.counter, 0, known.record_bytes, mode=mode)
        _trap_unless((taken + known.record_bytes).below(pool.size + 1), Trap.POOL_EXHAUSTED)
        _trap_unless(child[0], Trap.NOT_COMPILED)
        cache = step.unit.config.code_cache_bytes
        room = _pool.record_room(cache)
        gaps = (taken >> room.bit_length() - 1) * (cache - room)
        record.value = gaps + taken + (pool.records + cache - room)
        _describe(step, record.value, child, known.lines, (*grid, *block, shared), threads)
    return record.value + ARGUMENTS_OFFSET, code.word(_GLOBAL)


def _describe(
    step: Step, record: Value, child: Sequence[Value], lines: Value, sizes: Words, threads: Value
) -> None:
    """Write all of a record but the arguments."""
    code, config = step.code, step.unit.config
    registers, entry, shared = child[0], child[1], child[2] + sizes[-1]
    warps = _pages(threads, WARP_THREADS)
    most_pages = (1 << image.GRID_COMMAND["shared_pages"]) - 1
    shared_pages = _pages(shared + config.shared_reserved, config.shared_page)
    command: dict[str, Operand] = {
        "opcode": image.Opcode.GRID,
        "version": image.VERSION,
        "launch": record >> gpu.CODE_BLOCK_BYTES.bit_length() - 1 | _pool.DEVICE_LAUNCH,
        "parameters": record + DESCRIPTOR_OFFSET,
        "warps": warps,
        "register_pages": warps * _pages(registers, config.register_page // WARP_THREADS),
        "shared_pages": shared_pages.apply(Opcode.MIN_U, most_pages),
        **dict(zip("xyz", sizes, strict=False)),
    }
    descriptor: dict[str, Operand] = {
        "version": gpu.DESCRIPTOR_VERSION,
        "lines": lines,
        "registers": registers,
        "entry": entry,
        "threads": threads,
        "shared_pages": _pages(shared, config.shared_page),
    }
    words = _packed(code, image.GRID_COMMAND, command) + _packed(code, gpu.DESCRIPTOR, descriptor)
    for at, word in enumerate((*words, *sizes, record + ARGUMENTS_OFFSET)):
        if word.known != 0:  # the pool starts as zeros
            code.emit(Opcode.ST_GLOBAL, record + 4 * at, 0, word)


def _pages(amount: Value, page: int) -> Value:
    return amount + (page - 1) >> int(math.log2(page))


def _packed(code: Builder, fields: image.Format, values: Mapping[str, Operand]) -> list[Value]:
    words, offset = [code.zero] * (sum(fields.values()) // 32), 0
    for name, width in fields.items():
        words[offset // 32] |= code.word(values.get(name, 0)) << offset % 32
        offset += width
    return words


def _launch(step: Step, given: Sequence[Words]) -> Words:
    """The fence lets the child see the record, and all else that its parent has stored."""
    code, pool = step.code, _pool_of(step)
    (buffer, *_), (stream, *_) = given
    record, valid = buffer - ARGUMENTS_OFFSET, buffer.differs(pool.spare + ARGUMENTS_OFFSET)
    kind = stream.equals(_DETACHED_STREAM).choose(Spawn.DETACHED, Spawn.ORDERED)
    kind = stream.equals(_TAIL_STREAM).choose(Spawn.TAIL, kind)
    with code.when(valid):
        if step.unit.config.device_slots:
            code.emit(Opcode.FENCE)
            place = code.lane * (gpu.MAILBOX_BYTES // WARP_THREADS) + pool.address
            code.emit(Opcode.ST_GLOBAL, place, 0, record + kind)
        else:
            code.emit(Opcode.TRAP, 0, Trap.NO_LAUNCHER)
    return _verdict(step, valid, _INVALID_CONFIGURATION)


def _wait(step: Step, _: Sequence[Words]) -> Words:
    """The block stands still from the first fence on, and the second then empties the L1."""
    unit, code = step.unit, step.code
    called = {name for f in unit.functions for one in f.instructions() for name in one.uses()}
    if unit.config.device_slots and _FUNCTIONS["LaunchDeviceV2"] in map(runtime_function, called):
        pool = _pool_of(step)
        lower_lanes = code.emit(Pseudo.SAMPLE, mode=Special.MASK) & ~(-1 << code.lane)
        code.emit(Opcode.ST_GLOBAL, lower_lanes.choose(pool.spare, pool.address), 0, Spawn.WAIT)
        code.emit(Opcode.FENCE)
    code.emit(Opcode.FENCE)
    return ()


def _verdict(step: Step, succeeded: Value, error: int) -> Words:
    last = (step.unit, "error")
    step.code.write(last, succeeded.choose(step.code.read(last), error))
    return (succeeded.choose(0, error),)


def _peek_at_error(step: Step, _: Sequence[Words]) -> Words:
    return (step.code.read((step.unit, "error")),)


def _take_error(step: Step, given: Sequence[Words]) -> Words:
    error = _peek_at_error(step, given)
    step.code.write((step.unit, "error"), step.code.zero)
    return error


def _create(step: Step, given: Sequence[Words]) -> Words:
    """A block's streams are all one, which keeps every order that its events can ask for."""
    code, (low, high, *_) = step.code, given[0]

    def store(space: Space) -> Words:
        for at, word in enumerate((_HANDLE, 0)):
            code.emit(Opcode(Opcode.ST_GLOBAL | space), low + 4 * at, 0, word)
        return ()

    with code.when(exists := (low | high).differs(0)):
        in_each_space(Place(None, low, high), store, 0)
    return _verdict(step, exists, _INVALID_VALUE)


def _succeed(step: Step, _: Sequence[Words]) -> Words:
    return (step.code.zero,)


_FUNCTIONS: Mapping[str, RuntimeFunction] = {
    "GetParameterBufferV2": RuntimeFunction(_parameter_buffer, (8, 12, 12, 4)),
    "LaunchDeviceV2": RuntimeFunction(_launch, (8, 8)),
    "GetLastError": RuntimeFunction(_take_error, ()),
    "PeekAtLastError": RuntimeFunction(_peek_at_error, ()),
    "StreamCreateWithFlags": RuntimeFunction(_create, (8, 4)),
    "EventCreateWithFlags": RuntimeFunction(_create, (8, 4)),
    "StreamDestroy": RuntimeFunction(_succeed, (8,)),
    "EventDestroy": RuntimeFunction(_succeed, (8,)),
    "EventRecord": RuntimeFunction(_succeed, (8, 8)),
    "EventRecordWithFlags": RuntimeFunction(_succeed, (8, 8, 4)),
    "StreamWaitEvent": RuntimeFunction(_succeed, (8, 8, 4)),
}
