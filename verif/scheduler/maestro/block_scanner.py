"""The bench of the block scanner."""

from collections import Counter

from ....golden.scheduler.maestro import block_scanner as golden
from ....golden.scheduler.maestro.block_scanner import Wish
from ....golden.sets import as_set
from ....hw.scheduler.maestro.block_scanner import BlockScanner
from ._bench import Lives, MaestroBench


class BlockScannerBench(MaestroBench):
    cycles = 1500

    def make_design(self) -> BlockScanner:
        return BlockScanner(self.case)

    def make_model(self) -> golden.BlockScanner:
        return golden.BlockScanner(self.case)

    def setup(self) -> None:
        self._leading: set[int] = set()
        self._parked: set[int] = set()
        self._occupied: list[set[int]] = [set(), set()]
        self._scanned: Counter[int] = Counter()
        self._wished_at = dict.fromkeys(self.slots, 0)
        self._unloads = self.delay([0, 8, 60, 120], 30)
        self._leads, self._empties = self.pace([0, 0.01, 0.05]), self.pace([1, 1, 0.3, 0.05])
        self._lives = Lives(self, self._is_over)
        self.drive("leading", lambda: as_set(self._leading))
        self.drive("parked", lambda: as_set(self._parked))
        self.drive("occupied", lambda: [as_set(half) for half in self._occupied])
        self.drive("unloaded", lambda: bool(self._unloads.get()))
        self.drive("count", lambda: self.rng.choice([0, self.random(8)]))
        self.sink("claim", rates=[1, 0.5, 0.1])
        self.cover_all(
            {
                "a load": lambda m: m.visit and m.visit.count,
                "a release": lambda m: m.visit and m.visit.release,
                "a pass goes on into the next group": lambda m: (
                    m.scanned and m.visit and m.peek == 0
                ),
                "a pass stops for another slot": lambda m: (
                    m.job is Wish.PASS
                    and m.peek == self.group - 1
                    and m.wished.keys() - {m.scanned.slot}
                ),
                "a pass overtakes its claim": lambda m: (
                    m.claiming and not m.arrived and m.claimant is None
                ),
                "a leader waits for its claim to fire": lambda m: (
                    m.claim and m.leading >> m.claim.slot & 1
                ),
                "a claim waits for another": lambda m: (
                    m.claiming and (m.unscanned & m.gated & ~m.leading).bit_count() > 1
                ),
                "a wish goes away": lambda m: m.job is None and m.wished.keys() - m.wishes.keys(),
            }
        )

    def observe(self, ports: golden.BlockScanner) -> None:
        launches = self._lives.launches
        if entry := ports.scanned:
            block, half = self._scanned[entry.slot], entry.index // self.group
            self.require(entry.place == launches[entry.slot].place(block), "a block is out of turn")
            enters_half = not block or not entry.index % self.group
            self.require(not (enters_half and entry.slot in self._occupied[half]), "a half is lost")
            self._scanned[entry.slot] += 1
            self._occupied[half].add(entry.slot)
        if ports.fires("claim"):
            self._unloads.put(True)
        self._wished_at |= dict.fromkeys(ports.wishes, self.now)
        self._play_neighbours(ports)
        if (slot := ports.completed) in launches:
            grid = launches[slot].grid
            self.require(self._scanned.pop(slot) == grid.x * grid.y * grid.z, "a block is missed")
            self._leading.discard(slot)
        self._lives.step()

    def _play_neighbours(self, ports: golden.BlockScanner) -> None:
        if (visit := ports.visit) and visit.count:
            self._parked.add(visit.slot)
        elif visit and visit.release and self.chance(0.2):
            self._parked.discard(visit.slot)
        if ports.claimant is not None and self.chance(0.03):
            self._leading.add(ports.claimant)
        slot = self.rng.choice(self.slots)
        if self.chance(0.1):
            self._parked.discard(slot)
        if slot in self._lives.launches and self._leads():
            self._leading.add(slot)
        if self._empties():
            self.rng.choice(self._occupied).discard(slot)

    def _is_over(self, slot: int) -> bool:
        busy = self._parked.union(self.model.next_block, *self._occupied)
        in_pipeline = self.model.job and self.model.scanned is None
        return slot not in busy and not in_pipeline and self.now > self._wished_at[slot] + 4
