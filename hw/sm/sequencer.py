"""Stepping an issued instruction through its beats."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.gpu import Fault
from ...spec.isa import ZERO, Atomic, Kind, Opcode, Size, Source, Special
from ..bits import pick, words
from ..ram import Ram
from ..streams import Flow, copy_fields, named, stage
from ..unit import Unit
from .front_end import register_b, writes
from .layouts import REGISTER_BITS, Level, SmLayouts


class Sequencer(Unit):
    """Holds each warp's next instruction, context and path. From the cycle after `issue`, it gives
    one `step` for each beat, with the registers' places in the register file.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        super().__init__(
            {
                "fetched": In(Flow(layouts.fetched)),
                "context": In(Flow(layouts.new_context)),
                "resume": In(Flow(layouts.resume)),
                "issue": In(Flow(layouts.issue)),
                "free": Out(1, init=1),
                "claim": Out(Flow(layouts.claim)),
                "slot": In(layouts.slot_bits),
                "barrier": Out(Flow(layouts.barrier)),
                "step": Out(Flow(layouts.step)),
                "fault": Out(Flow(layouts.fault)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, step, control = self._layouts, self.step.payload, self.step.payload.control
        entry = StructLayout({n: layouts.fetched.members[n] for n in ("instruction", "pc")})
        buffer = self._table(m, "instructions", entry, self.fetched)
        context = self._table(m, "contexts", layouts.context, self.context)
        path = self._table(m, "paths", layouts.path, self.resume)
        issued = stage(m, "issued", self.issue.valid, warp=self.issue.payload).warp
        instruction = buffer.instruction

        busy = Signal()
        beat = Signal.like(control.beat)
        m.d.sync += [
            busy.eq(self.issue.valid | ~self.free),
            beat.eq(Mux(self.free, 0, beat + 1)),
            self.free.eq(Mux(self.free, ~self.issue.valid, beat == layouts.beats - 2)),
        ]
        if layouts.beats == 1:
            m.d.sync += self.free.eq(1)
        begins = named(m, "begins", busy & (beat == 0))

        def row(register: Value) -> Value:
            page = pick(register[layouts.page_shift :], words(context.pages, page_bits))
            within = Cat(register, Const(0, 2))[: layouts.page_shift]
            return Cat(beat[: layouts.beat_bits], within, page)

        page_bits = layouts.register_page_bits
        sources = {"a": instruction.a, "b": named(m, "b", register_b(instruction))}
        for name, register in (sources | {"c": instruction.c}).items():
            m.d.comb += [step[name].row.eq(row(register)), step[name].zero.eq(register == ZERO)]
        mask = named(m, "mask", Mux(issued.fresh, context.mask, path.mask))
        slot = stage(m, "claimed", begins, slot=self.slot).slot
        m.d.comb += [
            *copy_fields(step, instruction, "value", "source"),
            step.number.eq(context.number),
            step.mask.eq(mask),
            step.ballot.eq(Mux(issued.fresh, 0, path.ballot)),
            step.level.eq(Mux(issued.fresh, Level.ENDED, path.level)),
            *copy_fields(control, issued, "drain", "warp"),
            *copy_fields(control, context, "block", "shared_pages"),
            control.opcode.eq(Mux(issued.drain, Opcode.FENCE, instruction.opcode)),
            control.mode.eq(instruction.mode),
            control.pc.eq(buffer.pc),
            control.beat.eq(beat),
            control.lanes.eq(pick(beat, words(mask, layouts.lanes))),
            control.writes.eq(writes(instruction)),
            control.target.eq(row(instruction.d)),
            control.slot.eq(Mux(begins, self.slot, slot)),
        ]

        # A drain finds its warp's EXIT in the buffer, which is legal and writes nothing.
        legal = named(m, "legal", _is_legal(instruction, sources["b"], context.registers))
        faulty = named(m, "faulty", ~legal | (instruction.opcode == Opcode.TRAP))
        far = instruction.opcode.matches(Opcode.LD_GLOBAL, Opcode.LD_LOCAL, Opcode.ATOM_GLOBAL)
        m.d.comb += [
            self.step.valid.eq(busy & ~faulty),
            self.claim.valid.eq(begins & writes(instruction)),
            self.claim.payload.eq(Cat(issued.warp, instruction.d, far)),
            self.barrier.valid.eq(begins & (instruction.opcode == Opcode.BAR)),
            self.barrier.payload.eq(Cat(issued.warp, instruction.value)),
            self.fault.valid.eq(begins & faulty),
            self.fault.payload.block.eq(context.block),
            self.fault.payload.status.eq(Mux(legal, Fault.TRAP, Fault.ILLEGAL_INSTRUCTION)),
            self.fault.payload.pc.eq(buffer.pc),
        ]
        if layouts.speculates:
            self._survive(m, instruction, issued.drain, busy, legal)
        self.active_when(m, busy)
        return m

    def _survive(
        self, m: Module, instruction: Any, drain: Value, busy: Value, legal: Value
    ) -> None:
        """With SEER the SM outlives a fault, and a drain may find anything in the buffer."""
        control = self.step.payload.control
        with m.If(drain):
            m.d.comb += [self.step.valid.eq(busy), control.writes.eq(0)]
            m.d.comb += [port.valid.eq(0) for port in (self.claim, self.barrier, self.fault)]
        with m.Elif(~legal & (instruction.opcode[5:] == Kind.MEMORY)):
            # Only its beats can give back the places that it has booked.
            m.d.comb += [self.step.valid.eq(busy), control.lanes.eq(0)]
            m.d.comb += control.opcode.eq(Opcode.ST_SHARED)

    def _table(self, m: Module, name: str, entry: StructLayout, source: Any) -> Any:
        """The issuing warp's entry, which is the low bits of what `source` last gave for it."""
        m.submodules[name] = ram = Ram(entry, self._layouts.warps)
        m.d.comb += [
            ram.write.eq(source.valid),
            ram.write_address.eq(source.payload.warp),
            ram.write_data.eq(source.payload.as_value()),
            ram.read.eq(self.issue.valid),
            ram.read_address.eq(self.issue.payload.warp),
        ]
        return ram.read_data


def _is_legal(instruction: Any, b: Value, registers: Value) -> Value:
    opcode, mode = instruction.opcode, instruction.mode
    fields = (instruction.d, instruction.a, b, instruction.c)
    sized = opcode.matches(*(code for code in Opcode if code.name.startswith(("LD", "ST"))))
    special = instruction.source == Source.SPECIAL
    return (
        opcode.matches(*Opcode)
        & Cat((field < registers) | (field == ZERO) for field in fields).all()
        & ~(special & (instruction.value[:REGISTER_BITS] > max(Special)))
        & ~(sized & (mode[:2] > max(Size)))
        & ~(opcode.matches(Opcode.ATOM_GLOBAL, Opcode.ATOM_SHARED) & (mode > max(Atomic)))
    )
