"""The local node array of docs/timing/dats.md."""

import numpy as np

from ....spec.config import Config
from ...model import Input, Model, Record, wire
from ..tickets import PLAIN


class LocalNodeArray(Model):
    """Turns a picked slot into its block, or for a join node into its list."""

    insert = Input()
    pick = Input()
    block_ready = Input()
    joined_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.nodes = np.full(config.node_slots, None, object)
        self.picked: Record | None = None
        """The node in the stage, with its place."""
        self.joined: Record | None = None

    @wire
    def leaves(self) -> bool:
        return self.picked is not None and bool(self.block_ready) and self.joined is None

    @wire
    def pick_ready(self) -> bool:
        return self.picked is None or self.leaves

    @wire
    def block(self) -> Record | None:
        node = self.picked
        if node is None or node.join or self.joined:
            return None
        block = node.only("launch", "parameters", "needs", "x", "y", "z")
        return block.but(ticket=PLAIN.but(from_graph=1, children=_list_of(node)))

    @wire
    def idle(self) -> bool:
        return self.picked is None and self.joined is None

    def tick(self) -> None:
        if self.fires("joined"):
            self.joined = None
        if self.picked and self.leaves:
            if self.picked.join:
                self.joined = _list_of(self.picked)
            self.picked = None
        if self.fires("pick"):
            self.picked = self.nodes[self.pick]
        if self.insert:
            place = self.insert.place
            self.nodes[place % len(self.nodes)] = self.insert.node.but(place=place)


def _list_of(node: Record) -> Record:
    return node.only("place", "first", "last", "leaf", "ends_level")
