"""How long each kind of instruction keeps its reader waiting."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..ptx import Instruction


@dataclass(frozen=True)
class Latencies:
    """In cycles."""

    integer: int
    floating: int
    slow: int
    """Division, roots and the approximate functions."""
    shared: int
    shuffle: int
    memory: int
    atomic: int
    matrix: int
    barrier: int


LATENCIES: Mapping[str, Latencies] = {
    "h100": Latencies(5, 4, 44, 23, 24, 285, 469, 24, 28),
    "gridloom": Latencies(4, 9, 112, 15, 23, 228, 450, 9, 43),  # it has no matrix unit
}

_ACCESSES = {"ld", "ldu", "st", "cp", "tex", "tld4", "suld", "sust", "ldmatrix", "stmatrix"}
_SLOW = {"div", "rem", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh", "call"}
_BY_OPCODE = {
    **dict.fromkeys(_SLOW, "slow"),
    **dict.fromkeys(("shfl", "vote", "match", "redux"), "shuffle"),
    **dict.fromkeys(("mma", "wmma", "wgmma"), "matrix"),
    **dict.fromkeys(("bar", "barrier"), "barrier"),
    **dict.fromkeys(("membar", "fence"), "memory"),
}


def kind_of(step: Instruction) -> str:
    """The field of `Latencies` that times an instruction."""
    words = {word.partition("::")[0] for word in step.modifiers}
    atomic = step.opcode in ("atom", "red")
    if atomic or step.opcode in _ACCESSES or (step.opcode == "wmma" and words & {"load", "store"}):
        if words & {"param", "const"}:
            return "integer"
        if words & {"shared", "local"} and "global" not in words:
            return "shared"
        return "atomic" if atomic else "memory"
    floating = any(kind[0] == "f" or kind[:2] == "bf" for kind in step.types)
    return _BY_OPCODE.get(step.opcode, "floating" if floating else "integer")
