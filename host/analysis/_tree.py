"""A kernel's address tree: which load feeds which address or branch."""

from dataclasses import dataclass
from typing import Literal

from ..ptx import Instruction


@dataclass(frozen=True, kw_only=True)
class TreeNode:
    """An instruction, in all calls of its function. Numbers are places in `AddressTree.nodes`."""

    instruction: Instruction
    kind: Literal["access", "private", "branch"]
    """An access may touch global or constant memory. A private one reads shared, local or parameter
    memory, or is a call that is not followed. A branch may also be an instruction's predicate."""
    use: int = 0
    """READ, WRITE or both; 0 for a branch."""
    pointers: tuple[str, ...] = ()
    """The parameters and variables that an access's address may start from."""
    loads: tuple[int, ...] = ()
    """Those whose results feed its address or its condition. In a loop it may be one itself."""
    stored: tuple[int, ...] = ()
    """For a private one, the loads whose results may have been stored where it reads."""
    guards: tuple[int, ...] = ()
    """The nearest branches that decide whether it runs, or runs again."""


@dataclass(frozen=True)
class AddressTree:
    """All of a kernel's accesses, and the branches and private loads by which data steers them.

    It is a tree in name only: a node may have several parents, and loops make cycles.
    """

    kernel: str
    nodes: tuple[TreeNode, ...]
    """In the order in which a thread first meets them."""

    def guarded_by(self, branch: int) -> list[int]:
        """The accesses that a branch guards, also through the branches under it."""
        found, level = set[int](), {branch}
        while level := {n for n, one in enumerate(self.nodes) if level & {*one.guards}} - found:
            found |= level
        return sorted(n for n in found if self.nodes[n].kind == "access")

    def is_deep(self, number: int) -> bool:
        """Whether data decides if a node runs, or steers one of the loads that feed it."""
        node = self.nodes[number]
        above = (self.nodes[load] for load in node.loads)
        return bool(node.guards) or any(one.loads or one.stored or one.guards for one in above)
