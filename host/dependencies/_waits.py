"""Whether a kernel's blocks may wait for one another, from its PTX alone."""

from ..analysis import AddressTree
from ..footprint import READ
from ..ptx import Instruction, Module
from ..ptx.reach import reachable_functions

_PAST_THE_L1 = {"volatile", "relaxed", "acquire", "acq_rel", "mmio", "cv", "cg"}


def may_wait(module: Module, tree: AddressTree) -> bool:
    """Whether a read that can see another block's write decides if it is repeated.

    The interpreter starts blocks in order, so one that waits only for earlier ones, as in a
    look-back scan, never has to there. Such blocks fill the GPU for ever if they start first.
    """
    functions = reachable_functions(module, tree.kernel)
    fenced = any(one.opcode in ("membar", "fence") for f in functions for one in f.instructions())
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
