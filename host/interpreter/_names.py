"""C++ names as people write them."""

import ctypes
import re
from collections.abc import Collection
from functools import cache

from ._engine import library

_BRACKETS = {"(": -1, "<": -1, ")": 1, ">": 1}


@cache
def kernel_name(symbol: str) -> str:
    """A kernel's name without result or parameters, such as `stencil` or `scale<float>`."""
    # nvcc puts a prefix before a static kernel's name in relocatable code.
    mangled = re.sub(r"^__nv_static_\w+?_(?=_Z)", "", symbol)
    text = ctypes.create_string_buffer(1 << 16)
    if not mangled.startswith("_Z") or not library().demangle(mangled.encode(), text, len(text)):
        return symbol
    name = text.value.decode(errors="replace").replace("(anonymous namespace)::", "")
    depth = 0
    for at in reversed(range(len(name))):
        depth += _BRACKETS.get(name[at], 0)
        if depth == 0 and name[at] == "(":
            return name[:at].removeprefix("void ")
    return name


def symbols_named(wanted: str, symbols: Collection[str]) -> list[str]:
    """The symbols that a user may mean: itself, else those of that name, else a template's."""
    if wanted in symbols:
        return [wanted]
    names = {symbol: kernel_name(symbol) for symbol in symbols}
    exact = [symbol for symbol, name in names.items() if name == wanted]
    return exact or [symbol for symbol, name in names.items() if name.partition("<")[0] == wanted]
