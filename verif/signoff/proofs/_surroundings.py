"""What the harnesses of the engines and their units share."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add, and_
from types import SimpleNamespace
from typing import Any

from amaranth import Array, Cat, Const, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib.data import StructLayout
from amaranth.utils import exact_log2

from ....hw.bits import pick
from ....hw.streams import delayed, fires, named
from ....spec.config import Config
from ...sizes import LEAST_DATS, LEAST_MAESTRO
from .harness import Harness
from .protocols import Rule, sweep

SMALLEST = Config(
    sms=1, blocks_per_sm=4, window=2, launch_slots=2, device_slots=2, **LEAST_DATS, **LEAST_MAESTRO
)
"""Every buffer of the engines at its least."""


def sweeping(h: Harness, length: int) -> Value:
    active = sweep(h, length)
    h.lemma("the sweep stops at its end", h.unit.sweep.index <= length)
    return active


def implies(condition: Any, *consequences: Any) -> Value:
    """Any value but zero is true."""
    return ~_truth(condition) | every(*consequences)


def every(*conditions: Any) -> Value:
    return reduce(and_, map(_truth, conditions))


def _truth(condition: Any) -> Value:
    value = Value.cast(condition)
    return value if len(value) == 1 else value.any()


def one_if(condition: Any, places: Iterable[Value]) -> Value:
    """Just one of `places` is high if the condition is, and otherwise none."""
    some, *others = places
    several: Value = Const(0)
    for place in others:
        some, several = some | place, several | some & place
    return (some == condition) & ~several


def brief(h: Harness, rule: Rule, name: str, condition: Any, cycles: int) -> None:
    """The condition holds for at most so many cycles on end."""
    rule(name, ~Cat(delayed(h.m, "lasted", condition, cycles)).all())


def wires(h: Harness, name: str, shape: ShapeLike, ready: bool = True) -> Any:
    """A stream inside the unit, or without `ready` a flow."""
    shapes = {"valid": 1, "payload": shape} | ({"ready": 1} if ready else {})
    return SimpleNamespace(**{part: h.probe(f"{name}__{part}", s) for part, s in shapes.items()})


def flag(h: Harness, name: str, *, up: Any, down: Any) -> Signal:
    """High from the cycle after `up`, up to and including one with `down` and without `up`."""
    signal = Signal(name=name)
    h.m.d.sync += signal.eq(up | signal & ~down)
    return signal


def ago(h: Harness, value: Any, cycles: int) -> Any:
    for _ in range(cycles):
        value = h.past(value)
    return value


def count_of(conditions: Iterable[Value]) -> Value:
    items = list(conditions)
    return reduce(add, items)[: len(items).bit_length()]


def ram_words(h: Harness, path: str, shape: ShapeLike, depth: int) -> list[Any]:
    return [h.probe(f"{path}.ram.words[{n}]", shape) for n in range(depth)]


class QueueProbe:
    """The inside of a `Fifo`, for lemmas. `items` has each place, after whether it is in use."""

    def __init__(self, h: Harness, path: str, shape: ShapeLike, depth: int) -> None:
        self._h, self._path, bits = h, path, exact_log2(depth)
        newest, oldest = (h.probe(f"{path}.{name}", bits + 1) for name in ("newest", "oldest"))
        self.newest, self.oldest = newest[:bits], oldest[:bits]
        self.level = named(h.m, "level", (newest - oldest)[: bits + 1])
        self.offers = h.probe(f"{path}.o__valid", 1)
        self.items = [(self.offers, h.probe(f"{path}.items.ram.read_data", shape))]
        self.ahead: list[Value] = [Const(0)]
        """How many items are ahead of each place."""
        for n, word in enumerate(ram_words(h, f"{path}.items", shape, depth)):
            before = named(h.m, "before", (n - oldest)[:bits])
            self.items.append((before < self.level, word))
            self.ahead.append(before + self.offers)
        self.size = named(h.m, "size", self.level + self.offers)
        h.lemma(f"`{path}` holds at most its depth", self.level <= depth)

    def in_order(self) -> list[tuple[Value, Any]]:
        """The same as `items`, oldest first."""
        words = Array(Value.cast(word) for _, word in self.items[1:])
        bits, shape = len(self.oldest), self.items[0][1].shape()
        stored = [(self.level > n, words[(self.oldest + n)[:bits]]) for n in range(len(words))]
        return [self.items[0], *((used, shape(Value.cast(word))) for used, word in stored)]

    def count(self, value: Any) -> Value:
        return count_of(used & (item == value) for used, item in self.items)

    def thread(self, entered: Any, left: Any, follows: Callable[..., None]) -> None:
        """Relate a running total of the items that have `entered` to that of those that `left`.

        Each place keeps the total before its item, and `follows(used, before, item, after)` states
        how that changes. So no lemma has a long sum, which the solver would be slow to rearrange.
        """
        (offers, offered), *stored = self.items
        h, view = self._h, entered.shape()
        totals = [Signal(view, name=f"total{n}") for n in range(len(stored))]
        oldest = view(Mux(self.level.any(), pick(self.oldest, totals), entered))
        follows(offers, left, offered, oldest)
        h.lemma("what is not queued has left", offers | (left == oldest))
        for n, (used, item) in enumerate(stored):
            with h.m.If(h.probe(f"{self._path}.write", 1) & (self.newest == n)):
                h.m.d.sync += totals[n].eq(entered)
            after = (n + 1) % len(stored)
            follows(used, totals[n], item, view(Mux(self.newest == after, entered, totals[after])))


class Line:
    """A queue of the harness's own, with its oldest item first."""

    def __init__(
        self, h: Harness, name: str, depth: int, *, enters: Any, leaves: Any, item: Any
    ) -> None:
        self.used = Signal(depth, name=f"{name}_used")
        self.items = [Signal.like(item, name=f"{name}{n}", reset_less=False) for n in range(depth)]
        kept = Mux(leaves, self.used >> 1, self.used)
        h.m.d.sync += self.used.eq(Mux(enters, kept << 1 | 1, kept))
        for n, (place, after) in enumerate(zip(self.items, [*self.items[1:], 0], strict=True)):
            first_free = ~kept[n] & (kept[n - 1] if n else 1)
            h.m.d.sync += place.eq(Mux(enters & first_free, item, Mux(leaves, after, place)))
        self.size = named(h.m, f"{name}_size", count_of(self.used))
        self.oldest, self.some, self.full = self.items[0], self.used[0], self.used[-1]
        h.lemma(f"the line `{name}` has no gap", (self.used & self.used + 1) == 0)

    def count(self, matches: Callable[[Any], Any]) -> Value:
        return count_of(used & matches(i) for used, i in zip(self.used, self.items, strict=True))


class Reads:
    """Memory as one read client sees it: any back-pressure, and any latency.

    It takes `depth` bursts at once. While `response` is valid, `word` is its address, of `bits`.
    """

    def __init__(
        self, h: Harness, name: str, request: Any, response: Any, *, bits: int, depth: int = 2
    ) -> None:
        m = h.m
        burst = Signal(StructLayout({"word": bits, "last": 3}), name=f"{name}_burst")
        beat, ends = Signal(3, name=f"{name}_beat"), Signal()
        self.line = line = Line(h, name, depth, enters=fires(request), leaves=ends, item=burst)
        self.word = named(m, f"{name}_word", (line.oldest.word + (beat << 2))[:bits])
        takes, answers = h.free(1, f"{name}_takes"), h.free(1, f"{name}_answers")
        self.prompt = takes & answers
        m.d.comb += [
            burst.word.eq(request.payload.word),
            burst.last.eq(request.payload.beats - 1),
            request.ready.eq(takes & ~line.full),
            response.valid.eq(answers & line.some),
            ends.eq(response.valid & (beat == line.oldest.last)),
        ]
        with m.If(response.valid):
            m.d.sync += beat.eq(Mux(ends, 0, beat + 1))
        self.beat = beat
        self.owed = request.valid | line.some
