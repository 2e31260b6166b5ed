"""PTX's special registers."""

import operator
from functools import reduce

from ....spec.isa import Special
from .._ir import Pseudo, Value, Words
from .._launch import Given
from .._routines.division import divide_word
from .unit import Unit

_LARGEST_GRID = ((1 << 32) - 1, 1 << 16, 1 << 16)
# A block is its own cluster.
_ALIASES = {
    "%clusterid": "%ctaid",
    "%nclusterid": "%nctaid",
    "%aggr_smem_size": "%total_smem_size",
    **dict.fromkeys(("%clock64", "%globaltimer", "%globaltimer_lo"), "%clock"),
}
_FIXED = {
    **dict.fromkeys(("%cluster_ctaid", "%cluster_ctarank", "%clock_hi", "%globaltimer_hi"), 0),
    **dict.fromkeys(("%cluster_nctaid", "%cluster_nctarank", "%gridid"), 1),
    "%nwarpid": 64,
}


def special(unit: Unit, name: str) -> Words | None:
    stem, _, component = name.partition(".")
    stem = _ALIASES.get(stem, stem)
    if stem in _FIXED:
        value: Value | None = unit.code.word(_FIXED[stem])
    elif component in ("x", "y", "z"):
        value = _coordinate(unit, stem, "xyz".index(component))
    else:
        value = _scalar(unit, stem)
    return (value, unit.code.zero) if value else None


def _thread(unit: Unit) -> Value:
    return unit.code.leaf(Pseudo.SPECIAL, Special.THREAD, unit.most_threads - 1)


def _coordinate(unit: Unit, name: str, axis: int) -> Value | None:
    code, size = unit.code, unit.block[axis]
    sides = [
        code.launch(Given("block", at), unit.most_threads) if side is None else code.word(side)
        for at, side in enumerate(unit.block)
    ]
    if name == "%tid":
        if size == 1:
            return code.zero
        value = divide_word(_thread(unit), reduce(operator.mul, sides[:axis], code.word(1)))[0]
        is_within = value.most < size if size else set(unit.block[axis + 1 :]) <= {1}
        return value if is_within else divide_word(value, sides[axis])[1]
    if name == "%ctaid":
        return code.leaf(Pseudo.CONSTANT, axis, _LARGEST_GRID[axis] - 1)
    if name == "%nctaid":
        return code.launch(Given("grid", axis), _LARGEST_GRID[axis])
    return sides[axis] if name == "%ntid" else None


def _scalar(unit: Unit, name: str) -> Value | None:
    code = unit.code
    unit.approximate |= name in ("%clock", "%smid", "%nsmid")
    match name:
        case "%laneid":
            return code.lane
        case "%warpid":
            return _thread(unit) >> 5
        case "%smid":
            return code.leaf(Pseudo.SPECIAL, Special.SM)
        case "%nsmid":
            return code.word(unit.config.sms)
        case "%clock":
            return code.emit(Pseudo.SAMPLE, mode=Special.CLOCK)
        case "%dynamic_smem_size":
            return code.launch(Given("dynamic_shared"))
        case "%total_smem_size":
            return code.launch(Given("dynamic_shared")) + unit.shared_bytes
        case "%lanemask_eq":
            return 1 << code.lane
        case "%lanemask_ge" | "%lanemask_lt":
            return -1 << code.lane ^ -name.endswith("lt")
        case "%lanemask_gt" | "%lanemask_le":
            return -2 << code.lane ^ -name.endswith("le")
    return None
