"""Ending the run of a design that hangs without saying so, and telling what it did wrong."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np

from ...spec.errors import CheckError
from ...spec.workload import Workload
from ..given import GivenVerilog
from ._machine import NO_BLOCK, Machine

_SLACK = 100_000
_CYCLES_PER_ITEM = 16
"""What a node or an edge may take on the chip."""


class _Watchdog:
    """For a user's Verilog, whose own watchdog may be broken."""

    def __init__(self, machine: Machine, workload: Workload, settings: Mapping[str, int]) -> None:
        config, items = machine.config, workload.nodes + workload.edges
        self._machine, self._tasks = machine, workload.flat.blocks + len(workload.transfers)
        waits = config.launch_cycles + config.memory_latency
        waits += config.device_launch_cycles * bool(workload.nested)
        latest = int(workload.issue.steps["time"].max(initial=0))
        self._rest_limit = _SLACK + latest + 4 * waits + _CYCLES_PER_ITEM * items
        self._limit = self._rest_limit + 2 * (settings["stall_limit"] or 1 << 32)
        self._limit += 4 * items * config.memory_latency
        # Device blocks of the GPU are in no count until they retire.
        self._counts_all = not workload.nested
        self._blocks, self._accesses = (0, 0), 0
        self._last_block = self._last_activity = 0

    def check(self) -> None:
        """Raise `CheckError` once the run has stood still for longer than any honest wait."""
        machine = self._machine
        blocks = machine.dispatched, min(machine.retired, 2 * self._tasks + _SLACK)
        running = machine.dispatched > machine.retired or not self._counts_all
        if blocks != self._blocks:
            self._last_block = self._last_activity = machine.cycle
        elif running or machine.accesses != self._accesses:
            self._last_activity = machine.cycle
        self._blocks, self._accesses = blocks, machine.accesses
        waited = machine.cycle - self._last_block
        if waited > self._limit or machine.cycle - self._last_activity > self._rest_limit:
            raise CheckError(
                f"the design hangs: no block has started or retired for {waited:,} cycles, and "
                f"`irq` is low. Of {self._tasks:,} blocks, {machine.dispatched:,} started and "
                f"{machine.retired:,} retired"
            )

    def symptoms(self) -> str:
        """Sentences on what is wrong with the dispatches so far, each after a full stop."""
        machine, found = self._machine, []
        names, counts = np.unique(machine.logs()[0][["launch", "block"]], return_counts=True)
        for launch, block in names[(counts > 1) & (names["block"] != NO_BLOCK)][:1].tolist():
            found.append(f"Block {block} of launch {launch} was dispatched twice")
        for launch, _ in names[names["block"] == NO_BLOCK][:1].tolist():
            found.append(f"A block was dispatched that launch {launch} does not have")
        with suppress(CheckError):
            counted, seen = machine.read("dispatched_low"), machine.dispatched
            if self._counts_all and counted > seen:
                found.append(f"It counts {counted:,} dispatches, but its ports showed {seen:,}")
        return "".join(f". {sentence}" for sentence in found)


@contextmanager
def watching(
    machine: Machine, workload: Workload, settings: Mapping[str, int], verilog: GivenVerilog | None
) -> Iterator[Callable[[], None]]:
    """Gives what to call after each `run`, and adds the symptoms to a failure of `verilog`."""
    if verilog is None:
        yield lambda: None
        return
    watchdog = _Watchdog(machine, workload, settings)
    try:
        yield watchdog.check
    except CheckError as error:
        raise CheckError(verilog.sources.located(f"{error}{watchdog.symptoms()}")) from None
