"""Laying out commands and their arrays in memory."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...spec import image
from ...spec.errors import InputError
from ...spec.speculation import Guess


@dataclass(frozen=True, eq=False)
class Image:
    """`words` belong at `address`. Write `command_address`, then `commands` to the doorbell."""

    address: int
    words: NDArray[np.uint32]
    command_address: int
    commands: int
    graph_bytes: int = 0
    """What its dependencies take: records, edges and scratch, or links, lists and counters."""
    stamp_address: int | None = None
    """Where the launches leave their times, if they do."""
    spawn_address: int | None = None
    """Where the commands of the launches from the device stand in a row, if it has them."""
    guesses: Mapping[int, Guess] = field(default_factory=dict)
    """By launch, those of the workload on which it speculates."""
    guess_counters: Mapping[int, int] = field(default_factory=dict)
    """For the same launches, the counter of block 0."""


class ImageBuilder:
    """Lays out commands, in the order in which they are added, and the arrays that they name.

    A `launch` maps `launch`, `parameters`, `warps`, `register_pages` and `shared_pages` to numbers
    or to columns; absent ones are zero. A grid's may also have `slot`, `overlap` and `urgent`.
    """

    def __init__(self, address: int = 0) -> None:
        if address < 0 or address % image.ALIGNMENT:
            raise InputError(f"image address {address:#x} is not a multiple of {image.ALIGNMENT}")
        self._address = self._end = address
        self._arrays: dict[int, NDArray[np.uint32]] = {}
        self._queues: dict[int, list[NDArray[np.uint32]]] = defaultdict(list)
        self._setup: dict[str, int] = {}
        self._graph_bytes = 0
        self._spawn_address: int | None = None
        self._guesses: dict[int, Guess] = {}
        self._guess_counters: dict[int, int] = {}

    def add_grids(
        self, launch: Mapping[str, ArrayLike], x: ArrayLike, y: ArrayLike = 1, z: ArrayLike = 1
    ) -> None:
        """Launch one plain grid per row."""
        self.add_commands(image.command(image.Opcode.GRID, x=x, y=y, z=z, **launch))

    def add_graph(
        self,
        launch: Mapping[str, ArrayLike],
        *,
        launch_of: NDArray[np.integer],
        level: NDArray[np.integer],
        child_start: NDArray[np.integer],
        children: NDArray[np.integer],
        x: NDArray[np.integer],
        y: ArrayLike = 0,
        z: ArrayLike = 0,
        join: ArrayLike = False,
    ) -> None:
        """Launch a graph in CSR form, whose nodes are in the order of their levels.

        Node n is block (`x[n]`, `y[n]`, `z[n]`) of row `launch_of[n]` of `launch`.
        """
        nodes = image.pack(
            image.NODE_RECORD,
            kind=image.Kind.NODE,
            edge_end=child_start[1:],
            parents=np.bincount(children, minlength=len(level)),
            ends_level=np.append(level[1:] != level[:-1], True),
            join=join,
        )
        records = _with_settings(nodes, launch, launch_of, *np.broadcast_arrays(x, y, z))
        command = image.command(
            image.Opcode.GRAPH,
            node_count=len(nodes),
            record_lines=-(-records.nbytes // image.LINE_BYTES),
            edge_count=len(children),
            records=self.add_array(records),
            edges=self.add_array(children.astype("<u4", copy=False)),
            scratch=self.add_array(np.zeros(len(nodes), "<u4")),
        )
        self.add_commands(command)

    def add_commands(self, commands: NDArray[np.uint32], queue: int = 0) -> None:
        """Add rows from `gridloom.spec.image.command`. Queue 0 starts each other that has any."""
        self._queues[queue].append(commands)
        links = np.count_nonzero(commands[:, 0] & 0xFF == image.Opcode.LINK)
        self._graph_bytes += int(links) * commands.shape[1] * commands.itemsize

    def note_guess(self, launch: int, guess: Guess, counter: int) -> None:
        """Have the image say that its commands speculate on a launch."""
        self._guesses[launch], self._guess_counters[launch] = guess, counter

    def add_spawnable(self, commands: NDArray[np.uint32]) -> None:
        """Place `GRID` commands in no queue, for blocks to name in their spawns."""
        self._spawn_address = self._place(commands)

    def add_array(self, words: NDArray[np.uint32], alignment: int = image.ALIGNMENT) -> int:
        """Give the address of an array of dependencies, which is padded to its alignment."""
        self._graph_bytes += words.nbytes
        return self._place(words, alignment)

    def next_address(self, alignment: int = image.ALIGNMENT) -> int:
        """Where the next array goes, for one that points into itself."""
        return -(-self._end // alignment) * alignment

    def set_up(self, *, stamps: int = 0, **fields: int) -> None:
        """Begin with a `SETUP` command of these fields, and room for the `stamps` of launches."""
        self._setup = fields
        if stamps:
            lines = np.zeros((stamps, len(image.STAMPS)), "<u4")
            self._setup |= {"stamped": 1, "stamps": self._place(lines)}

    def build(self) -> Image:
        """The image of all that was added."""
        if not self._queues:
            raise InputError("an image needs at least one launch")
        head = [image.command(image.Opcode.SETUP, **self._setup)] if self._setup else []
        for queue in sorted(self._queues.keys() - {0}):
            commands = np.concatenate(self._queues[queue])
            first = self._place(commands)
            last = first + commands[:-1].nbytes
            head.append(image.command(image.Opcode.FORK, queue=queue, first=first, last=last))
        commands = np.concatenate([*head, *self._queues[0]])
        command_address = self._place(commands)
        words = np.zeros((self._end - self._address) // 4, "<u4")
        for address, array in self._arrays.items():
            start = (address - self._address) // 4
            words[start : start + array.size] = array.ravel()
        return Image(
            self._address,
            words,
            command_address,
            len(commands),
            self._graph_bytes,
            self._setup.get("stamps"),
            self._spawn_address,
            self._guesses,
            self._guess_counters,
        )

    def _place(self, array: NDArray[np.uint32], alignment: int = image.ALIGNMENT) -> int:
        address = self.next_address(alignment)
        self._end = address + -(-array.nbytes // alignment) * alignment
        if self._end > 1 << image.ADDRESS_BITS:
            raise InputError(f"the image does not fit in {image.ADDRESS_BITS}-bit addresses")
        if array.size:
            self._arrays[address] = array
        return address


def _with_settings(
    nodes: NDArray[np.uint32],
    launch: Mapping[str, ArrayLike],
    launch_of: NDArray[np.integer],
    *index: NDArray[np.integer],
) -> NDArray[np.uint32]:
    """Put launch, parameter and position records before the nodes that need them."""
    columns = dict(zip(launch, np.broadcast_arrays([0], *launch.values())[1:], strict=True))
    addresses = columns.pop("parameters", np.zeros(int(launch_of.max()) + 1, np.uint32))
    new_launch = np.append(True, launch_of[1:] != launch_of[:-1])
    starts = np.flatnonzero(new_launch)
    rows = launch_of[starts]
    new_address = np.diff(addresses[rows], prepend=0) != 0

    jumps = np.zeros(len(nodes), bool)
    for axis, step in zip(index, (1, 0, 0), strict=True):
        jumps |= axis != np.where(new_launch, 0, np.roll(axis, 1) + step)
    x, y, z = (axis[jumps] for axis in index)

    fields = {name: column[rows] for name, column in columns.items()}
    settings = [
        image.pack(image.LAUNCH_RECORD, kind=np.full(len(rows), image.Kind.LAUNCH), **fields),
        image.pack(
            image.PARAMETERS_RECORD,
            kind=image.Kind.PARAMETERS,
            parameters=addresses[rows[new_address]],
        ),
        image.pack(image.POSITION_RECORD, kind=image.Kind.POSITION, x=x, y=y, z=z),
    ]
    places = np.concatenate([starts, starts[new_address], np.flatnonzero(jumps)])
    return np.insert(nodes, places, np.concatenate(settings), axis=0)
