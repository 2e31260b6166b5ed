"""The bench of the mailbox."""

from ...golden.gpu import mailbox as golden
from ...golden.model import Record
from ...hw.gpu.mailbox import Mailbox
from ...hw.scheduler.layouts import Layouts
from ...hw.sm.layouts import LINE_WRITE
from ...spec.config import Config
from ...spec.gpu import MAILBOX_BYTES, MAILBOX_OPEN
from ...spec.image import LINE_BYTES
from ..scheduler.machines import check_launcher
from ..sm.machines import NESTING, GpuPartBench

_LINES = MAILBOX_BYTES // LINE_BYTES


class MailboxBench(GpuPartBench):
    cases = {"one": NESTING.updated({"sms": 1}), "three": NESTING.updated({"sms": 3})}
    cycles = 1500

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        check_launcher(config)

    def make_design(self) -> Mailbox:
        return Mailbox(self.case)

    def make_model(self) -> golden.Mailbox:
        return golden.Mailbox(self.case)

    def setup(self) -> None:
        sms = self.case.sms
        self._address, self._moves_at = self.rng.getrandbits(32) | MAILBOX_OPEN, self.now + 100
        self._offers: list[Record | None] = [None] * sms
        """With its `tag`, whether it is meant as `mail`, and how many `spawns` it has been."""
        self._storing = [self.pace([1, 1, 0.2]) for _ in range(sms)]
        self.drive("address", self._move)
        self.drive("stores", self._stores)
        self.drive("tags", lambda: [(store or self._store()).tag for store in self._offers])
        self.sink("writes", count=sms, rates=(1, 1, 0.3))
        self.sink("spawn", rates=(1, 0.25, 0.25, 0.05))

        self.cover("posted mail is held up", lambda m: any(not m.writes_ready[n] for n in m.posted))
        self.cover("a spawn is held up", lambda m: not m.free("spawn"))
        self.cover(
            "SMs contend",
            lambda m: len(m.arbiter.asking) > 1,
            waive="there is one SM" if sms == 1 else None,
        )
        for name in (
            "mail",
            "a store to a closed mailbox",
            "a store beside it",
            "a part of a word",
        ):
            self.cover(name)
        self.cover("a reset with posted mail")

    def observe(self, ports: golden.Mailbox) -> None:
        if ports.fires("spawn"):
            store = self._offers[ports.arbiter.turn]
            word = ports.spawn.command + ports.spawn.kind
            self.require(store and store.data % 2**32 == word, "a spawn is no store's word")
            self._offers[ports.arbiter.turn] = store and store.but(spawns=store.spawns + 1)
        for sm, store in enumerate(self._offers):
            if store and ports.stores_ready[sm]:
                self.require(store.spawns == store.mail, f"{store.what} is {store.spawns} spawns")
                self.hit(store.what)
                self._offers[sm] = None
        if ports.now > 1000 and ports.posted:
            self.hit("a reset with posted mail")
            self.reset()

    def _move(self) -> int:
        if self.now >= self._moves_at and not any(self._offers):
            self._address = self.rng.getrandbits(32) | (self.rng.random() < 0.5) * MAILBOX_OPEN
            self._moves_at = self.now + self.rng.randint(20, 150)
        return self._address

    def _stores(self) -> list[Record | None]:
        for sm, storing in enumerate(self._storing):
            if not self._offers[sm] and self.now < self._moves_at and storing():
                self._offers[sm] = self._store()
        return list(self._offers)

    def _store(self) -> Record:
        rng, store = self.rng, self.random(LINE_WRITE)
        line = self._address // MAILBOX_BYTES * _LINES + rng.randrange(_LINES)
        strobes, choice = store.strobes | 0b1111, rng.random()
        what = "mail" if self._address & MAILBOX_OPEN else "a store to a closed mailbox"
        if choice < 0.25:
            line, what = line ^ _LINES << rng.randrange(23), "a store beside it"
        elif choice < 0.4:
            strobes, what = strobes ^ 1 << rng.randrange(4), "a part of a word"
        tag = rng.getrandbits(Layouts(self.case).tag_bits)
        return store.but(
            line=line, strobes=strobes, tag=tag, what=what, mail=what == "mail", spawns=0
        )
