"""Whether a kernel's blocks may wait for one another, from its PTX alone."""

from ..analysis import AddressTree, KernelAnalysis
from ..footprint import READ
from ..ptx import Module
from ..ptx.ordering import is_fence, is_strong
from ..ptx.reach import reachable_functions


def may_wait(module: Module, kernel: str, analysis: KernelAnalysis) -> bool:
    """Whether a read that can see another block's write decides if it is repeated.

    The interpreter starts blocks in order, so one that waits only for earlier ones, as in a
    look-back scan, never has to there. Such blocks fill the GPU for ever if they start first.
    """
    code = [one for f in reachable_functions(module, kernel) for one in f.instructions()]
    fenced = any(map(is_fence, code))
    if not fenced and not any(map(is_strong, code)):
        return False
    tree = analysis.address_tree
    return any(
        _steers_itself(tree, number)
        for number, node in enumerate(tree.nodes)
        if node.kind == "access" and node.use & READ and (fenced or is_strong(node.instruction))
    )


def _steers_itself(tree: AddressTree, number: int) -> bool:
    found, level = set[int](), {*tree.nodes[number].guards}
    while level:
        found |= level
        nodes = [tree.nodes[n] for n in level]
        level = {n for node in nodes for n in (*node.loads, *node.stored, *node.guards)} - found
    return number in found
