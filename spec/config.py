"""The one configuration of a machine, and its presets."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ._keys import checked, gpu_size, number, word
from ._presets import PRESET_KEYS
from .errors import InputError

__all__ = ["PRESETS", "Config"]

ENGINES = ("dats", "maestro", "seer")
PRIORITIES = ("producer", "consumer")
OVERFLOWS = ("void", "stall")
ENCODINGS = ("patterns", "lists")
HAZARDS = ("all", "adjacent_raw", "oracle")
THROTTLES = ("on", "off")
PLACEMENTS = ("round_robin", "most_room")
TIE_ORDERS = ("ascending", "even_odd")
WARP_SCHEDULERS = ("greedy_oldest", "round_robin")
TIMINGS = ("simple", "pipeline")
TOPS = ("scheduler", "gpu")
WARP_THREADS = 32
_PRESET_OF_SM = {"timed": "default", "rtl": "small"}


@dataclass(frozen=True, kw_only=True)
class Config:
    """A machine. Keys marked `run_time` are settings; the others shape the Verilog, and
    those marked `gpu` only that of `gridloom_gpu`.

    Raises `InputError`, naming the key and its value, if the machine is impossible.
    """

    sms: int = number(16, 1, 256, "SMs")
    blocks_per_sm: int = number(8, 1, 64, "Blocks that an SM holds at once")
    warps_per_sm: int = number(64, 1, 255, "Warps that an SM holds at once")
    registers_per_sm: int = number(65536, 32, 1 << 20, "32-bit registers of an SM")
    register_page: int = number(256, 32, 4096, "Registers in a page", pow2=True)
    shared_per_sm: int = number(65536, 0, 1 << 20, "Bytes of shared memory of an SM")
    shared_page: int = number(256, 16, 16384, "Bytes in a page of shared memory", pow2=True)
    shared_reserved: int = number(
        0, 0, 16384, "Shared bytes that each block takes beyond its request", run_time=True
    )
    threads_per_block: int = number(1024, 32, 2048, "Threads of the largest block", run_time=True)

    engines: tuple[str, ...] = field(
        default=("dats", "maestro"),
        metadata={"doc": "Dependency engines to generate", "run_time": False, "of": ENGINES},
    )
    tie_order: str | tuple[int, ...] = field(
        default="ascending",
        metadata={
            "doc": "The order of SMs for ties and for round robin; or a list of all SMs",
            "run_time": False,
            "of": TIE_ORDERS,
        },
    )
    read_beats: int = number(128, 1, 1024, "16-byte beats in flight at which burst reads pause")
    command_slots: int = number(8, 1, 256, "Commands read ahead in each queue", pow2=True)
    node_slots: int = number(1024, 4, 16384, "Nodes in the DATS window", pow2=True)
    edge_slots: int = number(4096, 8, 65536, "Edges in the local edge array", pow2=True)
    insertion_slots: int = number(256, 4, 2048, "Records in the node insertion buffer", pow2=True)
    pending_slots: int = number(1024, 2, 16384, "Entries of the pending update buffer", pow2=True)
    stream_slots: int = number(256, 8, 4096, "Edges buffered from streamed lists", pow2=True)
    spill_slots: int = number(128, 2, 1024, "Scratch counters being read at once", pow2=True)
    queues: int = number(8, 2, 32, "Command queues, for streams", pow2=True)
    launch_slots: int = number(8, 2, 32, "Launches that are live at once", pow2=True)
    scan_slots: int = number(128, 8, 512, "Parent counters of each live launch", pow2=True)
    counter_slots: int = number(2048, 8, 65536, "Parent counters in the cache", pow2=True)
    counter_line: int = number(256, 4, 1024, "Parent counters in a line of the cache", pow2=True)
    list_slots: int = number(512, 2, 16384, "Lines of the dependency list buffer", pow2=True)
    fetch_slots: int = number(64, 2, 256, "Missed lines of lists being read at once", pow2=True)
    backlog_slots: int = number(256, 8, 16384, "Retired parents awaiting their turn", pow2=True)
    device_slots: int = number(
        0, 0, 16384, "Live launches from the device; 0 generates no launcher", pow2=True
    )

    lanes: int = gpu_size(32, 1, 256, "Thread instructions that an SM issues in a cycle")
    scoreboard_slots: int = gpu_size(8, 2, 16, "Results that a warp can have under way")
    access_slots: int = gpu_size(256, 8, 1024, "Passes of an SM under way to global memory")
    l1_bytes: int = gpu_size(8192, 256, 65536, "An SM's L1 data cache")
    code_cache_bytes: int = gpu_size(8192, 512, 65536, "An SM's cache of code and descriptors")
    local_per_thread: int = gpu_size(4096, 16, 65536, "Bytes of local memory of a thread")
    signature_slots: int = gpu_size(2048, 4, 16384, "Entries of each of SEER's signatures in an SM")
    watch_slots: int = gpu_size(256, 2, 4096, "Speculative reads of an SM that await their check")

    launch_cycles: int = number(1860, 0, (1 << 32) - 1, "Latency of a launch", run_time=True)
    device_launch_cycles: int = number(
        12549, 0, (1 << 32) - 1, "Latency of a launch from the device", run_time=True
    )
    nesting_depth: int = number(24, 1, 255, "Levels of launches from the device", run_time=True)
    memory_latency: int = number(200, 1, 1 << 20, "Latency of a memory access", run_time=True)
    alu_latency: int = number(4, 1, 4096, "Latency of simple arithmetic", run_time=True)
    slow_latency: int = number(
        32, 1, 4096, "Latency of division, roots, approximations and f64", run_time=True
    )
    shared_latency: int = number(23, 1, 4096, "Latency of shared memory", run_time=True)
    timing: str = word(TIMINGS, "How blocks are timed; the next seven keys are for `pipeline`")
    float_latency: int = number(9, 1, 4096, "Latency of floats and products", run_time=True)
    branch_latency: int = number(10, 1, 4096, "Latency of a branch or barrier", run_time=True)
    cache_latency: int = number(13, 1, 4096, "Latency of a hit in the L1", run_time=True)
    bus_latency: int = number(15, 1, 4096, "What an SM adds to `memory_latency`", run_time=True)
    atomic_cycles: int = number(4, 1, 4096, "Cycles of a thread's atomic", run_time=True)
    block_cycles: int = number(24, 1, 4096, "Cycles to start and end a block", run_time=True)
    warp_cycles: int = number(3, 1, 4096, "What each of its warps adds to those", run_time=True)
    link_latency: int = number(4000, 1, 1 << 24, "Latency of a copy over the link", run_time=True)
    link_bandwidth: int = number(28, 1, 1 << 20, "Bytes a cycle over the link", run_time=True)
    managed_page: int = number(
        0,
        0,
        1 << 21,
        "Bytes of managed memory that an RTL SM's first touch brings over the link; 0 is free",
        pow2=True,
        run_time=True,
    )
    copy_bandwidth: int = number(
        128, 1, 1 << 20, "Bytes a cycle of a memset or a copy in the device", run_time=True
    )
    level_bound: int = number(
        0, 0, 65535, "Levels that may run, from the lowest unfinished one; 0 is all", run_time=True
    )
    window: int = number(4, 1, 32, "Launches of a stream that are live at once", run_time=True)
    priority: str = word(PRIORITIES, "Whose ready blocks go first in a stream")
    encoding: str = word(ENCODINGS, "Whether `maestro` uses patterns, or plain lists alone")
    overflow: str = word(OVERFLOWS, "Whether a full backlog drops a list or holds up retirement")
    hazards: str = word(HAZARDS, "Which a program's graph has; the last two are for study")
    predictor: str = field(
        default="trained",
        metadata={
            "doc": "SEER's weights: `trained`, `always_safe`, `neighbours`, `random` or a file",
            "run_time": True,
        },
    )
    throttle: str = word(THROTTLES, "Whether SEER rests where its blocks are mostly squashed")
    placement: str = word(PLACEMENTS, "How a block's SM is chosen")
    warp_scheduler: str = word(WARP_SCHEDULERS, "Which eligible warp an RTL SM issues")

    def __post_init__(self) -> None:
        for key in fields(self):
            object.__setattr__(self, key.name, checked(key, getattr(self, key.name)))
        for total, page, most in (
            ("registers_per_sm", "register_page", 4095),
            ("shared_per_sm", "shared_page", 4095),
        ):
            pages, rest = divmod(getattr(self, total), getattr(self, page))
            if rest or pages > most:
                raise InputError(
                    f"{total} = {getattr(self, total)} must be a whole number of pages, at most "
                    f"{most}, of {page} = {getattr(self, page)}"
                )
        for name, least, why in (
            ("launch_slots", self.window, "window"),
            ("counter_line", self.scan_slots // 2, "half of scan_slots"),
            ("counter_slots", 2 * self.counter_line, "two of counter_line"),
            ("backlog_slots", self.fetch_slots + 6, "fetch_slots + 6"),
        ):
            if getattr(self, name) < least:
                raise InputError(f"{name} = {getattr(self, name)} must be at least {why}, {least}")
        if "seer" in self.engines and "maestro" not in self.engines:
            raise InputError(f"engines = '{','.join(self.engines)}' needs 'maestro' too")
        if not isinstance(self.tie_order, str) and sorted(self.tie_order) != list(range(self.sms)):
            raise InputError(
                f"tie_order = {list(self.ties)} must name each SM from 0 to {self.sms - 1} once"
            )

    @property
    def ties(self) -> tuple[int, ...]:
        """The SMs in the order in which they win ties."""
        if not isinstance(self.tie_order, str):
            return self.tie_order
        return tuple(
            sorted(range(self.sms), key=lambda sm: self.tie_order == "even_odd" and sm % 2)
        )

    @property
    def slots(self) -> int:
        """Blocks that the whole machine holds at once."""
        return self.sms * self.blocks_per_sm

    def updated(self, values: Mapping[str, object]) -> "Config":
        """A copy with some keys changed. Values may be text, as on a command line."""
        for name in values:
            check_key(name)
        changes: dict[str, Any] = dict(values)
        return replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        """Every key, with values that JSON and TOML can hold."""
        values = {key.name: getattr(self, key.name) for key in fields(self)}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def hardware(self, top: str = "scheduler") -> dict[str, Any]:
        """The keys that shape a top's Verilog."""
        values = self.as_dict()
        return {
            key.name: values[key.name]
            for key in fields(self)
            if not key.metadata["run_time"] and (top == "gpu" or "gpu" not in key.metadata)
        }


def check_key(name: str) -> None:
    """Refuse a name that is not a key of `Config`, suggesting the nearest."""
    names = [key.name for key in fields(Config)]
    if name not in names:
        near = difflib.get_close_matches(name.lower(), names, n=1)
        hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(names)}"
        raise InputError(f"unknown configuration key '{name}'; {hint}")


PRESETS: Mapping[str, Config] = {name: Config(**keys) for name, keys in PRESET_KEYS.items()}


def usual_preset(sm: str) -> str:
    """The preset for SMs that are "timed" or "rtl", where none is given."""
    if sm not in _PRESET_OF_SM:
        raise InputError(f"sm '{sm}' is not one of {', '.join(_PRESET_OF_SM)}")
    return _PRESET_OF_SM[sm]
