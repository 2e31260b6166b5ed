"""The bench of the attempt table. It also squashes and retires what no sound SM would."""

from ....golden.model import Record
from ....golden.scheduler.seer import attempt_table as golden
from ....golden.scheduler.seer.predictor import LEAST_SWEEP
from ....hw.scheduler.seer.attempt_table import AttemptTable
from ....spec.seer import BINS, CLASSES, CONTEXTS
from ._bench import SeerBench, random_axis

_REUSE_CYCLES = 3


def _squashes(m: golden.AttemptTable, tags: set[int]) -> bool:
    return m.fires("squash") and m.squash in tags


def _starts_early(m: golden.AttemptTable) -> bool:
    return m.fires("first") and m.dispatch.speculative


class AttemptTableBench(SeerBench):
    cycles = 2000

    def make_design(self) -> AttemptTable:
        return AttemptTable(self.case)

    def make_model(self) -> golden.AttemptTable:
        return golden.AttemptTable(self.case)

    def setup(self) -> None:
        self._episode = self._new_episode()
        self._last_tag = -1
        self._cleared: set[int] = set()
        self._retired_at = dict.fromkeys(self.tags, -_REUSE_CYCLES)
        self._surveying = False
        self.sweep(max(LEAST_SWEEP, len(self.tags)))
        self._turning, self._wrong = self.pace([0.03, 0.1, 0.3]), self.pace([0, 0, 0.1, 0.5])
        self._retiring, self._clearing = self.pace([0.02, 0.1, 0.3, 0.9]), self.pace([0.1, 0.6])
        surveying, self._sparing = self.pace([0.05, 1]), self.pace([0, 0, 1])
        self.drive("episode", lambda: self._episode.but(ahead=self._ahead()))
        self.source("first", self._first)
        self.drive("cleared", self._clearance)
        self.drive("retired", self._retire)
        self.source("squash", self._squash, rates=[0.02, 0.2, 1, 1], during_sweep=True)
        self.drive("survey", lambda: not self._surveying and surveying())
        self.sink("dispatch", rates=[1, 1, 1, 0.5, 0.15])
        self._declare_points()

    def _declare_points(self) -> None:
        self.cover_all(
            {
                "a squash before the commit": lambda m: m.squashed and m.result.early,
                "a tag joins an empty line with the commit": lambda m: (
                    m.squashed and m.result.early and m.commit and not m.line and m.reissue is None
                ),
                "a squash after the commit": lambda m: m.squashed and not m.result.early,
                "a late squash in the next episode": lambda m: (
                    m.squashed and m.episode.open and m.was_open and not m.result.early
                ),
                "a squash right after the dispatch": lambda m: (
                    m.speculated and _squashes(m, {self._last_tag})
                ),
                "a squash with the dispatch": lambda m: (
                    _starts_early(m) and _squashes(m, {m.dispatch.tag})
                ),
                "a squash of a firm block": lambda m: _squashes(m, m.running - m.unproven),
                "a second squash": lambda m: _squashes(m, m.undone),
                "two squashes of a tag in a row": lambda m: (
                    m.found and m.found.outcome and _squashes(m, {m.found.tag} & m.undone)
                ),
                "a squash of a free tag": lambda m: _squashes(m, {*self.tags} - m.running),
                "a retirement holds up a squash": lambda m: (
                    m.squash is not None and m.retiring is not None
                ),
                "a retirement before the commit": lambda m: (
                    m.bad_squash and not m.result.squash and m.result.early
                ),
                "a retirement before the reissue": lambda m: m.retiring in m.undone,
                "a pass": lambda m: m.outcome and not m.outcome.squashed,
                "a reissue is held up": lambda m: m.again and not m.dispatch_ready,
                "a block is held up over a commit": lambda m: m.commit and not m.free("dispatch"),
                "a speculative block is held up": lambda m: (
                    not m.free("dispatch") and m.dispatch.speculative
                ),
                "a block starts as its bin is cleared again": lambda m: (
                    _starts_early(m)
                    and m.cleared
                    and m.cleared.bin == golden.bin_of(m.dispatch, m.episode.own)
                ),
                "a census of nothing": lambda m: m.surveyed and not m.counted,
                "a census of blocks": lambda m: m.surveyed and m.counted,
                "a tag retires as it is counted": lambda m: (
                    m.visited and m.retired == m.visited.block.tag
                ),
                **{
                    f"a speculative block is binned on axis {axis}": lambda m, axis=axis: (
                        _starts_early(m) and m.episode.own.axis == axis
                    )
                    for axis in range(4)
                },
            }
        )
        alone = "there is one tag" if len(self.tags) == 1 else None
        for name, when in {
            "a reissue meets a first block": lambda m: m.again and m.first,
            "reissues wait in line": lambda m: len(m.line) > 1 and not m.held,
            "a late squash passes held ones": lambda m: m.held and m.line[0] not in m.held,
            "a tag joins as another would leave": lambda m: (
                m.squashed and m.line and not m.held and m.reissue is None
            ),
            "a retirement holds up a reissue": lambda m: (
                m.retiring is not None and m.reissue is not None and not m.again
            ),
        }.items():
            self.cover(name, when, waive=alone)
        self.cover("a reissue holds up a survey", lambda m: m.unvisited and m.again)
        self.cover("a squash during the sweep", lambda m: m.bad_squash and m.sweep.active)

    def observe(self, ports: golden.AttemptTable) -> None:
        if ports.retired is not None:
            self._retired_at[ports.retired] = self.now
        if ports.fires("first"):
            self._last_tag = ports.dispatch.tag
        if ports.cleared:
            self._cleared.add(ports.cleared.bin)
        self._surveying = ports.survey or (self._surveying and not ports.surveyed)
        joining = self._episode.open and ports.found and ports.found.outcome
        if ports.free("first") and (self._turning() or (joining and self.chance(0.2))):
            if not self._episode.open and not self._surveying:
                self._episode = self._new_episode()
            self._episode = self._episode.but(open=not self._episode.open)
        if ports.now > 1500 + 4 * len(self.tags):
            self.reset()

    def _new_episode(self) -> Record:
        rng = self.rng
        fields = {"slot": rng.choice(self.slots), "context": rng.randrange(CONTEXTS)}
        return Record(open=False, own=random_axis(rng), parent=random_axis(rng), **fields)

    def _ahead(self) -> int:
        return self.rng.getrandbits(len(self.slots)) | self.rng.getrandbits(len(self.slots))

    def _first(self) -> Record | None:
        rng, episode = self.rng, self._episode
        rested = (tag for tag in self.tags if self.now >= self._retired_at[tag] + _REUSE_CYCLES)
        if not (free := sorted({*rested} - self._in_use())):
            return None
        slot = rng.choice([episode.slot, rng.choice(self.slots)])
        first = Record(block=self.random_block(rng.choice(free)), slot=slot)
        known = golden.bin_of(first.block, episode.own) in self._cleared
        return first.but(from_grid=self.chance(0.85) and (known or slot != episode.slot))

    def _in_use(self) -> set[int | None]:
        model = self.model
        joining = (end.tag for end in (model.found, model.result) if end and end.squash)
        return {*model.running, *model.line, *joining, model.reissue}

    def _clearance(self) -> Record | None:
        if not self._clearing():
            return None
        first, number = self.model.first, self.rng.randrange(BINS)
        if first and self.chance(0.3):
            number = golden.bin_of(first.block, self._episode.own)
        return Record(bin=number, distance=self.rng.randrange(CLASSES))

    def _retire(self) -> int | None:
        model = self.model
        tags = model.running - {model.retiring} - self._spared()
        if not self._wrong():
            early = {tag for tag in model.unproven if model.firsts[tag].slot == self._episode.slot}
            tags -= model.undone | (early if self._episode.open else set())
        return self.rng.choice(sorted(tags)) if tags and self._retiring() else None

    def _squash(self) -> int | None:
        model = self.model
        if model.found and self.chance(0.2):
            return int(model.found.tag)
        if self.sweeping or self._wrong():
            every = range(1 << max(1, (len(self.tags) - 1).bit_length()))
            near = [*sorted(model.undone), *([model.first.block.tag] if model.first else []) * 3]
            return self.rng.choice(self.rng.choice([every, near or every]))
        tags = sorted(model.unproven - self._spared())
        return self.rng.choice(tags) if tags else None

    def _spared(self) -> set[int]:
        """At times, an episode's blocks last until the next one."""
        model, episode = self.model, self._episode
        late = {tag for tag in model.unproven if model.firsts[tag].slot != episode.slot}
        return model.unproven - (late if episode.open else set()) if self._sparing() else set()
