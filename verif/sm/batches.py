"""Some launches of random kernels, with the memory that they start from and must end with."""

from functools import partial
from random import Random

from ...golden.model import Record
from ...spec.config import WARP_THREADS, Config
from ...spec.errors import CheckError
from ...spec.gpu import CODE_ALIGNMENT, WINDOW_BYTES
from ...spec.image import LINE_BYTES
from ...spec.isa import INSTRUCTION_BYTES, PC_BITS, ZERO, Instruction
from ...spec.resources import capacity
from .faults import FAULTS, spoil
from .generator import Decks, Generator
from .launches import LOOSE, OWN_WORDS, RESULT, TABLE_BYTES, Launch
from .memory import Words
from .reference import run_block
from .writer import REGISTERS, Writer

_QUARTER = 1 << 30
_MOST_INSTRUCTIONS = 1024
_DESCRIPTOR_BYTES = 256
_COUNTER_BYTES = 64


def random_bases(rng: Random) -> Record:
    """Addresses for local memory, code, data and a scheduler's image, each in its own quarter."""
    local, code, data, image = (_QUARTER * quarter for quarter in rng.sample(range(4), 4))
    return Record(
        local=local,
        code=code + rng.randrange(0, _QUARTER, CODE_ALIGNMENT),
        entry=rng.randrange((1 << PC_BITS) - 8 * _MOST_INSTRUCTIONS),
        data=data + (1 << rng.randint(12, 29)) - rng.randrange(0, 2048, 64),
        image=image + rng.randrange(0, _QUARTER // 2, 1024),
    )


class Batch:
    """`words` has the code, the descriptors and the data window, and `settings` their addresses.

    If `chained`, each launch reads the results of the one before, and a `transfer` follows the
    first. The last launch has the `fault`, if any.
    """

    def __init__(
        self,
        rng: Random,
        config: Config,
        decks: Decks,
        bases: Record,
        *,
        launches: int,
        pieces: int,
        warps: tuple[int, ...] = (1, 2, 1, 3),
        chained: bool = False,
        fault: str | None = None,
    ) -> None:
        self.config, self.fault, self._rng = config, fault, rng
        self.transfers = int(chained and launches > 1)
        self.fault_pcs: set[int] = set()
        self.places = Record(
            table=bases.data,
            counters=bases.data + TABLE_BYTES,
            local_word=partial(rng.randrange, 0, config.local_per_thread, 4),
        )
        self.launches: list[Launch] = []
        self._end = self.places.counters + _COUNTER_BYTES
        for _ in range(launches):
            self.launches.append(self._launch(bases, decks, decks.draw(warps), chained))
        self.settings = Record(
            code_address=bases.code + rng.randrange(CODE_ALIGNMENT),
            local_address=bases.local + rng.randrange(_QUARTER),
            data_first=bases.data // WINDOW_BYTES * WINDOW_BYTES + rng.randrange(WINDOW_BYTES),
            data_last=self._end - 1,
        )

        self.window = range(bases.data // 4, self._end // 4)
        self.words = Words({word: rng.getrandbits(32) for word in self.window})
        entry = bases.entry
        for launch in self.launches:
            launch.entry = entry
            launch.code = self._write(launch, decks, pieces)
            entry += len(launch.code) + rng.choice([0, 0, 27])
            first = (bases.code + INSTRUCTION_BYTES * launch.entry) // 4
            halves = [half for i in launch.code for half in divmod(i.encode(), 1 << 32)[::-1]]
            self.words.update(enumerate(halves, first))
            self.words.update(enumerate(launch.descriptor(), launch.parameters // 4))

    def transfer(self, words: dict[int, int]) -> None:
        """What the host does to the first launch's results."""
        for word in self.launches[0].words(RESULT):
            words[word] ^= 0xFFFFFFFF

    def owners(self) -> dict[int, tuple[int, int]]:
        """The numbers of the launch and of the block, for each word that only one block writes."""
        return {
            word: (number, thread // launch.threads)
            for number, launch in enumerate(self.launches)
            for own in range(OWN_WORDS)
            for thread, word in enumerate(launch.words(own))
        }

    def _expected(self) -> dict[int, int]:
        """The window once all blocks have run, without the words that depend on timing."""
        words = Words(self.words)
        for launch in self.launches:
            for block in range(launch.blocks):
                run_block(launch, block, words)
            if self.transfers and launch is self.launches[0]:
                self.transfer(words)
        loose = {word for launch in self.launches for word in launch.words(LOOSE)}
        return {word: words[word] for word in self.window if word not in loose}

    def check_memory(self, words: dict[int, int]) -> None:
        """Raises `CheckError` unless they are as after running one block at a time."""
        for word, value in self._expected().items():
            if words[word] != value:
                raise CheckError(f"memory has {words[word]:#x} at {4 * word:#x}, not {value:#x}")

    def check_fault(self, launch: Launch, status: int, pc: int) -> None:
        """Raises `CheckError` unless a block of that launch was meant to end so."""
        meant = self.fault and launch is self.launches[-1] and status == FAULTS[self.fault]
        if not meant or pc not in self.fault_pcs:
            cause = f"the fault was {self.fault} at {self.fault_pcs}" if self.fault else "none was"
            raise CheckError(f"a block has fault {status} at pc {pc}, but {cause}")

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        writer = Generator(self._rng, decks, launch, self.places)
        writer.write(pieces, self._spoil if self.fault and launch is self.launches[-1] else None)
        return writer.instructions

    def _spoil(self, writer: Writer) -> None:
        name = self.fault or ""
        self.fault_pcs = spoil(name, writer, self.launches[-1], self.config, self.settings)

    def _launch(self, bases: Record, decks: Decks, warps: int, chained: bool) -> Launch:
        rng, config = self._rng, self.config
        _, slots, register_pages, shared_pages = map(int, capacity(config))
        least_pages = -(-REGISTERS * WARP_THREADS // config.register_page)
        most = min(slots, register_pages // least_pages, config.shared_per_sm // (4 * WARP_THREADS))
        warps = min(warps, most)
        threads = WARP_THREADS * warps - rng.choice([0, rng.randrange(WARP_THREADS), 29])
        fitting = min(ZERO - 1, register_pages // warps * config.register_page // WARP_THREADS)
        needed = -(-4 * threads // config.shared_page)
        pages = min(needed + rng.choice([0, 0, 1, 2]), shared_pages)
        launch = Launch(
            blocks=rng.randint(2, 4 - warps // 2) if chained else 1 + (warps == 1),
            axis=rng.randrange(3),
            threads=threads,
            registers=rng.randint(REGISTERS, rng.choice([fitting, *[min(16, fitting)] * 3])),
            shared_pages=pages,
            shared_start=pages * config.shared_page - 4 * threads,
            shift=rng.choice([2, 2, 3]),
            parameters=self._end + rng.randrange(0, _DESCRIPTOR_BYTES, LINE_BYTES),
            output=self._end + 2 * _DESCRIPTOR_BYTES + rng.choice([0, 0, 8, 24]),
            constants=[rng.getrandbits(32) for _ in range(4 * decks.draw((0, 1, 2, 1, 15)))],
            entry=bases.entry,
            parent=self.launches[-1] if chained and self.launches else None,
        )
        self._end = launch.output + launch.output_bytes + LINE_BYTES & -LINE_BYTES
        return launch
