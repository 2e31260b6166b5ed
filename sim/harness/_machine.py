"""The compiled harness as a Python object."""

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_bool, c_char_p, c_int64, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.errors import CheckError, ToolError
from ...spec.gpu import gpu_registers_of
from ...spec.registers import registers_of
from ...spec.result import LOG
from ...spec.speculation import Guess
from ...spec.workload import LAUNCH, Workload
from ._spawns import Spawns
from ._speculation import early_arrays

NO_BLOCK = (1 << 32) - 1
"""The number, in a log, of a block that its launch does not have."""

_FUNCTIONS = {
    "create": (c_void_p, [c_void_p, c_void_p, c_uint64, c_int64, c_bool, c_char_p]),
    "destroy": (None, [c_void_p]),
    "write": (c_bool, [c_void_p, c_uint32, c_uint32, c_bool]),
    "read": (c_int64, [c_void_p, c_uint32]),
    "run": (c_bool, [c_void_p, c_uint64, c_void_p]),
    "manage": (None, [c_void_p, c_void_p]),
    "watch": (None, [c_void_p, c_void_p, c_uint64]),
    "samples": (c_uint64, [c_void_p, c_void_p]),
    "event": (c_int64, [c_void_p]),
    "fault": (c_char_p, [c_void_p]),
}
_MOST_ROUNDS = 512  # sampler.h


@cache
def _load(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ToolError(f"cannot load the compiled simulator: {error}") from error
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, f"gridloom_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Machine:
    """A top just out of reset, with `memory` at address 0 and surroundings that know `workload`.

    They know its launches from the device only if they are to play its `spawns`, and the real
    parents only of these `guesses`.
    """

    def __init__(
        self,
        library: Path,
        workload: Workload,
        config: Config,
        memory: NDArray[np.uint32],
        *,
        idle_skip: bool,
        waves: Path | None = None,
        spawns: Spawns | None = None,
        guesses: Mapping[int, Guess] | None = None,
    ) -> None:
        self.dispatched = self.retired = self.last_retirement = self.cycle = self.accesses = 0
        self._library = _load(library)
        self._watched: Sequence[str] = ()
        self.config = config
        self._registers = {**registers_of(config), **gpu_registers_of(config)}
        known, transfers = workload.flat if spawns else workload, workload.transfers
        self._transfers = range(len(workload.launches), len(workload.launches) + len(transfers))
        self._log = np.zeros(known.blocks + len(transfers) + 1, LOG)
        hosts, host_blocks = (
            np.full(len(transfers), n) for n in (len(workload.launches), workload.blocks)
        )
        sizes = np.diff(known.first_block)
        # The harness keeps pointers into these.
        self._memory = memory
        self._arrays = [
            np.insert(known.launches, hosts, np.ones(len(transfers), LAUNCH)),
            np.append(0, np.cumsum(np.insert(sizes, hosts, 1))),
            np.insert(known.cycles.astype(np.uint32, copy=False), host_blocks, transfers["cycles"]),
            np.insert(known.shares(), host_blocks, 0),
            self._log,
            *((spawns.rows, spawns.first) if spawns else (None, None)),
            *early_arrays(workload, guesses or {}, known.blocks + len(transfers)),
        ]
        pointers = [0 if array is None else array.ctypes.data for array in self._arrays]
        counts = len(known.launches) + len(transfers), self._transfers.start, self._transfers.stop
        work, latency = (c_uint64 * 13)(*pointers, *counts), config.memory_latency
        self._handle = self._library.gridloom_create(
            work, memory.ctypes.data, memory.size, latency, idle_skip, waves and os.fsencode(waves)
        )

    def logs(self) -> tuple[NDArray[np.void], NDArray[np.void]]:
        """`Run.log` and `Run.transfers`."""
        log = self._log[: self.dispatched]
        if "seer" in self.config.engines:  # a reissue has the row of the attempt before it
            log = log[np.argsort(log["start"], kind="stable")]
        if not self._transfers:
            return log, log[:0]
        first, count = self._transfers.start, len(self._transfers)
        is_transfer = (log["launch"] >= first) & (log["launch"] < first + count)
        log, transfers = log[~is_transfer], log[is_transfer]
        transfers["launch"] -= first
        log["launch"][log["launch"] >= first] -= count
        return log, transfers

    def traced(self, log: str, row: np.dtype[np.void]) -> NDArray[np.void]:
        """Another log: `attempts`, `predictions`, or the GPU's `device_blocks` or `spawns`."""
        copy = ctypes.CFUNCTYPE(c_uint64, c_void_p, c_void_p)((f"gridloom_{log}", self._library))
        rows = np.zeros(copy(self._handle, None), row)
        copy(self._handle, rows.ctypes.data)
        return rows

    def write(self, register: str, value: int) -> None:
        offset = self._registers[register].offset
        if not self._library.gridloom_write(self._handle, offset, value, register == "doorbell"):
            self._check_fault()
            raise CheckError(
                f"the scheduler refused or ignored a write of {value:#x} to `{register}`"
            )

    def read(self, register: str) -> int:
        value: int = self._library.gridloom_read(self._handle, self._registers[register].offset)
        if value < 0:
            self._check_fault()
            raise CheckError(f"the scheduler refused or ignored a read of `{register}`")
        return value

    def run(self, edges: int) -> bool:
        """Take some clock edges. True once the interrupt is high, or too many blocks have run."""
        tally = (c_int64 * 5)()
        stopped: bool = self._library.gridloom_run(self._handle, edges, tally)
        self.dispatched, self.retired, self.last_retirement, self.cycle, self.accesses = tally
        self._check_fault()
        return stopped

    def events(self) -> Iterator[tuple[int, bool]]:
        """Each step that has started or ended since the last call, and whether it ended."""
        while (event := self._library.gridloom_event(self._handle)) >= 0:
            yield event // 2, event % 2 == 1

    def manage(self, pages: ctypes.Structure) -> None:
        """Hold back accesses to `ManagedPages` that are on the host. The caller keeps `pages`."""
        self._library.gridloom_manage(self._handle, ctypes.byref(pages))

    def watch(self, counters: Sequence[str]) -> None:
        """Sample some counters while it runs."""
        self._watched = counters
        offsets = np.array([self._registers[f"{n}_low"].offset for n in counters], np.uint32)
        self._library.gridloom_watch(self._handle, offsets.ctypes.data, len(offsets))

    def samples(self) -> dict[str, NDArray[np.int64]]:
        """`Run.samples`."""
        rounds = np.zeros((_MOST_ROUNDS, len(self._watched), 2), np.int64)
        count = self._library.gridloom_samples(self._handle, rounds.ctypes.data)
        rounds = rounds[: count // len(self._watched)]
        gains = np.diff(rounds[..., 1], axis=0, prepend=0) % (1 << 32)  # only low words were read
        rounds[..., 1] = np.cumsum(gains, axis=0)
        return dict(zip(self._watched, rounds.swapaxes(0, 1), strict=True))

    def close(self) -> None:
        self._library.gridloom_destroy(self._handle)

    def _check_fault(self) -> None:
        if fault := self._library.gridloom_fault(self._handle):
            cause = fault.decode(errors="replace")
            raise CheckError(f"the design broke after {self.retired:,} blocks: {cause}")
