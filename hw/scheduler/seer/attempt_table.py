"""Remembering each block, so that it can be dispatched again."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ....spec.seer import BINS
from ...bus.arbiter import Arbiter
from ...ram import SWEEP, Ram
from ...streams import Flow, Stream, copy_fields, data_register, delayed, fires, named, stage
from ...unit import Unit
from ..maestro.layouts import POSITION
from .layouts import CENSUS, CLASS_BITS, CLEARANCE, OUTCOME, SeerLayouts, bin_of, index_on
from .reissue_line import ReissueLine
from .survey import Survey

_NOTED = ("context", "bin", "distance")


class AttemptTable(Unit):
    """Passes blocks on without delay, and marks those of the open episode as speculative. One that
    is squashed is dispatched again, with its tag and SM, once that episode has been committed.

    All that is kept for a tag is in RAMs with one writer each. Its turn bit flips at each first
    dispatch, and is copied to its *fate* at a squash or a retirement. So a speculative block is
    unproven while the two differ.
    """

    def __init__(self, config: Config) -> None:
        layouts = SeerLayouts(config)
        self._tags = tags = config.slots
        sent = layouts.first.members["block"].members
        self._kept = {name: shape for name, shape in sent.items() if name != "tag"}
        whose = {"slot": layouts.slot_bits}
        note = {name: OUTCOME.members[name] for name in _NOTED} | {"speculative": 1, "turn": 1}
        self._blocks = Ram(StructLayout(self._kept | whose | {"from_grid": 1}), tags)
        self._notes = Ram(StructLayout(note | whose), tags, transparent=True)
        self._arbiter = Arbiter(layouts.dispatch, clients=2)
        self._line, self._survey = ReissueLine(tag_bits=layouts.tag_bits), Survey(config)
        super().__init__(
            {
                "sweep": In(SWEEP),
                "first": In(Stream(layouts.first)),
                "retired": In(Flow(layouts.tag_bits)),
                "squash": In(Stream(layouts.tag_bits)),
                "episode": In(layouts.episode),
                "cleared": In(Flow(CLEARANCE)),
                "survey": In(1),
                "dispatch": Out(Stream(layouts.dispatch)),
                "commit": Out(1),
                "outcome": Out(Flow(OUTCOME)),
                "census": Out(CENSUS),
            }
            | dict.fromkeys(("surveyed", "speculated", "squashed", "bad_squash", "idle"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.blocks = blocks = self._blocks
        m.submodules.notes = self._notes
        m.submodules.arbiter = arbiter = self._arbiter
        m.submodules.reissue_line = line = self._line
        m.submodules.surveyor = survey = self._survey
        connect(m, arbiter.granted, flipped(self.dispatch))
        was_open = delayed(m, "was_open", self.episode.open, 1)[1]
        m.d.comb += self.commit.eq(was_open & ~self.episode.open)
        self._note(m)

        # Reissue. The RAMs' outputs hold the tag and the block until that fires.
        again = arbiter.requests[1]
        retiring = delayed(m, "retiring", self.retired.valid, 1)[1]
        picked = Signal()
        fetches = named(m, "fetches", picked & ~retiring)
        m.d.sync += picked.eq(line.leaves | picked & retiring)
        m.d.sync += again.valid.eq(fetches | again.valid & ~again.ready)
        m.d.comb += [
            line.wanted.eq(~picked & ~again.valid),
            line.release.eq(~self.episode.open),
            blocks.read.eq(fetches | survey.visit.valid),
            blocks.read_address.eq(Mux(picked, line.tag, survey.visit.payload)),
            *copy_fields(again.payload, blocks.read_data, *self._kept),
            again.payload.tag.eq(line.tag),
        ]
        looked = delayed(m, "looked", self._look_up(m, retiring, picked), 2)

        m.d.comb += [
            survey.episode.eq(self.episode),
            survey.start.eq(self.survey),
            survey.paused.eq(~line.wanted),
            *copy_fields(survey.block, blocks.read_data, *POSITION, "from_grid", "slot"),
            self.census.eq(survey.census),
            self.surveyed.eq(survey.done),
            self.idle.eq(line.empty & line.wanted & ~retiring & ~looked[1] & ~looked[2]),
        ]
        moves = (fires(self.dispatch), self.retired.valid, self.commit, line.leaves)
        self.active_when(m, survey, *moves, *looked)
        return m

    def _note(self, m: Module) -> None:
        """Pass a block on, and store it; a cycle later, store its note."""
        first, episode, sweep = self.first.payload, self.episode, self.sweep
        blocks, notes, port = self._blocks, self._notes, self._arbiter.requests[0]
        m.submodules.turns = turns = Ram(1, self._tags)
        m.submodules.distances = distances = Ram(CLASS_BITS, BINS, transparent=True)
        its_episode = episode.open & first.from_grid & (first.slot == episode.slot)
        m.d.comb += [
            port.valid.eq(self.first.valid),
            self.first.ready.eq(port.ready),
            *copy_fields(port.payload, first.block, *self._kept, "tag"),
            port.payload.speculative.eq(its_episode),
            blocks.write.eq(fires(self.first)),
            blocks.write_address.eq(first.block.tag),
            *copy_fields(blocks.write_data, first.block, *self._kept),
            *copy_fields(blocks.write_data, first, "from_grid", "slot"),
            turns.read.eq(self.first.valid),
            turns.read_address.eq(first.block.tag),
            distances.write.eq(self.cleared.valid),
            distances.write_address.eq(self.cleared.payload.bin),
            distances.write_data.eq(self.cleared.payload.distance),
            distances.read.eq(self.first.valid),
            distances.read_address.eq(bin_of(episode.own, index_on(episode.own, first.block))),
        ]
        came = delayed(m, "came", fires(self.first), 1)[1]
        m.d.sync += self.speculated.eq(fires(self.first) & its_episode)
        where = {"tag": first.block.tag, "slot": first.slot, "bin": distances.read_address}
        sent = stage(m, "sent", self.first.valid, context=episode.context, **where)

        note, seen = notes.write_data, self._survey.came
        m.d.comb += [
            seen.valid.eq(came | sweep.active),
            seen.payload.tag.eq(Mux(sweep.active, sweep.index, sent.tag)),
            seen.payload.turn.eq(~turns.read_data & ~sweep.active),
            turns.write_data.eq(seen.payload.turn),
            note.turn.eq(seen.payload.turn),
            note.speculative.eq(self.speculated),
            note.distance.eq(distances.read_data),
            *copy_fields(note, vars(sent), "context", "bin", "slot"),
        ]
        for ram in (turns, notes):
            m.d.comb += [ram.write.eq(seen.valid), ram.write_address.eq(seen.payload.tag)]

    def _look_up(self, m: Module, retiring: Value, picked: Value) -> Value:
        """Change the fate of a retirement, the reissue or a squash; give whether one begins."""
        notes, line, sweep, again = self._notes, self._line, self.sweep, self._arbiter.requests[1]
        layout = StructLayout({"turn": 1, "undone": 1})
        m.submodules.fates = fates = Ram(layout, self._tags, transparent=True)

        # Read. A retirement comes late in its cycle, so it has waited in a register.
        retired = stage(m, "retired", Value.cast(1), tag=self.retired.payload)
        begins = named(m, "begins", retiring | picked | self.squash.valid)
        tag = named(
            m, "tag", Mux(retiring, retired.tag, Mux(picked, line.tag, self.squash.payload))
        )
        m.d.comb += self.squash.ready.eq(~retiring & ~picked)
        for ram in (notes, fates):
            m.d.comb += [ram.read.eq(begins), ram.read_address.eq(tag)]
        ends, fetched, squashes, possible, overtakes = (
            Signal(name=name) for name in ("ends", "fetched", "squashes", "possible", "overtakes")
        )
        m.d.sync += [
            ends.eq(retiring),
            fetched.eq(picked & ~retiring),
            squashes.eq(fires(self.squash)),
            possible.eq(fires(self.squash) & ~sweep.active & (self.squash.payload < self._tags)),
            overtakes.eq(retiring & again.valid & (retired.tag == line.tag)),
        ]
        found = stage(m, "found", begins, tag=tag)

        # Judge, and write back. A reissue finds the turns equal already.
        note, fate, episode = notes.read_data, fates.read_data, self.episode
        unproven = named(m, "unproven", note.speculative & (note.turn != fate.turn))
        early = named(m, "early", episode.open & (note.slot == episode.slot))
        good = named(m, "good", possible & unproven)
        went = self._survey.went
        m.d.comb += [
            went.valid.eq(ends | sweep.active),
            went.payload.tag.eq(Mux(sweep.active, sweep.index, found.tag)),
            went.payload.turn.eq(note.turn & ~sweep.active),
            fates.write.eq(went.valid | fetched | good),
            fates.write_address.eq(went.payload.tag),
            fates.write_data.turn.eq(went.payload.turn),
            fates.write_data.undone.eq(possible),
            line.joins.valid.eq(self.squashed),
        ]
        outcome, joins = data_register(m, self.outcome), data_register(m, line.joins)
        too_soon = ends & (unproven & early | fate.undone) | overtakes
        m.d.sync += [
            self.squashed.eq(good),
            self.bad_squash.eq(squashes & ~good | too_soon),
            self.outcome.valid.eq(good | ends & unproven),
            *copy_fields(outcome, note, *_NOTED),
            outcome.squashed.eq(squashes),
            joins.tag.eq(found.tag),
            joins.held.eq(early),
        ]
        return begins
