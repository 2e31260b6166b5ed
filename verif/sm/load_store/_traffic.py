"""Random memory instructions, on few enough addresses that they meet."""

from random import Random

import numpy as np

from ....golden.model import Record
from ....golden.sets import as_set, members_of
from ....golden.sm.load_store.lookup import set_count
from ....golden.sm.load_store.words import joined
from ....hw.sm.layouts import SmLayouts
from ....spec.config import WARP_THREADS, Config
from ....spec.gpu import WINDOW_BYTES
from ....spec.isa import PC_BITS, AccessMode, Atomic, Kind, Opcode, Size, Space
from ..batches import random_bases
from ..floats import INFINITY, SIGN
from ..generator import Decks
from ._sequential import ATOMICS, Sequential

_ALL = [opcode for opcode in Opcode if opcode.kind == Kind.MEMORY]
_GLOBAL = [Opcode.LD_GLOBAL, Opcode.ST_GLOBAL]
MOODS = {
    "any": _ALL,
    "global": _GLOBAL * 4 + [Opcode.FENCE, Opcode.ATOM_GLOBAL],
    "near": [opcode for opcode in _ALL if opcode % 4 >= Space.SHARED],
    "near and far": [*_GLOBAL, Opcode.LD_SHARED, Opcode.ST_SHARED, Opcode.LD_LOCAL],
    "strong": [Opcode.ATOM_GLOBAL, Opcode.ST_GLOBAL],
    "loads": [Opcode.LD_GLOBAL],
    "stores": [Opcode.ST_GLOBAL],
}
"""The opcodes of each. The last three have only sound instructions of whole warps."""
_FLOODS = ("strong", "loads", "stores")
_WORDS = (0, 1, 0xFFFFFFFF, 0x80000000, 0x3F800000, 0x00400000, 0x7F800000)


class Traffic:
    """`pages` are the mappings that must be made before shared memory is used."""

    def __init__(self, rng: Random, config: Config) -> None:
        self._rng, self._config, self._layouts = rng, config, SmLayouts(config)
        self._draw = Decks(rng).draw
        bases, row, sets = random_bases(rng), 4 * config.lanes, set_count(config)
        first, size = bases.data & -WINDOW_BYTES, max(row * sets * sets, 1 << 14)
        self.settings = Record(
            code_address=bases.code,
            local_address=bases.local + rng.getrandbits(30),
            data_first=first + rng.randrange(WINDOW_BYTES),
            data_last=first + size - 1 - rng.randrange(WINDOW_BYTES),
            round_robin=0,
        )
        self._window = range(first, first + size, row)
        hot = [rng.choice(self._window) for _ in range(2)]
        rivals = [at ^ row * (sets + 1) * rng.randrange(1, sets) for at in hot * 2]
        self._hot = [at for at in hot + rivals if at in self._window]
        self._hot += [self._window[0], self._window[-1]]
        self._foreign = rng.choice([at for at in self._window[:64] if at not in self._hot])
        self.foreign = range(self._foreign // 4, (self._foreign + row) // 4)
        self.sequential = Sequential(config, self.settings, self.foreign)

        free = rng.sample(range(self._layouts.shared_pages), self._layouts.shared_pages)
        blocks = rng.sample(range(config.blocks_per_sm), min(2, config.blocks_per_sm, len(free)))
        self._owned = {block: min(3, len(free) // len(blocks)) for block in blocks}
        self.pages = [
            Record(block=block, index=index, page=free.pop())
            for block, count in self._owned.items()
            for index in range(count)
        ]
        self._warps = rng.sample(range(config.warps_per_sm), min(3, config.warps_per_sm))
        self.fencing: set[int] = set()
        """The warps that have a fence under way, and so issue nothing."""

    def instruction(self, mood: str) -> list[Record]:
        """Its beats, or none if no warp can issue."""
        rng, flood = self._rng, mood in _FLOODS
        if not (warps := [warp for warp in self._warps if warp not in self.fencing]):
            return []
        opcode, block, warp = self._draw(MOODS[mood]), rng.choice([*self._owned]), rng.choice(warps)
        _, size = self._draw([(opcode, size) for size in (Size.WORD, *Size)])
        mode = size | rng.getrandbits(5) & 0b10100
        if mood == "strong" or (mood != "stores" and rng.random() < 0.15):
            mode |= AccessMode.VOLATILE
        if opcode in ATOMICS:
            mode = self._draw(list(Atomic))
        elif opcode == Opcode.FENCE or opcode % 4 == Space.EXCHANGE:
            mode = rng.getrandbits(5)
        if opcode == Opcode.FENCE:
            self.fencing.add(warp)

        common = Record(
            opcode=opcode,
            mode=int(mode),
            drain=opcode == Opcode.FENCE and rng.random() < 0.5,
            pc=rng.getrandbits(PC_BITS),
            warp=warp,
            block=block,
            shared_pages=self._owned[block],
            writes=opcode.writes and rng.random() < 0.9,
            slot=rng.randrange(self._config.scoreboard_slots),
            flood=flood,
        )
        share = 1 if flood else rng.choice([0.03, 0.1, 0.3] + [1] * 2 * (opcode not in ATOMICS))
        return [common.but(beat=beat, share=share) for beat in range(self._layouts.beats)]

    def complete(self, beat: Record) -> Record:
        """Give a beat its lanes and operands, in the cycle in which it enters."""
        rng, lanes, sequential = self._rng, range(self._config.lanes), self.sequential
        beat = beat.but(lanes=as_set(lane for lane in lanes if rng.random() < beat.share))
        addresses, words = self._addresses(beat), [self._word() for _ in range(2 * len(lanes))]
        b, c = np.array(words, np.uint32).reshape(2, -1)
        compares = beat.opcode in ATOMICS and beat.mode == Atomic.CAS
        a = (np.array(addresses) - b * (not compares)).astype(np.uint32)
        beat = beat.but(a=joined(a), b=joined(b), c=joined(c))

        operands = sequential.operands(beat)
        reads = beat.opcode.writes or (beat.opcode == Opcode.ST_SHARED and beat.mode % 4)
        for lane in members_of(beat.lanes):
            word, memory = operands[lane][0] // 4, sequential.memory(beat, lane)
            if beat.opcode % 4 == Space.GLOBAL or word in memory:
                b[lane] = memory[word] if compares and rng.random() < 0.5 else b[lane]
                if beat.opcode in ATOMICS and beat.mode >= Atomic.FADD and rng.random() < 0.7:
                    c[lane] = self._addend(memory[word])
            elif beat.opcode == Opcode.ST_LOCAL and 4 * word < self._config.local_per_thread:
                beat = beat.but(lanes=beat.lanes & ~(bool(beat.mode % 4) << lane))
            elif reads and 4 * word < self._limit(beat):  # what it would read is left open
                beat = beat.but(lanes=beat.lanes & ~(1 << lane))

        taken = {target for warp, target in sequential.awaited if warp == beat.warp}
        targets = (rng.getrandbits(self._layouts.row_bits) for _ in range(20))
        target = next((target for target in targets if target not in taken), None)
        beat = beat.but(b=joined(b), c=joined(c))
        return beat.but(target=target or 0, lanes=beat.lanes * (target is not None))

    def _addend(self, old: int) -> int:
        """A subnormal, which shows whether the sum is flushed, or one that makes way for that."""
        return old ^ SIGN if old & INFINITY else self._rng.getrandbits(23)

    def _word(self) -> int:
        return self._rng.choice(_WORDS) if self._rng.random() < 0.3 else self._rng.getrandbits(32)

    def _limit(self, beat: Record) -> int:
        limits = {
            Space.LOCAL: self._config.local_per_thread,
            Space.SHARED: beat.shared_pages * self._config.shared_page,
        }
        return limits.get(Space(beat.opcode % 4), 4 * WARP_THREADS)

    def _addresses(self, beat: Record) -> list[int]:
        rng, lanes, space = self._rng, self._config.lanes, Space(beat.opcode % 4)
        if space == Space.EXCHANGE or beat.opcode == Opcode.FENCE:
            return [rng.getrandbits(32) for _ in range(lanes)]
        size, row = 4 if beat.opcode in ATOMICS else 4 >> beat.mode % 4, 4 * lanes
        if beat.flood:
            rows = (rng.choice(self._window) for _ in range(lanes))
            return [self._hot[0] if at == self._foreign else at for at in rows]

        first, end = self._window.start, self._window.stop
        rows_used = self._hot + [self._foreign] * 2 * (
            beat.opcode == Opcode.LD_GLOBAL and size == 4
        )
        if space != Space.GLOBAL:
            first, end, row = 0, self._limit(beat), 4 if space == Space.LOCAL else row
            rows_used = [0, end - row, end // 2 // row * row]
        one, offset = rng.choice(rows_used), rng.randrange(0, row, size)
        pattern = rng.choice(
            [
                lambda lane: one + 4 * lane % row,
                lambda lane: one + (offset + size * lane) % row,
                lambda lane: one + offset,
                lambda lane: one + rng.randrange(0, row, size),
                lambda lane: rng.choice(rows_used) + rng.randrange(0, row, size),
            ]
        )
        addresses = [pattern(lane) for lane in range(lanes)]
        if rng.random() < 0.03 + lanes / 160:
            lane = rng.choice(members_of(beat.lanes) or [0])
            far = addresses[lane] ^ 1 << rng.randrange((end - 1).bit_length() % 32, 32)
            wrong = [first - size, end, addresses[lane] + rng.randrange(size > 1, size)]
            addresses[lane] = rng.choice(wrong + [far] * (not first <= far < end))
        return addresses
