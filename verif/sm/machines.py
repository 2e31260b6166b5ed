"""Configurations that the benches of the SM and of the GPU share."""

from ...spec.config import PRESETS, WARP_THREADS, Config
from ...spec.errors import InputError
from ...spec.gpu import check_gpu, index_bits
from ..lockstep import Bench
from ..scheduler.machines import TINY
from .writer import REGISTERS

NARROW = TINY.updated(
    {
        "sms": 2,
        "blocks_per_sm": 3,
        "warps_per_sm": 5,
        "registers_per_sm": 2560,
        "register_page": 128,
        "shared_per_sm": 1280,
        "shared_page": 128,
        "lanes": 4,
        "scoreboard_slots": 2,
        "access_slots": 8,
        "l1_bytes": 256,
        "code_cache_bytes": 1024,
        "local_per_thread": 16,
    }
)
"""The fewest lanes, with sizes that are no powers of two and buffers that any program fills."""

WIDE = NARROW.updated(
    {"lanes": 32, "scoreboard_slots": 4, "code_cache_bytes": 512, "register_page": 32}
    | {"warps_per_sm": 8, "registers_per_sm": 4096, "local_per_thread": 64}
)
"""A whole warp in a beat, an L1 of two sets, and the smallest code cache."""

NESTING = NARROW.updated({"device_slots": 8})
"""With a launcher and a mailbox."""

SEER = {"engines": "dats,maestro,seer"}

SPECULATING = {
    "seer": NARROW.updated(SEER | {"signature_slots": 64, "watch_slots": 2}),
    "wide_seer": WIDE.updated(
        SEER
        | {"signature_slots": 256, "watch_slots": 2, "device_slots": 8, "code_cache_bytes": 2048}
    ),
}
"""With SEER: signatures in which rows collide, and a queue of checks that overflows. One has a
launcher too, and a code cache large enough for a block to get anywhere within an episode."""

MACHINES = {"narrow": NARROW, "wide": WIDE, "fpga": PRESETS["fpga"], "small": PRESETS["small"]}


class GpuPartBench(Bench):
    """A bench of a unit that only a machine which can be a GPU has."""

    cases = MACHINES

    @classmethod
    def check(cls, config: Config) -> None:
        check_gpu(config)


class SpeculationBench(GpuPartBench):
    """A bench of a unit that only a GPU with SEER has."""

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        if "seer" not in config.engines:
            raise InputError("engines lacks 'seer'")


def row_bits(config: Config) -> int:
    return 32 - index_bits(4 * config.lanes)


def check_programs_fit(config: Config) -> None:
    """Refuse a machine whose SM cannot hold one warp of a random program."""
    check_gpu(config)
    least = {"registers_per_sm": REGISTERS * WARP_THREADS, "shared_per_sm": 4 * WARP_THREADS}
    for key, limit in least.items():
        if (value := getattr(config, key)) < limit:
            raise InputError(f"{key} = {value} must be at least {limit} for the bench's programs")
