"""Millions of names without a Python object for any: hashing them, and finding them by hash."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..levels import spans

PADDING = bytes(8)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_LONG = 128
_BATCH = 1 << 15


class Words(NamedTuple):
    """Pieces of one UTF-8 text. It ends in `PADDING`, so that any piece loads as 64-bit words."""

    text: bytes
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        parts = [string.encode() for string in strings]
        lengths = np.fromiter(map(len, parts), np.int64, len(parts))
        return cls(b"".join(parts) + PADDING, np.cumsum(lengths) - lengths, lengths)

    def piece(self, index: int) -> bytes:
        return self.text[self.starts[index] : self.starts[index] + self.lengths[index]]

    def joined(self) -> bytes:
        return np.frombuffer(self.text, np.uint8)[spans(self.starts, self.lengths)].tobytes()

    def keys(self, seed: int) -> NDArray[np.uint64]:
        """A 64-bit hash of each piece."""
        loads = np.ndarray(len(self.text) - 7, "<u8", self.text, strides=(1,))
        keys = _mix(self.lengths.astype(np.uint64) + np.uint64(seed << 32))
        for offset in range(0, min(int(self.lengths.max(initial=0)), _LONG), 8):
            longer = self.lengths > offset
            some = slice(None) if longer.all() else np.flatnonzero(longer)
            mask = _MASKS[np.minimum(self.lengths[some] - offset, 8)]
            keys[some] = _mix(keys[some] ^ (loads[self.starts[some] + offset] & mask))
        for index in np.flatnonzero(self.lengths > _LONG).tolist():
            digest = blake2b(self.piece(index), digest_size=8, salt=seed.to_bytes(8)).digest()
            keys[index] = int.from_bytes(digest)
        return keys


def _mix(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finalizer of SplitMix64, in place: one-to-one, and every bit affects all others."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    keys ^= keys >> np.uint64(31)
    return keys


class KeyIndex:
    """A hash table from keys to their positions, which probes for a batch of keys at once.

    The cache misses of a batch overlap, where those of a big `dict` come one after another.
    """

    def __init__(self, keys: NDArray[np.uint64]) -> None:
        self._keys = keys
        self._table = np.full(2 << (len(keys) * 3 // 2).bit_length(), -1, np.int32)
        self._mask = len(self._table) - 1
        self.repeated = False
        """Some key occurs twice. Only one of its positions is kept."""
        for first in range(0, len(keys), _BATCH):
            self._insert(np.arange(first, min(first + _BATCH, len(keys)), dtype=np.int32))

    def _insert(self, positions: NDArray[np.int32]) -> None:
        slots = self._keys[positions].view(np.int64) & self._mask
        while len(positions):
            free = self._table[slots] < 0
            self._table[slots[free]] = positions[free]
            holders = self._table[slots]
            lost = np.flatnonzero(holders != positions)
            other = self._keys[holders[lost]] != self._keys[positions[lost]]
            self.repeated |= not other.all()
            lost = lost[other]
            positions, slots = positions[lost], (slots[lost] + 1) & self._mask

    def find(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        """Each key's position, or -1."""
        found = np.empty(len(keys), np.int32)
        for first in range(0, len(keys), _BATCH):
            found[first : first + _BATCH] = self._probe(keys[first : first + _BATCH])
        return found

    def _probe(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        slots = keys.view(np.int64) & self._mask
        found = self._table[slots]
        pending = np.flatnonzero((found >= 0) & (self._keys[found] != keys))
        while len(pending):
            slots[pending] = probes = (slots[pending] + 1) & self._mask
            found[pending] = holders = self._table[probes]
            pending = pending[(holders >= 0) & (self._keys[holders] != keys[pending])]
        return found
