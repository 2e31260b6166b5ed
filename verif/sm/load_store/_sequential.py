"""What the load-store unit must give, from plain memories that take one lane at a time."""

from collections import defaultdict

from ....golden.model import Record
from ....golden.sets import members_of
from ....golden.sm.load_store.words import split
from ....spec.config import WARP_THREADS, Config
from ....spec.errors import CheckError
from ....spec.gpu import WINDOW_BYTES, Fault
from ....spec.isa import AccessMode, Atomic, Opcode, Space
from ..memory import Words
from ..reference import access

ATOMICS = (Opcode.ATOM_GLOBAL, Opcode.ATOM_SHARED)


class Sequential:
    """Takes each beat as it enters. The methods that see outputs raise `CheckError`.

    The `foreign` words are counters that someone else raises, and that the unit only loads.
    """

    def __init__(self, config: Config, settings: Record, foreign: range) -> None:
        self.memories: dict[tuple[int, ...], Words] = defaultdict(Words)
        self.awaited: dict[tuple[int, int], dict[int, range]] = {}
        """By warp and target, the values that each lane may yet be given."""
        self.faults: dict[tuple[int, int, int], bool] = {}
        """Whether each block, status and pc that is due has been reported."""
        self.count = self._count_seen = 0
        """What the foreign words hold, and held when the L1 was last invalidated."""
        self._config, self._settings, self._foreign = config, settings, foreign

    def memory(self, beat: Record, lane: int) -> Words:
        space, thread = Space(beat.opcode % 4), beat.beat * self._config.lanes + lane
        owners = {Space.LOCAL: (beat.warp, thread), Space.SHARED: (beat.block,)}
        return self.memories[space, *owners.get(space, (beat.warp,) * (space != Space.GLOBAL))]

    def operands(self, beat: Record) -> list[tuple[int, int, int, int]]:
        """Each lane's address in its memory, a, b and c. A shuffle is an access of a word."""
        lanes, found = self._config.lanes, []
        words = (split(number, lanes).tolist() for number in (beat.a, beat.b, beat.c))
        for lane, (a, b, c) in enumerate(zip(*words, strict=True)):
            if beat.opcode % 4 == Space.EXCHANGE:
                thread = a + b if beat.opcode == Opcode.SHFL_GET else beat.beat * lanes + lane
                a, b = 4 * (thread % WARP_THREADS), 0
            compares = beat.opcode in ATOMICS and beat.mode == Atomic.CAS
            found.append((a if compares else (a + b) % (1 << 32), a, b, c))
        return found

    def enter(self, beat: Record) -> None:
        lanes, operands = members_of(beat.lanes), self.operands(beat)
        if beat.opcode == Opcode.FENCE:
            return
        mode = 0 if beat.opcode % 4 == Space.EXCHANGE else beat.mode
        size = 4 if beat.opcode in ATOMICS else 4 >> mode % 4
        addresses = [operands[lane][0] for lane in lanes]
        bad = {lane for lane in lanes if self._is_wild(beat, operands[lane][0], addresses)}
        status = Fault.WILD_ADDRESS
        if any(address % size for address in addresses):
            bad, status = set(lanes), Fault.MISALIGNED_ADDRESS
        if bad:
            self.faults.setdefault((beat.block, status, beat.pc), False)

        one_by_one = beat.opcode in ATOMICS or (beat.opcode == Opcode.ST_SHARED and size < 4)
        values = {}
        for lane in sorted(set(lanes) - bad, reverse=not one_by_one):
            address, *words = operands[lane]
            value = access(self.memory(beat, lane), beat.opcode, mode, *words)
            values[lane] = range(value, value + 1)
            if beat.opcode == Opcode.LD_GLOBAL and address // 4 in self._foreign:
                least = self.count if mode & AccessMode.VOLATILE else self._count_seen
                values[lane] = range(least, 1 << 32)
        if beat.writes and values:
            self.awaited[beat.warp, beat.target] = values

    def invalidated(self) -> None:
        self._count_seen = self.count

    def see_result(self, result: Record) -> None:
        key, data = (result.warp, result.target), split(result.data, self._config.lanes).tolist()
        for lane in members_of(result.lanes):
            values = self.awaited.get(key, {}).pop(lane, None)
            if values is None:
                raise CheckError(f"lane {lane} of a result was not asked for")
            if data[lane] not in values:
                raise CheckError(f"lane {lane} loads {data[lane]:#x}, not {values.start:#x}")
        if not self.awaited.get(key):
            self.awaited.pop(key, None)

    def see_fault(self, fault: Record) -> None:
        if (fault.block, fault.status, fault.pc) not in self.faults:
            raise CheckError(f"a sound access has the fault {fault}")
        self.faults[fault.block, fault.status, fault.pc] = True

    def _is_wild(self, beat: Record, address: int, addresses: list[int]) -> bool:
        first, last = self._settings.data_first, self._settings.data_last
        return {
            Space.GLOBAL: not first & -WINDOW_BYTES <= address <= last | WINDOW_BYTES - 1,
            Space.LOCAL: max(addresses) >= self._config.local_per_thread,
            Space.SHARED: address >= beat.shared_pages * self._config.shared_page,
            Space.EXCHANGE: False,
        }[Space(beat.opcode % 4)]
