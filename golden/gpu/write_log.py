"""The write log of docs/timing/speculation.md."""

from ...spec.config import Config
from ..fifo import Fifo
from ..model import Input, Model, Record, wire
from ..sm.load_store.data import MOST_WRITES


class WriteLog(Model):
    """Names the row of each write that changes memory, once that has landed."""

    sent = Input()
    landed = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.queues = [self._add_queue(sm) for sm in range(config.sms)]
        self.written: int | None = None

    def _add_queue(self, sm: int) -> Fifo:
        queue = Fifo(depth=MOST_WRITES)
        return self.part(queue, i=lambda: self.sent[sm], o_ready=lambda: self.landed[sm])

    @wire
    def taken(self) -> Record | None:
        return next((queue.o for queue in self.queues if queue.fires("o")), None)

    def tick(self) -> None:
        self.written = self.taken.row if self.taken and self.taken.changes else None
