"""Whether a kernel's blocks may wait for one another, from its PTX alone."""

from functools import cache

from ..analysis import AddressTree, KernelAnalysis
from ..cuda.operations import Capture, Launch, Load
from ..footprint import READ
from ..ptx import Instruction, Module
from ..ptx.reach import reachable_functions

_PAST_THE_L1 = {"volatile", "relaxed", "acquire", "acq_rel", "mmio", "cv", "cg"}


def possible_waiters(capture: Capture) -> set[int]:
    """The launches in which a read that can see another block's write decides if it is repeated.

    The interpreter starts blocks in order, so one that waits only for earlier ones, as in a
    look-back scan, never has to there. Such blocks fill the GPU for ever if they start first.
    """
    modules = [one.module for one in capture.operations if isinstance(one, Load)]
    may_wait = cache(lambda module, kernel: _may_wait(modules[module], kernel))
    launches = (one for one in capture.operations if isinstance(one, Launch))
    return {number for number, one in enumerate(launches) if may_wait(one.module, one.kernel)}


def _may_wait(module: Module, kernel: str) -> bool:
    code = [one for f in reachable_functions(module, kernel) for one in f.instructions()]
    fenced = any(one.opcode in ("membar", "fence") for one in code)
    if not fenced and not any(map(_is_strong, code)):
        return False
    tree = KernelAnalysis(module, kernel).address_tree
    return any(
        _steers_itself(tree, number)
        for number, node in enumerate(tree.nodes)
        if node.kind == "access" and node.use & READ and (fenced or _is_strong(node.instruction))
    )


def _is_strong(read: Instruction) -> bool:
    return read.opcode == "atom" or not _PAST_THE_L1.isdisjoint(read.modifiers)


def _steers_itself(tree: AddressTree, number: int) -> bool:
    found, level = set[int](), {*tree.nodes[number].guards}
    while level:
        found |= level
        nodes = [tree.nodes[n] for n in level]
        level = {n for node in nodes for n in (*node.loads, *node.stored, *node.guards)} - found
    return number in found
