"""Who launched whom, and what follows when a grid ends."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ....spec.nesting import Spawn
from ...bits import below, lowest_index, member
from ...fifo import Fifo
from ...ram import SWEEP, Ram
from ...streams import Flow, Stream, copy_fields, count, data_register, named, stage
from ...unit import Unit
from .families import Families
from .late_ram import LateRam
from .layouts import COMMAND_SHIFT, DEPTH_BITS, LauncherLayouts

REFUSALS = ("bad_spawn", "too_deep", "launch_queue_full")


class FamilyTable(Unit):
    """Admits spawns and completes grids, one job in four cycles. No job waits for anything.

    A job is *taken*, *looks* along the links that it has read, *decides*, and *shows* its effects.
    RAMs are read in the first two of those cycles and written in the last, so none needs a bypass.
    Only a new grid's own entries land a cycle later, when no job can want them yet.

    A slot has one link: to the ordered grid that follows it, or to the next tail.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = LauncherLayouts(config)
        slots, tag = config.device_slots, layouts.tag_bits
        self._families, self._debts = Families(config), LateRam(layouts.debt, config.slots)
        self._births, self._links = Ram(layouts.birth, slots), LateRam(layouts.link, slots)
        self._free = Fifo(layouts.device_slot_bits, depth=layouts.queue_depth)
        super().__init__(
            {
                "sweep": In(SWEEP),
                "halt": In(1),
                "nesting_depth": In(DEPTH_BITS),
                "spawn": In(Stream(layouts.spawn)),
                "running": In(1),
                "asker": In(layouts.asker),
                "drained": In(Stream(layouts.device_slot_bits)),
                "finished": In(layouts.roots),
                "held": Out(layouts.roots),
                "eligible": Out(Flow(layouts.eligible)),
                "resume": Out(Flow(tag)),
                "answered": Out(Flow(tag)),
                "live": Out(range(slots + 1)),
                "waiting": Out(range(config.slots + 1)),
                **dict.fromkeys(("admitted", "working", "examining", *REFUSALS), Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.families, m.submodules.debts = self._families, self._debts
        m.submodules.births, m.submodules.links = self._births, self._links
        m.submodules.free = self._free
        phase = Signal(3)
        looking, deciding, _ = phase
        returns = Signal()
        draining = Signal.like(self.held)

        job = self._take(m, phase, returns, draining)
        self._look(m, job, looking)
        m.d.comb += self.examining.eq(phase.any() & ~job.spawns)

        # Unless a job says otherwise, it writes back what it read and shows nothing.
        families, debts = self._families, self._debts
        job.eligible = data_register(m, self.eligible)
        job.joins, job.frees = Signal(name="joins"), Signal(name="frees")
        job.freed = Signal.like(job.eligible.slot, name="freed", reset_less=True)
        m.d.comb += [
            families.sweep.eq(self.sweep),
            families.write_address.eq(job.grid),
            families.write_data.eq(families.read_data),
            debts.write_address.eq(job.tag),
            self.resume.payload.eq(job.tag),
            self.answered.payload.eq(job.tag),
        ]
        pulses = (self.eligible.valid, self.resume.valid, self.answered.valid, self.admitted)
        m.d.sync += Cat(*pulses, job.joins, job.frees, *(getattr(self, n) for n in REFUSALS)).eq(0)
        self._admit(m, job, named(m, "judging", deciding & job.spawns))
        self._examine(m, job, named(m, "weighing", deciding & ~job.spawns), returns, draining)
        self._account(m, job)
        self.active_when(m, self.working)
        return m

    def _root_mask(self, grid: Any) -> Value:
        return member(grid.root, grid.index[: self._layouts.root_bits], self._layouts.roots)

    def _take(self, m: Module, phase: Signal, returns: Signal, draining: Signal) -> Any:
        """Choose a job, and read what it may need. Gives what is noted of the job."""
        layouts, spawn = self._layouts, self.spawn
        roots = named(m, "roots", self.held & self.finished & ~draining)
        offers = [returns, self.drained.valid, named(m, "has_root", roots.any()), spawn.valid]
        between = named(m, "between", ~phase.any())
        idle = named(m, "idle", between & ~self.halt & ~self.sweep.active)
        takes = named(m, "takes", idle & Cat(offers).any())
        m.d.sync += phase.eq(Cat(takes, phase))
        m.d.comb += [
            self.drained.ready.eq(idle & ~returns),
            spawn.ready.eq(idle & ~Cat(offers[:-1]).any()),
            self.working.eq(takes | ~between),
        ]
        with m.If(idle):
            m.d.sync += returns.eq(0)

        job = stage(m, "job", between, returns=returns, spawns=spawn.ready, spawn=spawn.payload)
        job.grid = Signal(layouts.name, name="job_grid", reset_less=True)
        job.birth = Signal(layouts.birth, name="job_birth", reset_less=True)
        job.tag = named(m, "job_tag", Mux(job.spawns, job.spawn.tag, job.birth.tag))
        chosen = Signal(layouts.name)
        with m.If(returns):
            m.d.comb += chosen.eq(job.birth.parent)
        with m.Elif(self.drained.valid):
            m.d.comb += chosen.index.eq(self.drained.payload)
        with m.Else():
            m.d.comb += [chosen.index.eq(lowest_index(m, roots)), chosen.root.eq(1)]

        with m.If(between):
            m.d.sync += job.grid.eq(chosen)
            for ram, address in (
                (self._families, chosen),
                (self._births, chosen.index),
                (self._links, chosen.index),
                (self._debts, spawn.payload.tag),
            ):
                m.d.comb += [ram.read.eq(1), ram.read_address.eq(address)]
        return job

    def _look(self, m: Module, job: Any, looking: Value) -> None:
        """A spawn reads its block's grid. Other jobs read the grid that may come next, and what
        the block that asked for theirs still owes.
        """
        families, births, links, asker = self._families, self._births, self._links, self.asker
        family, waits = families.read_data, job.spawn.kind == Spawn.WAIT
        aligned = waits | (job.spawn.command[:COMMAND_SHIFT] == 0)
        following = Signal(self._layouts.link)
        m.d.comb += following.eq(family.first_tail)
        with m.If(~family.first_tail.valid & ~job.grid.root):
            m.d.comb += following.slot.eq(links.read_data.slot)
            m.d.comb += following.valid.eq(links.read_data.valid & ~births.read_data.tail)
        sound = named(m, "sound", self.running & ~asker.from_graph & aligned)
        job.seen = stage(
            m,
            "seen",
            looking,
            sound=sound,
            stamp=asker.stamp,
            has_debt=self._debts.read_data.stamp == asker.stamp,
            following=following,
            has_tail=family.first_tail.valid,
            over=(family.drained | ~job.returns) & (family.children == job.returns),
        )

        with m.If(looking & job.spawns):
            m.d.comb += [families.read.eq(1), families.read_address.eq(asker.grid)]
            m.d.sync += job.grid.eq(asker.grid)
            with m.If(sound & ~waits):
                m.d.sync += self.held.eq(self.held | self._root_mask(asker.grid))
        with m.Elif(looking):
            m.d.sync += job.birth.eq(births.read_data)
            m.d.comb += [self._debts.read.eq(1), self._debts.read_address.eq(births.read_data.tag)]
            for ram in (births, links):
                m.d.comb += [ram.read.eq(1), ram.read_address.eq(following.slot)]

    def _admit(self, m: Module, job: Any, judging: Value) -> None:
        families, debts, links = self._families, self._debts, self._links
        family, free, kind = families.read_data, self._free.o, job.spawn.kind
        waits, is_tail = kind == Spawn.WAIT, kind == Spawn.TAIL
        too_deep = named(m, "deep", ~is_tail & ~below(family.depth, self.nesting_depth))
        command, debt = job.spawn.command[COMMAND_SHIFT:], Signal(self._layouts.debt)
        new, before = (Signal(self._layouts.link, name=name) for name in ("new", "before"))
        with m.If(job.seen.has_debt):
            m.d.comb += debt.eq(debts.read_data)
        m.d.comb += [debt.stamp.eq(job.seen.stamp), new.slot.eq(free.payload), new.valid.eq(1)]

        with m.If(judging & ~job.seen.sound):
            m.d.sync += [self.bad_spawn.eq(1), self.answered.valid.eq(waits)]
        with m.Elif(judging & waits):
            owes = debt.owed.any()
            m.d.comb += [debts.write.eq(1), debts.write_data.eq(debt)]
            m.d.comb += debts.write_data.waiting.eq(owes)
            m.d.sync += [self.resume.valid.eq(~owes), self.answered.valid.eq(~owes)]
            m.d.sync += job.joins.eq(owes & ~debt.waiting)
        with m.Elif(judging):
            # No job follows a refusal, so the tables' writes need not wait for the verdict.
            m.d.comb += [families.write.eq(1), links.write.eq(before.valid)]
            m.d.comb += [links.write_address.eq(before.slot), links.write_data.eq(new)]
            with m.If(is_tail):
                m.d.comb += [before.eq(family.own_tail), families.write_data.own_tail.eq(new)]
                with m.If(~family.own_tail.valid):
                    m.d.comb += families.write_data.first_tail.eq(new)
            with m.Else():
                m.d.comb += families.write_data.children.eq(family.children + 1)
                m.d.comb += [debts.write.eq(1), debts.write_data.eq(debt)]
                m.d.comb += debts.write_data.owed.eq(debt.owed + 1)
                with m.If(kind == Spawn.ORDERED):
                    m.d.comb += [before.eq(debt.last), debts.write_data.last.eq(new)]
            admits, follows = free.valid & ~too_deep, (kind == Spawn.ORDERED) & debt.last.valid
            m.d.sync += [
                self.too_deep.eq(too_deep),
                self.launch_queue_full.eq(~free.valid & ~too_deep),
                self.admitted.eq(admits),
                self.eligible.valid.eq(admits & ~is_tail & ~follows),
                job.eligible.slot.eq(new.slot),
                job.eligible.command.eq(command),
            ]

        # The new grid's own entries.
        slot, births = job.eligible.slot, self._births
        birth = Cat(command, job.grid, is_tail, job.spawn.tag, job.seen.stamp)
        m.d.comb += [births.write_address.eq(slot), births.write_data.eq(birth)]
        with m.If(self.admitted):
            m.d.comb += [
                *(ram.write.eq(1) for ram in (births, families, links)),
                *(ram.write_address.eq(slot) for ram in (families, links)),
                families.write_data.eq(0),
                families.write_data.depth.eq(family.depth + ~is_tail),
                links.write_data.eq(Mux(is_tail, family.inherited, 0)),
            ]

    def _examine(
        self, m: Module, job: Any, weighing: Value, returns: Signal, draining: Signal
    ) -> None:
        families, debts, seen, grid = self._families, self._debts, job.seen, job.grid
        family, changed, debt = families.read_data, families.write_data, debts.read_data
        over, following = named(m, "over", weighing & seen.over), seen.following
        root, slot = named(m, "root", self._root_mask(grid)), grid.index[: len(following.slot)]
        with m.If(weighing):
            m.d.comb += families.write.eq(1)
            m.d.comb += changed.children.eq(family.children - job.returns)
            m.d.comb += changed.drained.eq(family.drained | ~job.returns)
            m.d.sync += [
                draining.eq(draining | Mux(job.returns, 0, root)),
                job.eligible.slot.eq(following.slot),
                job.eligible.command.eq(self._births.read_data.command),
                self.eligible.valid.eq(over & following.valid),
                job.frees.eq(over & ~grid.root),
                job.freed.eq(Mux(seen.has_tail, following.slot, slot)),
            ]

        with m.If(over & seen.has_tail):
            m.d.comb += [
                changed.first_tail.eq(self._links.read_data),
                changed.inherited.eq(self._links.read_data),
                changed.own_tail.eq(0),
                changed.children.eq(grid.root),
                changed.drained.eq(grid.root),
            ]
            with m.If(~grid.root):
                m.d.sync += job.eligible.slot.eq(slot)
        with m.Elif(over & grid.root):
            m.d.comb += changed.drained.eq(0)
            m.d.sync += [self.held.eq(self.held & ~root), draining.eq(draining & ~root)]
        with m.Elif(over):
            owed = ~job.birth.tail & (debt.stamp == job.birth.stamp)
            wakes = debt.waiting & (debt.owed == 1)
            m.d.comb += [
                debts.write.eq(owed),
                *copy_fields(debts.write_data, debt, "stamp", "last"),
                debts.write_data.owed.eq(debt.owed - 1),
                debts.write_data.last.valid.eq(debt.last.valid & (debt.last.slot != slot)),
                debts.write_data.waiting.eq(debt.waiting & ~wakes),
            ]
            m.d.sync += [self.resume.valid.eq(owed & wakes), self.answered.valid.eq(owed & wakes)]
            m.d.sync += returns.eq(1)

    def _account(self, m: Module, job: Any) -> None:
        """Slots and waiting blocks, in a job's last cycle."""
        free, debts, sweep = self._free, self._debts, self.sweep
        taken = Signal.like(self.live)
        m.d.comb += [
            free.o.ready.eq(self.admitted),
            free.i.valid.eq(job.frees),
            free.i.payload.eq(job.freed),
            self.live.eq(taken + Mux(job.frees, -1, self.admitted)),
        ]
        m.d.sync += taken.eq(self.live)
        count(m, self.waiting, up=job.joins, down=self.resume.valid & ~job.spawns)
        with m.If(sweep.active):
            m.d.comb += [
                free.i.valid.eq(sweep.index < self._layouts.device_slots),
                free.i.payload.eq(sweep.index),
                debts.write.eq(1),
                debts.write_address.eq(sweep.index),
            ]
