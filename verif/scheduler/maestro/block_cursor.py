"""The bench of the block cursor."""

from ....golden.scheduler.maestro import block_cursor as golden
from ....golden.scheduler.maestro.launches import NO_LINK
from ....hw.scheduler.maestro.block_cursor import BlockCursor
from ._bench import Lives, MaestroBench


class BlockCursorBench(MaestroBench):
    def make_design(self) -> BlockCursor:
        return BlockCursor(self.case)

    def make_model(self) -> golden.BlockCursor:
        return golden.BlockCursor(self.case)

    def setup(self) -> None:
        self._slot, self._action = 0, ""
        self._usable_at: int | None = None
        self._lives = Lives(self, lambda slot: self.chance(0.1), slot="written_slot")
        self.drive("slot", self._choose)
        for action in ("open", "advance", "close"):
            self.drive(action, lambda action=action: self._action == action)  # type: ignore[misc]
        self.cover_all(
            {
                "a launch is resumed": lambda m: m.open and m.bookmarks.get(m.slot),
                "a launch without a link": lambda m: m.advance and m.launch.link is NO_LINK,
                "the index carries into z": lambda m: m.advance and m.place.z,
                "the index starts again": lambda m: m.advance and m.is_last and m.block,
                "a block on no border": lambda m: m.advance and not m.place.borders,
                "the rows start again": lambda m: (
                    m.advance and m.block > m.launch.link.period * m.launch.link.rows > 3
                ),
                "a period of 65,536": lambda m: m.advance and not m.launch.link.period,
                "a completion forgets a bookmark": lambda m: m.bookmarks.get(m.completed),
                "an open right after an open": lambda m: m.open and m.opening,
            }
        )

    def observe(self, ports: golden.BlockCursor) -> None:
        self._lives.step()

    def _choose(self) -> int:
        completed = self.model.completed
        if completed == self._slot:
            self._usable_at = None
        usable = self._usable_at is not None and self.now >= self._usable_at
        weights = [1, 12 * usable, 3 * usable, 2]
        (self._action,) = self.rng.choices(["open", "advance", "close", ""], weights)
        if self._action == "open":
            slot = self.any_of(self._lives.launches.keys() - {completed})
            if slot is None:
                self._action = ""
            else:
                self._slot, self._usable_at = slot, self.now + 2
        return self._slot
