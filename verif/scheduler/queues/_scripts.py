"""Random commands for several queues, in memory, that cannot wait for each other for ever."""

from collections import deque
from dataclasses import dataclass, field
from random import Random

from ....golden.bus.line_reader import LINES
from ....golden.model import Record
from ....golden.scheduler.queues.sequencer import COMMAND_BYTES
from ....spec.config import Config
from ....spec.image import LINE_BYTES, SEER_OPCODES, Opcode
from ..random_commands import Fields, flaws, lines_of, sound_fields

_SPACING = 1 << 12
"""Lines from one queue's commands to the next's."""


@dataclass
class Script:
    """`launches` has each queue's grids and graphs as their fields, with what each waits for."""

    doorbell: Record = field(default_factory=Record)
    lines: dict[int, int] = field(default_factory=dict)
    launches: list[deque[Record]] = field(default_factory=list)
    stamped: bool = False
    ends_in_a_link: bool = False


def random_script(rng: Random, config: Config, *, flawed: bool) -> Script:
    """A wait is only for launches that were made up before it."""
    queues = [0, *rng.sample(range(1, config.queues), rng.randrange(min(config.queues, 4)))]
    script = Script(launches=[deque() for _ in range(config.queues)])
    commands: dict[int, list[Fields]] = {queue: [] for queue in queues}

    def add(queue: int, opcode: Opcode, /, **fields: int) -> Fields:
        commands[queue].append(sound_fields(rng, config, opcode) | fields)
        return commands[queue][-1]

    kinds = [Opcode.GRID] * 3 + [Opcode.GRAPH] * ("dats" in config.engines)
    for queue in queues + rng.choices(queues, k=rng.choice([0, 4, 12])):
        awaited, count, cycle, kind = rng.choice(queues), 0, 0, rng.choice(kinds)
        if rng.random() < 0.3:
            count = len(script.launches[awaited])
            add(queue, Opcode.WAIT, queue=awaited, count=count)
        if rng.random() < 0.2:
            cycle = add(queue, Opcode.UNTIL, cycle=rng.randrange(200))["cycle"]
        link = add(queue, Opcode.LINK) if rng.random() < 0.3 else {}
        if "seer" in config.engines and rng.random() < 0.5:
            add(queue, rng.choice(SEER_OPCODES))
        launch = Record(**add(queue, kind, overlap=rng.choice([0, 1, 31])))
        link["slot"] = launch.slot
        script.launches[queue].append(launch.but(awaited=awaited, count=count, cycle=cycle))

    base = 2 * rng.randrange(LINES // 2 - config.queues * _SPACING)
    spoiled = rng.choice(commands[rng.choice(queues)]) if flawed else None
    if flawed and rng.random() < 0.5:
        spoiled, script.ends_in_a_link = None, True
        for queue in queues:
            add(0, Opcode.WAIT, queue=queue, count=len(script.launches[queue]))
        add(0, Opcode.LINK)
    commands[0], rest = [], commands[0]
    if rng.random() < 0.7:
        script.stamped = bool(add(0, Opcode.SETUP)["stamped"])
    for queue in queues[1:]:
        first = LINE_BYTES * (base + queue * _SPACING)
        last = first + COMMAND_BYTES * (len(commands[queue]) - 1)
        add(0, Opcode.FORK, queue=queue, first=first, last=last)
    commands[0] += rest
    for queue in queues:
        for index, fields in enumerate(commands[queue]):
            flaw = [rng.choice(list(flaws(rng, config, fields).items()))] * (fields is spoiled)
            lines = lines_of(Opcode(fields["opcode"]), fields | dict(flaw))
            script.lines |= dict(enumerate(lines, base + queue * _SPACING + 2 * index))
    script.doorbell = Record(first=base, last=base + 2 * len(commands[0]) - 1)
    return script
