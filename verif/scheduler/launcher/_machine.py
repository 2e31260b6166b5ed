"""What stands around the launcher in its bench: the host's grids, a placer, tags and SMs."""

from collections import deque
from typing import Any

from ....golden.model import ANY, Record
from ....golden.scheduler.launcher.engine import root_count
from ....golden.scheduler.shapes import FreeResources
from ...lockstep import Bench
from ..machines import random_needs
from .plans import BURST
from .spawner import Spawner

_IN_FLIGHT = 2
_BURST_PERIOD, _BURST_SPREAD = 128, 16
_TO_DISPATCH, _TO_RETIRE, _TO_REUSE, _TO_FINISH = 2, 2, 3, 2
"""The least cycles that the rules allow for each of these."""


class Machine:
    """Drives `block_ready`, `dispatched`, `retired` and `finished`, after the spawner's `spawn`."""

    def __init__(self, bench: Bench) -> None:
        self.spawner: Spawner
        self.launches: dict[int, Record] = {}
        """The host's, by root. Each has blocks that are `left` and `running`."""
        self.queued = 0
        """Launches of the host that have no root yet."""
        self._bench, self._rng, self._config = bench, bench.rng, bench.case
        self._room = FreeResources(self._config)
        self._free_from = dict.fromkeys(range(self._config.slots), 0)
        self._placing: deque[tuple[int, Record]] = deque()
        self._running: dict[int, Record] = {}
        self._duration = bench.latency([0, 0, 4, 30])
        self._taking, self._dispatching = bench.pace([1, 1, 0.4]), bench.pace([1, 1, 1, 0.4])
        self._flickering = bench.pace([0, 0, 0.5])

    def begin(self, launches: int, blocks: int, *, graphs: float) -> None:
        """So many grids of up to so many blocks. With the chance `graphs`, one is a graph."""
        self.queued, self._most_blocks, self._graphs = launches, blocks, graphs

    @property
    def starved(self) -> bool:
        return bool(self._placing) and not self._room.rooms(self._placing[0][1].needs).any()

    def block_ready(self) -> bool:
        return len(self._placing) < _IN_FLIGHT and self._taking()

    def finished(self) -> int:
        """As without BlockMaestro, it may fall again while a root's descendants run."""
        now, mask = self._bench.now, self._rng.getrandbits(root_count(self._config))
        for root, launch in self.launches.items():
            done = not launch.left and not launch.running and now >= launch.finished_from
            mask = mask & ~(1 << root) | (done and not self._flickering()) << root
        return mask

    def dispatched(self) -> Record | None:
        now = self._bench.now
        tags = [tag for tag, since in self._free_from.items() if since <= now]
        if not tags or not self._dispatching() or not (block := self._next_block()):
            return None
        sms = self._room.rooms(block.needs).nonzero()[0].tolist()
        if not sms:
            return None
        return block.but(tag=self._rng.choice(tags[-2:]), sm=self._rng.choice(sms))

    def retired(self) -> Record | None:
        ended = [block for block in self._running.values() if block.end <= self._bench.now]
        ended = [block for block in ended if self.spawner.may_retire(block.tag)]
        return self._rng.choice(ended).but(from_graph=ANY, root=ANY) if ended else None

    def step(self, ports: Any) -> None:
        now = self._bench.now
        self._complete(ports)
        if ports.retired:
            block = self._running.pop(ports.retired.tag)
            self.spawner.retire(block.tag)
            self._room.give(block)
            self._free_from[block.tag] = now + _TO_REUSE
            self._count(block, left=0, running=-1)
        if block := ports.dispatched:
            self.spawner.dispatch(block, from_graph=bool(block.from_graph))
            self._room.take(block)
            del self._free_from[block.tag]
            self._running[block.tag] = block.but(end=self._end_of(block, now + _TO_RETIRE))
            self._count(block, left=-1, running=1)
            if block.from_device:
                self._placing.popleft()
        if ports.fires("block"):
            origin = vars(ports.block.ticket.only("from_graph", "from_device", "device_slot"))
            self._placing.append((now + _TO_DISPATCH, ports.block.but(root=ANY, **origin)))
        self._admit()

    def _end_of(self, block: Record, earliest: int) -> int:
        if block.from_device and self.spawner.plan.mood == BURST:
            return earliest + -earliest % _BURST_PERIOD + self._rng.randrange(_BURST_SPREAD)
        return earliest + self._duration()

    def _next_block(self) -> Record | None:
        if self._placing:
            return self._placing[0][1] if self._placing[0][0] <= self._bench.now else None
        unplaced = [launch.block for launch in self.launches.values() if launch.left]
        return self._rng.choice(unplaced) if unplaced else None

    def _count(self, block: Record, *, left: int, running: int) -> None:
        if not block.from_device:
            launch = self.launches[block.root]
            self.launches[block.root] = launch.but(
                left=launch.left + left,
                running=launch.running + running,
                finished_from=self._bench.now + _TO_FINISH,
            )

    def _complete(self, ports: Any) -> None:
        """As the host's commands do: when a root is finished and not held."""
        for root in list(self.launches):
            if (ports.finished & ~ports.held) >> root & 1:
                self.spawner.ledger.complete(self.launches.pop(root).block.launch)

    def _admit(self) -> None:
        rng, root = self._rng, self._rng.randrange(root_count(self._config))
        if not self.queued or root in self.launches:
            return
        self.queued -= 1
        block = Record(
            launch=rng.getrandbits(32),
            needs=random_needs(rng, self._config),
            from_graph=rng.random() < self._graphs,
            from_device=0,
            device_slot=ANY,
            root=root,
        )
        blocks = rng.randint(1, self._most_blocks)
        self.launches[root] = Record(block=block, left=blocks, running=0, finished_from=0)
