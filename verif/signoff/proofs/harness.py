"""What surrounds a unit in a proof: its inputs, and the named statements about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from amaranth import Cat, ClockDomain, Instance, Module, Mux, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring

from ....rtl_gen.verilog import port_name

Kind = Literal["assumption", "assertion", "lemma", "cover", "hint"]


@dataclass(frozen=True)
class Statement:
    kind: Kind
    name: str
    signal: Signal
    step: int


@dataclass(frozen=True)
class Step:
    induction: int | None
    """The depth of its induction, or none for the proof's `prover`."""
    using: Collection[str] | None = None
    """The earlier statements that it relies on, if not all. Wide ones slow the `prover` down."""


class Harness:
    """`unit` has the unit's ports. Drive an input in `m`, or leave it for the solver to choose.

    The unit starts in any state, and is reset for one cycle with any inputs. Statements hold from
    the next cycle, in which the harness's own registers have their initial values. A statement
    that is made inside `with m.If` applies only there.
    """

    def __init__(self, signature: wiring.Signature, induction: int | None = None) -> None:
        self.m = Module()
        self.unit: Any = signature.create(path=("port",))
        self.statements: list[Statement] = []
        self.probes: dict[str, Signal] = {}
        self.cuts: list[str] = []
        self.steps = [Step(induction)]
        self._signature = signature
        self._free: list[Signal] = []
        self._constants: list[tuple[Value, Value]] = []

    def assume(self, name: str, condition: Any) -> None:
        """What the unit's neighbours promise."""
        self._state("assumption", name, condition)

    def check(self, name: str, condition: Any) -> None:
        """What is to be proved."""
        self._state("assertion", name, condition)

    def lemma(self, name: str, condition: Any) -> None:
        """Proved too, but only there to help the solver. No lemma may refute a seeded fault."""
        self._state("lemma", name, condition)

    def cover(self, name: str, condition: Any) -> None:
        """What must be possible under the assumptions."""
        self._state("cover", name, condition)

    def hint(self, name: str, condition: Any) -> None:
        """Narrows the search for covers and faults, to make it quick. No proof relies on it."""
        self._state("hint", name, condition)

    def then(self, induction: int | None = None, *, using: Collection[str] | None = None) -> None:
        """What follows is proved in a run of its own, which may rely on all that went before.

        The solver is quick to confirm wide lemmas by induction, and slow to discover them again.
        """
        if unknown := set(using or ()) - {statement.name for statement in self.statements}:
            raise ValueError(f"no earlier statement is called {unknown.pop()!r}")
        self.steps.append(Step(induction, using))

    def cut(self, *paths: str) -> None:
        """Let these parts of the unit give any outputs: `loader`, `lanes.float_unit*`."""
        self.cuts += paths

    def progress(self, name: str, waiting: Any, *, fair: Sequence[Any], rounds: int) -> None:
        """`waiting` does not stay high for ever, if each of `fair` is high again and again.

        A round ends once each of them has been high, however long that takes. The assertion is
        that no more than `rounds` end in one wait. With no `fair`, every cycle is a round.
        """
        seen, ended = Signal(len(fair)), Signal(range(rounds + 2))
        now = seen | Cat(Value.cast(condition).any() for condition in fair)
        self.m.d.sync += seen.eq(Mux(waiting & ~now.all(), now, 0))
        self.m.d.sync += ended.eq(Mux(waiting, ended + now.all(), 0))
        self.check(name, ended <= rounds)

    def free(self, shape: ShapeLike, name: str) -> Any:
        """A value that the solver chooses anew in each cycle."""
        signal = Signal(shape, name=name)
        self._free.append(Value.cast(signal))
        return signal

    def constant(self, shape: ShapeLike, name: str) -> Any:
        """A value that the solver chooses once: what holds for it holds for all."""
        signal = Signal(shape, name=name, reset_less=True)
        self._constants.append((Value.cast(signal), self.free(shape, f"{name}_chosen")))
        return signal

    def past(self, value: Any) -> Any:
        """The value in the last cycle, and at first 0. Call this outside any `m.If`."""
        signal = Signal.like(value, name="past", init=None, reset_less=False)
        self.m.d.sync += signal.eq(value)
        return signal

    def ever(self, condition: Any) -> Signal:
        """The condition held in an earlier cycle."""
        signal = Signal(name="ever")
        with self.m.If(condition):
            self.m.d.sync += signal.eq(1)
        return signal

    def probe(self, path: str, shape: ShapeLike) -> Any:
        """A wire inside the unit's Verilog: `newest`, `buffer.oldest`, `items.ram.words[1]`."""
        if path not in self.probes:
            self.probes[path] = Signal(shape, name=f"probe_{len(self.probes)}")
        return self.probes[path]

    def names(self, kind: Kind) -> list[str]:
        return list(dict.fromkeys(s.name for s in self.statements if s.kind == kind))

    def to_rtlil(self, present: Collection[str], induction: int | None = None) -> str:
        """The module `harness`, around a module `unit` that has the `present` ports.

        Statement *n* is the `$assume` or `$assert` cell `KIND_n`. A cover asserts its opposite.
        For the step of an `induction` there is no reset. `KIND_n_before` assumes an assertion for
        so many cycles, which `age` counts, and `KIND_n` asserts it in the next.
        """
        top = Module()
        top.domains.sync = sync = ClockDomain()
        top.submodules.rules = self.m
        started = Signal(reset_less=True)
        age = Signal(range((induction or 0) + 1), name="induction_age", reset_less=True)
        top.d["comb" if induction else "sync"] += started.eq(1)
        top.d.sync += age.eq(age + 1)
        due = age == induction if induction else started
        top.d.comb += sync.rst.eq(~started)
        for signal, chosen in self._constants:
            top.d.sync += signal.eq(Mux(started, signal, chosen))

        ports = [("i", "clk", sync.clk), ("i", "rst", sync.rst)]
        for path, member, value in self._signature.flatten(self.unit):
            ports.append(("i" if member.flow == wiring.In else "o", port_name(path), value))
        top.submodules.unit = Instance("unit", *(port for port in ports if port[1] in present))
        for index, statement in enumerate(self.statements):
            cell = f"{statement.kind}_{index}"
            holds = ~statement.signal if statement.kind == "cover" else statement.signal
            if statement.kind in ("assumption", "hint"):
                top.submodules[cell] = Instance("$assume", i_A=holds, i_EN=started)
            else:
                top.submodules[cell] = Instance("$assert", i_A=holds, i_EN=due)
                if induction:
                    top.submodules[f"{cell}_before"] = Instance("$assume", i_A=holds, i_EN=~due)
        # Amaranth makes an input of each of these that nothing drives.
        outer = [value for way, name, value in ports if way == "i" and name != "rst"]
        outer += [*self._free, *self.probes.values()]
        text = rtlil.convert(top, "harness", ports=[*map(Value.cast, outer)], emit_src=False)
        return str(text).replace("cell \\$", "cell $")

    def _state(self, kind: Kind, name: str, condition: Any) -> None:
        value = Value.cast(condition)
        if len(value) != 1:
            raise ValueError(f"the {kind} {name!r} has {len(value)} bits, and not one")
        signal = Signal(name=f"{kind}_{len(self.statements)}_holds", init=kind != "cover")
        self.m.d.comb += signal.eq(value)
        self.statements.append(Statement(kind, name, signal, len(self.steps) - 1))
