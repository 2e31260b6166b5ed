"""The mailbox of docs/timing/gpu.md."""

from ...spec.config import Config
from ...spec.gpu import MAILBOX_BYTES, MAILBOX_OPEN
from ...spec.image import LINE_BYTES
from ...spec.nesting import Spawn
from ..bus.arbiter import Arbiter
from ..model import Input, Model, Record, wire

_WORD_STROBES = 0b1111


class Mailbox(Model):
    """Holds back each store that is mail until it has been a `spawn`."""

    address = Input()
    stores = Input()
    tags = Input()
    writes_ready = Input()
    spawn = wire("arbiter.granted")
    spawn_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sms = range(config.sms)
        self.posted: set[int] = set()
        self.arbiter = self.part(
            Arbiter(clients=config.sms), requests="unposted", granted_ready="spawn_ready"
        )

    def is_mail(self, store: Record) -> bool:
        inside = store.line * LINE_BYTES // MAILBOX_BYTES == self.address // MAILBOX_BYTES
        whole = store.strobes & _WORD_STROBES == _WORD_STROBES
        return bool(self.address & MAILBOX_OPEN) and inside and whole

    @wire
    def unposted(self) -> list[Record | None]:
        """Each SM's spawn, if its store is mail that is not posted."""
        spawns: list[Record | None] = [None] * len(self.sms)
        for sm, store in enumerate(self.stores):
            if store and sm not in self.posted and self.is_mail(store):
                word = store.data % (1 << 32)
                kind = word % len(Spawn)
                spawns[sm] = Record(tag=self.tags[sm], kind=kind, command=word - kind)
        return spawns

    @wire
    def writes(self) -> list[Record | None]:
        return [None if self.unposted[sm] else self.stores[sm] for sm in self.sms]

    @wire
    def stores_ready(self) -> list[bool]:
        return [self.writes_ready[sm] and not self.unposted[sm] for sm in self.sms]

    def tick(self) -> None:
        self.posted -= {sm for sm in self.sms if self.stores[sm] and self.stores_ready[sm]}
        if self.fires("spawn"):
            self.posted.add(self.arbiter.turn)
