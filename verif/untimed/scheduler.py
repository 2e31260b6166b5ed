"""The untimed bench of `gridloom_scheduler`."""

from collections.abc import Callable
from typing import Any

from ...golden.model import Record
from ...spec import image
from ...spec.nesting import Spawn
from ..scheduler import goals
from ..scheduler.launch_log import LaunchLog
from ..scheduler.launcher import plans, spawner
from ..scheduler.programs import Program
from ..scheduler.runs import Run
from ..scheduler.top import SchedulerBench
from ..scheduler.workloads import Launches
from .bench import Untimed
from .protocols import taken

_COUNTED = {
    "pending_updates": "a pending update",
    "spills": "a spill",
    "streamed_lists": "a streamed list",
}
"""The overflows that a counter tells of."""
_COMMAND_WORDS = 8
_SETTLED = 300
"""A run in which nothing has moved for so long has no better moment for a restart."""


class UntimedScheduler(Untimed, SchedulerBench):
    inside = frozenset(
        goals.INSIDE - {*_COUNTED.values(), goals.CROWD}
        | {plans.SLOT_REUSED, plans.LONG_CHAIN, spawner.LAST_WORD}
    )
    outward, inward = "dispatch", "retire"

    def setup(self) -> None:
        super().setup()
        self.watch_ports()
        self._run: Run | None = None
        self._of_graphs: set[int] = set()
        self._blocks: dict[int, Record] = {}
        """Those that are running, by tag."""
        self._show_launcher(resume=None, spawn_ready=False)
        self.cover_ports("a dispatch held up", lambda ports: not ports.free("dispatch"))
        if self._spawner:
            for kind in Spawn:
                self.cover_ports(f"a spawn of kind {kind.name}", _spawns(kind))
            self.cover_ports("a block is resumed", lambda ports: ports.resume)

    def observe(self, ports: Any) -> None:
        block, retirement = taken(ports, "dispatch"), taken(ports, "retire")
        patience = 8 * self.case.sms + 3 * self.case.slots
        self.see_ports(ports, started=bool(block), ended=bool(retirement), patience=patience)
        self._reads.step()
        self._writes.step()
        self._software.host.step()
        if self.rung:
            self._blocks.clear()
        if block:
            self.require(
                block.sm < self.case.sms, f"a block goes to SM {block.sm}, which does not exist"
            )
            self._blocks[block.tag] = block
            ports.dispatch = block.but(ticket=Record(from_graph=block.launch in self._of_graphs))
        if self._spawner:
            self._show_launcher(ports.resume and ports.resume.tag, ports.spawn_ready)
        self._sms.step(ports, doorbell=self.rung)
        self._show_launcher(resume=None, spawn_ready=False)
        self._note_goals()
        if retirement:
            self._blocks.pop(retirement.tag, None)

    async def _play(self, run: Run, dut: Any) -> bool:
        self._run, self._of_graphs = run, _launches_of_graphs(run.program)
        if isinstance(run.schedule, LaunchLog):
            run.schedule.sees_placer = False
        completed = await self.played(super()._play(run, dut), dut, sound=run.fault is None)
        if self._ripe.get(run.fault or ""):
            self.hit(f"ends in {run.fault}")
        return completed

    def _show_launcher(self, resume: int | None, spawn_ready: bool) -> None:
        """What the spawner would ask of the model. No pin says when a slot is free again, so a run
        takes each only once. And `spawn_ready` is not known until the end of a cycle.
        """
        used = len(self._spawner.ledger.grids) if self._spawner else 0
        family = Record(free=range(self.case.device_slots - used))
        launcher = Record(elapsed=1, admitted=False, in_hand=None, family=family)
        self.model.core = Record(launcher=launcher.but(resume=resume, spawn_ready=spawn_ready))

    def _note_goals(self) -> None:
        blocks = self._blocks.values()
        if len(blocks) == self.case.slots:
            self.hit(goals.CROWD)
        if (read := self.register_port.read) and read.data and self._run:
            for counter, point in _COUNTED.items():
                if read.addr == self.registers[f"{counter}_low"].offset and self._of_graphs:
                    self.hit(point)
        self._running = self.state != "running" or self.still < _SETTLED
        self._ripe = {
            goals.ABORT_OVERLAP: len({block.launch for block in blocks}) > 1,
            goals.ABORT_NESTED: self._spawner and self._spawner.ledger.grids,
            goals.ABORT_EPISODE: any(getattr(block, "speculative", 0) for block in blocks),
        }


def _spawns(kind: Spawn) -> Callable[[Any], bool]:
    return lambda ports: bool(ports.fires("spawn") and ports.spawn.kind == kind)


def _launches_of_graphs(program: object) -> set[int]:
    if isinstance(program, Launches):
        program = program.beside
    if not isinstance(program, Program):
        return set()
    first = (program.image.command_address - program.image.address) // 4
    heads = program.image.words[first::_COMMAND_WORDS].tolist()
    return {
        node.name[0]
        for head, nodes in zip(heads, program.commands, strict=False)
        if image.unpack(image.GRAPH_COMMAND, head)["opcode"] == image.Opcode.GRAPH
        for node in nodes
    }
