"""Commands with random bits wherever any will do, and their flaws."""

from random import Random

from ...golden.scheduler.commands import ARRAYS
from ...golden.scheduler.seer.predictor import LINES as WEIGHT_LINES
from ...golden.scheduler.shapes import SHAPE_FIELDS
from ...spec import image
from ...spec.config import Config
from ...spec.image import SEER_OPCODES, Opcode
from ...spec.resources import capacity
from .machines import random_needs

Fields = dict[str, int]

_ALIGNMENTS = {
    Opcode.GRAPH: dict.fromkeys(ARRAYS, image.ALIGNMENT),
    Opcode.LINK: {"lists": image.LINE_BYTES},
    Opcode.SETUP: {"counters": image.COUNTER_ALIGNMENT, "stamps": image.LINE_BYTES},
    Opcode.FORK: dict.fromkeys(("first", "last"), 2 * image.LINE_BYTES),
}
_NEVER_ZERO = {Opcode.GRID: ("x", "y", "z"), Opcode.GRAPH: ("node_count", "record_lines")}
_RECORD_LINES = 1 << 28


def opcodes_of(config: Config) -> list[Opcode]:
    """Those that its command queues know."""
    return [opcode for opcode in Opcode if opcode not in SEER_OPCODES or "seer" in config.engines]


def sound_fields(rng: Random, config: Config, opcode: Opcode) -> Fields:
    fields = {
        name: rng.choice([rng.getrandbits(width), 1 << rng.randrange(width)])
        for name, width in image.COMMANDS[opcode].items()
    }
    fields |= {"opcode": opcode, "version": image.VERSION}
    fields |= {name: fields[name] & -size for name, size in _ALIGNMENTS.get(opcode, {}).items()}
    fields |= {name: rng.randrange(count) for name, count in _counts(config, opcode).items()}
    if opcode == Opcode.GRID:
        fields |= vars(random_needs(rng, config))
    if opcode == Opcode.GRAPH:
        fields["record_lines"] %= _RECORD_LINES
    if opcode == Opcode.WEIGHTS:
        fields["line"] = min(fields["line"], WEIGHT_LINES - 1)
    return fields | {name: fields[name] or 1 for name in _NEVER_ZERO.get(opcode, ())}


def flaws(rng: Random, config: Config, fields: Fields) -> dict[str, int]:
    """For each field that can spoil a sound command, a value that does."""
    opcode = Opcode(fields["opcode"])
    layout = image.COMMANDS[opcode]
    unknown = {0, *(opcode | 8 << bit for bit in range(5)), *SEER_OPCODES} - {*opcodes_of(config)}
    found = {
        "opcode": rng.choice(sorted(unknown)),
        "version": image.VERSION ^ 1 << rng.randrange(layout["version"]),
        **dict.fromkeys(_NEVER_ZERO.get(opcode, ()), 0),
    }
    for name, size in _ALIGNMENTS.get(opcode, {}).items():
        found[name] = fields[name] | size >> rng.randrange(1, size.bit_length())
    for name, count in _counts(config, opcode).items():
        if count < 1 << layout[name]:
            found[name] = fields[name] | 1 << rng.randrange(count.bit_length() - 1, layout[name])
    if opcode == Opcode.WEIGHTS:
        found["line"] = rng.choice([WEIGHT_LINES, rng.randrange(WEIGHT_LINES, 1 << layout["line"])])
    if opcode == Opcode.GRAPH and rng.random() < 0.5:
        found["record_lines"] = fields["record_lines"] | _RECORD_LINES << rng.randrange(4)
    if opcode == Opcode.GRID:
        for name, limit in zip(SHAPE_FIELDS, capacity(config)[1:], strict=True):
            if limit < (most := (1 << layout[name]) - 1):
                found[name] = rng.choice([limit + 1, max(limit, most // 2) + 1])
    return found


def lines_of(opcode: Opcode, fields: Fields) -> tuple[int, int]:
    """The two lines of a command in the format of `opcode`."""
    bits = 0
    for name, width in reversed(list(image.COMMANDS[opcode].items())):
        bits = bits << width | fields[name]
    second, first = divmod(bits, 1 << 8 * image.LINE_BYTES)
    return first, second


def _counts(config: Config, opcode: Opcode) -> dict[str, int]:
    """The fields that name a slot or a queue, and how many there are."""
    counts = {"slot": config.launch_slots, "last_slot": config.launch_slots, "queue": config.queues}
    return {name: count for name, count in counts.items() if name in image.COMMANDS[opcode]}
