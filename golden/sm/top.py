"""The SM of docs/timing/sm.md."""

from collections import Counter

from ...spec.config import Config
from ...spec.gpu import GPU_COUNTERS
from ...spec.seer import SQUASHED
from ..model import ANY, Input, Model, Record, wire
from .barriers import Barriers
from .code_cache import CodeCache
from .divergence import Divergence
from .fetch import Fetch
from .issue import Issue
from .lanes import Lanes
from .load_store.engine import LoadStore
from .loader import Loader
from .scoreboard import Scoreboard
from .speculation import NO_SPECULATION, Speculation
from .warps import DRAIN, Block, Phase, Warp

_STATES = {
    Phase.FENCED: "memory",
    Phase.AT_BARRIER: "barrier",
    Phase.NOT_STARTED: "no_work",
    Phase.DONE: "no_work",
}


class Sm(Model):
    """One SM, port for port."""

    index = Input()
    settings = Input()
    flush = Input()
    block = Input()
    block_ready = wire("loader.block_ready")
    end_ready = Input()
    code_request = wire("cache.request")
    code_request_ready = Input()
    code_response = Input()

    read = wire("load_store.read")
    read_ready = Input()
    response = Input()
    write = wire("load_store.write")
    write_ready = Input()
    landed = Input()
    lock_request = wire("load_store.lock_request")
    lock_grant = Input()
    suspend = Input()
    wake = Input()
    commit = Input()
    written = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        if not config.device_slots:
            self.tie(suspend=None, wake=None)
        if "seer" not in config.engines:
            self.tie(commit=False, written=None)
        self.warps: dict[int, Warp] = {}
        """By slot. A free slot has none."""
        self.end: Record | None = None
        self.failed = False
        self.unreported: Record | None = None
        self.activity = Record(**dict.fromkeys(GPU_COUNTERS, 0))

        self.cache = self.part(
            CodeCache(config),
            lookup=lambda: self.fetch.lookup if self.fetch.fetched else self.loader.lookup,
            flush="flush",
            response="code_response",
            request_ready="code_request_ready",
        )
        self.loader = self.part(
            Loader(config, self.warps),
            block="block",
            hit="cache.hit",
            retry="cache.retry",
            ending="ending",
            commit="commit",
            used="detector.used",
            busy="detector.busy",
        )
        self.fetch = self.part(
            Fetch(self.warps),
            code_address="settings.code_address",
            loader_asks=lambda: self.loader.lookup is not None,
            hit="cache.hit",
            retry="cache.retry",
        )
        self.scoreboard = self.part(
            Scoreboard(config),
            decoded="fetch.decoded",
            claim="issue.claim",
            releases="releases",
            started="loader.started",
        )
        self.issue = self.part(
            Issue(config, self.warps),
            clear="clear",
            slot="scoreboard.slot",
            room="load_store.room",
            failed="failed",
            started="loader.started",
            yielded="fetch.yielding",
            round_robin="settings.round_robin",
            speculative="speculation.speculative",
            doomed="speculation.doomed",
            behind="speculation.behind",
        )
        self.lanes = self.part(
            Lanes(config), index="index", accepted="issue.accepted", result="load_store.result"
        )
        self.divergence = self.part(Divergence(), beat="lanes.control_beat")
        self.barriers = self.part(Barriers(), arrival="divergence.arrival")
        shared = ("index", "settings", "read_ready", "response", "write_ready", "landed")
        self.load_store = self.part(
            LoadStore(config),
            **{name: name for name in (*shared, "lock_grant")},
            reserve="issue.reserve",
            beat="lanes.memory_beat",
            page="loader.page",
            invalidate=lambda: self.loader.invalidate or (self.commit and self.detector.watching),
        )
        self.speculation = self._add_speculation() if "seer" in config.engines else NO_SPECULATION
        self.detector = self.speculation.detector

    def _add_speculation(self) -> Speculation:
        return self.part(
            Speculation(self.config, self.warps),
            **{name: name for name in ("ending", "written", "commit")},
            opened="loader.opened",
            looked="load_store.looked",
            decoded="fetch.decoded",
            faults="block_faults",
            refused=lambda: self.issue.fault and self.issue.issued and self.issue.issued.warp,
        )

    @wire
    def clear(self) -> int:
        return self.scoreboard.clear | self.speculation.doomed

    @wire
    def releases(self) -> list[Record | None]:
        result = self.load_store.result
        loaded = self.load_store.fires("result") and result.release
        return [self.lanes.release, result if loaded else None]

    @wire
    def write_tag(self) -> int:
        return self.warps[self.load_store.write_warp].block.tag if self.write else ANY

    @wire
    def ending(self) -> Block | None:
        if self.end or self.failed:
            return None
        unsettled = self.detector.speculative & ~self.detector.doomed
        done = (
            block
            for block in self.loader.blocks.values()
            if block.warps and all(warp.phase is Phase.DONE for warp in block.warps)
            if not unsettled >> block.slot & 1
        )
        return min(done, key=lambda block: block.slot, default=None)

    @wire
    def block_faults(self) -> list[Record]:
        """Those of this cycle that stale data can cause."""
        return [unit.fault for unit in (self.load_store, self.issue, self.barriers) if unit.fault]

    @wire
    def faults(self) -> list[Record]:
        """The SM's, of this cycle. The first counts."""
        firm = [f for f in self.block_faults if not self.detector.speculative >> f.block & 1]
        return [*firm, self.loader.fault] if self.loader.fault else firm

    @wire
    def states(self) -> Counter[str]:
        counts = Counter(map(self._state, self.warps.values()))
        counts["no_work"] += self.config.warps_per_sm - len(self.warps)
        return counts

    def _state(self, warp: Warp) -> str:
        if warp.phase is not Phase.BUFFERED:
            return _STATES.get(warp.phase, "fetch")
        doomed = self.speculation.doomed
        sets = {
            "scoreboard": doomed * (warp.buffer is not DRAIN),
            "eligible": self.issue.eligible,
            "busy_unit": self.issue.ready,
            "memory": self.scoreboard.on_memory & ~doomed,
            "barrier": self.clear,  # and yet not ready, so it is suspended or held
        }
        return next((name for name, bits in sets.items() if bits >> warp.slot & 1), "scoreboard")

    def tick(self) -> None:
        issued = self.issue.chosen is not None and self.issue.chosen.instruction is not DRAIN
        counts = {name: self.states[name] for name in GPU_COUNTERS}
        self.activity = Record(**counts | {"instructions": int(issued)})

        for block in self.loader.blocks.values():
            started = block.warps and block.warps[0].phase is not Phase.NOT_STARTED
            if started and block.tag in (self.suspend, self.wake):
                block.suspended = block.tag == self.suspend

        if (slot := self.load_store.fenced) is not None:
            warp = self.warps[slot]
            warp.phase = Phase.DONE if warp.buffer is DRAIN else Phase.HUNGRY

        if self.end:
            self.end = None if self.end_ready else self.end
        elif self.ending:
            status = SQUASHED if self.detector.doomed >> self.ending.slot & 1 else 0
            self.end = Record(tag=self.ending.tag, status=status, pc=0)
        else:
            self.end, self.unreported = self.unreported, None
        if self.faults and not self.failed:
            fault, self.failed = self.faults[0], True
            self.unreported = fault.only("status", "pc").but(
                tag=self.loader.blocks[fault.block].tag
            )
