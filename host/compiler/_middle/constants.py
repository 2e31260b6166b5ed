"""Leaving to the host what depends only on a launch, and giving the results their constants."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....spec.isa import CONSTANTS, Opcode
from .._builder import Builder
from .._graph import Graph
from .._ir import INVARIANT, PURE, Block, Pseudo, Value, settle, values
from .._launch import DESCRIPTOR_ADDRESS, FIRST_CONSTANT, ConstantTable, Derived, Given

_SLOTS = CONSTANTS - FIRST_CONSTANT


def _uses(weights: Mapping[Block, float], ignored: Mapping[Value, int]) -> list[Value]:
    """What is used other than by the `ignored` values, the most often used first."""
    uses: dict[Value, float] = defaultdict(float)
    for block, weight in weights.items():
        used = [x for value in values([block]) if value not in ignored for x in value.operands]
        for value in [*used, *filter(None, [block.condition])]:
            uses[value] += weight
    return sorted(uses, key=lambda value: -uses[value])


def fold_launch_values(code: Builder) -> None:
    graph = Graph(code.entry)
    formulas: dict[Value, int] = {}

    def formula(value: Value) -> int:
        if value.known is not None:
            return code.launch(Given("literal", value.known)).mode
        return value.mode if value.op == Pseudo.LAUNCH else formulas[value]

    fixed = (Pseudo.IMMEDIATE, Pseudo.LAUNCH)
    for value in values(graph.by_dominance()):
        if value.op in PURE and all(x.op in fixed or x in formulas for x in value.operands):
            operands = tuple(map(formula, value.operands))
            formulas[value] = code.launch(Derived(value.op, value.mode, operands)).mode
    weights = graph.weights()
    room = _SLOTS - sum(value.op == Pseudo.LAUNCH for value in _uses(weights, {}))
    for value in [one for one in _uses(weights, formulas) if one in formulas][: max(room, 0)]:
        value.to = code.leaf(Pseudo.LAUNCH, formulas[value])
    settle(graph.nodes)


def place_constants(code: Builder, argument_bytes: int) -> ConstantTable:
    """For the host's launches, in which the most used come first."""
    uses = _uses(Graph(code.entry).weights(), {})
    leaves = [value for value in uses if value.op == Pseudo.LAUNCH]
    _place(code, leaves)
    copies = Given("arguments_address") in code.formulas
    slots = tuple(leaf.mode for leaf in leaves)
    return ConstantTable(tuple(code.formulas), slots, argument_bytes, copies)


def place_record_constants(code: Builder, argument_bytes: int) -> None:
    """For launches from the device, which give `_pool.SIZES` and then the arguments."""
    given = [Given(name, axis) for name in ("grid", "block") for axis in range(3)]
    given += [Given("dynamic_shared"), Given("arguments_address")]
    given += [Given("argument", word) for word in range(-(-argument_bytes // 4))]
    _place(code, [code.launch(one) for one in given])


def _place(code: Builder, leaves: Sequence[Value]) -> None:
    """Those beyond the SM's constants are loaded from the descriptor at each use."""
    graph = Graph(code.entry)
    numbers = {leaf: number for number, leaf in enumerate(leaves, start=FIRST_CONSTANT)}

    def placed(value: Value) -> Value:
        if value not in numbers:
            return value
        if numbers[value] < CONSTANTS:
            return code.leaf(Pseudo.CONSTANT, numbers[value])
        descriptor = code.leaf(Pseudo.CONSTANT, DESCRIPTOR_ADDRESS)
        return code.emit(Opcode.LD_GLOBAL, descriptor, 4 * numbers[value], mode=INVARIANT)

    for block in graph.nodes:
        body, block.body, code.block = block.body, [], block
        for value in body:
            code.line = value.line
            value.operands = [placed(operand) for operand in value.operands]
            block.body.append(value)
        block.condition = block.condition and placed(block.condition)
        for phi, at in _fed_phis(block):
            phi.operands[at] = placed(phi.operands[at])


def _fed_phis(block: Block) -> Iterator[tuple[Value, int]]:
    for successor in block.successors:
        yield from ((phi, successor.predecessors.index(block)) for phi in successor.phis)
