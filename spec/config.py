"""The one configuration of a machine, and its presets."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from .errors import InputError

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


def _number(
    default: int, low: int, high: int, doc: str, *, pow2: bool = False, run_time: bool = False
) -> Any:
    limits = {"low": low, "high": high, "pow2": pow2}
    return field(default=default, metadata={"doc": doc, "run_time": run_time, **limits})


def _gpu_size(default: int, low: int, high: int, doc: str) -> Any:
    limits = {"low": low, "high": high, "pow2": True}
    return field(default=default, metadata={"doc": doc, "run_time": False, "gpu": True, **limits})


def _word(choices: tuple[str, ...], doc: str) -> Any:
    return field(default=choices[0], metadata={"doc": doc, "run_time": True, "of": choices})


@dataclass(frozen=True, kw_only=True)
class Config:
    """A machine. Keys marked `run_time` are settings; the others shape the Verilog, and
    those marked `gpu` only that of `gridloom_gpu`.

    Raises `InputError`, naming the key and its value, if the machine is impossible.
    """

    sms: int = _number(16, 1, 256, "SMs")
    blocks_per_sm: int = _number(8, 1, 64, "Blocks that an SM holds at once")
    warps_per_sm: int = _number(64, 1, 255, "Warps that an SM holds at once")
    registers_per_sm: int = _number(65536, 32, 1 << 20, "32-bit registers of an SM")
    register_page: int = _number(256, 32, 4096, "Registers in a page", pow2=True)
    shared_per_sm: int = _number(65536, 0, 1 << 20, "Bytes of shared memory of an SM")
    shared_page: int = _number(256, 16, 16384, "Bytes in a page of shared memory", pow2=True)
    shared_reserved: int = _number(
        0, 0, 16384, "Shared bytes that each block takes beyond its request", run_time=True
    )
    threads_per_block: int = _number(1024, 32, 2048, "Threads of the largest block", run_time=True)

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
    read_beats: int = _number(128, 1, 1024, "16-byte beats in flight at which burst reads pause")
    command_slots: int = _number(8, 1, 256, "Commands read ahead in each queue", pow2=True)
    node_slots: int = _number(1024, 4, 16384, "Nodes in the DATS window", pow2=True)
    edge_slots: int = _number(4096, 8, 65536, "Edges in the local edge array", pow2=True)
    insertion_slots: int = _number(256, 4, 2048, "Records in the node insertion buffer", pow2=True)
    pending_slots: int = _number(1024, 2, 16384, "Entries of the pending update buffer", pow2=True)
    stream_slots: int = _number(256, 8, 4096, "Edges buffered from streamed lists", pow2=True)
    spill_slots: int = _number(128, 2, 1024, "Scratch counters being read at once", pow2=True)
    queues: int = _number(8, 2, 32, "Command queues, for streams", pow2=True)
    launch_slots: int = _number(8, 2, 32, "Launches that are live at once", pow2=True)
    scan_slots: int = _number(128, 8, 512, "Parent counters of each live launch", pow2=True)
    counter_slots: int = _number(2048, 8, 65536, "Parent counters in the cache", pow2=True)
    counter_line: int = _number(256, 4, 1024, "Parent counters in a line of the cache", pow2=True)
    list_slots: int = _number(512, 2, 16384, "Lines of the dependency list buffer", pow2=True)
    fetch_slots: int = _number(64, 2, 256, "Missed lines of lists being read at once", pow2=True)
    backlog_slots: int = _number(256, 8, 16384, "Retired parents awaiting their turn", pow2=True)
    device_slots: int = _number(
        0, 0, 16384, "Live launches from the device; 0 generates no launcher", pow2=True
    )

    lanes: int = _gpu_size(32, 1, 256, "Thread instructions that an SM issues in a cycle")
    scoreboard_slots: int = _gpu_size(8, 2, 16, "Results that a warp can have under way")
    access_slots: int = _gpu_size(256, 8, 1024, "Passes of an SM under way to global memory")
    l1_bytes: int = _gpu_size(8192, 256, 65536, "An SM's L1 data cache")
    code_cache_bytes: int = _gpu_size(8192, 512, 65536, "An SM's cache of code and descriptors")
    local_per_thread: int = _gpu_size(4096, 16, 65536, "Bytes of local memory of a thread")
    signature_slots: int = _gpu_size(
        2048, 4, 16384, "Entries of each of SEER's signatures in an SM"
    )
    watch_slots: int = _gpu_size(256, 2, 4096, "Speculative reads of an SM that await their check")

    launch_cycles: int = _number(1860, 0, (1 << 32) - 1, "Latency of a launch", run_time=True)
    device_launch_cycles: int = _number(
        12549, 0, (1 << 32) - 1, "Latency of a launch from the device", run_time=True
    )
    nesting_depth: int = _number(24, 1, 255, "Levels of launches from the device", run_time=True)
    memory_latency: int = _number(200, 1, 1 << 20, "Latency of a memory access", run_time=True)
    alu_latency: int = _number(4, 1, 4096, "Latency of simple arithmetic", run_time=True)
    slow_latency: int = _number(
        32, 1, 4096, "Latency of division, roots, approximations and f64", run_time=True
    )
    shared_latency: int = _number(23, 1, 4096, "Latency of shared memory", run_time=True)
    timing: str = _word(TIMINGS, "How blocks are timed; the next seven keys are for `pipeline`")
    float_latency: int = _number(9, 1, 4096, "Latency of floats and products", run_time=True)
    branch_latency: int = _number(10, 1, 4096, "Latency of a branch or barrier", run_time=True)
    cache_latency: int = _number(13, 1, 4096, "Latency of a hit in the L1", run_time=True)
    bus_latency: int = _number(15, 1, 4096, "What an SM adds to `memory_latency`", run_time=True)
    atomic_cycles: int = _number(4, 1, 4096, "Cycles of a thread's atomic", run_time=True)
    block_cycles: int = _number(24, 1, 4096, "Cycles to start and end a block", run_time=True)
    warp_cycles: int = _number(3, 1, 4096, "What each of its warps adds to those", run_time=True)
    link_latency: int = _number(4000, 1, 1 << 24, "Latency of a copy over the link", run_time=True)
    link_bandwidth: int = _number(28, 1, 1 << 20, "Bytes a cycle over the link", run_time=True)
    managed_page: int = _number(
        0,
        0,
        1 << 21,
        "Bytes of managed memory that an RTL SM's first touch brings over the link; 0 is free",
        pow2=True,
        run_time=True,
    )
    copy_bandwidth: int = _number(
        128, 1, 1 << 20, "Bytes a cycle of a memset or a copy in the device", run_time=True
    )
    level_bound: int = _number(
        0, 0, 65535, "Levels that may run, from the lowest unfinished one; 0 is all", run_time=True
    )
    window: int = _number(4, 1, 32, "Launches of a stream that are live at once", run_time=True)
    priority: str = _word(PRIORITIES, "Whose ready blocks go first in a stream")
    encoding: str = _word(ENCODINGS, "Whether `maestro` uses patterns, or plain lists alone")
    overflow: str = _word(OVERFLOWS, "Whether a full backlog drops a list or holds up retirement")
    hazards: str = _word(HAZARDS, "Which a program's graph has; the last two are for study")
    predictor: str = field(
        default="trained",
        metadata={
            "doc": "SEER's weights: `trained`, `always_safe`, `neighbours`, `random` or a file",
            "run_time": True,
        },
    )
    throttle: str = _word(THROTTLES, "Whether SEER rests where its blocks are mostly squashed")
    placement: str = _word(PLACEMENTS, "How a block's SM is chosen")
    warp_scheduler: str = _word(WARP_SCHEDULERS, "Which eligible warp an RTL SM issues")

    def __post_init__(self) -> None:
        for key in fields(self):
            object.__setattr__(self, key.name, _checked(key, getattr(self, key.name)))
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


def _checked(key: Field[Any], value: Any) -> object:
    rules = key.metadata
    if key.name == "engines":
        names = value.split(",") if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            raise InputError(f"engines = {value!r} must be a list of names")
        chosen = {_choice(key, name) for name in names if name != ""}
        return tuple(name for name in ENGINES if name in chosen)
    if key.name == "tie_order":
        sms = value.split(",") if isinstance(value, str) else value
        if isinstance(sms, list | tuple) and all(str(sm).strip().isdecimal() for sm in sms):
            return tuple(map(int, sms))
    if key.name == "predictor":
        if not isinstance(value, str | os.PathLike) or not str(value).strip():
            raise InputError(
                f"predictor = {value!r} must be a predictor's name, or a file of weights"
            )
        return str(value)
    if "of" in rules:
        return _choice(key, value)
    try:
        number = int(value) if isinstance(value, str) else value.__index__()
    except (ValueError, AttributeError):
        number = None
    if number is None or isinstance(value, bool):
        raise InputError(f"{key.name} = {value!r} must be a whole number")
    if not rules["low"] <= number <= rules["high"]:
        raise InputError(f"{key.name} = {number} must be from {rules['low']} to {rules['high']}")
    if rules["pow2"] and number & (number - 1):
        raise InputError(f"{key.name} = {number} must be a power of two")
    return number


def _choice(key: Field[Any], value: object) -> str:
    name = str(value).strip().lower()
    if name not in key.metadata["of"]:
        raise InputError(f"{key.name}: '{value}' is not one of {', '.join(key.metadata['of'])}")
    return name


# 5 us a launch at 1,417 MHz. Each of the paper's buffers has 896 entries, and these have 1,024.
_BLOCKMAESTRO = Config(
    sms=28,
    blocks_per_sm=32,
    shared_per_sm=98304,
    list_slots=1024,
    backlog_slots=1024,
    launch_cycles=7085,
    lanes=128,
)

PRESETS: Mapping[str, Config] = {
    "default": Config(),
    # 30 us a launch at 700 MHz.
    "wireframe": Config(
        sms=15,
        warps_per_sm=48,
        registers_per_sm=32768,
        shared_per_sm=49152,
        node_slots=128,
        edge_slots=512,
        insertion_slots=16,
        pending_slots=64,
        launch_cycles=21000,
    ),
    "blockmaestro": _BLOCKMAESTRO,
    "blockmaestro_lean": replace(
        _BLOCKMAESTRO,
        queues=4,
        scan_slots=32,
        counter_slots=512,
        counter_line=128,
        list_slots=64,
        fetch_slots=16,
        backlog_slots=256,
    ),
    "h100": Config(
        sms=132,
        blocks_per_sm=32,
        shared_per_sm=233472,
        shared_page=128,
        shared_reserved=1024,
        placement="most_room",
        node_slots=16384,
        edge_slots=65536,
        pending_slots=4096,
        scan_slots=512,
        counter_slots=16384,
        list_slots=4096,
        backlog_slots=8192,
        lanes=128,
        copy_bandwidth=762,
    ),
    "small": Config(
        sms=2,
        warps_per_sm=16,
        registers_per_sm=32768,
        shared_per_sm=49152,
        threads_per_block=512,
        lanes=8,
        timing="pipeline",
        shared_latency=11,
    ),
    "fpga": Config(
        sms=2,
        blocks_per_sm=4,
        warps_per_sm=8,
        registers_per_sm=4096,
        shared_per_sm=12288,
        shared_page=512,
        threads_per_block=256,
        read_beats=32,
        command_slots=4,
        node_slots=64,
        edge_slots=256,
        insertion_slots=16,
        pending_slots=64,
        stream_slots=16,
        spill_slots=8,
        queues=2,
        launch_slots=4,
        scan_slots=16,
        counter_slots=128,
        counter_line=32,
        list_slots=16,
        fetch_slots=8,
        backlog_slots=32,
        lanes=4,
        scoreboard_slots=4,
        l1_bytes=2048,
        local_per_thread=1024,
        timing="pipeline",
        shared_latency=11,
    ),
}
