"""What the launcher's parts keep, and send to each other."""

from amaranth.lib.data import StructLayout

from ....spec.config import Config
from ....spec.image import ADDRESS_BITS
from ..layouts import Layouts

COMMAND_SHIFT = 5
"""A command's number is its address without so many bits."""
DEPTH_BITS = 8
STAMP_BITS = 32


class LauncherLayouts(Layouts):
    """A *grid* is named by its device slot, or as a root: the host's grid in a launch slot."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.device_slots, slot = config.device_slots, self.device_slot_bits
        self.queue_depth = 1 << slot
        """Of a queue that has each slot at most once."""
        command, some = ADDRESS_BITS - COMMAND_SHIFT, range(config.device_slots + 1)

        self.name = StructLayout({"index": max(slot, self.root_bits), "root": 1})
        self.link = link = StructLayout({"slot": slot, "valid": 1})
        self.eligible = StructLayout({"slot": slot, "command": command})

        self.asker = StructLayout({"grid": self.name, "from_graph": 1, "stamp": STAMP_BITS})
        """`stamp` counts the spawns before a block's dispatch. So it tells a block that has spawned
        from the later ones with its tag, which may come while its children live."""
        self.debt = StructLayout({"stamp": STAMP_BITS, "owed": some, "last": link, "waiting": 1})
        """What a block owes. `last` is its newest ordered grid, while that is incomplete."""

        self.birth = StructLayout(
            {
                "command": command,
                "parent": self.name,
                "tail": 1,
                "tag": self.tag_bits,
                "stamp": STAMP_BITS,
            }
        )
        self.family = StructLayout(
            {"children": some, "depth": DEPTH_BITS, "drained": 1}
            | dict.fromkeys(("first_tail", "own_tail", "inherited"), link)
        )
        """The list of tails runs from `first_tail` to the grid's last `own_tail`, and goes on with
        the first that it `inherited`."""
