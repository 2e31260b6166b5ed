"""Whether a machine has room for the blocks that wait for one another."""

import warnings
from collections.abc import Iterable, Mapping

from ..spec.config import Config
from ..spec.errors import InputError, InputWarning
from ..spec.residency import Room
from ..spec.resources import demands, room_per_sm
from ..spec.workload import Workload
from .cuda.operations import Capture

_ADVICE = "Launch fewer or smaller blocks, or choose a larger machine with --config or --set"
_LEAST_BUDGET = 20_000_000
_MARGIN = 32
"""The widest SM issues 8 instructions in a cycle of `work`."""


def _rooms_of(workload: Workload, config: Config, launches: Iterable[int]) -> dict[int, Room]:
    """How many blocks of each of these launches the machine holds when it is empty."""
    table = demands(workload.flat, config)
    return {
        launch: Room("the simulated GPU", config.sms, *room_per_sm(table[launch], config))
        for launch in launches
    }


def check_residency(
    workload: Workload, config: Config, capture: Capture | None = None, budget: int | None = None
) -> None:
    """Raise `InputError`, with the blocks and the room, if a launch can never end on a machine.

    Where the interpreter's run leaves that open, `capture` is run again within the machine's room.
    """
    if not workload.waiting:
        return
    rooms = _rooms_of(workload, config, workload.waiting)
    for launch, waiting in workload.waiting.items():
        if waiting.needed > rooms[launch].blocks:
            cause = rooms[launch].too_small(_blocks(workload, launch), waiting.needed)
            raise InputError(f"{_name(workload, launch)}: {cause}. {_ADVICE}")
    open_ = {at: room for at, room in rooms.items() if workload.waiting[at].enough > room.blocks}
    if not capture:
        return
    if hosts := {at: room for at, room in open_.items() if at < len(workload.launches)}:
        _try(capture, hosts, budget or _ample(workload))
    if devices := sorted(open_.keys() - hosts.keys()):
        cause = rooms[devices[0]].too_small(_blocks(workload, devices[0]))
        name = _name(workload, devices[0])
        warnings.warn(f"{name} may never end: perhaps {cause}", InputWarning, stacklevel=2)


def describe_room(workload: Workload, config: Config, launch: int) -> str:
    """For a launch that has stalled."""
    room = _rooms_of(workload, config, [launch])[launch]
    return f"Its launch has {_blocks(workload, launch):,} blocks, and {room}"


def _ample(workload: Workload) -> int:
    """A budget well beyond all that the program ran, so that a hang shows in about a second."""
    issued = 0 if workload.work is None else int(workload.work.sum(dtype="u8"))
    return max(_LEAST_BUDGET, _MARGIN * issued)


def _try(capture: Capture, rooms: Mapping[int, Room], budget: int) -> None:
    from .cuda import replay
    from .interpreter import KernelError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the first run has given them
            replay(capture, launches=max(rooms) + 1, budget=budget, rooms=rooms)
    except KernelError:
        raise
    except InputError:
        pass  # a copy differs, as it may in a program with races when its blocks change order


def untimed_waits(workload: Workload) -> str:
    """What to tell of a workload that has `waiting` launches, if its SMs are timed."""
    first, *others = sorted(workload.waiting)
    more = f" and of {len(others):,} more" * bool(others)
    return (
        f"Warning: these cycles are no estimate of this program's time. The blocks of "
        f"{_name(workload, first)}{more} wait for one another, or watch memory that others may "
        "write, and timed SMs do not model how long that takes. --sm rtl measures it."
    )


def _name(workload: Workload, launch: int) -> str:
    return f"launch {launch} ({workload.flat.names[int(workload.flat.first_block[launch])]})"


def _blocks(workload: Workload, launch: int) -> int:
    return int(workload.flat.first_block[launch + 1] - workload.flat.first_block[launch])
