"""The values of literals, symbols and initializers."""

from collections.abc import Mapping

import numpy as np

from ...spec.errors import InputError
from ..ptx import TYPE_BYTES, Float, Integer, Module, Name, Variable
from ._engine import Window

_IEEE = ("f16", "f32", "f64")


def literal_bits(literal: Integer | Float, kind: str) -> int:
    """A literal as a value of some type."""
    size = TYPE_BYTES[kind]
    if isinstance(literal, Integer) and kind not in ("f32", "f64"):
        return literal.value % (1 << 8 * size)
    if isinstance(literal, Integer):
        value = np.array(float(literal.value))
    elif literal.width == 8 * size or (kind not in _IEEE and size != 4):
        return literal.bits % (1 << 8 * size)
    else:
        value = np.array(literal.bits, f"u{literal.width // 8}").view(f"f{literal.width // 8}")
    with np.errstate(all="ignore"):
        return int(value.astype(f"f{size}").view(f"u{size}"))


def function_addresses(module: Module) -> dict[str, int]:
    """What a pointer to each function holds."""
    return {name: Window.FUNCTION << 32 | 16 * at for at, name in enumerate(module.function)}


def initial_bytes(variable: Variable, module: Module, symbols: Mapping[str, int]) -> bytes:
    """A global or constant variable's first contents. `symbols` has the variables' addresses."""
    size = TYPE_BYTES[variable.type]
    functions: dict[str, int] = {}
    contents = bytearray()
    for element in variable.initializer or ():
        if isinstance(element, Integer | Float):
            value = literal_bits(element, variable.type)
        elif isinstance(element, Name) and element.text in symbols:
            value = symbols[element.text] + element.offset
        elif isinstance(element, Name) and element.text in module.function:
            functions = functions or function_addresses(module)
            value = functions[element.text]
        else:
            what = (
                f"'{element.text}', which has no address" if isinstance(element, Name) else "a list"
            )
            raise InputError(f"'{variable.name}' is set to {what}", module.name, variable.line)
        if isinstance(element, Name) and element.mask:
            value = (value & element.mask) // (element.mask & -element.mask)
        contents += (value % (1 << 8 * size)).to_bytes(size, "little")
    return bytes(contents.ljust(variable.size, b"\0"))
