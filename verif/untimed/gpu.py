"""The untimed bench of `gridloom_gpu`."""

import math
from copy import copy
from typing import Any

import numpy as np

from ...golden.model import Record
from ...golden.sets import members_of
from ...spec.nesting import Spawn
from ...spec.resources import RESOURCES, capacity
from ..gpu import attempts
from ..gpu.nest_runs import ABORT_WAIT, NestRuns
from ..gpu.top import GpuBench
from ..scheduler.launcher.plans import SPAWN_FAULTS
from .bench import Untimed
from .protocols import taken

_COMPUTING = 20_000
"""A block may run for so long without an access."""
_TAG_BITS = 16
_NO_DETECTOR = Record(suspects=(0, 0), snooping=False)


class UntimedGpu(Untimed, GpuBench):
    """It knows the blocks from the `trace` ports, which must keep in step with one another."""

    inside = frozenset({attempts.FAULTED, attempts.FOREIGN})
    outward, inward = "transfer", "transferred"
    _instructions: Any

    def setup(self) -> None:
        super().setup()
        self.watch_ports()
        self._blocks: dict[int, Record] = {}
        """Those that are running, by tag."""
        self.cover_ports("a transfer held up", lambda ports: not ports.free("transfer"))
        if self._nests:
            self.cover_ports("a block is resumed", lambda ports: ports.trace_resume)

    def observe(self, ports: Any) -> None:
        ends = [
            ports.trace_ended_tags >> _TAG_BITS * sm & (1 << _TAG_BITS) - 1
            for sm in members_of(ports.trace_ended)
        ]
        returned = taken(ports, "transferred")
        kernels = len(self._link.launches) or math.inf  # any other launch is a transfer
        patience = _COMPUTING * any(block.launch < kernels for block in self._blocks.values())
        ended = len(ends) + bool(returned)
        self.see_ports(ports, started=bool(ports.trace), ended=ended, patience=patience)
        self._reads.step()
        self._writes.step()
        self._software.host.step()
        if self.rung:
            self._blocks.clear()
        if returned:
            self._blocks.pop(returned.tag, None)
        self._follow_trace(ports, ends)

        # What the link and the script would ask of the SMs' models.
        warps = {tag: Record(block=block) for tag, block in self._blocks.items()}
        sm = Record(warps=warps, end=None, landed=False, detector=_NO_DETECTOR)
        ports.sms, self._instructions = [sm] * self.case.sms, None
        paired = copy(ports)
        paired.m_axi_aw = paired.m_axi_w = self.memory_port.written
        self._link.step(paired)
        if self._nests:
            self._nests.step(self._with_parameters(paired, self._nests))

    async def _play(self, ending: str | None, dut: Any) -> bool:
        return await self.played(super()._play(ending, dut), dut, sound=ending is None)

    async def _play_nest(self, nests: NestRuns, goal: str, dut: Any) -> bool:
        sound = goal not in (*SPAWN_FAULTS, ABORT_WAIT)
        return await self.played(super()._play_nest(nests, goal, dut), dut, sound=sound)

    def _with_parameters(self, ports: Any, nests: NestRuns) -> Any:
        """The ledger asks for a field that the trace lacks. A wrong one shows in memory."""
        grids = nests.ledger.grids if hasattr(nests, "ledger") else {}
        if ports.trace and (grid := grids.get(ports.trace.launch)):
            ports.trace = ports.trace.but(parameters=grid.command.parameters)
        return ports

    def _follow_trace(self, ports: Any, ends: list[int]) -> None:
        flows = [getattr(ports, f"trace_{name}", None) for name in ("spawn", "resume", "squash")]
        for tag in (*ends, *(flow.tag for flow in flows if flow)):
            known = tag in self._blocks or self.state == "restarting"
            self.require(known, f"the trace names tag {tag}, under which no block is running")
        spawn, resume, _ = flows
        if spawn and spawn.kind == Spawn.WAIT and spawn.tag in self._blocks:
            self._blocks[spawn.tag].suspended = True
        if resume and resume.tag in self._blocks:
            self._blocks[resume.tag].suspended = False
        for tag in ends:
            self._blocks.pop(tag, None)
        if block := ports.trace:
            self._blocks[block.tag] = block.but(suspended=False)
            self._check_room(block)

    def _check_room(self, block: Record) -> None:
        config, launches = self.case, self._link.launches
        self.require(block.sm < config.sms, f"a block goes to SM {block.sm}, which does not exist")
        there = [b for b in self._blocks.values() if b.sm == block.sm and b.launch < len(launches)]
        room = np.array(capacity(config)) - sum(
            np.array(launches[b.launch].needs(config)) for b in there
        )
        name = (block.launch, block.x, block.y, block.z)
        self.require(
            room.min() >= 0, f"SM {block.sm} has too few {RESOURCES[room.argmin()]} for {name}"
        )
