"""From a bin to the predictor's inputs."""

from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ....spec.seer import CLASSES, REACHES, Standing
from ...bits import first
from ...streams import Flow, data_register, delayed, stage
from .layouts import BIN_BITS, CENSUS, CLASS_BITS, PAST, QUERY

_REACH = REACHES[-2]
"""Beyond this, it only matters whether any bin is busy."""
_FINE_BITS = 2


class Features(wiring.Component):
    """Gives the query for a bin three cycles after its `centre`, and two after its `past`."""

    def __init__(self) -> None:
        super().__init__(
            {
                "centre": In(Flow(BIN_BITS)),
                "past": In(PAST),
                "census": In(CENSUS),
                "tree": In(CLASS_BITS),
                "size": In(CLASS_BITS),
                "query": Out(Flow(QUERY)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy, centre = self.census.busy, self.centre.payload
        valid = delayed(m, "valid", self.centre.valid, 3)

        # Bring the bins around the centre into a window, by the larger part of the shift.
        width = 2 * _REACH + (1 << _FINE_BITS)
        window = (busy << _REACH).bit_select(centre[_FINE_BITS:] << _FINE_BITS, width)
        coarse = stage(
            m, "coarse", valid[0], window=window, rest=centre[:_FINE_BITS], any=busy.any()
        )

        # Finish the shift, and find the first reach that holds a busy bin.
        around = coarse.window >> coarse.rest
        within = [around[_REACH - reach : _REACH + reach + 1].any() for reach in REACHES[:-1]]
        distance = first([*within, coarse.any, Value.cast(1)], range(CLASSES))
        near = stage(m, "near", valid[1], distance=distance, past=self.past)

        # Classify the past. The classes of a tally and a credit are bits of them.
        query = data_register(m, self.query)
        m.d.comb += self.query.valid.eq(valid[3])
        m.d.sync += [
            query.distance.eq(near.distance),
            query.tree.eq(self.tree),
            query.size.eq(self.size),
            query.running.eq(self.census.running),
            query.tally.eq(near.past.tallies[near.distance]),
            query.record.eq(_record_class(near.past, near.distance)),
            query.credit.eq(near.past.credit[-CLASS_BITS:]),
        ]
        return m


def _record_class(past: Any, distance: Value) -> Value:
    """`spec.seer.record_class`."""
    farther, much_farther = distance > past.failed_at, distance > past.failed_at + 1
    failed = Mux(much_farther, 5, Mux(farther, 4, 3))
    other = Mux(past.standing == Standing.RECOVERED, Mux(farther, 7, 6), past.standing)
    return Mux(past.standing == Standing.FAILED, failed, other)
