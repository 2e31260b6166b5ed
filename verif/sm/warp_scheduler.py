"""The bench of the warp scheduler."""

from ...golden.sets import as_set, members_of
from ...golden.sm import warp_scheduler as golden
from ...hw.sm.warp_scheduler import WarpScheduler
from .machines import MACHINES, GpuPartBench


class WarpSchedulerBench(GpuPartBench):
    cases = {name: MACHINES[name] for name in ("narrow", "small")}
    cycles = 1000

    def make_design(self) -> WarpScheduler:
        return WarpScheduler(self.case)

    def make_model(self) -> golden.WarpScheduler:
        return golden.WarpScheduler(self.case)

    def setup(self) -> None:
        warps = range(self.case.warps_per_sm)
        eligible, starting = self.pace([1, 0.8, 0.5, 0.2, 0.1, 0], 20), self.pace([0, 0.1, 0.5])
        self.drive("eligible", lambda: as_set(warp for warp in warps if eligible()))
        self.drive("started", lambda: self._some() & self._some() if starting() else 0)
        self.drive("yielded", lambda: self._some() & self._some() if starting() else 0)
        self.drive("round_robin", self.pace([0, 1], 50))
        self._passed_over = dict.fromkeys(warps, 0)

        def greedy(m: golden.WarpScheduler) -> bool:
            return not m.round_robin and m.eligible.bit_count() > 1

        def oldest(m: golden.WarpScheduler) -> int:
            return next(warp for warp in m.oldest_first if m.eligible >> warp & 1)

        self.cover("the last warp beats an older one", lambda m: greedy(m) and m.warp != oldest(m))
        self.cover(
            "the oldest is not the lowest",
            lambda m: greedy(m) and m.last != m.warp != members_of(m.eligible)[0],
            waive="one of two is the last" if len(warps) == 2 else None,
        )
        self.cover(
            "the last warp spins, and loses to an older one",
            lambda m: greedy(m) and m.last in members_of(m.eligible) and m.warp != m.last,
        )
        self.cover("the chosen warp starts", lambda m: greedy(m) and m.chosen & m.started)
        self.cover("several start together", lambda m: m.started.bit_count() > 1)
        self.cover(
            "round robin wraps",
            lambda m: m.round_robin and m.chosen and m.last is not None and m.warp < m.last,
        )
        for name, policy in (("round robin", True), ("greedy", False)):
            self.cover(
                f"{name} without a last warp",
                lambda m, p=policy: m.round_robin == p and m.last is None and m.eligible % 4 == 3,  # type: ignore[misc]
            )

    def observe(self, ports: golden.WarpScheduler) -> None:
        chosen, eligible = ports.chosen, ports.eligible
        self.require(chosen.bit_count() == bool(eligible), "not one warp is chosen")
        self.require(chosen & eligible == chosen, "the chosen warp is not eligible")
        for warp, cycles in self._passed_over.items():
            waits = ports.round_robin and (eligible & ~chosen) >> warp & 1
            self._passed_over[warp] = cycles + 1 if waits else 0
        longest = max(self._passed_over.values())
        self.require(longest < len(self._passed_over), "round robin starves a warp")
        if self.rng.random() < 0.01:
            self.reset()

    def _some(self) -> int:
        return self.rng.getrandbits(self.case.warps_per_sm)
