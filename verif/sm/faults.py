"""Each way in which a launch can be wrong, with the status that it must end in."""

from collections.abc import Mapping

from ...golden.model import Record
from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import WINDOW_BYTES, Fault
from ...spec.isa import ZERO, Atomic, Opcode, Size, Special
from .launches import Launch
from .writer import SIZED, Writer, register, special

_BEYOND = [f"a register too many as {field}" for field in "dabc"]
FAULTS: Mapping[str, Fault] = {
    "an unknown opcode": Fault.ILLEGAL_INSTRUCTION,
    "code that was never loaded": Fault.ILLEGAL_INSTRUCTION,
    **dict.fromkeys(_BEYOND, Fault.ILLEGAL_INSTRUCTION),
    "a register far too high": Fault.ILLEGAL_INSTRUCTION,
    "an unknown special": Fault.ILLEGAL_INSTRUCTION,
    "an unknown atomic": Fault.ILLEGAL_INSTRUCTION,
    "an unknown size": Fault.ILLEGAL_INSTRUCTION,
    "a wild global address": Fault.WILD_ADDRESS,
    "a wild local address": Fault.WILD_ADDRESS,
    "a wild shared address": Fault.WILD_ADDRESS,
    "a misaligned address": Fault.MISALIGNED_ADDRESS,
    "a barrier for too many": Fault.BARRIER_DEADLOCK,
    "two barriers for all": Fault.BARRIER_DEADLOCK,
    "two barriers for some": Fault.BARRIER_DEADLOCK,
    "a trap": Fault.TRAP,
    "a malformed descriptor": Fault.BAD_DESCRIPTOR,
    "a block that does not fit": Fault.BAD_DESCRIPTOR,
}


def spoil(name: str, code: Writer, launch: Launch, config: Config, settings: Record) -> set[int]:
    """Add the fault to the code or to the descriptor, and give the pcs at which it may show."""
    rng, first = code.rng, code.pc
    match name:
        case "an unknown opcode":
            code.emit(rng.choice(sorted(set(range(128)) - set(Opcode))), code.address)
        case "code that was never loaded":
            code.emit(0)
        case _ if name in _BEYOND:
            _name_register(code, _BEYOND.index(name), launch.registers)
        case "a register far too high":
            _name_register(code, rng.randrange(4), rng.randrange(launch.registers, ZERO))
        case "an unknown special":
            code.emit(
                Opcode.OR, b=special(rng.choice([len(Special), rng.randrange(len(Special), 64)]))
            )
        case "an unknown atomic":
            opcode = rng.choice([Opcode.ATOM_SHARED, Opcode.ATOM_GLOBAL])
            code.emit(opcode, mode=rng.choice([len(Atomic), 16, 31]))
        case "an unknown size":
            code.emit(rng.choice(SIZED), mode=rng.choice([3, 31]))
        case "a wild global address":
            below, above = (
                settings.data_first & -WINDOW_BYTES,
                settings.data_last | WINDOW_BYTES - 1,
            )
            opcode = rng.choice([Opcode.LD_GLOBAL, Opcode.ST_GLOBAL, Opcode.ATOM_GLOBAL])
            code.emit(opcode, b=rng.choice([below - 4, above + 1]), c=code.thread)
        case "a wild local address":
            code.emit(Opcode.LD_LOCAL, code.address, b=rng.choice([config.local_per_thread, -4]))
        case "a wild shared address":
            code.emit(Opcode.ST_SHARED, b=launch.shared_pages * config.shared_page)
        case "a misaligned address":
            size, byte = rng.choice([(Size.WORD, 2), (Size.WORD, 1), (Size.HALF, 3)])
            code.emit(Opcode.LD_GLOBAL, code.address, code.own, byte, mode=size)
        case "two barriers for all" | "two barriers for some" if launch.warps > 1:
            barrier = rng.randrange(16) | launch.warps * name.endswith("some") << 4
            code.emit(Opcode.AND, code.address, code.thread, -WARP_THREADS)
            with code.skipped(Opcode.BZ, code.address):
                code.emit(Opcode.BAR, b=barrier)
            code.emit(Opcode.BAR, b=barrier ^ 1 << rng.randrange(4))
            return {code.pc - 2, code.pc - 1}
        case _ if FAULTS[name] == Fault.BARRIER_DEADLOCK:
            code.emit(Opcode.BAR, b=launch.warps + 1 << 4)
        case "a trap":
            code.emit(Opcode.TRAP)
        case "a malformed descriptor":
            launch.spoiled = rng.choice([{"version": rng.choice([0, 129])}, {"threads": 0}])
        case _:
            choices = [{"threads": 4095, "registers": 0}, {"threads": 4095, "registers": ZERO}]
            if config.shared_per_sm < 256 * config.shared_page:
                choices.append({"shared_pages": 256})
            launch.spoiled = rng.choice(choices)
    return {0 if launch.spoiled else first}


def _name_register(code: Writer, field: int, number: int) -> None:
    """An instruction with this register as its d, a, b or c."""
    d, a, b, c = (number if each == field else ZERO for each in range(4))
    code.emit(code.rng.choice([o for o in Opcode if o != Opcode.JOIN]), d, a, register(b), c)
