"""What the scheduler's units send to each other."""

from typing import Any

from amaranth import Cat, Value
from amaranth.lib.data import StructLayout
from amaranth.utils import ceil_log2, exact_log2

from ...spec.config import Config
from ...spec.image import PARENT_BITS
from ...spec.registers import counters_of, errors_of
from ...spec.resources import capacity
from ..bus.layouts import LINE_ADDRESS_BITS
from .maestro.layouts import MaestroLayouts

ID_BITS = 32
STATUS_BITS = 4
PENDING_BITS = 12
PEAK_BITS = 16
SHAPE_FIELDS = ("warps", "register_pages", "shared_pages")

GRAPH = StructLayout(
    {
        "node_count": ID_BITS,
        "record_lines": LINE_ADDRESS_BITS,
        "edge_count": ID_BITS,
        "records": LINE_ADDRESS_BITS,
        "edges": LINE_ADDRESS_BITS,
        "scratch": LINE_ADDRESS_BITS,
    }
)
EDGE_RANGE = StructLayout({"first": ID_BITS, "last": ID_BITS})
SPILL = StructLayout({"node": ID_BITS, "amount": PENDING_BITS, "refill": 1})
DATS_STATUS = StructLayout(
    dict.fromkeys(("wants_memory", "wants_space", "wants_parents"), 1)
    | dict.fromkeys(("deferred", "spilled", "streamed"), 1)
    | dict.fromkeys(("bad_graph", "bad_shape", "underflow"), 1)
)
_SETTINGS = {"launch_latency": 32, "stall_limit": 32, "most_room": 1, "level_bound": 16}
_LAUNCHER_SETTINGS = {"device_launch_latency": 32, "nesting_depth": 8}


class Layouts:
    """The layouts whose widths depend on the configuration."""

    def __init__(self, config: Config) -> None:
        self._limits = dict(zip(SHAPE_FIELDS, capacity(config)[1:], strict=True))
        self.sm_bits = max(1, ceil_log2(config.sms))
        self.tag_bits = max(1, ceil_log2(config.slots))
        self.slot_bits = slot = exact_log2(config.node_slots)
        self.place_bits = place = slot + 1
        """A node's place is its number modulo twice the window: its slot, and its lap above."""
        self.word_bits = slot // 2
        """The ready set, and so the window, works in words of `2 ** word_bits` nodes."""
        self.roots = config.launch_slots if "maestro" in config.engines else 1
        """The host's grids that can be live at once."""
        self.root_bits = max(1, ceil_log2(self.roots))
        self.device_slot_bits = max(1, ceil_log2(config.device_slots))

        self.settings = StructLayout(
            _SETTINGS | (_LAUNCHER_SETTINGS if config.device_slots else {})
        )
        self.faults = StructLayout(dict.fromkeys(errors_of(config), 1))
        self.events = StructLayout(dict.fromkeys(counters_of(config), 1))
        self.counter_bits = ceil_log2(self.events.size)

        self.needs = StructLayout({n: max(1, v.bit_length()) for n, v in self._limits.items()})
        launch = {"launch": 32, "parameters": 32, "needs": self.needs}
        index = {"x": 32, "y": 16, "z": 16}
        edges = {"first": ID_BITS, "last": ID_BITS, "leaf": 1, "ends_level": 1}

        self.grid = StructLayout(launch | index)
        self.node = StructLayout(launch | index | edges | {"join": 1})
        self.new_node = StructLayout({"node": self.node, "parents": PARENT_BITS})
        self.stored_node = StructLayout({"node": self.node, "place": place})
        self.new_state = StructLayout({"parents": PARENT_BITS, "gated": 1})
        self.child_list = StructLayout({"place": place} | edges)
        self.done = StructLayout({"place": place, "line": ID_BITS - 2, "leaf": 1, "ends_level": 1})
        self.credit = StructLayout({"place": place, "amount": PARENT_BITS})
        self.update = StructLayout({"place": place, "amount": PARENT_BITS, "void": 1})

        # A ticket is what a block's source wants back when the block retires.
        children = {"children": self.child_list} if "dats" in config.engines else {}
        if "maestro" in config.engines:
            children["lineage"] = MaestroLayouts(config).lineage
        device = {"from_device": 1, "device_slot": self.device_slot_bits}
        launched = device if config.device_slots else {}
        self.ticket = StructLayout({"from_graph": 1} | children | launched)
        self.block = StructLayout(launch | index | {"ticket": self.ticket})
        self.placed = StructLayout({"block": self.block, "sm": self.sm_bits})
        self.release = StructLayout({"sm": self.sm_bits, "needs": self.needs})
        self.tagged = StructLayout(
            {"launch": 32, "parameters": 32} | index | {"sm": self.sm_bits, "tag": self.tag_bits}
        )
        speculative = {"speculative": 1} if "seer" in config.engines else {}
        self.dispatch = StructLayout(self.tagged.members | speculative)
        self.retire = StructLayout({"tag": self.tag_bits, "status": STATUS_BITS})
        self.spawn = StructLayout({"tag": self.tag_bits, "kind": 2, "command": 32})
        self.origin = StructLayout(
            {"tag": self.tag_bits, "from_graph": 1} | device | {"root": self.root_bits}
        )

    def never_fits(self, record: Any) -> Value:
        """The shape in a command or launch record exceeds an empty SM."""
        return Cat(record[name] > limit for name, limit in self._limits.items()).any()


def from_host_grid(ticket: Any) -> Value:
    """The ticket is neither a graph's nor the launcher's."""
    if "from_device" in ticket.shape().members:
        return ~ticket.from_graph & ~ticket.from_device
    return ~ticket.from_graph
