"""Pictures of an address tree: a table for the terminal, and Graphviz DOT."""

from collections import defaultdict

from ..footprint import USES
from ..ptx import instruction_text
from ._tree import AddressTree, TreeNode

_SHAPES = {"access": "box", "private": "ellipse", "branch": "hexagon"}
_STYLES = {"guard": "dashed", "stored": "dotted"}


def tree_table(tree: AddressTree) -> list[list[str]]:
    """A header, and a row for each node. It stands under the last load before it that feeds it, or
    else under its last guard, and `depends on` names all of its parents by their PTX lines."""
    under: dict[int | None, list[int]] = defaultdict(list)
    for number, node in enumerate(tree.nodes):
        choices = ((*node.loads, *node.stored), node.guards)
        earlier = next(filter(None, ([n for n in each if n < number] for each in choices)), [])
        under[max(earlier, default=None)].append(number)

    table = [["tree", "PTX line", "source", "depends on", "instruction"]]
    stack = [(root, "", "") for root in reversed(under[None])]
    while stack:
        number, own, rest = stack.pop()
        node, instruction = tree.nodes[number], tree.nodes[number].instruction
        causes = [
            f"{role} {', '.join(_line(tree, number, parent) for parent in parents)}"
            for role, parents in _parents(node).items()
            if parents
        ]
        place = [str(instruction.line), str(instruction.source or "")]
        table.append([own + _title(node), *place, "; ".join(causes), instruction_text(instruction)])
        for later, child in enumerate(reversed(under[number])):
            stack.append(
                (child, rest + ("|- " if later else "`- "), rest + ("|  " if later else "   "))
            )
    return table


def tree_dot(tree: AddressTree) -> str:
    """The text of a DOT file, with every edge."""
    lines = [f"digraph {_quoted(tree.kernel)} {{", '  node [fontname="monospace"];']
    for number, node in enumerate(tree.nodes):
        label = _quoted(_title(node), node.instruction.place, instruction_text(node.instruction))
        lines.append(f"  n{number} [shape={_SHAPES[node.kind]}, label={label}];")
    for number, node in enumerate(tree.nodes):
        for role, parents in _parents(node).items():
            style = f'[label="{role}", style={_STYLES.get(role, "solid")}]'
            lines += [f"  n{parent} -> n{number} {style};" for parent in parents]
    return "\n".join([*lines, "}", ""])


def _parents(node: TreeNode) -> dict[str, tuple[int, ...]]:
    fed = "condition" if node.kind == "branch" else "address"
    return {fed: node.loads, "stored": node.stored, "guard": node.guards}


def _line(tree: AddressTree, number: int, parent: int) -> str:
    return "itself" if parent == number else str(tree.nodes[parent].instruction.line)


def _title(node: TreeNode) -> str:
    if node.kind == "branch":
        return "branch"
    if node.instruction.opcode == "call":
        return "call"
    if node.kind == "private":
        return f"private {USES[node.use]}"
    return f"{USES[node.use]} {' or '.join(node.pointers) or 'anywhere'}"


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
