"""The command fetcher of docs/timing/queues.md."""

from collections import deque

from ....spec.config import Config
from ...model import ANY, Input, Model, Record, wire
from ...sets import as_set

COMMAND_ADDRESSES = 1 << 27
"""Command addresses wrap at this."""
_COMMAND_WORDS = 8
_COMMAND_LINES = 2


class CommandFetcher(Model):
    """Reads each queue's commands ahead, one at a time. A held command is a list of its lines."""

    fork = Input()
    request_ready = Input()
    response = Input()
    read = Input()
    pop = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.depth, self.queues = config.command_slots, range(config.queues)
        self.unread = [range(0) for _ in self.queues]
        self.held: list[deque[list[int]]] = [deque() for _ in self.queues]
        self.awaited: deque[list[int]] = deque()
        """The held commands that lack a line, in the order of their requests."""
        self.serving: int | None = None
        self.has_asked = False
        self.request: Record | None = None
        self.line: int = ANY

    @wire
    def open(self) -> int:
        return as_set(queue for queue in self.queues if self.unread[queue] or self.held[queue])

    @wire
    def available(self) -> int:
        return as_set(
            q for q, held in enumerate(self.held) if held and len(held[0]) == _COMMAND_LINES
        )

    @wire
    def wanting(self) -> list[int]:
        return [q for q in self.queues if self.unread[q] and len(self.held[q]) < self.depth]

    def tick(self) -> None:
        if self.read:
            self.line = self.held[self.read.queue][0][self.read.second]
        if self.pop is not None:
            self.held[self.pop].popleft()
        if self.response is not None:
            self.awaited[0].append(self.response)
            if len(self.awaited[0]) == _COMMAND_LINES:
                self.awaited.popleft()

        if self.serving is None:
            self.serving = min(self.wanting, default=None)
        else:
            self._serve(self.serving)
        if fork := self.fork:
            count = (fork.last - fork.first) % COMMAND_ADDRESSES + 1
            self.unread[fork.queue] = range(fork.first, fork.first + count)

    def _serve(self, queue: int) -> None:
        if self.has_asked:
            if not self.fork:
                self.unread[queue] = self.unread[queue][1:]
                self.serving, self.has_asked = None, False
        elif self.request is None:
            address = self.unread[queue][0] % COMMAND_ADDRESSES
            self.request = Record(word=_COMMAND_WORDS * address, beats=_COMMAND_LINES)
        elif self.request_ready:
            self.awaited.append([])
            self.held[queue].append(self.awaited[-1])
            self.request, self.has_asked = None, True
