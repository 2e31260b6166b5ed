"""How a beat is cut into passes, by docs/timing/load_store.md."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ....spec.config import WARP_THREADS, Config
from ....spec.gpu import WINDOW_BYTES, Fault, index_bits, local_bytes
from ....spec.image import LINE_BYTES
from ....spec.isa import AccessMode, Atomic, Opcode, Space
from ...model import Record
from ...sets import members_of
from .words import split

_ATOMICS = (Opcode.ATOM_GLOBAL, Opcode.ATOM_SHARED)
_SIZED = (Space.GLOBAL, Space.LOCAL, Space.SHARED)


class Access:
    """What all passes of a beat have in common. `addresses` are bytes of the space that it uses."""

    def __init__(self, beat: Record, config: Config, index: int, settings: Record) -> None:
        self.beat, self.space = beat, Space(beat.opcode % 4)
        self.fence, self.atomic = beat.opcode == Opcode.FENCE, beat.opcode in _ATOMICS
        self.loads = beat.opcode < Opcode.ST_GLOBAL
        self.far = self.space in (Space.GLOBAL, Space.LOCAL)
        sized = self.space in _SIZED and not (self.atomic or self.fence)
        self.size = 4 >> beat.mode % 4 if sized else 4
        self.signed = sized and bool(beat.mode & AccessMode.SIGNED)
        self.volatile = (
            sized and self.space == Space.GLOBAL and bool(beat.mode & AccessMode.VOLATILE)
        )
        narrow_store = not self.loads and self.size < 4
        self.modifies = self.atomic or (narrow_store and self.space == Space.SHARED)
        self.lanes = [] if self.fence else members_of(beat.lanes)

        a, self.b, self.c = (split(number, config.lanes) for number in (beat.a, beat.b, beat.c))
        self.given = (a if self.atomic and beat.mode == Atomic.CAS else a + self.b).astype(np.int64)
        self.addresses = self._place(config, index, settings)

    def _place(self, config: Config, index: int, settings: Record) -> NDArray[np.int64]:
        threads = self.beat.beat * config.lanes + np.arange(config.lanes)
        if self.space == Space.EXCHANGE:
            return 4 * (self.given % WARP_THREADS if self.loads else threads)
        if self.space != Space.LOCAL:
            return self.given
        base = settings.local_address - settings.local_address % local_bytes(config)
        slot = index << index_bits(config.warps_per_sm) | self.beat.warp
        word, byte = np.divmod(self.given % config.local_per_thread, 4)
        word += slot * config.local_per_thread // 4
        return base + 4 * (word * WARP_THREADS + threads) + byte


@dataclass
class Pass:
    """Some `lanes` of an access, the leader first. A void pass and a fence pass have none."""

    access: Access
    lanes: list[int] = field(default_factory=list)
    row: int = 0
    final: bool = False
    status: Fault | None = None
    hit: bool = False
    miss: bool = False
    follows: int | None = None

    @property
    def stores(self) -> bool:
        return bool(self.lanes) and (self.access.atomic or not self.access.loads)

    @property
    def strong(self) -> bool:
        access = self.access
        return self.stores and access.space == Space.GLOBAL and (access.atomic or access.volatile)


def passes_of(beat: Record, config: Config, index: int, settings: Record) -> list[Pass]:
    """In the order in which the beat gives them."""
    access, row_bytes = Access(beat, config, index, settings), 4 * config.lanes
    addresses = access.addresses.tolist()
    groups: dict[object, list[int]] = {}
    for lane in access.lanes:
        address = addresses[lane]
        together = address // row_bytes if access.loads else (address // LINE_BYTES, address % 4)
        groups.setdefault(lane if access.modifies else together, []).append(lane)

    passes = [Pass(access, lanes, addresses[lanes[0]] // row_bytes) for lanes in groups.values()]
    for each in passes:
        each.status = _status(access, addresses[each.lanes[0]], config, settings)
    if beat.beat == WARP_THREADS // config.lanes - 1:
        if not passes and (access.loads or access.fence):
            passes.append(Pass(access))
        if passes:
            passes[-1].final = True
    return passes


def _status(access: Access, leader: int, config: Config, settings: Record) -> Fault | None:
    if np.any(access.addresses[access.lanes] % access.size):
        return Fault.MISALIGNED_ADDRESS
    first, last = settings.data_first // WINDOW_BYTES, settings.data_last // WINDOW_BYTES
    wild = {
        Space.GLOBAL: not first <= leader // WINDOW_BYTES <= last,
        Space.LOCAL: access.given[access.lanes].max() >= config.local_per_thread,
        Space.SHARED: leader // config.shared_page >= access.beat.shared_pages,
        Space.EXCHANGE: False,
    }
    return Fault.WILD_ADDRESS if wild[access.space] else None
