"""The register description as Markdown, for the kit's page and the manual."""

from collections.abc import Iterable, Mapping, Sequence

from ...spec.config import ENGINES, Config
from ...spec.gpu import GPU_COUNTERS, GPU_REGISTERS, MAILBOX_REGISTERS, Fault
from ...spec.registers import (
    COUNTERS,
    ERRORS,
    LAUNCHER_COUNTERS,
    LAUNCHER_ERRORS,
    LAUNCHER_REGISTERS,
    REGISTERS,
    SEER_COUNTERS,
    SEER_ERRORS,
    Register,
    errors_of,
    registers_of,
)
from ._fields import ENCODINGS, FORMATS, GPU_FORMATS, fields

_FAULTS = {
    Fault.ILLEGAL_INSTRUCTION: "An unknown opcode or mode, or a register that the block lacks",
    Fault.WILD_ADDRESS: "An address outside the data window, the block's shared pages or "
    "`local_per_thread`",
    Fault.MISALIGNED_ADDRESS: "An address that is no multiple of the access's size",
    Fault.BARRIER_DEADLOCK: "All of a block's warps wait, and no barrier can open",
    Fault.TRAP: "The instruction `trap`",
    Fault.BAD_DESCRIPTOR: "An unknown version, no threads, or more warps or pages than are free",
}
_USES = {
    "opcode": "`opcode`",
    "source": "`source`",
    "special": "`value` of a special",
    "relation": "`mode` of `SET_*`, any of",
    "rounding": "`mode` of a float, one of",
    "float": "and any of",
    "size": "`mode` of `LD_*` and `ST_*`, one of",
    "access": "and any of",
    "atomic": "`mode` of `ATOM_*`",
}


def register_tables(*, launcher: bool = False) -> dict[str, str]:
    """The scheduler's tables, and then those that the launcher, SEER and the GPU add, by name.

    A `launcher` moves SEER's error and counters up.
    """
    with_seer = Config(engines=ENGINES, device_slots=int(launcher))
    return {
        "registers": _registers(REGISTERS),
        "errors": _errors(ERRORS, 0),
        "counters": _counters(COUNTERS, REGISTERS),
        "commands": _formats(FORMATS, "_COMMAND"),
        "records": _formats(FORMATS, "_RECORD"),
        "items": _formats(FORMATS, "_ITEM"),
        "launcher_registers": _registers(LAUNCHER_REGISTERS),
        "launcher_errors": _errors(LAUNCHER_ERRORS, len(ERRORS)),
        "launcher_counters": _counters(LAUNCHER_COUNTERS, LAUNCHER_REGISTERS),
        "seer_errors": _errors(SEER_ERRORS, len(errors_of(with_seer)) - len(SEER_ERRORS)),
        "seer_counters": _counters(SEER_COUNTERS, registers_of(with_seer)),
        "mailbox_registers": _registers(MAILBOX_REGISTERS),
        "gpu_registers": _registers(GPU_REGISTERS),
        "faults": markdown_table(
            ["Status", "Name", "Cause"],
            ([str(fault.value), f"`{fault.name.lower()}`", _FAULTS[fault]] for fault in Fault),
        ),
        "gpu_counters": _counters(GPU_COUNTERS, GPU_REGISTERS),
        "descriptor": _formats({"DESCRIPTOR": GPU_FORMATS["DESCRIPTOR"]}),
        "instruction": _formats({name: GPU_FORMATS[name] for name in ("INSTRUCTION", "BARRIER")}),
        "encodings": markdown_table(
            ["Field", "Values"],
            (
                [_USES[group], ", ".join(f"`{one.name}` {one.value:#x}" for one in members)]
                for group, members in ENCODINGS.items()
            ),
        ),
    }


def without_counters(registers: Mapping[str, Register]) -> dict[str, Register]:
    """The registers that are no half of a counter."""
    counters = {*COUNTERS, *LAUNCHER_COUNTERS, *SEER_COUNTERS, *GPU_COUNTERS}
    return {name: r for name, r in registers.items() if name.rpartition("_")[0] not in counters}


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """One line for each row."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _registers(registers: Mapping[str, Register]) -> str:
    return markdown_table(
        ["Offset", "Register", "Access", "Fields", "Reset", "Meaning"],
        (
            [
                f"0x{r.offset:03X}",
                f"`{name}`",
                r.access,
                "[below](#errors)" if name == "error" else _bits(r.fields),
                "" if name in ("machine", "status", "launcher", "sm") else f"{r.reset:#x}",
                r.doc,
            ]
            for name, r in without_counters(registers).items()
        ),
    )


def _errors(errors: Mapping[str, str], first_bit: int) -> str:
    numbered = enumerate(errors.items(), first_bit)
    rows = ([str(bit), f"`{name}`", doc] for bit, (name, doc) in numbered)
    return markdown_table(["Bit", "Name", "Cause"], rows)


def _counters(counters: Mapping[str, str], registers: Mapping[str, Register]) -> str:
    return markdown_table(
        ["Offset", "Counter", "Counts"],
        (
            [f"0x{registers[f'{name}_low'].offset:03X}", f"`{name}`", doc]
            for name, doc in counters.items()
        ),
    )


def _formats(formats: Mapping[str, Mapping[str, int]], suffix: str = "") -> str:
    layouts = {name: layout for name, layout in formats.items() if name.endswith(suffix)}
    rows = ([f"`{name.removesuffix(suffix)}`", _bits(layout)] for name, layout in layouts.items())
    return markdown_table(["Name", "Fields and their bits"], rows)


def _bits(layout: Mapping[str, int]) -> str:
    return ", ".join(
        f"`{field.name}` " + (f"{field.high}:{field.low}" if field.width > 1 else str(field.low))
        for field in fields(layout)
    )
