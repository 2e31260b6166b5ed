"""A function's control flow: basic blocks, dominators and loops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...spec.errors import InputError
from ._syntax import Directive, Function, Instruction, Label, Name

EXIT = -1
"""The successor of a block that leaves the function."""

_LEAVING = ("ret", "exit", "trap")


@dataclass(frozen=True)
class BasicBlock:
    """Instructions of which only the last may be `bra`, `brx`, `ret`, `exit` or `trap`.

    `successors` lists that instruction's targets in its order, repeats and all, and then the block
    that follows, unless an unguarded one of these ends it.
    """

    labels: tuple[str, ...]
    instructions: tuple[Instruction, ...]
    successors: tuple[int, ...]


@dataclass(eq=False)
class Loop:
    """Blocks that can all reach each other. `parts` are its own blocks and its inner loops.

    They are in an order in which only edges to the header lead back, and the header is the first.
    """

    header: int
    blocks: frozenset[int]
    reducible: bool
    """Nothing enters it except by its header."""
    parts: list["int | Loop"] = field(default_factory=list)


class Flow:
    """The flow graph of a function with a body. Block 0 is the entry, and no edge leads to it.

    Blocks are numbered in the order of the text. Those that nothing reaches are in `blocks` alone.
    Raises `InputError` if a branch names no label.
    """

    def __init__(self, function: Function) -> None:
        self.blocks = _blocks(function)
        self._connect(dict(enumerate(block.successors for block in self.blocks)))

    def _connect(self, edges: Mapping[int, Sequence[int]]) -> None:
        self.successors: Mapping[int, Sequence[int]] = {
            number: list(dict.fromkeys(edges[number]))
            for number in _postorder(0, edges)
            if number != EXIT
        }
        """Without repeats, and in postorder."""
        self.predecessors: Mapping[int, Sequence[int]] = _reversed(self.successors)

    @cached_property
    def dominator(self) -> Mapping[int, int]:
        """Each block's immediate dominator; the entry is its own."""
        return _dominators(0, self.successors)

    @cached_property
    def post_dominator(self) -> Mapping[int, int]:
        """Where all paths from each block first meet again. `EXIT` also if they never end."""
        return dict.fromkeys(self.successors, EXIT) | _dominators(EXIT, self.predecessors)

    @cached_property
    def nest(self) -> list[int | Loop]:
        """The blocks outside every loop, and the outermost loops, so that each edge leads on."""
        return self._nest(0, frozenset(self.successors))

    def order(self) -> list[int]:
        """The blocks of `nest` in a row: each loop's are together, before all that follows it."""

        def walk(parts: list[int | Loop]) -> Iterator[int]:
            for part in parts:
                yield from walk(part.parts) if isinstance(part, Loop) else [part]

        return list(walk(self.nest))

    def _nest(self, header: int, members: frozenset[int]) -> list[int | Loop]:
        """The strongly connected parts of `members` less the edges to `header` (Kosaraju)."""
        edges = {
            block: [to for to in self.successors[block] if to in members and to != header]
            for block in members
        }
        back, placed = _reversed(edges), set[int]()
        parts: list[int | Loop] = []
        for block in reverse_postorder(header, edges):
            if block in placed:
                continue
            blocks = frozenset(_postorder(block, back, placed))
            if len(blocks) == 1 and block not in edges[block]:
                parts.append(block)
                continue
            entered = {to for to in blocks if not blocks.issuperset(self.predecessors[to])}
            parts.append(Loop(block, blocks, entered == {block}, self._nest(block, blocks)))
        return parts


def _blocks(function: Function) -> list[BasicBlock]:
    runs: list[tuple[list[str], list[Instruction]]] = [([], []), ([], [])]
    tables = {}
    for statement in function.body or ():
        if isinstance(statement, Label):
            if runs[-1][1]:
                runs.append(([], []))
            runs[-1][0].append(statement.name)
        elif isinstance(statement, Directive):
            tables[statement.label] = [str(word) for word in statement.words]
        else:
            runs[-1][1].append(statement)
            if statement.opcode in ("bra", "brx", *_LEAVING):
                runs.append(([], []))
    numbers = {label: number for number, (labels, _) in enumerate(runs) for label in labels}

    def targets(last: Instruction) -> list[int]:
        if last.opcode not in ("bra", "brx"):
            return [EXIT] * (last.opcode in _LEAVING)
        name = last.operands[-1] if last.operands else None
        label = name.text if isinstance(name, Name) else "?"
        labels = tables.get(label, [label]) if last.opcode == "brx" else [label]
        for missing in (label for label in labels if label not in numbers):
            raise InputError(f"{last.place}: {function.name} has no label '{missing}'")
        return [numbers[label] for label in labels]

    blocks = []
    for number, (labels, instructions) in enumerate(runs):
        successors = targets(instructions[-1]) if instructions else []
        if not successors or instructions[-1].guard:
            successors.append(number + 1 if number + 1 < len(runs) else EXIT)
        blocks.append(BasicBlock(tuple(labels), tuple(instructions), tuple(successors)))
    return blocks


def _reversed(edges: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    back: dict[int, list[int]] = {block: [] for block in edges}
    for block, successors in edges.items():
        for successor in successors:
            back.setdefault(successor, []).append(block)
    return back


def reverse_postorder(root: int, edges: Mapping[int, Sequence[int]]) -> list[int]:
    """What `root` reaches, each before its successors except round loops."""
    return _postorder(root, edges)[::-1]


def _postorder(
    root: int, edges: Mapping[int, Sequence[int]], seen: set[int] | None = None
) -> list[int]:
    """What `root` reaches without passing through `seen`, which grows by it."""
    seen = set() if seen is None else seen
    seen.add(root)
    order, stack = [], [(root, iter(edges.get(root, ())))]
    while stack:
        following = next((block for block in stack[-1][1] if block not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(edges.get(following, ()))))
    return order


def _dominators(root: int, edges: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """The iterative algorithm of Cooper, Harvey and Kennedy."""
    order = _postorder(root, edges)
    rank = {block: position for position, block in enumerate(order)}
    back, dominator = _reversed(edges), {root: root}

    def common(a: int, b: int) -> int:
        while a != b:
            a, b = (dominator[a], b) if rank[a] < rank[b] else (a, dominator[b])
        return a

    changed = True
    while changed:
        changed = False
        for block in reversed(order[:-1]):
            best, *others = (before for before in back[block] if before in dominator)
            for other in others:
                best = common(best, other)
            changed |= dominator.get(block) != best
            dominator[block] = best
    return dominator
