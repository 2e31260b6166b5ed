"""The launches that are live."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ...bits import lowest, lowest_index, select
from ...streams import Flow
from ...unit import Unit
from .layouts import QueueLayouts


class LaunchTable(Unit):
    """Says which live launches have started, and completes each queue's in their order.

    A launch *leads* while it is the oldest of its queue. It has started once its latency has passed
    and at most its `overlap` older launches of its queue are live. A leader that has started and is
    `finished` completes, at most one in every second cycle.
    """

    def __init__(self, config: Config) -> None:
        layouts = QueueLayouts(config)
        self._slots = slots = config.launch_slots
        super().__init__(
            {
                "admit": In(Flow(layouts.admission)),
                "passed": In(Flow(layouts.slot_bits)),
                "finished": In(slots),
                "may_complete": In(1),
                "completed": Out(Flow(layouts.completion)),
                "live": Out(slots),
                "graph": Out(slots),
                "leading": Out(slots),
                "started": Out(slots),
                "ranking": Out(layouts.ranking),
                "preempt": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        slots, admit, ranking = range(self._slots), self.admit.payload, self.ranking
        queues = [Signal.like(admit.queue, name=f"queue{s}", reset_less=True) for s in slots]
        waited = Signal(self._slots)

        # Complete. The slot leaves at the end of the cycle in which `completed` names it.
        leaving, coming = Signal(self._slots), Signal(self._slots)
        may_complete = self.may_complete & ~self.completed.valid
        ready = Mux(may_complete, self.leading & self.started & self.finished, 0)
        ended = self.completed.payload
        m.d.sync += [leaving.eq(lowest(m, ready)), self.completed.valid.eq(ready.any())]
        m.d.sync += ended.slot.eq(lowest_index(m, ready))
        m.d.comb += ended.queue.eq(select(leaving, queues))
        staying = self.live & ~leaving

        m.d.comb += coming.eq(Mux(self.admit.valid, 1 << admit.slot, 0))
        kin = staying & Cat(queue == admit.queue for queue in queues)
        earlier = Signal(range(self._slots))
        m.d.comb += earlier.eq(sum(kin))
        for s in slots:
            overlap = Signal.like(earlier, name=f"overlap{s}", reset_less=True)
            ahead = Signal.like(earlier, name=f"ahead{s}", reset_less=True)
            moves_up = self.completed.valid & (ended.queue == queues[s])
            m.d.sync += [
                ahead.eq(ahead - moves_up),
                self.leading[s].eq(staying[s] & (ahead == moves_up)),
                self.started[s].eq(staying[s] & waited[s] & (ahead <= overlap)),
            ]
            with m.If(self.passed.valid & (self.passed.payload == s)):
                m.d.sync += waited[s].eq(1)
            with m.If(leaving[s]):
                m.d.sync += [self.live[s].eq(0), self.graph[s].eq(0), waited[s].eq(0)]
            with m.If(coming[s]):
                m.d.sync += [
                    self.live[s].eq(1),
                    self.graph[s].eq(admit.graph),
                    ranking.urgent[s].eq(admit.urgent),
                    ranking.older[s].eq(-1),
                    ranking.follows[s].eq(kin),
                    ahead.eq(earlier),
                    queues[s].eq(admit.queue),
                    overlap.eq(Mux(admit.overlap < self._slots, admit.overlap, -1)),
                ]
        for s in slots:
            with m.If(coming[s]):
                m.d.sync += [row[s].eq(0) for row in (*ranking.older, *ranking.follows)]

        had_started = Signal(self._slots)
        m.d.sync += had_started.eq(self.started)
        m.d.sync += self.preempt.eq((self.started & ~had_started & ranking.urgent).any())

        changes = (self.started ^ had_started).any()
        self.active_when(m, self.admit.valid, self.passed.valid, self.completed.valid, changes)
        return m
