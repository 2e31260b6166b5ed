"""Which warp issues, and why the others do not."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped

from ...spec.config import Config
from ...spec.isa import Kind, Opcode
from ..bits import encode, member, population
from ..streams import Flow, delayed, named
from ..unit import Unit
from .layouts import Level, SmLayouts
from .restraint import SEER_INPUTS, Restraint, seer_inputs
from .warp_scheduler import WarpScheduler


class Issue(Unit):
    """Issues a buffered warp whose operands and unit are ready.

    A warp whose threads have all ended issues a drain: a fence, after which its loads have come
    back and its stores are visible. So no program can retire a block too early. With SEER, a
    `Restraint` says which warps must wait, and which get their drain at once.
    """

    def __init__(self, config: Config) -> None:
        self._scheduler, layouts = WarpScheduler(config), SmLayouts(config)
        self._suspends = bool(config.device_slots)
        sets = ["clear", "on_memory", "running", "at_barrier", *["suspended"] * self._suspends]
        self._restraint = Restraint(config) if layouts.speculates else None
        super().__init__(
            {
                **dict.fromkeys(sets, In(layouts.warps)),
                **dict.fromkeys(("round_robin", "free", "room", "failed"), In(1)),
                "start": In(Flow(layouts.start)),
                "fetched": In(Flow(layouts.fetched)),
                "resume": In(Flow(layouts.resume)),
                "fenced": In(Flow(layouts.warp_bits)),
                "issue": Out(Flow(layouts.issue)),
                "reserve": Out(1),
                "woken": Out(layouts.warps),
                "finishing": Out(layouts.warps),
                "activity": Out(layouts.activity),
            }
            | (seer_inputs(layouts) if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.warp_scheduler = scheduler = self._scheduler
        warps, chosen, issue = len(self.clear), scheduler.chosen, self.issue.payload
        names = ("buffered", "accessing", "steering", "fencing", "draining", "fenced", "fresh")
        buffered, accessing, steering, fencing, draining, fenced, fresh = (
            Signal(warps, name=name) for name in names
        )
        started = named(m, "started", Mux(self.start.valid, self.start.payload.warps, 0))

        clear, on_memory, restraint = self.clear, self.on_memory, self._restraint
        if restraint:
            self._restrain(m, restraint, buffered & ~draining, steering | fencing)
            clear = clear & ~self.doomed | self.doomed & draining
            on_memory &= ~self.doomed
        able, parked = buffered & clear, self.at_barrier
        if restraint:
            able, parked = able & ~restraint.held, parked | able & restraint.held
        if self._suspends:
            able, parked = able & ~self.suspended, parked | able & self.suspended
        ready = named(m, "ready", able)
        eligible = Mux(self.free & ~self.failed, ready & ~Mux(self.room, 0, accessing), 0)
        if restraint:
            m.d.comb += restraint.ready.eq(ready)
            eligible &= ~restraint.outranked
        m.d.comb += [
            scheduler.eligible.eq(eligible),
            scheduler.started.eq(started),
            scheduler.round_robin.eq(self.round_robin),
            self.issue.valid.eq(scheduler.eligible.any()),
            issue.warp.eq(encode(chosen)),
            issue.drain.eq((chosen & draining).any()),
            issue.fresh.eq((chosen & fresh).any()),
            self.reserve.eq((chosen & accessing).any()),
        ]

        fetched, resume = self.fetched.payload, self.resume.payload
        opcode = fetched.instruction.opcode
        filled = named(m, "filled", member(self.fetched.valid, fetched.warp, warps))
        resumed = named(m, "resumed", member(self.resume.valid, resume.warp, warps))
        exits = Mux(resume.path.level == Level.ENDED, resumed, 0)
        ended = named(m, "ended", exits | restraint.cut if restraint else exits)
        freed = named(m, "freed", member(self.fenced.valid, self.fenced.payload, warps))

        m.d.comb += scheduler.yielded.eq(Mux(opcode == Opcode.YIELD, filled, 0))

        def noting(state: Signal, holds: Value) -> Value:
            return state & ~filled | Mux(holds, filled, 0)

        m.d.sync += [
            buffered.eq(buffered & ~chosen | filled | ended),
            accessing.eq(noting(accessing, opcode[5:] == Kind.MEMORY) | ended),
            steering.eq(noting(steering, opcode[5:] == Kind.CONTROL)),
            fencing.eq(noting(fencing, opcode == Opcode.FENCE) | ended),
            draining.eq(draining & ~started | ended),
            fenced.eq(fenced & ~(freed | restraint.cut if restraint else freed) | chosen & fencing),
            fresh.eq(fresh & ~resumed | started),
        ]
        m.d.comb += self.woken.eq(chosen & ~steering & ~fencing | freed & ~draining)
        m.d.comb += self.finishing.eq(freed & draining)

        states = {
            "eligible": scheduler.eligible,
            "busy_unit": ready & ~scheduler.eligible,
            "memory": fenced | buffered & on_memory,
            "scoreboard": buffered & ~clear & ~on_memory,
            "fetch": self.running & ~buffered & ~fenced & ~self.at_barrier,
            "barrier": parked,
            "no_work": ~self.running,
        }
        issued = delayed(m, "issued", self.issue.valid & ~issue.drain, 1)[1]
        m.d.comb += self.activity.instructions.eq(issued)
        for name, members in states.items():
            were = Signal(warps, name=f"were_{name}")
            m.d.sync += were.eq(members)
            m.d.comb += self.activity[name].eq(population(m, were))

        self.active_when(m, self.issue.valid, self.fenced.valid)
        return m

    def _restrain(self, m: Module, restraint: Restraint, buffered: Value, stopping: Value) -> None:
        m.submodules.restraint = restraint
        connect(m, flipped(self.fetched), restraint.fetched)
        m.d.comb += [
            *(getattr(restraint, name).eq(getattr(self, name)) for name in SEER_INPUTS),
            restraint.buffered.eq(buffered),
            restraint.stopping.eq(stopping),
            restraint.chosen.eq(self._scheduler.chosen),
        ]
