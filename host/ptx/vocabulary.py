"""The words of PTX's instruction set that more than one tool must know."""

from collections.abc import Mapping

INTEGERS = ("u16", "u32", "u64", "s16", "s32", "s64")
INTEGER_PAIRS = ("u16x2", "s16x2")
BITS = ("b16", "b32", "b64")
FLOATS = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64")

ROUNDINGS = ("rn", "rz", "rm", "rp")
"""A mode's place here is its number in the SM, the interpreter and the analysis."""
TO_WHOLE = ("rni", "rzi", "rmi", "rpi")
"""The same modes, for rounding to a whole number."""

FLOAT_SOURCES: Mapping[str, int] = {
    **dict.fromkeys(("neg", "abs", "sqrt", "rsqrt", "rcp", "ex2", "lg2", "sin", "cos", "tanh"), 1),
    **dict.fromkeys(("add", "sub", "mul", "div", "min", "max", "copysign"), 2),
    **dict.fromkeys(("fma", "mad"), 3),
}
"""How many operands each instruction of floating-point arithmetic reads."""

CARRY_READERS = ("addc", "subc", "madc")

PERMUTATIONS: Mapping[str, int] = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}
"""For each mode of `prmt`, the four sets of selectors that its third source picks from, lowest
first."""

SPACES: Mapping[str, str] = {
    **{space: space for space in ("global", "const", "shared", "local", "param")},
    **dict.fromkeys(("shared::cta", "shared::cluster"), "shared"),
    **dict.fromkeys(("param::entry", "param::func"), "param"),
}
"""The state space that each modifier names. A block is its own cluster."""
