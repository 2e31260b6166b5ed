"""From a kernel to its graph."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ..ptx import Directive, Function, Instruction, Label, Name, Statement
from ..ptx.flow import EXIT, BasicBlock, Flow, Loop
from ..ptx.ordering import is_fence
from ._bundles import Bundler
from ._code import CALL_EDGE
from ._graph import Graph, Node, Unit, add_node, add_switch, negated
from ._syncs import Sync, may_poll, may_wait, sync_of


def read_graph(kernel: Function, choice: str, *, pin_all: bool = False) -> Graph:
    """Each test is a node of its own. `choice` is a free predicate, for the tests of a `brx`."""
    kernel = replace(kernel, body=tuple(_with_unguarded_syncs(kernel.body or ())))
    flow = Flow(kernel)
    bundler = Bundler(kernel, _classifier(flow), pin_all)
    pragmas = _pragmas(kernel.body or ())
    nodes = dict.fromkeys(range(len(flow.blocks)), Node((), (EXIT,)))

    for number, block in _straightened(flow, kernel.body or ()).items():
        steps, jump, successors = _parts(block)
        following = successors[-1]
        if jump:
            targets = successors[:-1] if jump.guard else successors
            following = (
                add_switch(nodes, jump.operands[0], targets, choice)
                if len(targets) > 1
                else targets[0]
            )
            if jump.guard and following != successors[-1]:
                following = add_node(nodes, Node((), (following, successors[-1]), jump.guard))
        hints = [Unit((pragmas[one],)) for one in block.labels if one in pragmas]
        nodes[number] = Node((*hints, *bundler.units(steps)), (following,))
    return Graph(nodes)


def _straightened(flow: Flow, body: Sequence[Statement]) -> dict[int, BasicBlock]:
    """The basic blocks that ptxas sees: each takes in a successor that has no other way in."""
    edges = {a.name for a, b in pairwise(body) if isinstance(a, Label) and b == CALL_EDGE}
    blocks = {number: flow.blocks[number] for number in flow.successors}
    for number, (to, *others) in flow.successors.items():
        if not number or others or to == EXIT or list(flow.predecessors[to]) != [number]:
            continue
        if edges.isdisjoint(blocks[to].labels):
            block, rest = blocks[number], blocks.pop(to)
            steps = (*_parts(block)[0], *rest.instructions)
            blocks[number] = BasicBlock(block.labels, steps, rest.successors)
    return blocks


def _parts(block: BasicBlock) -> tuple[Sequence[Instruction], Instruction | None, Sequence[int]]:
    """What a block computes, how it ends, and where that leads."""
    if block.instructions and block.instructions[-1].opcode in ("bra", "brx", "ret", "exit"):
        return block.instructions[:-1], block.instructions[-1], block.successors
    return block.instructions, None, block.successors


def _with_unguarded_syncs(body: Sequence[Statement]) -> Iterator[Statement]:
    """A branch around each guarded one, so that tests alone say which threads get there."""
    for at, step in enumerate(body):
        if isinstance(step, Instruction) and step.guard and sync_of(step):
            yield Instruction("bra", (), (Name(f"$skip{at}"),), negated(step.guard))
            yield from (replace(step, guard=None), Label(f"$skip{at}"))
        else:
            yield step


def _pragmas(body: Sequence[Statement]) -> dict[str, Directive]:
    """Each `nounroll`, by its loop's label. Other pragmas are hints about one instruction."""
    pragmas, label = {}, ""
    for step in body:
        if isinstance(step, Label):
            label = step.name
        elif isinstance(step, Directive) and step.name == "pragma" and '"nounroll"' in step.words:
            pragmas[label] = step
    return pragmas


def _classifier(flow: Flow) -> Callable[[Instruction], Sync]:
    """In a kernel that may spin, any write can be what another thread waits for."""
    if not any(_spins(flow, part) for part in flow.nest if isinstance(part, Loop)):
        return sync_of

    def with_writes(step: Instruction) -> Sync:
        writes = step.opcode in ("st", "red") and {"local", "param"}.isdisjoint(step.modifiers)
        return sync_of(step) | (
            Sync.SPIN if may_wait(step) else Sync.OTHER if writes else Sync.NONE
        )

    return with_writes


def _spins(flow: Flow, loop: Loop) -> bool:
    """Whether what another thread writes may steer a loop. Local memory counts as one register."""
    steps = [step for block in loop.blocks for step in flow.blocks[block].instructions]
    fenced = any(map(is_fence, steps))
    polls = (step for step in steps if may_poll(step) or (fenced and step.opcode == "ld"))
    polled = {name for step in polls for name in step.defines()}
    known = 0
    while known < len(polled):
        known = len(polled)
        for step in steps:
            if not polled.isdisjoint([*step.uses(), *["[]"] * (step.opcode == "ld")]):
                if step.opcode in ("bra", "brx", "ret", "exit"):
                    return True
                private = step.opcode == "st" and {"global", "shared"}.isdisjoint(step.modifiers)
                polled.update(step.defines(), ["[]"] * private)
    return False
