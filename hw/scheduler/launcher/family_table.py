"""Who launched whom, and what follows when a grid ends."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ....spec.nesting import Spawn
from ...bits import first, lowest_index, member
from ...fifo import Fifo
from ...ram import SWEEP, Ram
from ...streams import Flow, Stream, copy_fields, count, data_register, fires, named, stage
from ...unit import Unit
from .families import Families
from .layouts import COMMAND_SHIFT, DEPTH_BITS, LauncherLayouts

REFUSALS = ("bad_spawn", "too_deep", "launch_queue_full")


class _Job(IntEnum):
    """In the order in which they are taken."""

    PARENT = 0
    DRAIN = 1
    ROOT = 2
    SPAWN = 3


class FamilyTable(Unit):
    """Admits spawns and completes grids, one job in four cycles. No job waits for anything.

    A job is *taken*, *looks* along the links that it has read, *decides*, and *shows* its effects.
    Each RAM is read in the first two of those cycles and written in the last two, so none needs a
    bypass. A slot has one link: to the ordered grid that follows it, or to the next tail.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = LauncherLayouts(config)
        slots, tag = config.device_slots, layouts.tag_bits
        self._families, self._debts = Families(config), Ram(layouts.debt, config.slots)
        self._births, self._links = Ram(layouts.birth, slots), Ram(layouts.link, slots)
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
        m.d.comb += [
            families.sweep.eq(self.sweep),
            families.write_address.eq(job.grid),
            families.write_data.eq(families.read_data),
            debts.write_address.eq(job.tag),
            self.resume.payload.eq(job.tag),
            self.answered.payload.eq(job.tag),
        ]
        pulses = (self.eligible.valid, self.resume.valid, self.answered.valid, self.admitted)
        m.d.sync += Cat(*pulses, *(getattr(self, name) for name in REFUSALS)).eq(0)
        self._admit(m, job, named(m, "judging", deciding & job.spawns))
        self._examine(m, job, named(m, "weighing", deciding & ~job.spawns), returns, draining)

        free = self._free
        count(m, self.live, up=free.o.ready, down=free.i.valid & ~self.sweep.active)
        with m.If(self.sweep.active):
            m.d.comb += [
                free.i.valid.eq(self.sweep.index < self._layouts.device_slots),
                free.i.payload.eq(self.sweep.index),
                debts.write.eq(1),
                debts.write_address.eq(self.sweep.index),
            ]
        self.active_when(m, self.working)
        return m

    def _root_mask(self, grid: Any) -> Value:
        return member(grid.root, grid.index[: self._layouts.root_bits], self._layouts.roots)

    def _take(self, m: Module, phase: Signal, returns: Signal, draining: Signal) -> Any:
        """Choose a job, and read the grid that it examines. Gives what is noted of the job."""
        layouts, spawn = self._layouts, self.spawn
        roots = named(m, "roots", self.held & self.finished & ~draining)
        offers = [returns, self.drained.valid, named(m, "has_root", roots.any()), spawn.valid]
        idle = named(m, "idle", ~phase.any() & ~self.halt & ~self.sweep.active)
        takes = named(m, "takes", idle & Cat(offers).any())
        kind = named(m, "kind", first(offers, list(_Job)))
        m.d.sync += phase.eq(Cat(takes, phase))
        m.d.comb += [
            self.drained.ready.eq(idle & ~returns),
            spawn.ready.eq(idle & ~Cat(offers[:-1]).any()),
            self.working.eq(takes | phase.any()),
        ]

        job = stage(m, "job", takes, kind=kind, spawns=spawn.ready, spawn=spawn.payload)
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

        with m.If(takes & ~spawn.ready):
            m.d.sync += [job.grid.eq(chosen), returns.eq(0)]
            m.d.comb += [self._families.read.eq(1), self._families.read_address.eq(chosen)]
            for ram in (self._births, self._links):
                m.d.comb += [ram.read.eq(~chosen.root), ram.read_address.eq(chosen.index)]
        with m.If(fires(spawn)):
            m.d.comb += [self._debts.read.eq(1), self._debts.read_address.eq(spawn.payload.tag)]
        return job

    def _look(self, m: Module, job: Any, looking: Value) -> None:
        """A spawn reads its block's grid. Other jobs read the grid that may come next, and what
        the block that asked for theirs still owes.
        """
        families, births, links, asker = self._families, self._births, self._links, self.asker
        waits = job.spawn.kind == Spawn.WAIT
        aligned = waits | (job.spawn.command[:COMMAND_SHIFT] == 0)
        sound = named(m, "sound", self.running & ~asker.from_graph & aligned)
        job.sound = stage(m, "job", looking, sound=sound).sound
        with m.If(looking & job.spawns & sound):
            m.d.comb += [families.read.eq(1), families.read_address.eq(asker.grid)]
            m.d.sync += job.grid.eq(asker.grid)
            m.d.sync += self.held.eq(self.held | Mux(waits, 0, self._root_mask(asker.grid)))

        following = Signal(self._layouts.link)
        m.d.comb += following.eq(families.read_data.first_tail)
        with m.If(~families.read_data.first_tail.valid & ~job.grid.root):
            m.d.comb += following.slot.eq(links.read_data.slot)
            m.d.comb += following.valid.eq(links.read_data.valid & ~births.read_data.tail)
        job.following = stage(m, "job", looking, following=following).following
        with m.If(looking & ~job.spawns):
            m.d.sync += job.birth.eq(births.read_data)
            m.d.comb += self._debts.read.eq(~job.grid.root)
            m.d.comb += self._debts.read_address.eq(births.read_data.tag)
            for ram in (births, links):
                m.d.comb += [ram.read.eq(1), ram.read_address.eq(following.slot)]

    def _admit(self, m: Module, job: Any, judging: Value) -> None:
        families, debts, births, links = self._families, self._debts, self._births, self._links
        family, free, kind = families.read_data, self._free.o, job.spawn.kind
        waits, is_tail = kind == Spawn.WAIT, kind == Spawn.TAIL
        too_deep = named(m, "deep", ~is_tail & (family.depth >= self.nesting_depth))
        debt = Signal(self._layouts.debt)
        new, before = (Signal(self._layouts.link, name=name) for name in ("new", "before"))
        with m.If(debts.read_data.stamp == self.asker.stamp):
            m.d.comb += debt.eq(debts.read_data)
        m.d.comb += [debt.stamp.eq(self.asker.stamp), new.slot.eq(free.payload), new.valid.eq(1)]

        with m.If(judging & ~job.sound):
            m.d.sync += [self.bad_spawn.eq(1), self.answered.valid.eq(waits)]
        with m.Elif(judging & waits):
            owes = debt.owed.any()
            m.d.comb += [debts.write.eq(1), debts.write_data.eq(debt)]
            m.d.comb += debts.write_data.waiting.eq(owes)
            m.d.sync += [self.resume.valid.eq(~owes), self.answered.valid.eq(~owes)]
            m.d.sync += self.waiting.eq(self.waiting + (owes & ~debt.waiting))
        with m.Elif(judging):
            # No job follows a refusal, so the tables' writes need not wait for the verdict.
            command, admits = job.spawn.command[COMMAND_SHIFT:], free.valid & ~too_deep
            m.d.sync += self.too_deep.eq(too_deep)
            m.d.sync += self.launch_queue_full.eq(~free.valid & ~too_deep)
            m.d.comb += [
                free.ready.eq(admits),
                families.write.eq(1),
                *(ram.write.eq(1) for ram in (births, links)),
                *(ram.write_address.eq(new.slot) for ram in (births, links)),
                births.write_data.eq(Cat(command, job.grid, is_tail, job.tag, self.asker.stamp)),
            ]
            with m.If(is_tail):
                m.d.comb += [before.eq(family.own_tail), links.write_data.eq(family.inherited)]
                m.d.comb += families.write_data.own_tail.eq(new)
                with m.If(~family.own_tail.valid):
                    m.d.comb += families.write_data.first_tail.eq(new)
            with m.Else():
                m.d.comb += families.write_data.children.eq(family.children + 1)
                m.d.comb += [debts.write.eq(1), debts.write_data.eq(debt)]
                m.d.comb += debts.write_data.owed.eq(debt.owed + 1)
                with m.If(kind == Spawn.ORDERED):
                    m.d.comb += [before.eq(debt.last), debts.write_data.last.eq(new)]
            m.d.sync += self.admitted.eq(admits)
            m.d.sync += self.eligible.valid.eq(admits & ~is_tail & ~before.valid)
            m.d.sync += [job.eligible.slot.eq(new.slot), job.eligible.command.eq(command)]

        # The new grid's own entry, and the link to it, take the last cycle.
        added = stage(m, "added", judging, new=new, before=before, depth=family.depth + ~is_tail)
        with m.If(self.admitted):
            m.d.comb += [
                families.write.eq(1),
                families.write_address.eq(added.new.slot),
                families.write_data.eq(0),
                families.write_data.depth.eq(added.depth),
                links.write.eq(added.before.valid),
                links.write_address.eq(added.before.slot),
                links.write_data.eq(added.new),
            ]

    def _examine(
        self, m: Module, job: Any, weighing: Value, returns: Signal, draining: Signal
    ) -> None:
        families, debts, free = self._families, self._debts, self._free.i
        family, changed, debt = families.read_data, families.write_data, debts.read_data
        grid, following, lost = job.grid, job.following, job.kind == _Job.PARENT
        over = named(m, "over", weighing & (family.drained | ~lost) & (family.children == lost))
        root = named(m, "root", self._root_mask(grid))
        slot = grid.index[: len(following.slot)]
        with m.If(weighing):
            m.d.comb += families.write.eq(1)
            m.d.comb += changed.children.eq(family.children - lost)
            m.d.comb += changed.drained.eq(family.drained | ~lost)
            m.d.sync += draining.eq(draining | Mux(lost, 0, root))
            m.d.sync += job.eligible.slot.eq(following.slot)
            m.d.sync += job.eligible.command.eq(self._births.read_data.command)
            m.d.sync += self.eligible.valid.eq(over & following.valid)

        with m.If(over & family.first_tail.valid):
            m.d.comb += [
                changed.first_tail.eq(self._links.read_data),
                changed.inherited.eq(self._links.read_data),
                changed.own_tail.eq(0),
                changed.children.eq(grid.root),
                changed.drained.eq(grid.root),
            ]
            with m.If(~grid.root):
                m.d.comb += [free.valid.eq(1), free.payload.eq(following.slot)]
                m.d.sync += job.eligible.slot.eq(slot)
        with m.Elif(over & grid.root):
            m.d.comb += changed.drained.eq(0)
            m.d.sync += [self.held.eq(self.held & ~root), draining.eq(draining & ~root)]
        with m.Elif(over):
            m.d.comb += [free.valid.eq(1), free.payload.eq(slot)]
            m.d.sync += returns.eq(1)
            with m.If(~job.birth.tail & (debt.stamp == job.birth.stamp)):
                wakes = debt.waiting & (debt.owed == 1)
                m.d.comb += [
                    debts.write.eq(1),
                    *copy_fields(debts.write_data, debt, "stamp", "last"),
                    debts.write_data.owed.eq(debt.owed - 1),
                    debts.write_data.last.valid.eq(debt.last.valid & (debt.last.slot != slot)),
                    debts.write_data.waiting.eq(debt.waiting & ~wakes),
                ]
                m.d.sync += [self.resume.valid.eq(wakes), self.answered.valid.eq(wakes)]
                m.d.sync += self.waiting.eq(self.waiting - wakes)
