"""The instructions through which a thread can learn of another's writes."""

from ._syntax import Instruction

_PAST_THE_L1 = {"volatile", "relaxed", "acquire", "acq_rel", "mmio", "cv", "cg"}


def is_fence(step: Instruction) -> bool:
    return step.opcode in ("membar", "fence")


def is_strong(access: Instruction) -> bool:
    """Whether it may find a new value each time, where a plain access may keep finding a copy."""
    return access.opcode == "atom" or not _PAST_THE_L1.isdisjoint(access.modifiers)
