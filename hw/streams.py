"""The two ways in which units talk, and the idioms that go with them."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

Stream = stream.Signature


class Flow(wiring.Signature):
    """A stream without back-pressure: the receiver takes whatever is valid."""

    def __init__(self, payload_shape: ShapeLike) -> None:
        super().__init__({"valid": Out(1), "payload": Out(payload_shape)})


def fires(port: Any) -> Value:
    """The stream transfers in this cycle."""
    return port.valid & port.ready


def is_free(port: Any) -> Value:
    """The register behind this stream may load in this cycle."""
    return ~port.valid | port.ready


def data_register(m: Module, port: Any) -> Any:
    """A register that drives the port's payload. It needs no reset, since `valid` guards it.

    Call this outside any `m.If`.
    """
    register = Signal.like(port.payload, name_suffix="_r", reset_less=True)
    m.d.comb += port.payload.eq(register)
    return register


def copy_fields(target: Any, source: Any, *names: str) -> list[Any]:
    """Assignments of the named fields of one struct to another."""
    return [target[name].eq(source[name]) for name in names]


def count(m: Module, counter: Signal, *, up: Value, down: Value) -> None:
    """Move a counter one up, one down, or neither. `up` may come late: it skips the adder."""
    with m.If(up != down):
        m.d.sync += counter.eq(counter + Mux(down, -1, 1))


def named(m: Module, name: str, value: Any) -> Signal:
    """A wire for a value that is used more than once. Call this outside any `m.If`."""
    signal = Signal(Value.cast(value).shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def stage(m: Module, name: str, enable: Value, **values: Any) -> Any:
    """Pipeline registers without a reset, which take `values` when enabled, as attributes."""
    registers = {
        field: Signal.like(value, name=f"{name}_{field}", reset_less=True)
        for field, value in values.items()
    }
    with m.If(enable):
        m.d.sync += [registers[field].eq(value) for field, value in values.items()]
    return SimpleNamespace(**registers)


def delayed(m: Module, name: str, valid: Value, cycles: int) -> list[Value]:
    """A flag as it is now, and as it was in each of so many earlier cycles."""
    history = Signal(cycles, name=name)
    m.d.sync += history.eq(history << 1 | valid)
    return [valid, *history]


def flat_stream(layout: Any) -> wiring.Signature:
    """A stream with a port for each field, as a top has them."""
    fields = {name: Out(field.shape) for name, field in layout}
    return wiring.Signature({"valid": Out(1), "ready": In(1)} | fields)


def flat_flow(fields: Mapping[str, ShapeLike]) -> wiring.Signature:
    """The same for a flow."""
    return wiring.Signature({"valid": Out(1)} | {n: Out(shape) for n, shape in fields.items()})
