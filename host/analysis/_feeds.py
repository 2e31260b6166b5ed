"""Builds an address tree from the graph of a kernel's values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..footprint import READ, WRITE
from ..ptx import Function, Instruction, Module, layout
from ._calls import find_sites
from ._control import Control
from ._frame import Mark
from ._origins import Origin
from ._slice import Caution, Slice
from ._taint import Taint, closure
from ._tree import AddressTree, TreeNode
from ._values import SHARED, Node

_PRIVATE = ("shared", "local", "param")
_STORING = ("st", "atom", "red", "stmatrix")


@dataclass(eq=False)
class _Draft:
    instruction: Instruction
    kind: Literal["access", "private", "branch"]
    use: int = 0
    pointers: set[str] = field(default_factory=set)
    inputs: list[Node] = field(default_factory=list)
    """Its addresses or conditions, one for each call."""
    spaces: set[object] = field(default_factory=set)
    loads: set["_Draft"] = field(default_factory=set)
    stored: set["_Draft"] = field(default_factory=set)
    guards: set["_Draft"] = field(default_factory=set)


def address_tree(module: Module, function: Function) -> AddressTree:
    marks: list[Mark] = []
    part = Slice(*find_sites(module, function, marks), Caution.NONE)
    drafts, branches = dict[int, _Draft](), dict[int, _Draft]()
    for site in part.sites:
        draft = drafts.setdefault(id(site.instruction), _Draft(site.instruction, "access"))
        draft.use |= site.use
        draft.inputs.append(site.address)
        draft.pointers.update(_pointers(function, part.origins[site.address]))

    order: dict[_Draft, None] = {}
    stores: dict[object, list[Node]] = defaultdict(list)
    copies: set[_Draft] = set()  # from global to shared memory
    for instruction, conditions, address, sources in marks:
        if conditions:
            draft = branches.setdefault(id(instruction), _Draft(instruction, "branch"))
            draft.inputs += conditions
            order[draft] = None
        if address or instruction.opcode == "call":
            use = READ | WRITE * (instruction.opcode == "atom")
            draft = drafts.setdefault(id(instruction), _Draft(instruction, "private", use))
            order[draft] = None
            if draft.kind == "private" and address:
                draft.inputs.append(address)
                draft.spaces.add(space := _space(instruction, address))
                stores[space] += sources * (instruction.opcode in _STORING)
            elif instruction.opcode == "cp":
                copies.add(draft)
    order |= dict.fromkeys(drafts.values())

    roots = [node for nodes in (*(d.inputs for d in order), *stores.values()) for node in nodes]
    feeds = _feeds(roots, part.taint)

    def loads(nodes: Iterable[Node]) -> set[_Draft]:
        return {drafts[load] for node in nodes for load in feeds[node] if load in drafts}

    contents = {space: loads(values) for space, values in stores.items()}
    contents["shared"] = contents.get("shared", set()) | copies
    for draft in order:
        draft.loads = loads(draft.inputs)
        draft.stored = draft.stored.union(*(contents[space] for space in draft.spaces))
    _guard(
        order, {key: one for key, one in branches.items() if one.loads}, Control(module, function)
    )
    return AddressTree(function.name, _nodes(order))


def _space(instruction: Instruction, address: Node) -> str:
    """The private memory that it uses. No two places in one are told apart."""
    words = (word.partition("::")[0] for word in instruction.modifiers)
    generic = "local" if address.local else SHARED.name
    return next((word for word in words if word in _PRIVATE), generic)


def _pointers(function: Function, origin: Origin) -> Iterator[str]:
    offsets = layout(function.parameters)[0]
    for node in (node for term in origin for node in term.added):
        if node.op == "input":
            yield node.value
        elif node.op == "argument":
            before = [(start, name) for name, start in offsets.items() if start <= node.value]
            start, name = max(before, default=(0, ""))
            name = name.removeprefix(f"{function.name}_")
            yield name + (f"+{node.value - start}" if node.value > start else "")


def _feeds(roots: list[Node], taint: Taint) -> dict[Node, frozenset[int]]:
    """For each value, the `id` of each instruction whose loaded result it is computed from."""
    nodes = closure(roots, taint.sources)
    feeds = {n: frozenset([id(n.value)] if n.op == "data" and n.value else ()) for n in nodes}
    changed = True
    while changed:
        changed = False
        for node in nodes:
            for source in taint.sources(node):
                if not feeds[source] <= feeds[node]:
                    feeds[node] = feeds[node] | feeds[source] if feeds[node] else feeds[source]
                    changed = True
    return feeds


def _guard(drafts: Iterable[_Draft], branches: dict[int, _Draft], control: Control) -> None:
    """`branches` are those that data decides."""
    for draft in drafts if branches else ():
        predicate = branches.get(id(draft.instruction), draft)
        if predicate is not draft:
            draft.guards = {predicate}
        else:
            draft.guards = {branches[key] for key in control.nearest(draft.instruction, branches)}


def _nodes(order: Iterable[_Draft]) -> tuple[TreeNode, ...]:
    """The accesses, and all that leads to one."""
    kept, stack = set[_Draft](), [draft for draft in order if draft.kind == "access"]
    while stack:
        if (draft := stack.pop()) not in kept:
            kept.add(draft)
            stack += draft.loads | draft.stored | draft.guards
    number = {draft: n for n, draft in enumerate(draft for draft in order if draft in kept)}

    def numbers(drafts: set[_Draft]) -> tuple[int, ...]:
        return tuple(sorted(number[draft] for draft in drafts))

    return tuple(
        TreeNode(
            instruction=draft.instruction,
            kind=draft.kind,
            use=draft.use,
            pointers=tuple(sorted(draft.pointers)),
            loads=numbers(draft.loads),
            stored=numbers(draft.stored),
            guards=numbers(draft.guards),
        )
        for draft in number
    )
