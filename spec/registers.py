"""The one description of the scheduler's AXI4-Lite registers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal

from .config import ENGINES, Config
from .image import VERSION

ADDRESS_BITS = 12
IDENTITY = int.from_bytes(b"GLOM", "big")


@dataclass(frozen=True)
class Register:
    """A 32-bit register. `fields` lists names and widths from bit 0; other bits read as zero."""

    offset: int
    access: Literal["r", "w", "rw", "w1c"]
    doc: str
    fields: Mapping[str, int] = field(default_factory=lambda: {"value": 32})
    reset: int = 0


ERRORS: Mapping[str, str] = {
    "bad_command": "a command is unknown, empty, misaligned or out of place, or has no target",
    "bad_shape": "a block can never fit on an SM",
    "bad_graph": "a graph contradicts its command, or a list has an impossible item",
    "underflow": "a node received more updates than it has parents",
    "bad_retire": "a retirement's tag is not that of a running block",
    "block_fault": "a block retired with a status other than zero",
    "read_error": "a memory read failed",
    "write_error": "a memory write failed",
    "stall": "nothing happened for `stall_limit` cycles",
}
"""The bits of the `error` register, from bit 0."""

CYCLE_COUNTERS = (
    "dispatch_cycles",
    "room_cycles",
    "launch_cycles",
    "memory_cycles",
    "buffer_cycles",
    "parent_cycles",
    "drain_cycles",
)
"""Each busy cycle counts in exactly one of these: the first that applies."""

COUNTERS: Mapping[str, str] = {
    "busy_cycles": "Cycles from the doorbell until everything had settled",
    "dispatch_cycles": "Dispatching a block",
    "room_cycles": "Waiting for room on an SM",
    "launch_cycles": "Waiting for a launch",
    "memory_cycles": "Waiting for memory",
    "buffer_cycles": "Waiting for buffer space",
    "parent_cycles": "Waiting for parents",
    "drain_cycles": "Waiting for the last blocks to end",
    "dispatched": "Blocks dispatched",
    "retired": "Blocks retired",
    "read_beats": "Beats read from memory",
    "write_beats": "Beats written to memory",
    "pending_updates": "Updates to nodes beyond the window",
    "spills": "Pending counts spilled to memory",
    "streamed_lists": "Child lists streamed from memory",
    "voided_lists": "Child lists that a full backlog left to their launch's completion",
}

COUNTER_BITS = 48
"""Counters wrap, and the doorbell clears them."""
COUNTER_BASE = 0x100


def counter_registers(counters: Mapping[str, str], base: int) -> dict[str, Register]:
    """A low and a high word for each counter, from offset `base`."""
    registers, high = {}, {"value": COUNTER_BITS - 32}
    for index, (name, doc) in enumerate(counters.items()):
        offset = base + 8 * index
        registers[f"{name}_low"] = Register(offset, "r", doc)
        registers[f"{name}_high"] = Register(offset + 4, "r", "Its high bits", high)
    return registers


_INTERRUPTS = {"done": 1, "error": 1}

REGISTERS: Mapping[str, Register] = {
    "identity": Register(0x00, "r", "`GLOM` in ASCII", reset=IDENTITY),
    "version": Register(0x04, "r", "The memory image's version", {"image": 8}, reset=VERSION),
    "machine": Register(
        0x08,
        "r",
        "What was generated; `engines` bit 0 is DATS, bit 1 BlockMaestro, and bit 2 SEER",
        {"sms": 16, "blocks_per_sm": 8, "engines": 8},
    ),
    "status": Register(
        0x0C, "r", "`ready`: the doorbell may ring", {"ready": 1, "busy": 1, "error": 1}
    ),
    "control": Register(
        0x10, "w", "`restart` drops all work and clears `error`, keeping settings", {"restart": 1}
    ),
    "irq_enable": Register(0x14, "rw", "Which events raise `irq`", _INTERRUPTS, reset=0b10),
    "irq_status": Register(0x18, "w1c", "Events so far; write 1 to clear", _INTERRUPTS),
    "error": Register(0x1C, "r", "The first error's causes", dict.fromkeys(ERRORS, 1)),
    "error_retire": Register(
        0x20, "r", "The retirement behind `bad_retire` or `block_fault`", {"tag": 16, "status": 4}
    ),
    "command_address": Register(0x24, "rw", "Address of the first command, a multiple of 32"),
    "doorbell": Register(0x28, "w", "Run this many commands", {"commands": 27}),
    "launch_latency": Register(0x2C, "rw", "Cycles before each launch"),
    "stall_limit": Register(
        0x30, "rw", "Cycles without progress that count as a stall; 0 is never", reset=0xFFFFFFFF
    ),
    "placement": Register(0x34, "rw", "Round robin, or most room", {"most_room": 1}),
    "level_bound": Register(0x38, "rw", "Levels that may run; 0 is all", {"levels": 16}),
    **counter_registers(COUNTERS, COUNTER_BASE),
}

LAUNCHER_ERRORS: Mapping[str, str] = {
    "bad_spawn": "a spawn is misaligned or from no running block of a grid, or a block retired "
    "while it waited",
    "too_deep": "launches from the device nest deeper than `nesting_depth`",
    "launch_queue_full": "more launches from the device are live than `device_slots`",
    "parents_fill_gpu": "every running block waits for its children, which have no room",
}
"""With a launcher, the bits of `error` that follow `ERRORS`."""

LAUNCHER_COUNTERS: Mapping[str, str] = {
    "device_launches": "Grids launched from the device",
    "device_blocks": "Their blocks that were dispatched",
}

LAUNCHER_REGISTERS: Mapping[str, Register] = {
    "launcher": Register(0x3C, "r", "What the launcher was generated with", {"device_slots": 16}),
    "device_launch_latency": Register(0x40, "rw", "Cycles before each launch from the device"),
    "nesting_depth": Register(
        0x44, "rw", "Levels of launches from the device", {"levels": 8}, reset=24
    ),
    "device_peak": Register(
        0x48, "r", "The most device slots that were live since the doorbell", {"slots": 16}
    ),
    **counter_registers(LAUNCHER_COUNTERS, COUNTER_BASE + 8 * len(COUNTERS)),
}

SEER_ERRORS: Mapping[str, str] = {
    "bad_squash": "a squash is of no speculative block, or one retired before its commit or its "
    "reissue",
}
"""With SEER, the last bits of `error`."""

SEER_COUNTERS: Mapping[str, str] = {
    "speculated": "Blocks that started before their launch led",
    "squashes": "Those that were undone and dispatched again",
    "throttled": "Launches on which the throttle did not let SEER speculate",
}
"""With SEER, the last counters."""


def errors_of(config: Config) -> Mapping[str, str]:
    """The bits of this machine's `error` register."""
    return _optional(config, ERRORS, LAUNCHER_ERRORS, SEER_ERRORS)


def counters_of(config: Config) -> Mapping[str, str]:
    """This machine's counters, in the order of their registers."""
    return _optional(config, COUNTERS, LAUNCHER_COUNTERS, SEER_COUNTERS)


def _optional(config: Config, *parts: Mapping[str, str]) -> Mapping[str, str]:
    present = (True, config.device_slots, "seer" in config.engines)
    return {name: doc for part in compress(parts, present) for name, doc in part.items()}


def registers_of(config: Config) -> Mapping[str, Register]:
    """This machine's registers, by rising offset."""
    registers = {**REGISTERS, **counter_registers(counters_of(config), COUNTER_BASE)}
    registers["error"] = replace(registers["error"], fields=dict.fromkeys(errors_of(config), 1))
    if config.device_slots:
        registers |= LAUNCHER_REGISTERS
        registers["launcher"] = replace(registers["launcher"], reset=config.device_slots)
    return dict(sorted(registers.items(), key=lambda item: item[1].offset))


def machine_value(config: Config) -> int:
    """What the `machine` register reads."""
    engines = sum(1 << ENGINES.index(name) for name in config.engines)
    return config.sms | config.blocks_per_sm << 16 | engines << 24
