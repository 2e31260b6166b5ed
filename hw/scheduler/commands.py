"""Checking and unpacking commands."""

from typing import Any

from amaranth import Cat, Value

from ...spec.image import ALIGNMENT
from ..bus.layouts import LINE_ADDRESS_BITS
from ..streams import copy_fields
from .layouts import SHAPE_FIELDS

_ARRAYS = ("records", "edges", "scratch")


def grid_is_sound(grid: Any) -> Value:
    return grid.x.any() & grid.y.any() & grid.z.any()


def graph_is_sound(graph: Any) -> Value:
    filled = graph.node_count.any() & graph.record_lines.any()
    stray = Cat(graph.record_lines[LINE_ADDRESS_BITS:], *(graph[n] % ALIGNMENT for n in _ARRAYS))
    return filled & ~stray.any()


def unpack_grid(target: Any, grid: Any) -> list[Any]:
    return [
        *copy_fields(target, grid, "launch", "parameters", "x", "y", "z"),
        *copy_fields(target.needs, grid, *SHAPE_FIELDS),
    ]


def unpack_graph(target: Any, graph: Any) -> list[Any]:
    return [
        *copy_fields(target, graph, "node_count", "record_lines", "edge_count"),
        *(target[name].eq(graph[name][4:]) for name in _ARRAYS),
    ]


def unpack_speculate(target: Any, command: Any) -> list[Any]:
    alike = (name for name in target.shape().members if name not in ("own", "parent"))
    return [
        *copy_fields(target, command, *alike),
        *copy_fields(target.own, command, "axis", "shift"),
        target.parent.axis.eq(command.parent_axis),
        target.parent.shift.eq(command.parent_shift),
    ]


def unpack_weights(target: Any, command: Any) -> list[Any]:
    return [target.line.eq(command.line), target.bits.eq(command.as_value()[-len(target.bits) :])]
