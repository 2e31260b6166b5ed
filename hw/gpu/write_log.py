"""Telling every SM of each write that has landed."""

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ..bits import select
from ..bus.write_port import MAX_WRITES
from ..fifo import Fifo
from ..sm.layouts import SmLayouts
from ..streams import Flow, data_register, fires, named


class WriteLog(wiring.Component):
    """Keeps each write's row, which AXI's response does not have, until it has `landed`.

    A row is `written` then and no sooner, because any read until then may get the old bytes. An
    SM's writes land in order, and its queue has a place for all that it can have under way.
    """

    def __init__(self, config: Config) -> None:
        row = SmLayouts(config).memory_row_bits
        self._write = StructLayout({"row": row, "changes": 1})
        super().__init__(
            {
                "sent": In(Flow(self._write)).array(config.sms),
                "landed": In(1).array(config.sms),
                "written": Out(Flow(row)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offers = []
        for index, (sent, landed) in enumerate(zip(self.sent, self.landed, strict=True)):
            m.submodules[f"writes{index}"] = queue = Fifo(self._write, depth=MAX_WRITES)
            m.d.comb += [
                queue.i.valid.eq(sent.valid),
                queue.i.payload.eq(sent.payload),
                queue.o.ready.eq(landed),
            ]
            offers.append(queue.o)

        changing = named(m, "changing", Cat(fires(o) & o.payload.changes for o in offers))
        row = data_register(m, self.written)
        m.d.sync += self.written.valid.eq(changing.any())
        with m.If(changing.any()):
            m.d.sync += row.eq(select(Cat(self.landed), (o.payload.row for o in offers)))
        return m
