"""Lemmas about a `Fifo` inside a unit, for items so wide that the solver cannot find them."""

from collections.abc import Callable
from typing import Any

from amaranth import Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.utils import exact_log2

from ....hw.bits import pick
from .harness import Harness
from .protocols import Follower


class QueueInside:
    """The queue at `path` holds `inside` items, if the harness counts them."""

    def __init__(
        self, h: Harness, path: str, shape: ShapeLike, depth: int, inside: Any = None
    ) -> None:
        bits = exact_log2(depth)
        newest, oldest = (h.probe(f"{path}.{name}", bits + 1) for name in ("newest", "oldest"))
        offers = h.probe(f"{path}.o__valid", 1)
        self.level = (newest - oldest)[: bits + 1]
        self._h, self._inside = h, self.level + offers if inside is None else inside
        h.lemma(f"{path} counts", (self.level <= depth) & (self.level + offers == self._inside))

        words = [h.probe(f"{path}.items.ram.words[{n}]", shape) for n in range(depth)]
        self._items = [Signal(shape, name=f"queued{n}") for n in range(depth + 1)]
        h.m.d.comb += [
            item.eq(pick((oldest + n - offers)[:bits], words)) for n, item in enumerate(self._items)
        ]
        offer = h.probe(f"{path}.items.ram.read_data", shape)
        h.m.d.comb += self._items[0].eq(Mux(offers, offer, pick(oldest, words)))

    def holds(self, one: Follower) -> None:
        there = (one.ahead < self._inside) & (pick(one.ahead, self._items) == Value.cast(one.item))
        self._h.lemma("the followed item is in its place", ~one.held | there)

    def count(self, holds: Callable[[Any], Any]) -> Any:
        return sum((n < self._inside) & holds(item) for n, item in enumerate(self._items))

    def each(self, name: str, holds: Callable[[Any], Any]) -> None:
        for n, item in enumerate(self._items):
            self._h.lemma(name, (self._inside <= n) | holds(item))
