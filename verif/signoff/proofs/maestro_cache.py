"""BlockMaestro's counter cache loses no update, on any way through memory."""

from dataclasses import replace
from functools import partial
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import pick
from ....hw.scheduler.maestro.counter_cache import CounterCache
from ....hw.scheduler.maestro.layouts import COUNT_BITS, COUNTER_NUMBER_BITS, MaestroLayouts
from ....hw.streams import fires, named
from ._surroundings import SMALLEST, QueueProbe, Reads, ago, brief, every, flag, implies, ram_words
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Rule, stream

CONFIG = replace(SMALLEST, counter_slots=16, counter_line=8)
"""A line of one word would leave out the walk along it."""
TASK = MaestroLayouts(CONFIG).counter_task
_BASE = 1


class CacheRules:
    """The cache, as it treats one counter, which holds `first` in memory at each `start`."""

    def __init__(
        self, h: Harness, unit: Any, counter: Value, first: Value, rely: Rule, promise: Rule
    ) -> None:
        m, task = h.m, unit.task.payload
        unloads = fires(unit.task) & task.unload
        self.lowers = named(
            m, "lowers", fires(unit.task) & ~task.unload & (task.counter == counter)
        )
        self.lowered, self.snapshot = Signal(COUNT_BITS), Signal(COUNT_BITS)
        """How often the counter has been lowered: until now, and until the last unload."""
        self.wanted = Signal(COUNTER_NUMBER_BITS)
        m.d.sync += self.lowered.eq(Mux(unit.start, 0, self.lowered + self.lowers))
        with m.If(unloads):
            m.d.sync += [self.wanted.eq(task.counter), self.snapshot.eq(self.lowered)]
        self.unloading = flag(h, "unloading", up=unloads, down=unit.unloaded)
        self.shown = flag(h, "shown", up=unit.unloaded, down=unloads)

        rely(
            "an unload is of a whole group, after the last was answered",
            implies(unloads, task.counter[:2] == 0, ~self.unloading),
        )
        promise("an unload is answered once", implies(unit.unloaded, self.unloading))
        peeks = (unit.unloaded | self.shown) & (Cat(unit.peek, self.wanted[2:]) == counter)
        count = h.past((first - self.snapshot)[:COUNT_BITS])
        promise(
            "an unload has every update before it, and no other",
            implies(h.past(peeks), unit.count == count),
        )


def _tasks(h: Harness, rules: CacheRules, counter: Value, task: Any, serves: Value) -> Signal:
    """Follow the tasks to the stage. Give how many that lower the counter have been served."""
    m, unit, queue = h.m, h.unit, QueueProbe(h, "tasks", TASK, 16)
    tally = StructLayout({"lowered": COUNT_BITS, "unloads": 1})
    entered, served, answered = Signal(tally), Signal(tally), Signal()

    def after(before: Any, item: Any) -> Value:
        lowered = before.lowered + (~item.unload & (item.counter == counter))
        return Cat(lowered[:COUNT_BITS], before.unloads ^ item.unload)

    def follows(used: Value, before: Any, item: Any, then: Any) -> None:
        h.lemma(
            "the tallies in the queue follow each other",
            implies(used, then.as_value() == after(before, item)),
        )
        awaited = (
            item.counter == rules.wanted,
            before.lowered == rules.snapshot,
            before.unloads == answered,
        )
        h.lemma(
            "an unload is the one awaited", implies(used & item.unload, rules.unloading, *awaited)
        )

    m.d.comb += entered.eq(Cat(rules.lowered, answered ^ rules.unloading))
    m.d.sync += answered.eq(answered ^ unit.unloaded)
    with m.If(serves):
        m.d.sync += served.eq(after(served, task))
    with m.If(unit.start):
        m.d.sync += served.lowered.eq(0)
    held = serves | unit.missing
    left = Signal(tally)
    m.d.comb += left.eq(Mux(held, after(served, task), served))
    follows(held, served, task, left)
    queue.thread(entered, left, follows)
    copies = [ago(h, serves & task.unload, n) for n in (1, 2, 3)]
    h.lemma("a served unload is on its way", served.unloads == (answered ^ Cat(copies).any()))
    h.lemma(
        "only what is awaited is copied",
        implies(Cat(copies).any() | rules.shown, rules.unloading != rules.shown),
    )
    return served.lowered


def _cache(h: Harness) -> None:
    m, unit, write = h.m, h.unit, h.unit.write
    counter, first = h.constant(6, "counter"), h.constant(COUNT_BITS, "first")
    m.d.comb += unit.setup.counters.eq(_BASE)
    rules = CacheRules(h, unit, counter, first, h.assume, h.check)
    h.assume("`start` comes only while idle", implies(unit.start, unit.idle, ~unit.task.valid))

    def byte(word: Value) -> Value:
        return word.word_select(counter[:2], COUNT_BITS)

    memory = Reads(h, "counters", unit.request, unit.response, bits=30)
    address = (_BASE << 8) + counter[2:]
    writes = named(m, "writes", write.valid & (write.payload.word == address))
    flying = flag(h, "flying", up=writes & write.ready, down=h.free(1, "lands"))
    word = Signal(COUNT_BITS)
    with m.If(writes & write.ready):
        m.d.sync += word.eq(byte(write.payload.data))
    stored = Mux(flag(h, "written", up=writes & write.ready, down=unit.start), word, first)
    answer = byte(unit.response.payload.word_select(counter[2:4], 32))
    h.assume("memory keeps what is written", implies(memory.word == address, answer == stored))
    h.assume("`writes_idle` is high only once all has landed", ~(unit.writes_idle & flying))
    reads = unit.request.valid & (unit.request.payload.word == address)
    h.check("a word is not read while its write is open", ~(reads & flying))
    stream(h, h.check, "request", unit.request)
    stream(h, h.check, "write", write)
    h.check("an idle cache owes no answer", implies(unit.idle & ~unit.unloaded, ~rules.unloading))

    # Two registers have no name in the Verilog: `held` and `filled`.
    held, filled = h.probe("_signal", 1), h.probe("_signal_3", 2)
    task, serves = h.probe("task_", TASK), named(m, "serves", held & h.probe("hit", 1))
    waits = ~(unit.idle & unit.task.ready) & unit.writes_idle & ~memory.owed & ~write.valid
    brief(h, h.check, "the cache never waits for nothing", waits & ~serves & ~fires(unit.task), 4)

    served = _tasks(h, rules, counter, task, serves)
    value = named(m, "value", (first - served)[:COUNT_BITS])
    copied = byte(ram_words(h, "buffer", 32, 2)[0]) == (first - rules.snapshot)[:COUNT_BITS]
    h.lemma(
        "the buffer has the group", implies(rules.shown & (rules.wanted[2:] == counter[2:]), copied)
    )
    _lines(h, memory, counter, task, held, filled, byte, value, stored, flying)

    h.hint("prompt memory", every(memory.prompt, write.ready, counter == 0, first == 2))
    h.hint("two lines of one place", every((unit.task.payload.counter | 16) == 16, ~unit.start))
    h.cover("an update comes back from memory", h.ever(reads & (stored == 1)) & unit.response.valid)
    h.cover(
        "an unload has an update", h.past(unit.unloaded & (rules.wanted == 0)) & (unit.count == 1)
    )


def _lines(
    h: Harness,
    memory: Reads,
    counter: Value,
    task: Any,
    held: Value,
    filled: Value,
    byte: Any,
    value: Value,
    stored: Value,
    flying: Value,
) -> None:
    """The counter's `value` is in its line or in memory, at each step of a replacement."""
    m, unit, write = h.m, h.unit, h.unit.write
    tags = [h.probe(f"tag{n}", COUNTER_NUMBER_BITS - 4) for n in range(2)]
    replacing, evicting, done = (h.probe(name, 1) for name in ("replacing", "evicting", "done"))
    changed, remote, asking = h.probe("changed", 2), h.probe("remote", 29), unit.request.valid
    arrived = Signal()
    m.d.sync += arrived.eq(arrived ^ unit.response.valid)
    sent, written = unit.request.payload.word[0], write.payload.word[0]

    def present(number: Value) -> Value:
        return named(
            m, "present", filled.bit_select(number[3], 1) & (pick(number[3], tags) == number[4:])
        )

    line, writing = task.counter[3], named(m, "writing", evicting | write.valid)
    fetching = named(m, "fetching", replacing & ~writing)
    number = Mux(writing, Cat(line, pick(line, tags)), task.counter[3:])
    h.lemma("a hit is a hit", implies(held, h.probe("hit", 1) == present(task.counter)))
    h.lemma("only a filled line changes", (changed & ~filled) == 0)
    h.lemma(
        "a miss replaces a line", implies(replacing, unit.missing, remote == (_BASE << 7) + number)
    )
    h.lemma(
        "a changed line is written in order",
        implies(
            writing,
            replacing,
            changed.bit_select(line, 1),
            Mux(write.valid, (written != evicting) & (sent == evicting), ~sent),
        ),
    )
    h.lemma(
        "a line is read in order",
        Mux(
            fetching & ~done,
            Mux(asking, sent, 2) == arrived + memory.line.size,
            every(~asking, ~arrived, ~memory.line.some),
        ),
    )
    h.lemma(
        "words are counted",
        every(
            implies(done, fetching),
            implies(sent, asking | writing),
            memory.beat == 0,
            h.probe("arrived", 1) == arrived,
        ),
    )
    for n, burst in enumerate(memory.line.items):
        h.lemma(
            "a read is of the missing line",
            implies(
                memory.line.used[n], burst.last == 0, burst.word == Cat(arrived | Const(n), remote)
            ),
        )

    cached = byte(pick(counter[2:4], ram_words(h, "words", 32, 4)))
    resident, here = present(counter), line == counter[3]
    saved = fetching | write.valid & written & ~counter[2]
    dirty = changed.bit_select(counter[3], 1) & ~(here & saved)
    h.lemma(
        "memory has the value, unless the line is changed",
        implies(~(resident & dirty), stored == value),
    )
    h.lemma(
        "the line has the value", implies(resident & ~(here & fetching), cached == ago(h, value, 2))
    )
    h.lemma(
        "a write has the value",
        implies(
            resident & here & write.valid & (written == counter[2]),
            byte(write.payload.data) == value,
        ),
    )
    coming = replacing & (task.counter[3:] == counter[3:])
    h.lemma(
        "the line arrives",
        implies(coming, ~flying, implies(done | arrived & ~counter[2], cached == value)),
    )


PROOFS = [
    Proof(
        "maestro_counter_cache",
        "2 lines of 8 counters; any of the first 64",
        partial(CounterCache, CONFIG),
        _cache,
        [
            Fault(
                "does not forward a word",
                CounterCache._serve,
                "addresses[0] == addresses[1]",
                "addresses[0] != addresses[1]",
            )
        ],
        induction=5,
        searcher="bmc3 -g",
    )
]
