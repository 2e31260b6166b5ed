"""Horizontal fusion: a block twice the size, in which each half believes that it is the whole."""

from collections.abc import Iterator
from dataclasses import replace

from ..cuda.operations import Dim3
from ..ptx import Instruction, Name, Operand, Statement
from ._code import code
from ._kernels import FusionError

SPECIALS = {"%tid", "%ntid"}
SECOND = Name("%f_second")
THREADS = Name("%f_threads")
_SHORT = (("u16",), ("s16",), ("b16",))


def prologue(block: Dim3 | None, whole_warps: bool) -> tuple[Statement, ...]:
    """Halves the last side above 1 of the fused `block`. Traps if that must not split a warp."""
    lines = ["setp.ne.u32 %f_second, 0, 0; setp.ne.u32 %f_q, 0, 0;"]
    for at, axis in reversed(list(enumerate("xyz"))):
        size, place = f"%f_ntid_{axis}", f"%f_tid_{axis}"
        lines.append(f"""
            mov.u32 {size}, {block[at] if block else f"%ntid.{axis}"};
            mov.u32 {place}, {0 if block and block[at] == 1 else f"%tid.{axis}"};
            setp.gt.and.u32 %f_p, {size}, 1, !%f_q;
            or.pred %f_q, %f_q, %f_p;
            selp.u32 %f_t, 1, 0, %f_p;
            shr.u32 {size}, {size}, %f_t;
            setp.ge.and.u32 %f_p, {place}, {size}, %f_p;
            or.pred %f_second, %f_second, %f_p;
            selp.u32 %f_t, {size}, 0, %f_p;
            sub.u32 {place}, {place}, %f_t;""")
    lines.append("""
        mul.lo.u32 %f_threads, %f_ntid_x, %f_ntid_y;
        mul.lo.u32 %f_threads, %f_threads, %f_ntid_z;""")
    if whole_warps and not block:
        lines.append("and.b32 %f_t, %f_threads, 31; setp.ne.u32 %f_p, %f_t, 0; @%f_p trap;")
    return code("".join(lines))


def in_half(step: Instruction) -> Iterator[Instruction]:
    """An instruction that reads the half's place and size, where it read the block's."""

    def own(operand: Operand) -> Operand:
        if not isinstance(operand, Name) or operand.text.partition(".")[0] not in SPECIALS:
            return operand
        if operand.text[-2:] not in (".x", ".y", ".z"):
            raise FusionError(f"{step.place}: horizontal fusion cannot replace {operand.text}")
        return Name(f"%f_{operand.text[1:].replace('.', '_')}")

    operands = tuple(map(own, step.operands))
    if operands != step.operands and step.opcode == "mov" and step.types in _SHORT:
        step = replace(step, opcode="cvt", modifiers=("u16", "u32"))
    yield replace(step, operands=operands)
