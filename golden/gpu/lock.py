"""The lock of docs/timing/gpu.md."""

from ..model import Input, Model
from ..sets import next_in_turn


class Lock(Model):
    """`holder` is the SM that has the grant, if any."""

    requests = Input()

    def __init__(self) -> None:
        super().__init__()
        self.holder: int | None = None
        self.last: int | None = None

    def tick(self) -> None:
        asking = [sm for sm, request in enumerate(self.requests) if request]
        if self.holder not in asking:
            self.holder = next_in_turn(asking, self.last)
        if self.holder is not None:
            self.last = self.holder
