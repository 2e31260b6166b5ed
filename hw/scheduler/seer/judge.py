"""Deciding on which launch to speculate, and on which of its bins."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ....spec.seer import CENTRE_FRACTION, LEAST_CREDIT
from ...bits import lowest, lowest_index, member
from ...ram import Ram
from ...streams import Flow, Stream, copy_fields, delayed, fires, named
from ...unit import Unit
from .features import Features
from .layouts import (
    ASK,
    BIN_BITS,
    CENSUS,
    CENTRE_BITS,
    CLASS_BITS,
    CLEARANCE,
    PAST,
    QUERY,
    SPECULATE,
    SeerLayouts,
)
from .voucher import Voucher

_QUERY_CYCLES = _VERDICT_CYCLES = 3


class Judge(Unit):
    """Runs one episode at a time. While that is open, it surveys the running blocks and asks the
    predictor about every bin, and does so again whenever a block has come or gone.

    An episode opens only once every block ahead of its launch has an SM, so the blocks that it
    starts cannot take their room. It opens and closes only between two offers on the dispatch port.
    """

    def __init__(self, config: Config) -> None:
        self._slots = slots = config.launch_slots
        layouts = SeerLayouts(config)
        self._commands, self._voucher = Ram(SPECULATE, slots), Voucher(config)
        super().__init__(
            {
                "start": In(1),
                "slot": In(layouts.slot_bits),
                "speculate": In(Flow(SPECULATE)),
                "completed": In(Flow(layouts.slot_bits)),
                "started": In(slots),
                "leading": In(slots),
                "unplaced": In(slots),
                "follows": In(layouts.follows),
                "clearing": In(1),
                "past": In(Flow(PAST)),
                "census": In(CENSUS),
                "surveyed": In(1),
                "verdict": In(Flow(1)),
                "first_free": In(1),
                "changed": In(1),
                "episode": Out(layouts.episode),
                "ask": Out(Stream(ASK)),
                "child": Out(Stream(layouts.child)),
                "survey": Out(1),
                "query": Out(Flow(QUERY)),
                "cleared": Out(Flow(CLEARANCE)),
                "throttled": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.commands = commands = self._commands
        m.submodules.voucher = voucher = self._voucher
        episode, command = self.episode, commands.read_data
        picks, over, stale, settled = (
            Signal(name=n) for n in ("picks", "over", "stale", "settled")
        )
        number = Signal(BIN_BITS)
        state = self._sequence(m, picks, over, stale, number == command.last_bin, settled)
        wishes = self._pick(m, state["idle"], picks)

        # The episode. The RAM's output holds its command.
        leads = named(m, "leads", self.leading.bit_select(episode.slot, 1))
        m.d.comb += [
            commands.read.eq(state["load"]),
            commands.read_address.eq(episode.slot),
            *copy_fields(episode, command, "context", "own", "parent"),
        ]
        m.d.sync += [
            episode.ahead.eq(self.follows[episode.slot]),
            over.eq(~state["idle"] & (over | leads)),
            stale.eq(self.changed | stale & ~state["survey"]),
        ]
        with m.If(self.first_free):
            m.d.sync += episode.open.eq(~over & (episode.open | state["begin"]))

        # Walk through the bins.
        walks = named(m, "walks", state["walk"] & self.ask.ready)
        with m.If(walks):
            m.d.sync += number.eq(Mux(number == command.last_bin, 0, number + 1))
        trail = delayed(m, "walked", walks, _QUERY_CYCLES + _VERDICT_CYCLES - 1)
        m.d.comb += [
            self.ask.valid.eq(state["ask"] | state["rest"] | state["walk"]),
            self.ask.payload.context.eq(command.context),
            self.ask.payload.bin.eq(number),
            self.ask.payload.rest.eq(state["rest"]),
            self.throttled.eq(state["rest"] & self.ask.ready),
            self.survey.eq(state["survey"]),
            self.idle.eq(state["idle"] & ~picks),
            settled.eq(~Cat(trail[1:]).any()),
            voucher.forget.eq(state["begin"]),
            voucher.over.eq(over),
        ]
        self._predict(m, walks)

        waits = state["idle"] & ~wishes | state["watch"] & episode.open & ~(stale | leads | over)
        self.active_when(m, voucher, self.speculate.valid, self.changed, ~waits)
        return m

    def _sequence(
        self, m: Module, picks: Value, over: Value, stale: Value, last: Value, settled: Value
    ) -> dict[str, Signal]:
        """Give a flag for each state."""
        fired, closed = fires(self.ask), ~self.episode.open
        rests = self._commands.read_data.throttled & (self.past.payload.credit < LEAST_CREDIT)
        always = Value.cast(1)
        # In each state, the first condition that holds gives the next.
        exits: dict[str, dict[str, Value]] = {
            "idle": {"load": picks},
            "load": {"ask": always},
            "ask": {"weigh": fired},
            "weigh": {"rest": rests, "begin": always},
            "rest": {"idle": fired},
            "begin": {"idle": over, "survey": self.first_free},
            "survey": {"count": always},
            "count": {"walk": self.surveyed},
            "walk": {"settle": fired & last},
            "settle": {"watch": settled},
            "watch": {"end": closed, "survey": stale},
            "end": {"idle": self._voucher.idle},
        }
        flags = {name: Signal(name=f"in_{name}", init=name == "idle") for name in exits}
        entries: dict[str, list[Value]] = {name: [] for name in exits}
        for name, ways in exits.items():
            stays: Value = flags[name]
            for target, condition in ways.items():
                entries[target].append(stays & condition)
                stays &= ~condition
            entries[name].append(stays)
        m.d.sync += [flags[name].eq(Cat(ways).any()) for name, ways in entries.items()]
        return flags

    def _pick(self, m: Module, idle: Value, picks: Signal) -> Value:
        """Keep each slot's command, and choose the next; give whether any may soon be chosen."""
        slots, commands = self._slots, self._commands
        m.d.comb += [
            commands.write.eq(self.speculate.valid),
            commands.write_address.eq(self.slot),
            commands.write_data.eq(self.speculate.payload),
        ]
        armed, wants = Signal(slots), Signal(slots)
        behind = named(m, "behind", armed & ~self.leading)
        blocked = Cat((row & self.unplaced).any() for row in self.follows)
        wishes = named(m, "wishes", behind & self.started & ~blocked)
        m.d.sync += wants.eq(wishes)

        ready = named(m, "ready", wants & behind)
        m.d.comb += picks.eq(idle & ~self.clearing & ready.any())
        chosen, index = lowest(m, ready), lowest_index(m, ready)
        with m.If(idle):
            m.d.sync += self.episode.slot.eq(index)
        spent = Mux(picks, chosen, 0) | member(self.completed.valid, self.completed.payload, slots)
        kept = Mux(self.start, 0, armed & ~spent)
        m.d.sync += armed.eq(kept | member(self.speculate.valid, self.slot, slots))
        return (wishes | ready).any()

    def _predict(self, m: Module, walks: Value) -> None:
        """From each bin of the walk, through the predictor, to the parent counters."""
        m.submodules.features = features = Features()
        voucher, command = self._voucher, self._commands.read_data
        centre = Signal(CENTRE_BITS, reset_less=True)
        with m.If(self.survey):
            m.d.sync += centre.eq(command.origin)
        with m.Elif(walks):
            m.d.sync += centre.eq(centre + command.step)
        distances = Signal(CLASS_BITS * _VERDICT_CYCLES, reset_less=True)
        m.d.sync += distances.eq(Cat(self.query.payload.distance, distances))

        connect(m, features.query, flipped(self.query))
        connect(m, flipped(self.verdict), voucher.verdict)
        connect(m, voucher.child, flipped(self.child))
        m.d.comb += [
            features.centre.valid.eq(walks),
            features.centre.payload.eq(centre[CENTRE_FRACTION:]),
            features.past.eq(self.past.payload),
            features.census.eq(self.census),
            features.tree.eq(command.tree),
            features.size.eq(command.size),
            voucher.command.eq(command),
            voucher.slot.eq(self.episode.slot),
            voucher.rewind.eq(self.survey),
            self.cleared.valid.eq(voucher.cleared.valid),
            self.cleared.payload.bin.eq(voucher.cleared.payload),
            self.cleared.payload.distance.eq(distances[-CLASS_BITS:]),
        ]
