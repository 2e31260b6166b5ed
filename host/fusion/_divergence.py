"""The tests on which all threads of a block are sure to agree."""

from dataclasses import replace

from ..ptx import Function, Instruction
from ._graph import Graph, union
from ._liveness import live_in, stem
from ._syncs import Sync

_UNIFORM_SPECIALS = {
    *("%ctaid", "%nctaid", "%ntid", "%gridid", "%dynamic_smem_size", "%clusterid", "%nclusterid"),
    *("%f_size_a", "%f_size_b", "%f_base", "%f_base64"),
}
# Any other instruction, known or not, may give each thread another result.
_PURE = {
    *("mov", "cvt", "add", "sub", "mul", "mad", "mul24", "mad24", "fma", "div", "rem", "abs"),
    *("neg", "min", "max", "and", "or", "xor", "not", "lop3", "shl", "shr", "shf", "bfe", "bfi"),
    *("clz", "popc", "brev", "bfind", "prmt", "setp", "set", "selp", "slct", "rcp", "sqrt", "cvta"),
}


def with_divergence(graph: Graph, kernel: Function) -> tuple[Graph, set[str]]:
    """The graph with `Node.divergent` set, and the registers in which threads may differ."""
    steps = [step for node in graph.nodes.values() for step in node.instructions]
    arguments = {one.name for one in kernel.parameters}
    written = {stem(name) for step in steps for name in step.defines()}
    declared = {one.name for one in kernel.variables} | written | _UNIFORM_SPECIALS
    varying = {one.name for one in kernel.variables if one.space == "local"}
    varying |= {n for s in steps for n in map(stem, s.uses()) if n[0] == "%" and n not in declared}
    varying |= {stem(n) for s in steps if not _is_pure(s, arguments) for n in s.defines()}
    readers: dict[str, list[Instruction]] = {}
    for step in steps:
        for name in step.uses():
            readers.setdefault(stem(name), []).append(step)

    live, divergent, fresh = live_in(graph), set[int](), list(varying)
    while fresh:
        while fresh:
            found = {stem(n) for step in readers.get(fresh.pop(), ()) for n in step.defines()}
            fresh += found - varying
            varying |= found
        for number, node in graph.nodes.items():
            if node.test and node.test.text in varying and number not in divergent:
                # Threads that meet again bring what they wrote on their separate ways.
                divergent.add(number)
                inside = (
                    step for n in graph.region(number) for step in graph.nodes[n].instructions
                )
                found = {stem(name) for step in inside for name in step.defines()}
                found &= live[graph.post_dominator[number]]
                fresh += found - varying
                varying |= found
    nodes = {n: replace(node, divergent=n in divergent) for n, node in graph.nodes.items()}
    return Graph(nodes), varying


def _is_pure(step: Instruction, arguments: set[str]) -> bool:
    """Whether equal operands give equal results in all of a block's threads."""
    if step.opcode == "ld":
        fixed = "const" in step.modifiers or "nc" in step.modifiers
        return fixed or not arguments.isdisjoint(step.uses())
    return step.opcode in _PURE and "local" not in step.modifiers


def syncs_under_divergence(graph: Graph) -> Sync:
    """The kinds of synchronization that some threads of a block may reach and others not."""
    tests = (number for number, node in graph.nodes.items() if node.divergent)
    return union(graph.nodes[number].sync for test in tests for number in graph.region(test))
