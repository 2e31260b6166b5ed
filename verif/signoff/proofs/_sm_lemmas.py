"""Why no hazard gets through an SM of two warps and two beats, in a form that is inductive."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.sm.float_unit import LATENCY
from ....hw.sm.front_end import register_b, writes
from ....hw.sm.layouts import INSTRUCTION, REGISTER_BITS, SmLayouts
from ....hw.streams import copy_fields
from ....spec.isa import PC_BITS, Kind, Opcode
from ._sm_neighbours import Loads, Waits, is_own
from .harness import Harness


def _slot(h: Harness, layouts: SmLayouts, warp: int, slot: int) -> tuple[Value, Value]:
    """Whether it is busy, and its register."""
    registers = h.probe(f"scoreboard.registers{warp}", REGISTER_BITS << layouts.slot_bits)
    busy = h.probe(f"scoreboard.busy{slot}", layouts.warps)[warp]
    return busy, registers.word_select(slot, REGISTER_BITS)


def warps_wait(h: Harness, layouts: SmLayouts, waits: Waits, steps: Value, control: Any) -> None:
    """A warp is in one state, and awaits each busy slot that its instruction names."""

    def bit(path: str) -> Value:
        return h.probe(path, 1)

    h.lemma("beats", bit("sequencer.free") | bit("sequencer.busy") & ~bit("sequencer.beat"))
    first, second, last = (
        h.probe(f"issue.warp_scheduler.{n}", 2) for n in ("elders0", "elders1", "last")
    )
    h.lemma("ages", Cat(first, second).matches(0b0100, 0b0010) & ~last.all())
    stops = steps & ((control.opcode[5:] == Kind.CONTROL) | (control.opcode == Opcode.FENCE))
    for warp in range(layouts.warps):

        def has(path: str, warp: int = warp) -> Value:
            return h.probe(path, layouts.warps)[warp]

        buffered, draining, stopping = (
            has("issue.buffered"),
            has("issue.draining"),
            stops & (control.warp == warp),
        )
        going = [
            has("front_end.hungry"),
            has("front_end.missed"),
            waits.resolving[warp],
            waits.parked[warp],
        ]
        going.append(bit("front_end.asked") & (bit("front_end.f_warp") == warp))
        going.append(bit("front_end.decoded__valid") & (bit("front_end.d_warp") == warp))
        h.lemma(
            "one state",
            sum([*going, buffered, stopping, waits.fencing[warp]]) <= waits.started[warp],
        )
        h.lemma("one state", ~draining | waits.started[warp] & ~Cat(going).any())

        context = h.probe(f"sequencer.contexts.ram.words[{warp}]", layouts.context)
        h.lemma("context", ~waits.loaded[warp] | is_own(layouts, context, warp))
        h.lemma("context", waits.loaded[warp] | ~waits.started[warp])

        entry = StructLayout({"instruction": INSTRUCTION, "pc": PC_BITS})
        instruction = h.probe(f"sequencer.instructions.ram.words[{warp}]", entry).instruction
        steers = instruction.opcode[5:] == Kind.CONTROL
        h.lemma("buffer", ~(draining | waits.resolving[warp]) | steers)
        with h.m.If(buffered):
            h.lemma("buffer", draining | (has("issue.steering") == steers))
            h.lemma(
                "buffer", has("issue.fencing") == (draining | (instruction.opcode == Opcode.FENCE))
            )
            h.lemma("buffer", draining | (has("scoreboard.needy") == writes(instruction)))
        names = (instruction.d, instruction.a, register_b(instruction), instruction.c)
        with h.m.If(buffered | waits.resolving[warp]):
            for slot in range(1 << layouts.slot_bits):
                busy, register = _slot(h, layouts, warp, slot)
                named = Cat(name == register for name in names).any()
                h.lemma("awaited", ~(busy & named) | has(f"scoreboard.awaited{slot}"))


def arithmetic_beats(
    h: Harness, layouts: SmLayouts, steps: Value, control: Any
) -> list[tuple[Value, Any]]:
    """Each stage from reading to writing, with its label. The last two write in this cycle."""
    fields = ("lanes", "target", "warp", "slot", "beat")
    label = Signal(StructLayout({name: layouts.control.members[name] for name in fields}))
    h.m.d.comb += copy_fields(label, control, *fields)
    read = h.past(steps & control.writes & (control.opcode[5:] != Kind.MEMORY)), h.past(label)
    labels = [h.probe(f"lanes.label{n + 1}", label.shape()) for n in range(LATENCY)]
    long = list(zip(h.probe("lanes.long", LATENCY), labels, strict=True))
    stages = [
        read,
        (h.past(read[0]), h.past(read[1])),
        *long,
        (h.probe("lanes.wrote_short", 1), labels[0]),
    ]
    for valid, its in stages:
        h.lemma("labels", ~valid | (its.target[0] == its.beat) & (its.target[-1] == its.warp))
    for (valid, its), (ahead, theirs) in pairwise(long):
        follows = ahead & (theirs.target == its.target - 1)
        h.lemma("a second beat follows its first", ~(valid & its.beat) | follows)
    return stages


def slots_are_held(
    h: Harness, layouts: SmLayouts, stages: list[tuple[Value, Any]], loads: Loads
) -> None:
    """Until its release, each result under way has a slot of its own, with its register."""
    for n, (beats, target) in enumerate(zip(loads.beats, loads.targets, strict=True)):
        warp, slot = divmod(n, 1 << layouts.slot_bits)
        busy, register = _slot(h, layouts, warp, slot)
        holders = [(beats.any(), target)]
        holders += [
            (valid & ~its.beat & (Cat(its.slot, its.warp) == n), its.target[1:])
            for valid, its in stages[:-2]
        ]
        h.lemma("slots", (sum(holds for holds, _ in holders) <= busy) & (beats <= layouts.beats))
        for holds, place in holders:
            h.lemma("slots", ~holds | (place[-1] == warp) & (place[:-1] == register))
