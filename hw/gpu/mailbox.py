"""Stores that launch grids."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.utils import exact_log2

from ...spec.config import Config
from ...spec.gpu import MAILBOX_BYTES, MAILBOX_OPEN
from ...spec.image import LINE_BYTES
from ..bus.arbiter import Arbiter
from ..scheduler.layouts import Layouts
from ..sm.layouts import LINE_WRITE
from ..streams import Stream, fires, named


class Mailbox(wiring.Component):
    """Passes each SM's `stores` on as `writes`, but holds one to the mailbox until `spawn` has
    taken it. So a store that has landed has reached the launcher, and no block retires before its
    spawns. The launcher never waits for memory, so this cannot deadlock.
    """

    def __init__(self, config: Config) -> None:
        layouts = Layouts(config)
        self._arbiter = Arbiter(layouts.spawn, clients=config.sms)
        super().__init__(
            {
                "address": In(32),
                "stores": In(Stream(LINE_WRITE)).array(config.sms),
                "tags": In(layouts.tag_bits).array(config.sms),
                "writes": Out(Stream(LINE_WRITE)).array(config.sms),
                "spawn": Out(Stream(layouts.spawn)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.arbiter = arbiter = self._arbiter
        connect(m, arbiter.granted, flipped(self.spawn))
        is_open, low = (self.address & MAILBOX_OPEN).any(), exact_log2(MAILBOX_BYTES)
        ports = zip(self.stores, self.tags, self.writes, arbiter.requests, strict=True)
        for index, (store, tag, write, client) in enumerate(ports):
            posted, word = Signal(name=f"posted{index}"), store.payload.data[:32]
            inside = store.payload.line[low - exact_log2(LINE_BYTES) :] == self.address[low:]
            is_mail = is_open & inside & store.payload.strobes[:4].all()
            unposted = named(m, f"unposted{index}", store.valid & is_mail & ~posted)
            kind = client.payload.kind
            m.d.comb += [
                client.valid.eq(unposted),
                client.payload.tag.eq(tag),
                kind.eq(word),
                client.payload.command.eq(word[len(kind) :].shift_left(len(kind))),
                write.valid.eq(store.valid & ~unposted),
                write.payload.eq(store.payload),
                store.ready.eq(write.ready & ~unposted),
            ]
            m.d.sync += posted.eq(Cat(posted, fires(client)).any() & ~fires(store))
        return m
