"""The cover points that the benches of the core and of the top share."""

from collections.abc import Sequence
from typing import Any

from ...golden.scheduler.core import sweep_cycles
from ...spec.config import Config
from ...spec.resources import capacity
from ..lockstep import Bench
from .faults import BAD_LIST, IMAGE_FAULTS
from .launch_goals import SEEN, LaunchGoals
from .launcher.plans import OF_A_GRAPH, SPAWN_FAULTS, why_not
from .machines import too_few_tags, without_dats, without_maestro
from .programs import Program, edge_count
from .seer.goals import declare_core_points
from .seer.squasher import EARLY_RETIREMENT

RELAUNCH = "an image launched again"
CROWD = "every SM is full"
ABORT = "a restart without an error"
ABORT_OVERLAP = "a restart while launches overlap"
ABORT_NESTED = "a restart with live device grids"
ABORT_EPISODE = "a restart in an episode"
"""The faults of runs that software gives up."""

_MOST_NODES = 2400
_LONGEST_SWEEP = 1024
_MEETING = "an update meets its node's load"
_ASIDE = "a device's block puts the host's aside"
_OVERFLOWS = {
    "a full window": lambda core: core.dats.buffer.head == core.dats.buffer.limit,
    "a full insertion buffer": lambda core: _is_full(core.dats.insertion.reader),
    "a pending update": lambda core: core.dats.status.deferred,
    "a spill": lambda core: core.dats.status.spilled,
    "a streamed list": lambda core: core.dats.status.streamed,
}
NEED_A_LARGE_GRAPH = {"the node ring wraps", "the edge ring wraps", *_OVERFLOWS}
INSIDE = {CROWD, _MEETING, _ASIDE, *_OVERFLOWS, *SEEN}
"""The points that `Goals.see` finds inside the model."""


class Goals:
    """Declares them, waiving what the configuration rules out, and notes when they are reached."""

    def __init__(self, bench: Bench, faults: Sequence[str]) -> None:
        self._bench, config = bench, bench.case
        self.launches = LaunchGoals(bench)
        self.of_seer: list[str] = []
        if "seer" in config.engines:
            self.of_seer = declare_core_points(bench, lambda model: getattr(model, "core", model))
        self.faults = [fault for fault in faults if not _why_not(fault, config)]
        for fault in faults:
            bench.cover(f"ends in {fault}", waive=_why_not(fault, config))
        for name in ("several commands to a doorbell", RELAUNCH, CROWD):
            bench.cover(name)
        for name in ("a graph with join nodes", "a graph under a level bound", _MEETING):
            bench.cover(name, waive=without_dats(config))
        for name in sorted(NEED_A_LARGE_GRAPH):
            bench.cover(name, waive=_no_overflow(config))
        if config.device_slots:
            bench.cover(_ASIDE)

    def see(self, core: Any) -> None:
        """Look at a cycle of the core's model."""
        self.launches.see(core)
        if core.placer.lacks_room:
            self._bench.hit(CROWD)
        if core.placer.aside:
            self._bench.hit(_ASIDE)
        if core.dats.busy:
            states = core.dats.states
            if states.insert and states.update and states.update.place == states.head:
                self._bench.hit(_MEETING)
            for name, reached in _OVERFLOWS.items():
                if reached(core):
                    self._bench.hit(name)

    def completed(self, program: Program, level_bound: int) -> None:
        config = self._bench.case
        graphs = [nodes for nodes in program.commands if edge_count(nodes)]
        for name, reached in {
            "several commands to a doorbell": len(program.commands) > 1,
            "a graph with join nodes": any(n.join and n.children for g in graphs for n in g),
            "a graph under a level bound": any(0 < level_bound <= g[-1].level for g in graphs),
            "the node ring wraps": any(len(g) > 2 * config.node_slots for g in graphs),
            "the edge ring wraps": any(edge_count(g) > config.edge_slots for g in graphs),
        }.items():
            if reached:
                self._bench.hit(name)


def large_graph(config: Config) -> int | None:
    """The nodes of a graph that overflows every buffer, if one can be run in reasonable time."""
    window = config.node_slots
    nodes = max(32, window + max(window, config.pending_slots), config.edge_slots // 8)
    nodes = max(nodes, window + config.insertion_slots) * 9 // 8
    return nodes if "dats" in config.engines and nodes <= _MOST_NODES else None


def planned_cycles(config: Config) -> int:
    """About how long the runs take that reach every cover point."""
    sweep = sweep_cycles(config)
    sweeps = sweep * (2 if sweep > _LONGEST_SWEEP else 10)
    graphs = 2500 + 5 * (large_graph(config) or 0) if "dats" in config.engines else 0
    launches = 2000 if "maestro" in config.engines else 0
    nests = 4000 if config.device_slots else 0
    guesses = 8000 if "seer" in config.engines else 0
    return 2500 + 4 * config.slots + sweeps + graphs + launches + nests + guesses


def _is_full(reader: Any) -> bool:
    return bool(reader.unasked) and reader.request is None


def _no_overflow(config: Config) -> str | None:
    too_large = None if large_graph(config) else "the buffers take too long to overflow"
    return without_dats(config) or too_large


def _why_not(fault: str, config: Config) -> str | None:
    if sweep_cycles(config) > _LONGEST_SWEEP and fault != "bad_retire":
        return "a restart takes too long"
    if fault in SPAWN_FAULTS:
        return why_not(fault, config) or (without_dats(config) if fault == OF_A_GRAPH else None)
    if fault == "bad_shape" and capacity(config)[1:] == (255, 4095, 4095):
        return "every shape fits"
    if fault in (EARLY_RETIREMENT, ABORT_EPISODE):
        return too_few_tags(config)
    if fault in (BAD_LIST, ABORT_OVERLAP):
        return without_maestro(config)
    if fault == "write_error" and without_maestro(config):
        return _no_overflow(config)
    return without_dats(config) if IMAGE_FAULTS.get(fault) == "graph" else None
