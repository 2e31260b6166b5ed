"""Between the values on a model's wires and the bits on pins."""

from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any

from ...golden.model import ANY, Model, ModelError, Record
from .ports import Field, Path, Wire


def differences(
    outputs: Iterable[Wire],
    model: Model,
    sample: str,
    compared: Callable[[slice], None] | None = None,
) -> Iterator[str]:
    """Each way in which sampled pins differ from the model's outputs. X and Z always differ.

    `compared` is told of each part of the sample that is looked at.
    """
    for wire in outputs:
        if wire.name not in vars(model) and not any(
            wire.name in vars(c) for c in type(model).mro()
        ):
            raise ModelError(f"{type(model).__name__} has no output '{wire.name}'")
        value = getattr(model, wire.name)
        if wire.index is not None:
            value = value[wire.index]
        if wire.valid:
            expected, actual = "0" if value is None else "1", sample[wire.valid.bits]
            if compared:
                compared(wire.valid.bits)
            if actual != expected:
                yield _difference(wire.valid.name, actual, int(expected))
            if actual != "1" or value is None:
                continue
        for field in wire.fields:
            if (number := _number(value, field)) is ANY:
                continue
            if compared:
                compared(field.bits)
            if sample[field.bits] != f"{number:0{field.width}b}":
                yield _difference(field.label, sample[field.bits], number)


def unknowns(outputs: Iterable[Wire], sample: str) -> Iterator[str]:
    """Each output that has an X or a Z, other than in a payload that is not valid."""
    for wire in outputs:
        parts = [(field.label, sample[field.bits]) for field in wire.fields]
        if wire.valid and (valid := sample[wire.valid.bits]) != "1":
            parts = [(wire.valid.name, valid)]
        for label, bits in parts:
            if bits.strip("01"):
                yield f"port {label} is {len(bits)}'b{bits.lower()}"


def encode(wire: Wire, value: Any, noise: Random) -> dict[str, int]:
    """The pins' numbers for an input's value. Bits that mean nothing are random."""
    if wire.index is not None:
        value = value[wire.index]
    pins = {}
    if wire.valid:
        pins[wire.valid.name] = int(value is not None)
        value = ANY if value is None else value
    for field in wire.fields:
        if (number := _number(value, field)) is ANY:
            number = noise.getrandbits(field.width)
        elif number >> field.width:
            raise ModelError(f"{number} does not fit in the {field.width} bits of {field.label}")
        pins[field.pin.name] = pins.get(field.pin.name, 0) | number << field.offset
    return pins


def decode(wire: Wire, sample: str) -> Any:
    """A wire's value, from sampled pins."""
    if wire.valid and sample[wire.valid.bits] == "0":
        return None
    try:
        return _nest([(field.path, int(sample[field.bits], 2)) for field in wire.fields])
    except ValueError:
        raise ModelError(f"'{wire.name}' is X or Z") from None


def _number(value: Any, field: Field) -> Any:
    try:
        for step in field.path:
            if value is ANY:
                break
            value = getattr(value, step) if isinstance(step, str) else value[step]
        return value if value is ANY else int(value)
    except (AttributeError, TypeError, IndexError):
        raise ModelError(f"no number for {field.label} in {value!r}") from None


def _nest(numbers: list[tuple[Path, int]]) -> Any:
    if not numbers[0][0]:
        return numbers[0][1]
    groups: dict[Any, list[tuple[Path, int]]] = {}
    for path, number in numbers:
        groups.setdefault(path[0], []).append((path[1:], number))
    values = {name: _nest(group) for name, group in groups.items()}
    return list(values.values()) if 0 in values else Record(**values)


def _difference(label: str, bits: str, expected: int) -> str:
    actual = _show(int(bits, 2)) if set(bits) <= {"0", "1"} else f"{len(bits)}'b{bits.lower()}"
    return f"port {label}: the Verilog has {actual}, the model {_show(expected)}"


def _show(number: int) -> str:
    return str(number) if number < 10 else f"{number:#x}"
