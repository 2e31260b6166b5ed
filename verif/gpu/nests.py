"""Random kernels that launch one another through the mailbox, and the memory that they must leave.

Each block sets its own *mark*. After a wait it adds up the marks of what it waited for, and the
host's second launch adds up all. A command is unsound until the thread that asks has finished it.
"""

from dataclasses import dataclass, field
from random import Random

from ...golden.model import Record
from ...host.driver import ImageBuilder
from ...spec import image
from ...spec.assembly import assemble
from ...spec.config import WARP_THREADS, Config
from ...spec.errors import CheckError
from ...spec.gpu import DESCRIPTOR, DESCRIPTOR_VERSION, MAILBOX_BYTES, MAILBOX_OPEN
from ...spec.isa import INSTRUCTION_BYTES
from ...spec.nesting import Spawn
from ...spec.resources import capacity
from ..scheduler.launcher import plans
from ..sm.writer import REGISTERS

_CHILDREN = [Spawn.ORDERED, Spawn.DETACHED]
_MOST_GRIDS = 8


@dataclass(eq=False)
class Kernel:
    """Each block has steps: the grids that the lanes of one store ask for, or none for a wait."""

    steps: list[list[list[tuple[int, "Kernel"]]]]
    marks: list[int] = field(default_factory=list)

    def family(self) -> list["Kernel"]:
        asked = (kernel for steps in self.steps for step in steps for _, kernel in step)
        return [self, *(member for kernel in asked for member in kernel.family())]


def _leaf() -> Kernel:
    return Kernel([[]])


class Nest:
    """`mood` is one of `plans`. `commands` has the fields of those of the device, by address."""

    def __init__(self, rng: Random, config: Config, bases: Record, mood: str) -> None:
        self._rng, self._config, self._mood, self._code = rng, config, mood, bases.code
        self.words: dict[int, int] = {}
        self.commands: dict[int, Record] = {}
        self._expected: dict[int, int] = {}
        self._mailbox = bases.data & -MAILBOX_BYTES
        self._end, self._entry = self._mailbox + MAILBOX_BYTES, bases.entry

        _, warps, pages, _ = map(int, capacity(config))
        each = -(-REGISTERS * WARP_THREADS // config.register_page)
        self._warps = min(rng.choice([1, 2]), warps, pages // each)
        claimed = warps if mood == plans.PARENTS_FILL else self._warps
        self._needs = {"warps": claimed, "register_pages": each * self._warps}
        fitting = min(config.blocks_per_sm, warps // claimed, pages // (each * self._warps))
        self._waiters = config.sms * fitting - 1
        self._budget = min(config.device_slots, _MOST_GRIDS)

        self.depth = rng.randrange(min(config.device_slots, 2)) if mood == plans.TOO_DEEP else 255
        first, last = self._first(), _leaf()
        self.blocks = sum(len(kernel.steps) for kernel in first.family()) + 1
        for kernel in (*first.family(), last):
            kernel.marks = [self._word(1) for _ in kernel.steps]
        builder = ImageBuilder(bases.image)
        for kernel, text in ((first, []), (last, self._sum(first.family()))):
            builder.add_grids(self._load(kernel, text), len(kernel.steps))
        self.image = builder.build()
        self.settings = Record(
            code_address=bases.code,
            data_first=self._mailbox,
            data_last=self._end - 1,
            mailbox_address=self._mailbox | MAILBOX_OPEN,
        )

    def check_memory(self, words: dict[int, int]) -> None:
        """Raises `CheckError` unless each block has left its mark, and has seen those it should."""
        for address, value in self._expected.items():
            if (found := words[address // 4]) != value:
                raise CheckError(f"memory has {found:#x} at {address:#x}, not {value:#x}")

    def _first(self) -> Kernel:
        rng, config = self._rng, self._config
        match self._mood:
            case plans.BUSHY:
                return self._bush()
            case plans.CHAIN:
                return self._line(plans.long_chain(config), [Spawn.TAIL])
            case plans.PARENTS_FILL:
                return self._line(config.sms, _CHILDREN, wait=True)
            case plans.RECURSION:
                return self._line(min(3, config.device_slots, self._waiters), _CHILDREN, wait=True)
            case plans.QUEUE_FULL:
                tails = [(int(Spawn.TAIL), _leaf()) for _ in range(config.device_slots + 1)]
                starts = range(0, len(tails), WARP_THREADS)
                return Kernel([[tails[start:][:WARP_THREADS] for start in starts]])
            case plans.TOO_DEEP:
                return self._line(self.depth + 1, _CHILDREN)
        return self._line(1, [rng.choice([*_CHILDREN, Spawn.TAIL])])

    def _line(self, length: int, kinds: list[Spawn], *, wait: bool = False) -> Kernel:
        kernel = _leaf()
        for _ in range(length):
            kernel = Kernel([[[(self._rng.choice(kinds), kernel)], *[[]] * wait]])
        return kernel

    def _bush(self) -> Kernel:
        rng, kernel = self._rng, Kernel([[] for _ in range(self._rng.randint(1, 2))])
        for steps in kernel.steps:
            for _ in range(rng.randint(1, 2)):
                count = min(self._budget, rng.randint(1, 3))
                self._budget -= count
                kinds = rng.choices([*_CHILDREN, Spawn.TAIL], k=count)
                volley = [(int(kind), rng.choice([self._bush, _leaf, _leaf])()) for kind in kinds]
                steps += [volley] * bool(volley)
                if steps and self._waiters and rng.random() < 0.5:
                    self._waiters -= 1
                    steps.append([])
        return kernel

    def _place(self, words: list[int], alignment: int) -> int:
        address = self._end + -self._end % alignment
        self.words.update(enumerate(words, address // 4))
        self._end = address + 4 * len(words)
        return address

    def _word(self, expected: int) -> int:
        address = self._place([0], 4)
        self._expected[address] = expected
        return address

    def _load(self, kernel: Kernel, text: list[str]) -> dict[str, int]:
        """Write its code after `text`, and its descriptor. Gives the fields of its command."""
        text += ["or r0, rz, %thread", "or r1, rz, %lane", "shl r2, r1, 4", "or r3, rz, 1"]
        for block, steps in enumerate(kernel.steps):
            text += [f"xor r4, rz, c0; xor r4, r4, {block}; bnz r4, after_{block}"]
            owed: list[Kernel] = []
            for number, step in enumerate(steps):
                label = f"skip_{block}_{number}"
                owed += (k for kind, child in step if kind != Spawn.TAIL for k in child.family())
                text += self._volley(step, label) if step else self._wait(owed, label)
                text += [f"{label}: join", "bar 0, 0"]
            text += [f"st_global [rz + {kernel.marks[block]}], r3", f"after_{block}: join"]
        code, entry = assemble("\n".join([*text, "exit"]), at=self._entry), self._entry
        halves = [half for line in code for half in divmod(line.encode(), 1 << 32)[::-1]]
        self.words.update(enumerate(halves, (self._code + INSTRUCTION_BYTES * entry) // 4))
        self._entry += len(code)
        shape = {"registers": REGISTERS, "threads": WARP_THREADS * self._warps}
        header = image.pack(DESCRIPTOR, version=DESCRIPTOR_VERSION, entry=entry, **shape)
        parameters = self._place(header[0].tolist(), image.LINE_BYTES)
        return {"launch": self._rng.getrandbits(32), "parameters": parameters, **self._needs}

    def _volley(self, asks: list[tuple[int, Kernel]], skip: str) -> list[str]:
        mail, header = [], 0
        for kind, kernel in asks:
            fields = self._load(kernel, []) | {"x": len(kernel.steps), "y": 1, "z": 1}
            header, *rest = image.command(image.Opcode.GRID, **fields)[0].tolist()
            address = self._place([0, *rest], 32)
            self.commands[address] = Record(**fields)
            mail.append(address + kind + 4 * (self._mood == plans.MISALIGNED))
        rng, table = self._rng, self._place(mail, 4)
        first = WARP_THREADS * rng.randrange(self._warps) + rng.randint(0, WARP_THREADS - len(asks))
        return [
            f"sub r4, r0, {first}; set_u.ge r5, r4, {len(asks)}; bnz r5, {skip}",
            f"shl r4, r4, 2; ld_global r4, [r4 + {table}]",
            f"and r5, r4, -32; or r6, rz, {header}; st_global [r5], r6; fence",
            f"st_global [r2 + {self._mailbox}], r4",
        ]

    def _wait(self, owed: list[Kernel], skip: str) -> list[str]:
        """By one thread, or by one of each warp. It first takes a mark into the L1, too early."""
        who = f"xor r4, {self._rng.choice(['r0', 'r1'])}, {self._rng.randrange(WARP_THREADS)}"
        early = [f"ld_global r5, [rz + {kernel.marks[0]}]" for kernel in owed[:1]]
        mail = f"or r4, rz, {Spawn.WAIT.value}; st_global [r2 + {self._mailbox}], r4"
        return [who, f"bnz r4, {skip}", *early, mail, "fence; fence", *self._sum(owed)]

    def _sum(self, kernels: list[Kernel]) -> list[str]:
        marks = [mark for kernel in kernels for mark in kernel.marks]
        loads = [f"ld_global r5, [rz + {mark}]; add r6, r6, r5" for mark in marks]
        return ["or r6, rz, 0", *loads, f"st_global [rz + {self._word(len(marks))}], r6"]
