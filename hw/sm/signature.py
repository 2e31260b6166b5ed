"""Who has read a row, and who has seen it written."""

from functools import reduce
from operator import xor

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..bits import words
from ..ram import Ram
from ..streams import Flow, delayed, named, stage

EPOCH_BITS = 8


class Signature(wiring.Component):
    """A hashed table of two masks of blocks. It takes a `check` in every cycle, and in the next
    `found` has the entry's writers for a read, or its readers for a write.

    A new `epoch` empties it at once. An entry that outlives all epochs only finds too many.
    """

    def __init__(self, *, slots: int, key_bits: int, blocks: int) -> None:
        self._slots = slots
        super().__init__(
            {
                "clear": In(Flow(exact_log2(slots))),
                "epoch": In(EPOCH_BITS),
                "check": In(Flow(StructLayout({"key": key_bits, "writes": 1, "blocks": blocks}))),
                "found": Out(blocks),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        check, blocks = self.check.payload, len(self.found)
        entry = StructLayout({"epoch": EPOCH_BITS, "readers": blocks, "writers": blocks})
        m.submodules.entries = ram = Ram(entry, self._slots, transparent=True)

        # Read
        index = named(m, "index", reduce(xor, words(check.key, exact_log2(self._slots))))
        m.d.comb += [ram.read.eq(self.check.valid), ram.read_address.eq(index)]
        updates = delayed(m, "updates", self.check.valid, 1)[1]
        u = stage(m, "u", self.check.valid, index=index, writes=check.writes, blocks=check.blocks)

        # Update
        old, new = ram.read_data, Signal(entry)
        current = named(m, "current", old.epoch == self.epoch)
        readers, writers = (named(m, n, Mux(current, old[n], 0)) for n in ("readers", "writers"))
        m.d.comb += [
            self.found.eq(Mux(u.writes, readers, writers)),
            new.epoch.eq(self.epoch),
            new.readers.eq(readers | Mux(u.writes, 0, u.blocks)),
            new.writers.eq(writers | Mux(u.writes, u.blocks, 0)),
            ram.write.eq(updates | self.clear.valid),
            ram.write_address.eq(Mux(self.clear.valid, self.clear.payload, u.index)),
            ram.write_data.eq(Mux(self.clear.valid, 0, new)),
        ]
        return m
