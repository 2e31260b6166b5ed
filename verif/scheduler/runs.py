"""What the benches of the core and of the top run next, and how a run must end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...spec.errors import CheckError
from ..lockstep import Bench
from .faults import BAD_LIST, IMAGE_FAULTS, corrupt, corrupt_lists
from .goals import (
    ABORT_EPISODE,
    ABORT_NESTED,
    ABORT_OVERLAP,
    CROWD,
    NEED_A_LARGE_GRAPH,
    RELAUNCH,
    Goals,
    large_graph,
)
from .launch_log import LaunchLog
from .launcher.plans import CHAIN, OF_A_GRAPH, SPAWN_FAULTS, TWO_ROOTS, Plan, random_plan
from .launcher.spawner import Spawner
from .programs import Program, edge_count, random_program
from .schedule import Schedule
from .seer.guess_log import GuessLog
from .seer.guesses import Guesses, random_guesses
from .seer.squasher import AFTER, BEFORE, EARLY_RETIREMENT, LATE, SQUASH_FAULTS, Squasher
from .workloads import Launches, random_launches

_SMALL = 300
_MOODS: dict[str | None, str] = {ABORT_NESTED: CHAIN}
_SYMPTOMS = {
    BAD_LIST: {"bad_graph"},
    # An update too many may find that its node has left the window.
    "underflow": {"underflow", "bad_graph"},
    **{fault: {"bad_squash"} for fault in SQUASH_FAULTS},
}


@dataclass(frozen=True)
class Run:
    """One doorbell. `words` is its memory, and `fault` the error that it is meant to end in."""

    program: Program | Launches | Guesses
    words: dict[int, int]
    fault: str | None
    launch_latency: int
    level_bound: int
    schedule: Schedule | LaunchLog | GuessLog | None
    deadline: int
    plan: Plan | None = None
    """With a launcher, what its blocks do."""


class Planner:
    """Chooses runs at random, favouring those that a cover point still needs."""

    def __init__(
        self,
        bench: Bench,
        faults: Sequence[str],
        spawner: Spawner | None,
        squasher: Squasher | None,
    ) -> None:
        faults = [*faults, *SQUASH_FAULTS] if squasher else faults
        self.goals = Goals(bench, [*faults, *SPAWN_FAULTS] if spawner else faults)
        self._spawner, self._squasher = spawner, squasher
        self._bench, self._rng, self._config = bench, bench.rng, bench.case
        self._kinds = ["grid", "graph", "graph"] if "dats" in self._config.engines else ["grid"]
        self._repeatable: Run | None = None

    def next_run(self) -> Run:
        rng, missed, last = self._rng, self._bench.coverage.missed(), self._repeatable
        needed = [fault for fault in self.goals.faults if f"ends in {fault}" in missed]
        fault, self._repeatable = None, None
        # The first is sound, so that even a short bench sees a whole run.
        begun = any(self._bench.coverage.hits.values())
        if last and rng.random() < (1 if RELAUNCH in missed else 0.2 * (not missed)):
            program, words = last.program, last.words
            self._bench.hit(RELAUNCH)
        else:
            if begun and rng.random() < (0.7 if needed else 0.2 * (not missed)):
                fault = rng.choice(needed or self.goals.faults)
            program = (
                self._doomed_program(fault) if fault else self._sound_program(missed, begun=begun)
            )
            words = program.words()
            if fault and fault in IMAGE_FAULTS:
                corrupt(words, program.image, fault, rng)
            if fault == BAD_LIST and isinstance(program, Launches):
                corrupt_lists(words, program.list_lines())

        latency, bound = rng.choice([0, 0, 1, 30]), rng.choice([0, 0, 1, 2, 5])
        schedule: Schedule | LaunchLog | GuessLog | None = None
        if isinstance(program, Launches):
            schedule = LaunchLog(program, latency, bound)
        elif isinstance(program, Guesses):
            schedule = GuessLog(self._config, program.queues)
        elif fault not in IMAGE_FAULTS:
            schedule = Schedule(self._config, program, bound)
        deadline = self._bench.now + 20_000 + 100 * program.size()
        plan = None
        if self._spawner:
            plan = random_plan(self._bench, fault if fault in SPAWN_FAULTS else _MOODS.get(fault))
            self._spawner.begin(plan, words, serial=_is_serial(program))
        return Run(program, words, fault, latency, bound, schedule, deadline, plan)

    def failed(self, run: Run, errors: set[str]) -> None:
        """Check the errors that a run ended in."""
        if self._spawner and run.fault in SPAWN_FAULTS:
            self._spawner.failed(errors)
            self._bench.hit(f"ends in {run.fault}")
            return
        expected = _SYMPTOMS.get(run.fault or "", {run.fault})
        cause = f"the fault was {run.fault}" if run.fault else "nothing was wrong"
        self._bench.require(errors <= expected, f"error {', '.join(sorted(errors))}, but {cause}")
        if self._squasher and run.fault in SQUASH_FAULTS:
            self._bench.require(self._squasher.provoked, "error bad_squash, but nothing was wrong")
        if run.fault in errors or run.fault in (BAD_LIST, *SQUASH_FAULTS):
            self._bench.hit(f"ends in {run.fault}")

    def completed(self, run: Run) -> int:
        """Check a run that ended without an error, and count its blocks.

        A malformed list is one of these if its launch's children no longer needed it.
        """
        if run.schedule is None:
            raise CheckError(f"an image that should cause {run.fault} ran to its end")
        self._bench.require(
            not (self._squasher and self._squasher.provoked), f"{run.fault} went unnoticed"
        )
        run.schedule.end()
        device_blocks, idle = 0, {}
        if self._spawner:
            self._spawner.end()
            device_blocks, idle = self._spawner.ledger.device_blocks, self._spawner.ledger.idle()
        changed = {word for word, _ in run.words.items() ^ run.program.words().items()}
        if isinstance(run.program, Program):
            self.goals.completed(run.program, run.level_bound)
            self._repeatable = run if run.schedule.dispatched < _SMALL else None
        elif isinstance(run.program, Guesses):
            changed -= {*run.program.counters}
        elif isinstance(run.schedule, LaunchLog):
            run.schedule.check_stamps(run.words, idle)
            self.goals.launches.completed(run.program)
            spoiled = run.program.list_lines() if run.fault == BAD_LIST else range(0)
            changed -= run.program.changing_words() | {w for w in changed if w // 4 in spoiled}
        self._bench.require(not changed, "memory is not as it was before")
        return run.schedule.dispatched + device_blocks

    def _sound_program(self, missed: list[str], *, begun: bool) -> Program | Launches | Guesses:
        rng, large, goals = self._rng, large_graph(self._config), self.goals
        if self._squasher:
            wanted = set(missed).intersection([*goals.of_seer, BEFORE, AFTER, LATE])
            if not begun or rng.random() < (0.6 if wanted else 0.1 if missed else 0.7):
                launches = rng.choice([4, 10, 14]) if begun else 4
                return random_guesses(rng, self._config, launches=launches)
        if "maestro" in self._config.engines:
            wanted = set(missed).intersection([*goals.launches.names, TWO_ROOTS])
            if rng.random() < (0.9 if wanted else 0.1 if missed else 0.6):
                return random_launches(rng, self._config, goals.launches.wish())
        if large and (NEED_A_LARGE_GRAPH.intersection(missed) or rng.random() < 5 / large):
            return random_program(rng, self._config, [("dense graph", large)])
        commands = [self._command() for _ in range(rng.choice([1, 2, 2, 5]))]
        commands = [("grid", self._config.slots + 16)] * (CROWD in missed) + commands
        return random_program(rng, self._config, commands)

    def _command(self) -> tuple[str, int]:
        kind = self._rng.choice(self._kinds)
        most = min(2 * self._config.slots + 4, _SMALL) if kind == "grid" else 40
        return kind, self._rng.randint(1, self._rng.choice([2, 12, most]))

    def _doomed_program(self, fault: str) -> Program | Launches | Guesses:
        rng, queued = self._rng, "maestro" in self._config.engines
        if fault in (EARLY_RETIREMENT, ABORT_EPISODE):
            return random_guesses(rng, self._config, launches=6)
        if fault == OF_A_GRAPH:
            return self._graph_with_a_block()
        if fault in SPAWN_FAULTS:
            return random_program(rng, self._config, [("grid", 1)])
        if fault == ABORT_NESTED:
            return random_program(rng, self._config, [("grid", 12)])
        if fault in (BAD_LIST, ABORT_OVERLAP) or (queued and fault == "write_error"):
            return self._listed_launches()
        if fault == "write_error":
            return random_program(
                rng, self._config, [("dense graph", large_graph(self._config) or 0)]
            )
        commands = [(rng.choice(self._kinds), 3)] * rng.randint(0, 1)
        commands.append((IMAGE_FAULTS.get(fault, rng.choice(self._kinds)), 12))
        while True:
            program = random_program(rng, self._config, commands)
            if IMAGE_FAULTS.get(fault) != "graph" or edge_count(program.commands[-1]):
                return program

    def _graph_with_a_block(self) -> Program:
        while True:
            program = random_program(self._rng, self._config, [("graph", 3)])
            if not all(node.join for node in program.commands[0]):
                return program

    def _listed_launches(self) -> Launches:
        while True:
            wish = replace(self.goals.launches.wish(), scheduler="maestro", stamps=True, graph=0)
            launches = random_launches(self._rng, self._config, wish)
            if launches.list_lines():
                return launches


def _is_serial(program: Program | Launches | Guesses) -> bool:
    """Each of its launches follows the completion of the one before."""
    if not isinstance(program, Launches):
        return isinstance(program, Program)
    return program.wish.scheduler == "prelaunch" and not program.wish.streams
