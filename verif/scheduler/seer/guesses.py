"""Random chains of launches for SEER to guess on, with more kinds of them than the driver makes."""

from dataclasses import dataclass, field
from random import Random

import numpy as np

from ....golden.model import Record
from ....golden.scheduler.maestro.launches import TURNS
from ....golden.scheduler.seer.history import CLEARING_CYCLES
from ....golden.scheduler.seer.predictor import LINES
from ....host.driver import Image, ImageBuilder
from ....spec import image
from ....spec.config import Config
from ....spec.image import Opcode
from ....spec.seer import LINE_WEIGHTS
from ....spec.speculation import Binning
from ..machines import random_needs
from ..programs import image_words, random_address
from ._bench import random_features, random_weights

NO_NEEDS = Record(warps=0, register_pages=0, shared_pages=0)
_MOST_QUEUES = 3
_MANY_BLOCKS = 70
"""More than there are bins."""


@dataclass(eq=False)
class Launch:
    """A grid. If it has a `speculate`, it is a guess, and `before` is its parent."""

    number: int
    parameters: int
    needs: Record
    size: tuple[int, int, int]
    slot: int
    turn: int
    before: "Launch | None"
    """The launch before it in its queue."""
    speculate: Record | None = None
    children: dict[int, range] = field(default_factory=dict)
    """The blocks of the next launch that are known to follow each of its own."""
    quiet: bool = False
    """It is a guess or a parent of one, whose blocks may not spawn."""

    @property
    def blocks(self) -> int:
        return int(np.prod(self.size))

    def index(self, block: int) -> dict[str, int]:
        return dict(zip("zyx", map(int, np.unravel_index(block, self.size[::-1])), strict=True))

    def known_parents(self, block: int) -> list[int]:
        lists = self.before.children if self.before else {}
        return [parent for parent, children in lists.items() if block in children]


@dataclass(frozen=True)
class Guesses:
    """`queues` has the launches of each, and `counters` the words that a run changes."""

    queues: list[list[Launch]]
    image: Image
    counters: range

    def words(self) -> dict[int, int]:
        return image_words(self.image)

    def size(self) -> int:
        return 3 * sum(launch.blocks for queue in self.queues for launch in queue)


def random_queues(rng: Random, config: Config, *, launches: int) -> list[list[Launch]]:
    """Each queue has slots of its own, and so many launches."""
    most = min(config.queues, config.launch_slots // 2, _MOST_QUEUES)
    count = rng.choice([1, most, rng.randint(1, most)])
    slots = rng.sample(range(config.launch_slots), min(config.launch_slots, 4 * count))
    counter, features, fickle = rng.randrange(64), random_features(rng), rng.choice([0, 0, 0.3])
    needs = [random_needs(rng, config), NO_NEEDS, NO_NEEDS]
    queues: list[list[Launch]] = [[] for _ in range(count)]
    for index, queue in enumerate(queues):
        own = slots[index::count]
        for number in range(launches):
            turn, place = divmod(number, len(own))
            launch = Launch(
                number=rng.getrandbits(32),
                parameters=rng.getrandbits(32),
                needs=rng.choice(needs),
                size=_random_size(rng, config),
                slot=own[place],
                turn=turn % TURNS,
                before=queue[-1] if queue else None,
            )
            if launch.before and (number == 1 or rng.random() < 0.85):
                features = random_features(rng) if rng.random() < fickle else features
                _guess(rng, launch, launch.before, features | {"counter": counter})
                counter += launch.blocks + rng.choice([0, 0, 3])
            queue.append(launch)
    return queues


def random_guesses(rng: Random, config: Config, *, launches: int) -> Guesses:
    """With weights, which may be only a few, and often a wait until the history is clear."""
    queues = random_queues(rng, config, launches=launches)
    builder, counts = ImageBuilder(random_address(rng)), _counts(queues)
    counters = builder.add_array(counts, image.COUNTER_ALIGNMENT)
    builder.set_up(counters=counters, consumer_first=rng.getrandbits(1), stall=rng.getrandbits(1))
    bold, share = rng.random() < 0.75, rng.choice([1, 1, 1, 0.3])
    for line in rng.sample(range(LINES), int(share * LINES)):
        words = np.frombuffer(random_weights(rng, LINE_WEIGHTS, bold=bold), "<u4")
        fields = {f"word{k}": word for k, word in enumerate(words)}
        builder.add_commands(image.command(Opcode.WEIGHTS, line=line, **fields))
    for index, queue in enumerate(queues):
        urgent = int(index > 0 and rng.random() < 0.7)
        wait = CLEARING_CYCLES + rng.choice([0, 0, -100]) + 40 * urgent
        builder.add_commands(image.command(Opcode.UNTIL, cycle=wait), index)
        overlap = 0
        for launch, child in zip(queue, [*queue[1:], None], strict=True):
            overlap = rng.choice([1, overlap + 1]) if launch.speculate else 0
            _add_launch(builder, index, launch, child)
            fields = {"launch": launch.number, "parameters": launch.parameters}
            fields |= vars(launch.needs) | dict(zip("xyz", launch.size, strict=True))
            grid = image.command(
                Opcode.GRID, slot=launch.slot, overlap=overlap, urgent=urgent, **fields
            )
            builder.add_commands(grid, index)
    return Guesses(queues, builder.build(), range(counters // 4, counters // 4 + len(counts)))


def _random_size(rng: Random, config: Config) -> tuple[int, int, int]:
    few, ring = max(1, min(config.slots, 12) // 2), config.scan_slots
    sizes = [(rng.randint(1, few), 1, 1)] * 4 + [(rng.randint(1, 3), rng.randint(2, 3), 1)] * 2
    sizes += [(rng.randint(1, 2), rng.randint(1, 2), rng.randint(2, 3))] * 2
    if rng.random() < 0.25:
        sizes = [(min(ring + rng.randint(1, 9), _MANY_BLOCKS), 1, 1)] * 6 + [(_MANY_BLOCKS, 1, 1)]
    return rng.choice(sizes)


def _guess(rng: Random, launch: Launch, parent: Launch, fields: dict[str, int]) -> None:
    own, theirs = _random_bins(rng, launch), _random_bins(rng, parent)
    origin, step = own.centres(theirs)
    launch.quiet = parent.quiet = True
    launch.speculate = Record(
        **fields,
        turn=launch.turn,
        bin_blocks=own.bin_blocks,
        last_bin=own.bins - 1,
        last_blocks=launch.blocks - own.bin_blocks * (own.bins - 1),
        own=Record(axis=own.axis, shift=own.shift),
        parent=Record(axis=theirs.axis, shift=theirs.shift),
        origin=origin,
        step=step,
    )
    for block in range(parent.blocks * (rng.random() < 0.4)):
        first = rng.randrange(launch.blocks)
        parent.children[block] = range(first, launch.blocks)[: rng.choice([0, 1, 2])]


def _random_bins(rng: Random, launch: Launch) -> Binning:
    finest, coarser = Binning.of(*launch.size), rng.choice([0, 0, 1, 2])
    return Binning(finest.axis, finest.shift + coarser, finest.blocks, finest.bin_blocks << coarser)


def _counts(queues: list[list[Launch]]) -> np.ndarray:
    counts = {
        launch.speculate.counter + block: 1 + len(launch.known_parents(block))
        for queue in queues
        for launch in queue
        if launch.speculate
        for block in range(launch.blocks)
    }
    array = np.zeros(max(counts) + 1 + ~max(counts) % image.COUNTER_ALIGNMENT, np.uint8)
    array[list(counts)] = list(counts.values())
    return array.view("<u4")


def _add_launch(builder: ImageBuilder, queue: int, launch: Launch, child: Launch | None) -> None:
    """All that comes before its `GRID`."""
    link: dict[str, int] = {}
    if guess := launch.speculate:
        fields = vars(guess.but(parent_axis=guess.parent.axis, parent_shift=guess.parent.shift))
        fields |= vars(fields.pop("own")) | {"slot": launch.slot}
        del fields["parent"]
        builder.add_commands(image.command(Opcode.SPECULATE, **fields), queue)
        link |= {"gated": 1, "counter": guess.counter}
    if launch.children and child and child.speculate:
        items = image.pack(
            image.RANGE_ITEM,
            child=[child.speculate.counter + blocks.start for blocks in launch.children.values()],
            count=[len(blocks) for blocks in launch.children.values()],
            stride=1,
            slot=child.slot,
            turn=child.turn,
        )
        link |= {"lists": builder.add_array(np.hstack([items, np.zeros_like(items)])), "listed": 1}
        link |= {"last_slot": child.slot, "last_turn": child.turn, "step": 1, "jump": 1}
    if link:
        builder.add_commands(image.command(Opcode.LINK, slot=launch.slot, **link), queue)
