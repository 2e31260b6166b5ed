"""The faults that a cell of the netlist can have, and drawing some at random."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from ....rtl_gen._cells import Bits, Cell
from .design import Design

RAM = "gridloom_ram"

_SWAPS = {
    **{"$and": ["$or"], "$or": ["$and", "$xor"], "$xor": ["$or"], "$xnor": ["$and"]},
    **{"$add": ["$sub"], "$sub": ["$add"], "$mul": ["$add"], "$neg": ["$not"]},
    **{"$lt": ["$le"], "$le": ["$lt"], "$gt": ["$ge"], "$ge": ["$gt"]},
    **{"$eq": ["$le", "$ge"], "$ne": ["$lt", "$gt"]},
    **{"$reduce_and": ["$reduce_or"], "$reduce_xor": ["$reduce_or"]},
    **{"$reduce_or": ["$reduce_and"], "$reduce_bool": ["$reduce_and"]},
    **{"$shl": ["$shr"], "$shr": ["$shl"], "$shift": ["$shl"], "$sshr": ["$shr"]},
}
_OPPOSITES = {
    **{"$eq": "$ne", "$ne": "$eq", "$lt": "$ge", "$ge": "$lt", "$le": "$gt", "$gt": "$le"},
    **{"$logic_not": "$reduce_or", "$reduce_or": "$logic_not", "$reduce_bool": "$logic_not"},
}
_NEUTRAL = {"$and": "1", "$or": "0", "$xor": "0", "$add": "0", "$sub": "0"}
_NEUTRAL_BIT = {"$reduce_and": "1", "$reduce_or": "0", "$reduce_bool": "0", "$logic_not": "0"}
_DATA_PINS = ("A", "B", "D", "read_address", "write_address", "write_data")


@dataclass(frozen=True)
class Edit:
    """A change to a cell that names none of its nets, so that it fits the cell's twins too."""

    kind: str
    type: str | None = None
    parameters: Mapping[str, int] = field(default_factory=dict)
    constants: Mapping[str, Bits] = field(default_factory=dict)
    """The new values of whole pins."""
    stuck: tuple[str, int, str] | None = None
    """A pin, one of its bits, and that bit's value."""
    dropped: str | None = None
    """A pin of a register."""
    crossed: bool = False
    """The choices of a multiplexer change places."""

    def applied(self, cell: Cell) -> Cell:
        inputs = {**cell.inputs, **self.constants}
        inputs.pop(self.dropped or "", None)
        if self.crossed:
            inputs["A"], inputs["B"] = inputs["B"], inputs["A"]
        if self.stuck:
            pin, index, value = self.stuck
            inputs[pin] = (*inputs[pin][:index], value, *inputs[pin][index + 1 :])
        parameters = {**cell.parameters, **self.parameters}
        return replace(cell, type=self.type or cell.type, parameters=parameters, inputs=inputs)


@dataclass(frozen=True, eq=False)
class Fault:
    design: Design
    module: str
    cell: Cell
    edit: Edit


def draw(population: Sequence[tuple[Design, str]], count: int, seed: int) -> list[Fault]:
    """Faults in these modules: a cell, then a kind that it can have, then one of that kind.

    The first are one in each source file. For the others every cell is as likely, except that the
    instances of a component in a design share the weight of one. Each cell throws its own dice, so
    a change to one module leaves the faults of the others as they were.
    """
    copies = Counter(_likeness(*member) for member in population)
    throws = []
    for design, module in population:
        for index, cell in enumerate(design.modules[module].cells):
            if cell.type == RAM or not cell.is_instance:
                rng = Random(f"{seed} {design.job.case} {module} {index}")
                rank = rng.expovariate(1) * copies[_likeness(design, module)]
                throws.append((rank, design, module, cell, rng.getrandbits(64)))

    firsts: dict[str, tuple[Design, str, Cell, int]] = {}
    others = []
    for _, design, module, cell, dice in sorted(throws, key=lambda throw: throw[0]):
        if (source := design.origins[module].source) in firsts:
            others.append((design, module, cell, dice))
        else:
            firsts[source] = design, module, cell, dice
    return [
        Fault(design, module, cell, _some_edit(cell, Random(dice)))
        for design, module, cell, dice in [*firsts.values(), *others][:count]
    ]


def edits_of(cell: Cell) -> Iterator[Edit]:
    """Every fault that a cell can have."""
    yield from (Edit("operator swapped", type=other) for other in _SWAPS.get(cell.type, ()))
    yield from _inversions(cell)
    yield from _stuck_conditions(cell)
    yield from _wrong_constants(cell)
    yield from _dropped_terms(cell)
    if "SRST" in cell.inputs:
        yield Edit("reset dropped", dropped="SRST")
    if "EN" in cell.inputs:
        yield Edit("enable dropped", dropped="EN")
    if cell.type == RAM:
        yield from (Edit("enable dropped", constants={pin: ("1",)}) for pin in ("read", "write"))
    for pin in _DATA_PINS:
        for index in _nets(cell.inputs.get(pin, ())):
            yield from (Edit("bit stuck", stuck=(pin, index, value)) for value in "01")


def _likeness(design: Design, module: str) -> tuple[str, str, int]:
    """The same for the instances of one component that have one size."""
    return design.top, design.origins[module].component, len(design.modules[module].cells)


def _some_edit(cell: Cell, rng: Random) -> Edit:
    edits = list(edits_of(cell))
    kind = rng.choice(list(dict.fromkeys(edit.kind for edit in edits)))
    return rng.choice([edit for edit in edits if edit.kind == kind])


def _inversions(cell: Cell) -> Iterator[Edit]:
    kind = "condition inverted"
    if cell.type in _OPPOSITES:
        yield Edit(kind, type=_OPPOSITES[cell.type])
    elif cell.type == "$not":
        yield Edit(kind, type="$or", constants={"B": ("0",)})
    elif cell.type == "$mux":
        yield Edit(kind, crossed=True)
    elif "EN" in cell.inputs:
        yield Edit(kind, parameters={"EN_POLARITY": 1 - cell.parameters["EN_POLARITY"]})


def _stuck_conditions(cell: Cell) -> Iterator[Edit]:
    kind = "condition stuck"
    for value in "01":
        if cell.type == "$mux":
            yield Edit(kind, constants={"S": (value,)})
        elif cell.type in _OPPOSITES:
            yield Edit(kind, type="$reduce_or", constants={"A": (value,), "B": ()})


def _wrong_constants(cell: Cell) -> Iterator[Edit]:
    kind = "constant off by one"
    for step in (1, -1):
        for pin in ("A", "B", "D"):
            if (bits := cell.inputs.get(pin)) and set(bits) <= {"0", "1"}:
                number = int("".join(map(str, bits[::-1])), 2) + step
                yield Edit(
                    kind, constants={pin: tuple(str(number >> n & 1) for n in _places(bits))}
                )
        if "SRST" in cell.inputs:
            number = (cell.parameters["SRST_VALUE"] + step) % (1 << len(cell.outputs["Q"]))
            yield Edit(kind, parameters={"SRST_VALUE": number})


def _dropped_terms(cell: Cell) -> Iterator[Edit]:
    kind = "term dropped"
    if neutral := _NEUTRAL.get(cell.type):
        for pin in "B" if cell.type == "$sub" else "AB":
            if _nets(cell.inputs[pin]):
                yield Edit(kind, constants={pin: (neutral,) * len(cell.inputs[pin])})
    elif neutral := _NEUTRAL_BIT.get(cell.type):
        yield from (Edit(kind, stuck=("A", index, neutral)) for index in _nets(cell.inputs["A"]))


def _places(bits: Bits) -> range:
    return range(len(bits))


def _nets(bits: Bits) -> list[int]:
    """The places that hold no constant."""
    return [index for index, bit in enumerate(bits) if isinstance(bit, int)]
