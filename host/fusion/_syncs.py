"""Which instructions make a thread wait for others."""

from enum import Flag, auto

from ..ptx import Instruction, Operand
from ..ptx.ordering import is_fence, is_strong


class Sync(Flag):
    NONE = 0
    BARRIER = auto()
    """For all the block's threads that have not ended."""
    COUNTED = auto()
    """A barrier for a number of threads."""
    MASKED = auto()
    """For the lanes that its last operand names, less those that have ended."""
    WARPS = auto()
    """Several warps must run the very same instruction."""
    ALIGNED = auto()
    """All of a warp's lanes must run it together, and ptxas trusts that they do."""
    SPIN = auto()
    """It may be part of a loop that waits for a word of memory to change."""
    OTHER = auto()
    """It may end such a wait, or is ordered in some other way."""


_MASKED = ("shfl", "vote", "match", "redux", "elect")
_ORDERED = {"volatile", "acquire", "release", "acq_rel", "relaxed"}


def sync_of(step: Instruction) -> Sync:
    words = step.modifiers
    if step.opcode in ("wgmma", "tcgen05") or (step.opcode == "barrier" and "cluster" in words):
        return Sync.WARPS
    if step.opcode in ("bar", "barrier"):
        if "warp" in words:
            return Sync.MASKED
        return Sync.COUNTED if len(barrier_operands(step)) > 1 else Sync.BARRIER
    if step.opcode in _MASKED:
        return Sync.MASKED
    if step.opcode == "activemask" or "sync" in words or "aligned" in words:
        return Sync.ALIGNED
    if step.opcode == "mbarrier":
        return Sync.OTHER
    if step.opcode in ("ld", "st") and not _ORDERED.isdisjoint(words):
        return Sync.OTHER
    return Sync.NONE


def is_barrier(step: Instruction) -> bool:
    return sync_of(step) in (Sync.BARRIER, Sync.COUNTED)


def barrier_operands(step: Instruction) -> tuple[Operand, ...]:
    """A barrier's number, and its count of threads if it has one."""
    return step.operands[1:-1] if "red" in step.modifiers else step.operands


def may_poll(step: Instruction) -> bool:
    """Whether its result may change, from one round of a loop to the next, by another's doing."""
    return step.opcode == "mbarrier" or (step.opcode in ("ld", "atom") and is_strong(step))


def may_wait(step: Instruction) -> bool:
    """Whether it can be part of a wait through memory, in a kernel that spins."""
    return may_poll(step) or is_fence(step)


def needs_whole_warp(step: Instruction) -> bool:
    """`activemask` only reports the lanes that happen to be together."""
    return sync_of(step) == Sync.ALIGNED and step.opcode != "activemask"
