"""Managed and pinned memory, which the program changes without telling anyone.

Each allocation has a snapshot of what the recorded operations alone would leave in it. Before the
GPU uses the memory, any difference becomes a `HostWrite`; afterwards the snapshot catches up.
"""

import errno
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....spec.errors import ToolError
from ...rounding import round_up
from .._executor import Bytes, zeros
from .._ledger import ADDRESSES
from .._recorder import GAP, Recorder
from ..operations import Allocate, HostWrite
from .program import Program

_WORD = 8
_CHUNK = 1 << 20
# Changes closer than this make one operation.
_NEAR_WORDS = 64
# So few, as in a launch's arguments, are quicker to look at one by one.
_FEW_WORDS = 32


@dataclass(eq=False)
class _Region:
    allocation: Allocate
    live: Bytes
    """The GPU's view, padded to whole words."""
    snapshot: Bytes
    registered: int | None
    """Where the program has it, if it brought the memory itself. That cannot be shared, so it is
    copied back and forth."""


class HostMemory:
    def __init__(self, recorder: Recorder, program: Program) -> None:
        self._recorder, self._program = recorder, program
        self._regions: dict[int, _Region] = {}
        self.registered: dict[int, Allocate] = {}
        """By the program's own address."""
        # Pinned memory is mostly a stage for copies. Launches need not look at it until its
        # address has reached the device.
        self._unseen: set[int] = set()

    def share(self, allocation: Allocate) -> Bytes:
        """A `Backing` that the program has at the same address."""
        offset, padded = allocation.address - ADDRESSES.start, round_up(allocation.size, _WORD)
        live = np.frombuffer(self._file, np.uint8, padded, offset)
        self._program.map(allocation.address, allocation.size, offset)
        return self._add(allocation, live, None)

    def register(self, allocation: Allocate, host: int) -> Bytes:
        """A `Backing` that mirrors the program's own memory at `host`."""
        self.registered[host] = allocation
        return self._add(allocation, zeros(round_up(allocation.size, _WORD)), host)

    def release(self, allocation: Allocate) -> None:
        self._unseen.discard(allocation.address)
        if not (region := self._regions.pop(allocation.address, None)):
            return
        if region.registered:
            del self.registered[region.registered]
        else:
            self._program.unmap(allocation.address, allocation.size)
            offset, size = allocation.address - ADDRESSES.start, round_up(allocation.size, GAP)
            self._file.madvise(mmap.MADV_REMOVE, offset, size)

    def device_address(self, address: int, size: int = 1) -> int:
        """The GPU's address for registered memory. Any other is the same for both."""
        for host, allocation in self.registered.items():
            if host <= address <= host + allocation.size - size:
                return allocation.address + address - host
        return address

    def notice(self, data: bytes, address: int = 0) -> None:
        """Looks for pointers in bytes that go to the device at `address`."""
        skip = -address % _WORD
        if not self._unseen or len(data) < skip + _WORD:
            return
        words = np.frombuffer(data, np.uint64, (len(data) - skip) // _WORD, skip)
        if len(words) > _FEW_WORDS:
            words = np.unique(words[(words >= ADDRESSES.start - GAP) & (words < ADDRESSES.stop)])
        # A pointer may lie a little outside its array, as for indices that start at 1.
        for word in words.tolist():
            if holder := self._recorder.ledger.find(word, margin=GAP // 2):
                self._unseen.discard(holder.address)

    @contextmanager
    def launching(self) -> Iterator[None]:
        """Around a launch, which may touch whatever the device has the address of."""
        reached: dict[int, _Region] = {}
        # What the host wrote in one allocation can point to another.
        while fresh := sorted(self._regions.keys() - self._unseen - reached.keys()):
            for address in fresh:
                reached[address] = region = self._regions[address]
                self._collect(region, 0, len(region.live))
        yield
        for region in reached.values():
            self._settle(region, 0, len(region.live))

    @contextmanager
    def touching(self, address: int | None, size: int) -> Iterator[None]:
        """Around a copy or memset of some bytes, which need not be the host's."""
        holder = self._recorder.ledger.find(address or 0)
        if not (address and holder and (region := self._regions.get(holder.address))):
            yield
            return
        offset = address - holder.address
        start, end = offset - offset % _WORD, round_up(offset + size, _WORD)
        self._collect(region, start, end)
        yield
        self._settle(region, start, end)

    def loaded(self, address: int) -> None:
        """A variable has been given its initial value."""
        if region := self._regions.get(address):
            self._settle(region, 0, len(region.live))

    @cached_property
    def _file(self) -> mmap.mmap:
        try:
            os.ftruncate(self._program.shared_file, len(ADDRESSES))
            return mmap.mmap(self._program.shared_file, len(ADDRESSES))
        except OSError as error:
            raise ToolError(f"cannot reserve managed and pinned memory: {error}") from error

    def _add(self, allocation: Allocate, live: Bytes, registered: int | None) -> Bytes:
        self._regions[allocation.address] = _Region(allocation, live, zeros(len(live)), registered)
        if allocation.kind == "pinned":
            self._unseen.add(allocation.address)
        return live[: allocation.size]

    def _collect(self, region: _Region, start: int, end: int) -> None:
        address, size = region.allocation.address, region.allocation.size
        if region.registered:
            theirs = self._program.read(region.registered + start, min(end, size) - start)
            region.live[start : start + len(theirs)] = np.frombuffer(theirs, np.uint8)
        for low, high in self._changes(region, start, end):
            data = region.live[low:high].tobytes()
            region.snapshot[low:high] = np.frombuffer(data, np.uint8)
            self._recorder.note(HostWrite(address=address + low, data=data))
            self.notice(data)

    def _settle(self, region: _Region, start: int, end: int) -> None:
        if region.registered:
            for low, high in self._changes(region, start, end):
                self._program.write(region.registered + low, region.live[low:high].tobytes())
        for low, high in self._chunks(region, start, end):
            region.snapshot[low:high] = region.live[low:high]

    def _changes(self, region: _Region, start: int, end: int) -> Iterator[tuple[int, int]]:
        for low, high in self._chunks(region, start, end):
            now, before = region.live[low:high], region.snapshot[low:high]
            differs = now.view(np.uint64) != before.view(np.uint64)
            if not differs.any():
                continue
            words = np.flatnonzero(differs)
            breaks = np.flatnonzero(np.diff(words) > _NEAR_WORDS)
            firsts, lasts = words[np.r_[0, breaks + 1]], words[np.r_[breaks, -1]]
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
                yield low + first * _WORD, min(low + (last + 1) * _WORD, region.allocation.size)

    def _chunks(self, region: _Region, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Pieces that cover all that was ever touched. Reading the rest would give it pages."""
        base = region.allocation.address - ADDRESSES.start
        while start < end:
            stop = end
            if end - start > _CHUNK and not region.registered:
                try:
                    start = os.lseek(self._program.shared_file, base + start, os.SEEK_DATA) - base
                except OSError as error:
                    if error.errno == errno.ENXIO:
                        return
                    raise
                if start < end:
                    hole = os.lseek(self._program.shared_file, base + start, os.SEEK_HOLE)
                    stop = min(end, hole - base)
            for low in range(start, stop, _CHUNK):
                yield low, min(low + _CHUNK, stop)
            start = stop
