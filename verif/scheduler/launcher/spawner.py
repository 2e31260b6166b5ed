"""Running blocks that launch grids and wait for them."""

from collections import deque
from collections.abc import Callable

from ....golden.model import Record
from ....golden.scheduler.launcher.engine import COMMAND_ALIGNMENT, Launcher
from ....golden.scheduler.shapes import SHAPE_FIELDS
from ....spec.image import Opcode
from ....spec.nesting import Spawn
from ....spec.resources import capacity
from ...lockstep import Bench
from ..random_commands import flaws, lines_of, sound_fields
from . import plans
from .ledger import Grid, Ledger
from .plans import SPAWN_FAULTS, Plan

_GRIDS: list[int] = [Spawn.ORDERED, Spawn.DETACHED, Spawn.TAIL]
_CHILDREN = _GRIDS[:2]
LAST_WORD = "a spawn as its block retires"
_STOPPED = Plan(plans.QUIET, 0, 0, 0)
_UNHEARD = (plans.STRAY, plans.MISALIGNED, plans.OF_A_GRAPH)
"""These spawns hold no launch open, so their blocks stay until the error has come."""
_COMMAND_WORDS = COMMAND_ALIGNMENT // 4


class Spawner:
    """Drives `spawn`, and keeps a run's `ledger`. Tell it of each block, and `step` each cycle.

    In a sound run it keeps within the slots and the depth, and no block waits on one of the SMs.
    """

    def __init__(self, bench: Bench, launcher: Callable[[], Launcher]) -> None:
        self._bench, self._rng, self._config = bench, bench.rng, bench.case
        self._launcher, self._asking = launcher, bench.pace([1, 1, 0.3, 0.1], 40)
        self._slots_used = self._elapsed = 0
        self._fired: Record | None = None
        self.stop()
        bench.drive("spawn", self._spawn)
        plans.declare_points(bench, launcher)
        bench.cover(LAST_WORD)

    def begin(self, plan: Plan, words: dict[int, int], *, serial: bool, slack: int = 0) -> None:
        """Take up a run in the memory `words`. `nesting_depth` may be `slack` above the plan's."""
        self.plan, self._words = plan, words
        self.ledger = Ledger(latency=plan.latency, deepest=plan.depth + slack, serial=serial)
        self.provoked = False
        """A block has done what must end in the plan's error."""
        self._scripts: dict[int, deque[int]] = {}
        self._may_wait: set[int] = set()
        self._offer: Record | None = None
        self._written: list[int] = []
        self._begun: set[Grid] = set()
        self._budget, self._spare_sm = plan.budget, self._rng.randrange(self._config.sms)

    def stop(self) -> None:
        """Forget every block, as a restart is about to come."""
        self.begin(_STOPPED, {}, serial=False)

    def failed(self, errors: set[str]) -> None:
        """Check the errors that a run ended in."""
        mood = self.plan.mood
        cause = f"the fault was {mood}" if self.provoked else "nothing was wrong"
        meant = self.provoked and errors == {SPAWN_FAULTS[mood]}
        self._bench.require(meant, f"error {', '.join(sorted(errors))}, but {cause}")

    def end(self) -> None:
        """The scheduler says that it is done. The commands go from memory."""
        self._bench.require(not self.provoked, f"{self.plan.mood} went unnoticed")
        self.ledger.end()
        for word in self._written:
            del self._words[word]

    def dispatch(self, block: Record, *, from_graph: bool, quiet: bool = False) -> bool:
        """Whether the block is the device's. A `quiet` one asks for nothing."""
        grid = self.ledger.dispatch(block)
        counts = not grid.parent if self.plan.mood == plans.EACH else grid.parent or not self._begun
        first = bool(counts) and grid not in self._begun
        if not quiet and from_graph == (self.plan.mood == plans.OF_A_GRAPH):
            self._begun.add(grid)
            self._scripts[block.tag] = deque(self._script(grid, first=first))
        self._may_wait -= {block.tag}
        self._may_wait |= {block.tag} if block.sm != self._spare_sm else set()
        if grid.depth >= 3:
            self._bench.hit(plans.DEEP)
        if grid.chain >= plans.long_chain(self._config):
            self._bench.hit(plans.LONG_CHAIN)
        return grid.parent is not None

    def may_retire(self, tag: int) -> bool:
        """Ask after `spawn` has been driven."""
        offer, mood = self._offer, self.plan.mood
        if mood in _UNHEARD and (offer or self.provoked):
            return False
        if offer and offer.tag == tag and not self._is_last_word(offer):
            return False
        waiting = self.ledger.running[tag].waiting and mood != plans.IMPATIENT
        return not self._scripts.get(tag) and not waiting

    def retire(self, tag: int) -> Grid:
        self.provoked |= self.ledger.running[tag].waiting
        if self._fired and self._fired.tag == tag:
            self._bench.hit(LAST_WORD)
        return self.ledger.retire(tag)

    def step(self) -> None:
        """Call it before this cycle's `dispatch` and `retire`."""
        ports = self._launcher()
        self.ledger.now += self._elapsed
        self._elapsed = ports.elapsed
        if ports.resume is not None and self.plan is not _STOPPED:
            self.ledger.resume(ports.resume)
        self._slots_used += ports.admitted
        if ports.admitted and self._slots_used > self._config.device_slots:
            self._bench.hit(plans.SLOT_REUSED)
        self._fired = offer = self._offer if ports.spawn_ready else None
        if not offer:
            return
        self._offer, self.provoked = None, self.provoked or offer.wrong
        if self.plan.mood in _UNHEARD:
            return
        if offer.kind == Spawn.WAIT:
            self.ledger.wait(offer.tag)
        else:
            self.ledger.spawn(offer.tag, offer.kind, offer.fields)

    def _is_last_word(self, offer: Record) -> bool:
        """Its block may retire in this very cycle."""
        return offer.kind != Spawn.WAIT and self._launcher().spawn_ready

    def _script(self, grid: Grid, *, first: bool) -> list[int]:
        """What a block will ask for. In most moods only the `first` of some grids asks."""
        rng, mood = self._rng, self.plan.mood
        if mood == plans.BUSHY:
            kinds = [*_GRIDS, Spawn.ORDERED, Spawn.WAIT, Spawn.WAIT]
            return rng.choices(kinds, k=rng.choice([0, 0, 1, 2, 4, 6]) * (self._budget > 0))
        if not first or mood == plans.QUIET:
            return []
        child = rng.choice(_CHILDREN)
        scripts: dict[str, list[int]] = {
            plans.RECURSION: [child, *[Spawn.WAIT] * rng.getrandbits(1)],
            plans.CHAIN: [Spawn.TAIL],
            plans.TAILS: rng.choices([Spawn.TAIL] * 5 + [child], k=rng.choice([2, 2, 3, 17])),
            plans.FAN: [Spawn.DETACHED] * self._budget,
            plans.BURST: [] if grid.parent else [*[Spawn.DETACHED] * self._budget, Spawn.WAIT],
            plans.TOO_DEEP: [child],
            plans.QUEUE_FULL: [*[Spawn.TAIL] * self._config.device_slots, rng.choice(_GRIDS)],
            plans.PARENTS_FILL: [child, Spawn.WAIT],
            plans.IMPATIENT: [] if grid.parent else [child, Spawn.WAIT],
            plans.STRAY: [rng.choice(list(Spawn))],
            plans.OF_A_GRAPH: [rng.choice(list(Spawn))],
        }
        return scripts.get(mood, [rng.choice(_GRIDS)])

    def _spawn(self) -> Record | None:
        asking = [tag for tag, script in self._scripts.items() if script]
        if self._offer or not asking or not self._asking():
            return self._offer
        tag = self._rng.choice(asking)
        block, kind = self.ledger.running[tag], self._scripts[tag][0]
        if block.waiting and self._rng.random() < 0.9:
            return None
        doomed = self.plan.mood in SPAWN_FAULTS
        if not doomed and self._launcher().in_hand and len(self._launcher().family.free) < 2:
            return None  # that job may take the last slot
        self._scripts[tag].popleft()
        if doomed or self._is_harmless(tag, kind):
            self._offer = self._spoiled(self._ask(tag, kind), block.grid)
        return self._offer

    def _is_harmless(self, tag: int, kind: int) -> bool:
        block = self.ledger.running[tag]
        if kind == Spawn.WAIT:
            return tag in self._may_wait or not block.owes()
        too_deep = kind != Spawn.TAIL and block.grid.depth >= self.plan.depth
        would_block = block.waiting and tag not in self._may_wait
        return (
            self._budget > 0
            and bool(self._launcher().family.free)
            and not (too_deep or would_block)
        )

    def _ask(self, tag: int, kind: int) -> Record:
        rng, config, mood = self._rng, self._config, self.plan.mood
        if kind == Spawn.WAIT:
            noise = rng.getrandbits(32)  # half of which is aligned, as a command would be
            command = noise & -COMMAND_ALIGNMENT if noise >> 31 else noise
            return Record(tag=tag, kind=kind, command=command, wrong=False)
        self._budget -= 1
        fields = sound_fields(rng, config, Opcode.GRID) | {"launch": rng.getrandbits(32)}
        fields |= {"slot": rng.getrandbits(5)}
        small = mood != plans.BUSHY or rng.random() < 0.5
        fields |= {axis: 1 if small else rng.choice([1, 1, 2, 3]) for axis in "xyz"}
        if mood == plans.PARENTS_FILL:
            fields |= zip(SHAPE_FIELDS, map(int, capacity(config)[1:]), strict=True)
        if mood == plans.BURST:
            fields |= zip(SHAPE_FIELDS, (1, 0, 0), strict=True)
        address = self._write(fields | self._flaw(fields))
        return Record(tag=tag, kind=kind, command=address, fields=Record(**fields), wrong=False)

    def _flaw(self, fields: dict[str, int]) -> dict[str, int]:
        found = flaws(self._rng, self._config, fields)
        shapes = [(name, found.pop(name)) for name in SHAPE_FIELDS if name in found]
        found.pop("slot", None)
        others = [*found.items(), ("opcode", self._rng.randint(Opcode.GRAPH, max(Opcode)))]
        choices = {plans.BAD_COMMAND: others, plans.BAD_SHAPE: shapes}.get(self.plan.mood)
        return dict([self._rng.choice(choices)]) if choices else {}

    def _write(self, fields: dict[str, int]) -> int:
        while (first := self._rng.randrange(0, 1 << 30, _COMMAND_WORDS)) in self._words:
            pass
        low, high = lines_of(Opcode.GRID, fields)
        for word in range(_COMMAND_WORDS):
            self._words[first + word] = (high << 128 | low) >> 32 * word & 0xFFFFFFFF
            self._written.append(first + word)
        return 4 * first

    def _spoiled(self, offer: Record, grid: Grid) -> Record:
        """As the plan's fault has it. It is `wrong` if it calls for the error."""
        rng, mood = self._rng, self.plan.mood
        if mood == plans.MISALIGNED:
            return offer.but(command=offer.command | 1 << rng.randrange(5), wrong=True)
        if mood == plans.STRAY:
            tags = range(1 << max(1, (self._config.slots - 1).bit_length()))
            return offer.but(tag=rng.choice([t for t in tags if t != offer.tag]), wrong=True)
        wrong = {
            plans.TOO_DEEP: grid.depth >= self.plan.depth,
            plans.QUEUE_FULL: not self._scripts[offer.tag],
            plans.PARENTS_FILL: offer.kind != Spawn.WAIT,
            plans.IMPATIENT: False,
        }
        return offer.but(wrong=wrong.get(mood, mood in SPAWN_FAULTS))
