"""The hardware that the soak builds, and the settings under which it runs it."""

from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from ....spec.config import ENGINES, PRESETS, Config
from ...sim.machines import LEAST, NESTING, SMALLEST, SPECULATING, settings
from .draws import pick, sized

_FIXED = {
    "smallest": SMALLEST,
    "least": LEAST,
    "least_launcher": NESTING,
    "least_seer": SPECULATING,
    **{name: config for name, config in PRESETS.items() if name != "small"},
    "default_all": Config(engines=ENGINES, device_slots=2048),
}
_DRAWN = (
    *[(("dats",), False), (("maestro",), False), (("maestro", "seer"), False)] * 2,
    *[(("dats", "maestro"), False), (ENGINES, False)] * 2,
    *[(("dats",), True), (("maestro",), True), (ENGINES, True)],
)
"""The engines of each random machine, and whether it has a launcher."""

_BUFFERS = {
    "command_slots": 16,
    "node_slots": 2048,
    "edge_slots": 4096,
    "insertion_slots": 256,
    "pending_slots": 512,
    "stream_slots": 256,
    "spill_slots": 128,
    "queues": 8,
    "launch_slots": 16,
    "scan_slots": 128,
    "counter_slots": 2048,
    "counter_line": 128,
    "list_slots": 256,
    "fetch_slots": 64,
    "backlog_slots": 512,
}
"""The most that is drawn for each. The presets have the larger ones."""


@cache
def machines(seed: int) -> dict[str, Config]:
    """By name: the smallest legal machines, the presets, and random ones."""
    return _FIXED | {
        f"random_{number}": _drawn(np.random.default_rng([seed, number]), *kind)
        for number, kind in enumerate(_DRAWN)
    }


def _drawn(rng: Generator, engines: tuple[str, ...], launcher: bool) -> Config:
    least = {key.name: key.metadata.get("low", 1) for key in fields(Config)}
    keys: dict[str, Any] = {
        name: _power_above(sized(rng, least[name] / 2 + 0.5, most - 1), least[name])
        for name, most in _BUFFERS.items()
    }
    keys["counter_line"] = max(keys["counter_line"], keys["scan_slots"] // 2)
    keys["counter_slots"] = max(keys["counter_slots"], 2 * keys["counter_line"])
    keys["backlog_slots"] = _power_above(keys["fetch_slots"] + 6, keys["backlog_slots"])
    sms = sized(rng, 2, 24)
    orders: list[Any] = ["ascending", "even_odd", tuple(rng.permutation(sms).tolist())]
    return Config(
        engines=engines,
        sms=sms,
        blocks_per_sm=sized(rng, 1, 20),
        warps_per_sm=pick(rng, (24, 48, 64, 255)),
        registers_per_sm=pick(rng, (16384, 24576, 65536)),
        shared_per_sm=pick(rng, (12288, 49152, 98304)),
        tie_order=pick(rng, orders),
        read_beats=sized(rng, 2, 256),
        device_slots=launcher << int(rng.integers(4, 10)),
        window=1,
        **keys,
    )


def _power_above(number: int, least: int) -> int:
    return max(1 << (number - 1).bit_length(), least)


def with_settings(machine: Config, rng: Generator) -> Config:
    """The machine with random values of the run-time keys."""
    seed = int(rng.integers(1 << 32))
    return machine.updated(
        settings(seed)
        | {
            "window": min(pick(rng, (1, 2, 2, 3, 4, 4, 8, 32)), machine.launch_slots),
            "launch_cycles": pick(rng, (0, sized(rng, 1, 30_000))),
            "device_launch_cycles": pick(rng, (0, sized(rng, 1, 30_000))),
            "memory_latency": sized(rng, 1, 600),
            "link_latency": sized(rng, 1, 4000),
            "predictor": pick(rng, ("always_safe", "neighbours", "trained", f"random:{seed}")),
            "throttle": pick(rng, ("on", "off")),
        }
    )
