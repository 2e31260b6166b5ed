"""The memory image: the commands and graphs that a driver writes and the scheduler reads.

Everything is little-endian. Memory is read in 16-byte lines, and each array starts on, and is
padded to, a multiple of `ALIGNMENT`. A format lists its fields from bit 0 with their widths.
Fields named `reserved...` are written as zero and ignored.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Format = Mapping[str, int]

VERSION = 1
LINE_BYTES = 16
ALIGNMENT = 64
ADDRESS_BITS = 32
PARENT_BITS = 25


class Opcode(IntEnum):
    GRID = 1
    GRAPH = 2
    LINK = 3
    SETUP = 4
    FORK = 5
    WAIT = 6
    UNTIL = 7
    SPECULATE = 8
    WEIGHTS = 9


SEER_OPCODES = (Opcode.SPECULATE, Opcode.WEIGHTS)
"""A scheduler without that engine does not know these."""


_HEADER = {"opcode": 8, "version": 8, "reserved_header": 16}
_LAUNCH = {"opcode": 8, "version": 8, "slot": 5, "overlap": 5, "urgent": 1, "reserved_header": 5}
_SHAPE = {"warps": 8, "register_pages": 12, "shared_pages": 12}

GRID_COMMAND: Format = {
    **_LAUNCH,
    "launch": 32,
    "parameters": 32,
    **_SHAPE,
    "x": 32,
    "y": 16,
    "z": 16,
    "reserved": 64,
}
"""Launch x * y * z blocks of one shape, with no dependencies between them.

The launch takes `slot` once that is free, and its latency then begins. It starts when that has
passed and at most `overlap` earlier launches of its queue are live, and completes after all of
them. An `urgent` one is of the high priority. These three, and the commands from `LINK` on, need
the maestro engine.
"""

GRAPH_COMMAND: Format = {
    **_LAUNCH,
    "node_count": 32,
    "record_lines": 32,
    "edge_count": 32,
    "records": 32,
    "edges": 32,
    "scratch": 32,
    "reserved": 32,
}
"""Launch a graph. The last three fields are the addresses of its arrays.

`records` holds `record_lines` lines of two records each. Nodes are numbered from 0 in the order of
their records, level by level. `edges` holds one 32-bit child per edge. `scratch` holds one 32-bit
word per node: it must be zero at the launch, and a launch that completes leaves it zero.
"""

LINK_COMMAND: Format = {
    "opcode": 8,
    "version": 8,
    "slot": 5,
    "reserved_header": 11,
    "counter": PARENT_BITS,
    "gated": 1,
    "listed": 1,
    "shared": 1,
    "size": 2,
    "reserved_flags": 2,
    "lists": 32,
    "last_turn": 2,
    "last_slot": 5,
    "reserved_last": 25,
    "period": 16,
    "rows": 16,
    "step": 28,
    "reserved_step": 4,
    "jump": 28,
    "reserved_jump": 4,
    "reserved": 32,
}
"""Gives parents and children to the blocks of the next `GRID` in `slot`, once that is free.

If `gated`, block n waits until counter number `counter` + n is zero, or its launch is the oldest of
its queue. If `listed`, its retirement lowers the counters in its list: 2 ** `size` lines, aligned
to their size. Each block has a *cursor*, which rises by `step` from block to block, but by `jump`
after every `period` blocks, modulo 2 ** 28. With `shared`, the cursor starts at 0, all blocks have
the list at `lists`, and the cursor is added to each child: that is a pattern. Otherwise the cursor
starts at the line of `lists`, and is the line of the block's own list. `last_slot` and `last_turn`
name the last launch that has any of the children.
"""

SETUP_COMMAND: Format = {
    **_HEADER,
    "counters": 32,
    "stamps": 32,
    "stamped": 1,
    "consumer_first": 1,
    "stall": 1,
    "reserved": 29 + 128,
}
"""Settings until the next doorbell, which clears them. It must come before any launch.

`counters` is the address of counter 0, a byte each, aligned to 1,024 and readable up to the next
multiple. A run leaves them changed. If `stamped`, launch n writes `STAMPS` to line n of `stamps`.
With `stall`, a full backlog holds up retirements instead of leaving children to wait.
"""
COUNTER_ALIGNMENT = 1024
STAMPS = ("admitted", "first_placed", "last_placed", "completed")
"""32-bit words: cycles since the doorbell."""

FORK_COMMAND: Format = {**_HEADER, "first": 32, "last": 32, "queue": 5, "reserved": 27 + 128}
"""Starts an idle queue on the commands from address `first` to address `last`."""

WAIT_COMMAND: Format = {**_HEADER, "count": 24, "queue": 5, "reserved": 3 + 192}
"""Holds its own queue until `count` launches of `queue` have completed since the doorbell."""

UNTIL_COMMAND: Format = {**_HEADER, "cycle": 32, "reserved": 192}
"""Holds its queue until that cycle after the doorbell."""

SPECULATE_COMMAND: Format = {
    "opcode": 8,
    "version": 8,
    "slot": 5,
    "turn": 2,
    "context": 3,
    "throttled": 1,
    "reserved_header": 5,
    "counter": PARENT_BITS,
    "reserved_counter": 7,
    "bin_blocks": PARENT_BITS,
    "last_bin": 6,
    "reserved_bins": 1,
    "last_blocks": PARENT_BITS,
    "tree": 3,
    "size": 3,
    "reserved_features": 1,
    "axis": 2,
    "shift": 5,
    "parent_axis": 2,
    "parent_shift": 5,
    "reserved_axes": 18,
    "origin": 14,
    "reserved_origin": 2,
    "step": 14,
    "reserved_step": 2,
    "reserved": 64,
}
"""Lets blocks of the next `GRID` in `slot` start before their launch leads. It needs SEER.

That grid must be gated from `counter`, with one more in each count, which SEER takes away when it
calls the block safe. Bins 0 to `last_bin` have `bin_blocks` blocks each, but the last has
`last_blocks`. A block's bin is its index on `axis`, shifted right by `shift`; likewise for the
launches ahead. Bin n is compared with their bin (`origin` + n * `step`) / 256.
"""

WEIGHTS_COMMAND: Format = {
    **_HEADER,
    "line": 5,
    "reserved": 27 + 64,
    **dict.fromkeys(("word0", "word1", "word2", "word3"), 32),
}
"""Its second line is SEER's 16 weights from number 16 * `line`. They stay until a restart."""

COMMANDS: Mapping[Opcode, Format] = {
    Opcode.GRID: GRID_COMMAND,
    Opcode.GRAPH: GRAPH_COMMAND,
    Opcode.LINK: LINK_COMMAND,
    Opcode.SETUP: SETUP_COMMAND,
    Opcode.FORK: FORK_COMMAND,
    Opcode.WAIT: WAIT_COMMAND,
    Opcode.UNTIL: UNTIL_COMMAND,
    Opcode.SPECULATE: SPECULATE_COMMAND,
    Opcode.WEIGHTS: WEIGHTS_COMMAND,
}

RANGE_ITEM: Format = {
    "child": PARENT_BITS,
    "turn": 2,
    "slot": 5,
    "stride": 16,
    "count": 11,
    "skip": 4,
    "flag": 1,
}
"""Half a line of a list: `count` counters from `child`, `stride` apart, all of one launch.

That launch is number `turn`, modulo 4, of those in `slot`, counted from 0 at the doorbell. The item
is passed over for a block that has any of the `BORDERS` in `skip`. In the first item, `flag` says
that the second is there. In the second, it says that this is a `CONTINUATION_ITEM`.
"""
BORDERS = ("first_column", "last_column", "first_row", "last_row")
"""From bit 0, where a launch's blocks stand in `rows` rows of `period`."""

CONTINUATION_ITEM: Format = {"line": 28, "reserved_line": 4, "lines": 16, "reserved": 15, "flag": 1}
"""A list's last item may go on in `lines` more lines, at least one, which may not go on again."""


class Kind(IntEnum):
    """A record's kind. All but `NODE` set something for the nodes that follow."""

    POSITION = 0
    LAUNCH = 1
    PARAMETERS = 2
    NODE = 3


POSITION_RECORD: Format = {"y": 16, "z": 16, "x": 30, "kind": 2}
"""Sets the next node's block index. A zero record is one of these, and so serves as padding."""

LAUNCH_RECORD: Format = {**_SHAPE, "launch": 30, "kind": 2}
"""Sets the launch and its blocks' shape, and sets the block index to (0, 0, 0)."""

PARAMETERS_RECORD: Format = {"parameters": 32, "reserved": 30, "kind": 2}
"""Sets the parameter address, which starts as 0."""

NODE_RECORD: Format = {
    "edge_end": 32,
    "parents": PARENT_BITS,
    "reserved": 28 - PARENT_BITS,
    "join": 1,
    "ends_level": 1,
    "kind": 2,
}
"""One node, after which x rises by one.

Its children are the edges from the previous node's `edge_end` up to its own. A `join` node takes
no SM and ends as soon as its parents have. `ends_level` marks the last node of each level.
"""


def pack(layout: Format, **fields: ArrayLike) -> NDArray[np.uint32]:
    """Records as rows of 32-bit words. Fields are numbers or columns; absent ones are zero."""
    columns = {name: np.atleast_1d(value) for name, value in fields.items()}
    (rows,) = np.broadcast_shapes((1,), *(column.shape for column in columns.values()))
    words = np.zeros((rows, sum(layout.values()) // 32), "<u4")
    offset = 0
    for name, width in layout.items():
        column = columns.pop(name, None)
        if column is not None and rows:
            if column.min() < 0 or int(column.max()) >> width:
                raise ValueError(f"field '{name}' does not fit in its {width} bits")
            words[:, offset // 32] |= column.astype("<u4") << np.uint32(offset % 32)
        offset += width
    if columns:
        raise ValueError(f"no such field: {', '.join(columns)}")
    return words


def command(opcode: Opcode, **fields: ArrayLike) -> NDArray[np.uint32]:
    """`pack` for commands of this version."""
    return pack(COMMANDS[opcode], opcode=opcode, version=VERSION, **fields)


def unpack(layout: Format, bits: int) -> dict[str, int]:
    """The fields of one record, given as a number."""
    fields = {}
    for name, width in layout.items():
        fields[name] = bits & ((1 << width) - 1)
        bits >>= width
    return fields
