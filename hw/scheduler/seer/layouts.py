"""What SEER's units send to each other."""

from typing import Any

from amaranth import Value, signed
from amaranth.lib.data import ArrayLayout, StructLayout
from amaranth.utils import ceil_log2, exact_log2

from ....spec import seer
from ....spec.config import Config
from ...bits import pick
from ...bus.layouts import LINE_BITS
from ..layouts import Layouts
from ..maestro.layouts import COUNTER_NUMBER_BITS, TURN_BITS, MaestroLayouts

BIN_BITS = exact_log2(seer.BINS)
CLASS_BITS = exact_log2(seer.CLASSES)
CONTEXT_BITS = exact_log2(seer.CONTEXTS)
CENTRE_BITS = BIN_BITS + seer.CENTRE_FRACTION
WEIGHT_LINES = seer.WEIGHTS // seer.LINE_WEIGHTS

AXIS = StructLayout({"axis": 2, "shift": 5})
SPECULATE = StructLayout(
    {
        "turn": TURN_BITS,
        "context": CONTEXT_BITS,
        "throttled": 1,
        "counter": COUNTER_NUMBER_BITS,
        "bin_blocks": COUNTER_NUMBER_BITS,
        "last_bin": BIN_BITS,
        "last_blocks": COUNTER_NUMBER_BITS,
        "tree": CLASS_BITS,
        "size": CLASS_BITS,
        "own": AXIS,
        "parent": AXIS,
        "origin": CENTRE_BITS,
        "step": CENTRE_BITS,
    }
)
WEIGHTS = StructLayout({"line": ceil_log2(WEIGHT_LINES), "bits": LINE_BITS})
QUERY = StructLayout(dict.fromkeys(("distance", *seer.FEATURES), CLASS_BITS))
OUTCOME = StructLayout(
    {"context": CONTEXT_BITS, "bin": BIN_BITS, "distance": CLASS_BITS, "squashed": 1}
)
ASK = StructLayout({"context": CONTEXT_BITS, "bin": BIN_BITS, "rest": 1})
RECORD = StructLayout({"standing": 3, "failed_at": CLASS_BITS})
SCORES = StructLayout(
    {
        "tallies": ArrayLayout(signed(exact_log2(len(seer.TALLIES))), seer.CLASSES),
        "credit": signed(exact_log2(len(seer.CREDITS))),
    }
)
PAST = StructLayout({**RECORD.members, **SCORES.members})
CLEARANCE = StructLayout({"bin": BIN_BITS, "distance": CLASS_BITS})
CENSUS = StructLayout({"busy": seer.BINS, "running": CLASS_BITS})


class SeerLayouts:
    """The layouts whose widths depend on the configuration."""

    def __init__(self, config: Config) -> None:
        layouts, maestro, slots = Layouts(config), MaestroLayouts(config), config.launch_slots
        self.slot_bits, self.tag_bits = maestro.slot_bits, layouts.tag_bits
        self.child, self.dispatch = maestro.child, layouts.dispatch
        self.follows = ArrayLayout(slots, slots)
        self.episode = StructLayout(
            {
                "open": 1,
                "slot": self.slot_bits,
                "context": CONTEXT_BITS,
                "own": AXIS,
                "parent": AXIS,
                "ahead": slots,
            }
        )
        self.first = StructLayout({"block": layouts.tagged, "from_grid": 1, "slot": self.slot_bits})


def index_on(axis: Any, block: Any) -> Value:
    """A block's `x`, `y` or `z`."""
    return pick(axis.axis, [block.x, block.y, block.z])


def bin_of(axis: Any, index: Value) -> Value:
    return index.bit_select(axis.shift, BIN_BITS)
