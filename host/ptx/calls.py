"""The parts of a `call`."""

from typing import NamedTuple

from ._syntax import Group, Instruction, Name, Operand

WAIT_FOR_CHILDREN = "__gridloom_wait_for_children"
"""Of <gridloom/wait.cuh>. The tools know it by this name, and do not run its body."""


class Call(NamedTuple):
    callee: str
    """A function, or a register that points to one. Empty if the call names nothing."""
    results: tuple[Operand, ...]
    arguments: tuple[Operand, ...]


def call_parts(call: Instruction) -> Call:
    """Of `call (results), callee, (arguments)`, in which either list may be left out."""
    callee = next((one.text for one in call.operands if isinstance(one, Name)), "")
    results = call.result.items if isinstance(call.result, Group) else ()
    arguments = next((one.items for one in call.operands[1:] if isinstance(one, Group)), ())
    return Call(callee, results, arguments)
