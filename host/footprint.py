"""The bytes that blocks touch, as the interpreter saw them and as the analysis foresees them."""

import numpy as np

READ, WRITE = 1, 2
USES = {READ: "read", WRITE: "write", READ | WRITE: "atomic"}

ATOMIC = (1 << 32) - 1
"""The `line` of the interpreter's boxes of atomics."""

BOX = np.dtype(
    [
        ("address", "<u8"),
        ("width", "<u8"),
        ("stride", "<u8"),  # above the width; 0 if there is one row
        ("rows", "<u4"),
        ("block", "<u4"),  # linear index in the launch, x fastest
        ("use", "<u4"),  # READ or WRITE. An atomic gives a box of each
        ("line", "<u4"),  # the PTX line, where it was asked for; else 0 or ATOMIC
    ]
)
"""`rows` runs of `width` bytes of global or constant memory, `stride` apart, used by one block.

A launch's footprint is an array of them in the order of their blocks. They may overlap, and what
lies outside every allocation counts for nothing.
"""

ALL_MEMORY = 1 << 62
"""The width of a box at address 0 that stands for an access that could be anywhere."""
