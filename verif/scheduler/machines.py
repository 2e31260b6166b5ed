"""Configurations and block shapes that the scheduler's benches share."""

from random import Random

from ...golden.model import Record
from ...golden.scheduler.shapes import SHAPE_FIELDS
from ...spec.config import ENGINES, Config
from ...spec.errors import InputError
from ...spec.resources import capacity
from ..sizes import LEAST_MAESTRO

SMALLEST = Config(
    sms=1,
    blocks_per_sm=1,
    warps_per_sm=1,
    registers_per_sm=256,
    shared_per_sm=0,
    engines=(),
    read_beats=1,
    command_slots=1,
)
"""Every size at its least, and no engine."""

TINY = Config(
    sms=3,
    blocks_per_sm=3,
    warps_per_sm=7,
    registers_per_sm=4096,
    shared_per_sm=1280,
    read_beats=6,
    command_slots=2,
    node_slots=8,
    edge_slots=16,
    insertion_slots=4,
    pending_slots=2,
    stream_slots=8,
    spill_slots=2,
    queues=4,
    launch_slots=4,
    **LEAST_MAESTRO,
)
"""Sizes that are no powers of two where that is allowed, and buffers that any graph overflows."""

MACHINES = {"smallest": SMALLEST, "tiny": TINY, "ordinary": Config()}

FEWEST_QUEUES = TINY.updated(
    {"engines": "maestro", "queues": 2, "launch_slots": 2, "window": 2, "command_slots": 1}
)
"""BlockMaestro alone, with each of its sizes at its least."""

QUEUED = {"smallest": FEWEST_QUEUES, "ordinary": Config()}
"""The cases of the command queues."""

UNQUEUED = {
    "smallest": SMALLEST,
    "tiny": TINY.updated({"engines": "dats"}),
    "ordinary": Config(engines=("dats",)),
}
"""The cases of the units that exist only without BlockMaestro."""

EACH_ENGINE = {
    "smallest": SMALLEST,
    "dats": UNQUEUED["tiny"],
    "maestro": FEWEST_QUEUES,
    "tiny": TINY,
}
"""No engine, each alone, and both."""

LAUNCHERS = {
    "smallest": SMALLEST.updated({"device_slots": 1}),
    "plain": TINY.updated({"engines": "", "device_slots": 4, "command_slots": 1}),
    "tiny": TINY.updated({"device_slots": 8}),
    "ordinary": Config(device_slots=256),
}
"""The cases of the launcher."""

WITH_LAUNCHER = {
    "launcher": LAUNCHERS["plain"],
    "dats_launcher": UNQUEUED["tiny"].updated({"device_slots": 16}),
    "tiny_launcher": LAUNCHERS["tiny"],
}
"""With no engine, with DATS and with both."""

SPECULATING = {
    "smallest": FEWEST_QUEUES.updated({"engines": "maestro,seer", "sms": 1, "blocks_per_sm": 1}),
    "tiny": TINY.updated({"engines": "maestro,seer"}),
    "ordinary": Config(engines=ENGINES),
}
"""The cases of SEER's units."""

SEQUENCED = {**QUEUED, "seer": SPECULATING["tiny"]}
"""The cases of those units of the command queues that SEER changes."""

WITH_SEER = {
    "seer": SPECULATING["tiny"],
    "seer_launcher": LAUNCHERS["tiny"].updated({"engines": ENGINES}),
}
"""With only BlockMaestro, and with everything."""


def check_launcher(config: Config) -> None:
    if not config.device_slots:
        raise InputError("device_slots = 0 generates no launcher")


def without_launcher(config: Config) -> str | None:
    """The waiver of a cover point that needs a launcher, if there is none."""
    return None if config.device_slots else "there is no launcher"


def too_large_to_fill(config: Config) -> str | None:
    """The waiver of a cover point that needs a full machine, in a short bench."""
    return "the machine takes too long to fill" if config.slots > 512 else None


def without_dats(config: Config) -> str | None:
    """The waiver of a cover point that needs DATS, if there is none."""
    return None if "dats" in config.engines else "there is no DATS"


def without_maestro(config: Config) -> str | None:
    """The same for BlockMaestro."""
    return None if "maestro" in config.engines else "there is no BlockMaestro"


def too_few_tags(config: Config) -> str | None:
    """The waiver of a cover point that needs blocks to start beside their parents."""
    return "there are too few tags" if config.slots < 3 else None


def random_needs(rng: Random, config: Config) -> Record:
    """A shape that fits. Any of the resources may be the one that limits an SM, or none."""
    slots, *limits = capacity(config)
    needs = [
        limit // rng.randint(1, slots) if rng.random() < 0.25 else rng.randint(0, limit // slots)
        for limit in limits
    ]
    return Record(**dict(zip(SHAPE_FIELDS, needs, strict=True)))
