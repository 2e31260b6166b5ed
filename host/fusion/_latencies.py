"""How long each kind of instruction keeps its reader waiting."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..ptx import Instruction


@dataclass(frozen=True, kw_only=True)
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
    "h100": Latencies(
        integer=5,
        floating=4,
        slow=44,
        shared=23,
        shuffle=24,
        memory=285,
        atomic=469,
        matrix=24,
        barrier=28,
    ),
    "gridloom": Latencies(
        integer=4,
        floating=9,
        slow=112,
        shared=15,
        shuffle=23,
        memory=228,
        atomic=450,
        matrix=9,  # it has no matrix unit
        barrier=43,
    ),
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
