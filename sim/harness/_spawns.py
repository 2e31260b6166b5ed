"""What timed blocks ask of the launcher, as timed_sms.h plays and times it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...host.driver import Image
from ...spec.image import GRID_COMMAND
from ...spec.nesting import Spawn
from ...spec.result import SPAWN_TIMES
from ...spec.workload import Workload

_TIMES = ("asked", "taken", "resumed")
_ROW = np.dtype(
    [*((name, "<u4") for name in ("cycle", "kind", "command")), *SPAWN_TIMES.descr], align=True
)
_COMMAND_BYTES = sum(GRID_COMMAND.values()) // 8


class Spawns:
    """`rows` follow `Nested.spawns`, and `first` has where each block's begin. As in the harness,
    transfers count as blocks, between the host's and the device's."""

    def __init__(self, workload: Workload, image: Image) -> None:
        assert workload.nested and image.spawn_address is not None
        spawns, transfers = workload.nested.spawns, len(workload.transfers)
        self.rows = np.zeros(len(spawns), _ROW)
        self.rows["cycle"], self.rows["kind"] = spawns["cycle"], spawns["kind"]
        number = spawns["launch"].astype(np.int64) - len(workload.launches)
        commands = image.spawn_address + _COMMAND_BYTES * number
        self.rows["command"] = np.where(spawns["kind"] == Spawn.WAIT, 0, commands)
        for name in _TIMES:
            self.rows[name] = -1
        blocks = spawns["block"].astype(np.int64) + transfers * (spawns["block"] >= workload.blocks)
        self.first = np.searchsorted(blocks, np.arange(workload.flat.blocks + transfers + 1))

    def times(self) -> NDArray[np.void]:
        """`Run.spawns`."""
        return self.rows[list(_TIMES)].astype(SPAWN_TIMES)


def culprit(workload: Workload, times: NDArray[np.void], errors: Sequence[str]) -> str:
    """A further sentence on the block behind one of the launcher's errors, or nothing."""
    taken = times["taken"]
    if "parents_fill_gpu" in errors:
        rows = np.flatnonzero((taken >= 0) & (times["resumed"] < 0))
        what = "One of them is"
    elif {"too_deep", "launch_queue_full"} & set(errors):
        rows = np.flatnonzero(taken == taken.max(initial=0))
        what = "The launch that was refused came from"
    else:
        return ""
    if not (len(rows) and workload.nested):
        return ""
    flat, block = workload.flat, int(workload.nested.spawns["block"][rows[0]])
    launch = np.searchsorted(flat.first_block, block, "right") - 1
    name = f"{flat.names[block]!r} (launch {launch}, block {block - flat.first_block[launch]})"
    return f". {what} {name}"
