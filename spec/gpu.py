"""What `gridloom_gpu` adds to the scheduler: descriptors, faults, registers and limits."""

from collections.abc import Mapping
from enum import IntEnum

from .config import WARP_THREADS, Config
from .errors import InputError
from .image import Format
from .isa import INSTRUCTION_BYTES, PC_BITS
from .registers import Register, counter_registers

DESCRIPTOR_VERSION = 1

DESCRIPTOR: Format = {
    "version": 8,
    "lines": 4,
    "reserved_lines": 4,
    "registers": 6,
    "reserved_registers": 10,
    "entry": PC_BITS,
    "reserved_entry": 32 - PC_BITS,
    "threads": 12,
    "shared_pages": 12,
    "reserved": 8 + 32,
}
"""The line at a launch's `parameters` address. `lines` more follow it, and are constants 4 on.

Constants 0 to 2 are the block's x, y and z, and constant 3 is that address. Each thread has
`registers` registers and starts at instruction `entry`.
"""

TRANSFER = 1
"""With this bit in its `parameters`, a block goes to the host link instead of its SM."""

CODE_ALIGNMENT = INSTRUCTION_BYTES << PC_BITS
CODE_BLOCK_BYTES = 256
"""Code and descriptors are read in aligned blocks of this size, all of which must be readable."""
WINDOW_BYTES = 256
"""The grain of `data_first` and `data_last`."""


class Fault(IntEnum):
    """The status with which a block retires. Any but 0 stops the GPU with `block_fault`."""

    ILLEGAL_INSTRUCTION = 1
    WILD_ADDRESS = 2
    MISALIGNED_ADDRESS = 3
    BARRIER_DEADLOCK = 4
    TRAP = 5
    BAD_DESCRIPTOR = 6


WARP_STATES: Mapping[str, str] = {
    "eligible": "Could issue",
    "busy_unit": "Ready, but the lanes or the load-store unit are busy",
    "memory": "Waiting for global or local memory, or for a fence",
    "scoreboard": "Waiting for another result",
    "fetch": "Waiting for its next instruction, or for a branch",
    "barrier": "Waiting at a barrier",
    "no_work": "Holding no running warp",
}
"""In each busy cycle, each warp slot of each SM counts in exactly one of these."""

GPU_COUNTERS: Mapping[str, str] = {"instructions": "Warp instructions issued", **WARP_STATES}
GPU_PAGE = 0x800

GPU_REGISTERS: Mapping[str, Register] = {
    "sm": Register(0x800, "r", "What each SM was generated with", {"lanes": 8, "warps": 8}),
    "code_address": Register(0x804, "rw", "Address of instruction 0; its low 21 bits are ignored"),
    "local_address": Register(
        0x808, "rw", "Address of local memory; the bits below its size are ignored"
    ),
    "data_first": Register(0x80C, "rw", "An address in the first 256 bytes that kernels may use"),
    "data_last": Register(0x810, "rw", "An address in the last 256", reset=0xFFFFFFFF),
    "warp_scheduler": Register(
        0x814, "rw", "Greedy then oldest, or loose round robin", {"round_robin": 1}
    ),
    "fault": Register(0x818, "r", "The first block fault; 0 if none", {"status": 8, "sm": 8}),
    "fault_pc": Register(0x81C, "r", "Its instruction", {"value": PC_BITS}),
    "fault_launch": Register(0x820, "r", "Its block's launch"),
    "fault_x": Register(0x824, "r", "Its block's x"),
    "fault_yz": Register(0x828, "r", "Its block's y and z", {"y": 16, "z": 16}),
    **counter_registers(GPU_COUNTERS, 0x900),
}

MAILBOX_BYTES = 16 * WARP_THREADS
"""A word that a thread stores at `mailbox_address` + 16 * its lane is a spawn of its block: the
address of a `GRID` command, plus a `spec.nesting.Spawn`. A fence must come before it, and after a
`WAIT`. The mailbox is also memory, in the data window."""
MAILBOX_OPEN = 1
"""With this bit in `mailbox_address`, stores there are spawns."""

MAILBOX_REGISTERS: Mapping[str, Register] = {
    "mailbox_address": Register(
        0x82C, "rw", "Address of the mailbox, a multiple of 512, plus 1 to open it"
    ),
}
"""What a GPU with a launcher adds."""

_MOST = {"sms": 64, "warps_per_sm": 64, "lanes": WARP_THREADS}
_LARGEST_LOCAL = 1 << 30


def gpu_registers_of(config: Config) -> Mapping[str, Register]:
    """The registers that this GPU has beside its scheduler's."""
    return {**GPU_REGISTERS, **MAILBOX_REGISTERS} if config.device_slots else GPU_REGISTERS


def index_bits(count: int) -> int:
    """The width of a field that numbers so many things."""
    return max(1, (count - 1).bit_length())


def local_bytes(config: Config) -> int:
    """The size of all local memory, to which it is aligned."""
    slots = 1 << index_bits(config.sms) + index_bits(config.warps_per_sm)
    return slots * WARP_THREADS * config.local_per_thread


def check_gpu(config: Config) -> None:
    """Refuse a machine that `gridloom_gpu` cannot be, with an `InputError` that names the key."""
    least = {
        "lanes": 4,
        "warps_per_sm": 2,
        "shared_page": 4 * config.lanes,
        "shared_per_sm": config.shared_page,
        "registers_per_sm": max(config.register_page, 8 * WARP_THREADS),
    }
    for key, limit in _MOST.items():
        if (value := getattr(config, key)) > limit:
            raise InputError(f"{key} = {value} must be at most {limit} on the RTL GPU")
    for key, limit in least.items():
        if (value := getattr(config, key)) < limit:
            raise InputError(f"{key} = {value} must be at least {limit} on the RTL GPU")
    if local_bytes(config) > _LARGEST_LOCAL:
        raise InputError(
            f"local_per_thread = {config.local_per_thread} makes {local_bytes(config):,} bytes of "
            f"local memory, and the RTL GPU has room for {_LARGEST_LOCAL:,}"
        )
