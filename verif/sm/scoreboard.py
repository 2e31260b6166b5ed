"""The bench of the scoreboard."""

from ...golden.model import Record
from ...golden.sets import as_set
from ...golden.sm import scoreboard as golden
from ...hw.sm.scoreboard import Scoreboard
from ...spec.isa import ZERO
from .machines import MACHINES, SPECULATING, GpuPartBench


class ScoreboardBench(GpuPartBench):
    cases = {name: MACHINES[name] for name in ("narrow", "small")} | {"seer": SPECULATING["seer"]}
    cycles = 1000

    def make_design(self) -> Scoreboard:
        return Scoreboard(self.case)

    def make_model(self) -> golden.Scoreboard:
        return golden.Scoreboard(self.case)

    def setup(self) -> None:
        self._favourite = 0
        self._decoding, self._claiming, self._releasing = self.pace(), self.pace(), self.pace()
        self.drive("decoded", self._decoded)
        self.drive("claim", self._claim)
        self.drive("releases", self._releases)
        if "seer" in self.case.engines:
            self.drive("started", self._started)
            self.cover("a blocked warp is started", lambda m: m.started & ~m.clear & m.on_memory)

        def matches(claim: Record | None, m: golden.Scoreboard, fields: str = "dabc") -> bool:
            if not claim or not m.decoded:
                return False
            named = [getattr(m.decoded, name) for name in fields]
            return claim.warp == m.decoded.warp and claim.register in named

        for name in "dabc":
            self.cover(
                f"a hazard on {name} alone",
                lambda m, name=name: any(  # type: ignore[misc]
                    matches(claim, m, name) and not matches(claim, m, "dabc".replace(name, ""))
                    for claim in (m.busy[m.decoded.warp].values() if m.decoded else ())
                ),
            )
        self.cover("a register is claimed as it is decoded", lambda m: matches(m.claim, m))
        self.cover(
            "a register is released as it is decoded",
            lambda m: any(r and matches(m.busy[r.warp][r.slot], m) for r in m.releases),
        )
        self.cover(
            "two releases of one warp",
            lambda m: all(m.releases) and m.releases[0].warp == m.releases[1].warp,
        )
        self.cover(
            "a warp lacks only a slot",
            lambda m: any(m.blockers[warp] and not m.awaits[warp] for warp in m.warps),
        )
        self.cover(
            "a full warp needs no slot",
            lambda m: any(len(m.busy[w]) == m.slots and not m.blockers[w] for w in m.warps),
        )
        self.cover(
            "a far slot does not block a blocked warp",
            lambda m: any(
                any(claim.far for claim in m.busy[w].values())
                and not (m.on_memory | m.clear) >> w & 1
                for w in m.warps
            ),
        )
        self.cover("a warp waits for memory", lambda m: m.on_memory)

    def observe(self, ports: golden.Scoreboard) -> None:
        if self.rng.random() < 0.02:
            self._favourite = self.rng.choice(ports.warps)
        if ports.now == 700:
            self.reset()

    def _warp(self) -> int:
        return self._favourite if self.rng.random() < 0.7 else self.rng.choice(self.model.warps)

    def _decoded(self) -> Record | None:
        rng, warp = self.rng, self._warp()
        busy = [claim.register for claim in self.model.busy[warp].values()] or [0]

        def register() -> int:
            near = rng.choice(busy) ^ 1 << rng.randrange(6)
            return rng.choice([rng.choice(busy), near, near, ZERO, ZERO, rng.randrange(4)])

        fields = {name: register() for name in "dabc"}
        return Record(warp=warp, writes=rng.getrandbits(1), **fields) if self._decoding() else None

    def _claim(self) -> Record | None:
        rng, warp = self.rng, self._warp()
        if len(self.model.busy[warp]) == self.model.slots or not self._claiming():
            return None
        register = rng.randrange(rng.choice([4, ZERO]))
        return Record(warp=warp, register=register, far=rng.getrandbits(1))

    def _started(self) -> int:
        named = {event.warp for event in (self.model.claim, *self.model.releases) if event}
        others = set(self.model.warps) - named
        return as_set(warp for warp in sorted(others) if self.rng.random() < 0.03)

    def _releases(self) -> list[Record | None]:
        busy = [Record(warp=w, slot=slot) for w in self.model.warps for slot in self.model.busy[w]]
        self.rng.shuffle(busy)
        return [
            busy.pop() if busy and self._releasing() and self.rng.random() < 0.5 else None
            for _ in range(2)
        ]
