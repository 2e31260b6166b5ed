"""Spoiling an image: noise in one of its parts, a cycle in its graph, or a wait without end."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ....host.driver import Image
from ....host.graphs.levels import child_lists
from ....spec.family import spawning
from ....spec.image import COMMANDS, Opcode, command, unpack
from ....spec.node_order import graph_phases
from ....spec.workload import Workload
from ..soak.draws import pick, sized

PARTS = ("commands", "graph", "scratch", "lists", "counters")

_COMMAND_WORDS = 8


def parts_of(image: Image) -> dict[str, list[range]]:
    """The words of each of `PARTS`, by their addresses / 4."""
    found: dict[str, list[range]] = {part: [] for part in PARTS}
    counters, lists = 0, []
    for place, opcode, fields in _commands(image, image.command_address, image.commands):
        found["commands"].append(range(place, place + _COMMAND_WORDS))
        if opcode == Opcode.GRAPH:
            sizes = 4 * fields["record_lines"], fields["edge_count"], fields["node_count"]
            for name, words in zip(("records", "edges", "scratch"), sizes, strict=True):
                part = "scratch" if name == "scratch" else "graph"
                found[part].append(range(fields[name] // 4, fields[name] // 4 + words))
        elif opcode == Opcode.SETUP:
            counters = fields["counters"] // 4
        elif opcode == Opcode.LINK and fields["listed"]:
            lists.append(fields["lists"] // 4)
    # The driver puts the counters after the lists, and pads both with zeros.
    if lists:
        found["lists"].append(_used(image, min(lists), counters))
        after = [image.stamp_address or image.command_address, image.command_address]
        found["counters"].append(_used(image, counters, min(after) // 4))
    if image.spawn_address is not None:
        first = image.spawn_address // 4
        while image.words[first - image.address // 4] & 0xFFFF == 1 << 8 | Opcode.GRID:
            found["commands"].append(range(first, first := first + _COMMAND_WORDS))
    return {name: [words for words in ranges if words] for name, ranges in found.items()}


def _commands(
    image: Image, address: int, count: int
) -> Iterator[tuple[int, Opcode, dict[str, int]]]:
    """Those of a queue and of the queues that it forks, each with its first word."""
    for place in range(address // 4, address // 4 + count * _COMMAND_WORDS, _COMMAND_WORDS):
        words = image.words[place - image.address // 4 :][:_COMMAND_WORDS]
        opcode = Opcode(words[0] & 0xFF)
        fields = unpack(COMMANDS[opcode], int.from_bytes(words.tobytes(), "little"))
        yield place, opcode, fields
        if opcode == Opcode.FORK:
            forked = (fields["last"] - fields["first"]) // words.nbytes + 1
            yield from _commands(image, fields["first"], forked)


def _used(image: Image, first: int, end: int) -> range:
    words = image.words[first - image.address // 4 : end - image.address // 4]
    return range(first, first + len(np.trim_zeros(words, "b")))


def add_noise(rng: Generator, words: NDArray[np.uint32], ranges: list[range]) -> None:
    """Flip one bit, or overwrite some words with random ones, zeros or ones."""
    within = pick(rng, ranges)
    first = pick(rng, within)
    if rng.random() < 0.6:  # low bits give small changes, which pass more of the checks
        words[first] ^= np.uint32(1 << int(rng.integers(pick(rng, (3, 32, 32)))))
        return
    spoilt = words[first : min(first + sized(rng, 1, 64), within.stop)]
    noise = rng.integers(1 << 32, size=len(spoilt), dtype=np.uint32)
    spoilt[:] = noise if rng.random() < 0.7 else pick(rng, (0, 0xFFFFFFFF))


def misplace_command(rng: Generator, words: NDArray[np.uint32], ranges: list[range]) -> None:
    """One command is replaced by another, or the two change places. Each stays well formed."""
    first = int(rng.integers(len(ranges)))
    second = pick(rng, (first - 1, first - 2, int(rng.integers(len(ranges))))) % len(ranges)
    one, other = (words[ranges[n].start : ranges[n].stop] for n in (first, second))
    one[:], other[:] = other.copy(), pick(rng, (one, other)).copy()


def add_circular_wait(rng: Generator, words: NDArray[np.uint32], image: Image) -> None:
    """In place of a grid, some queue waits for more launches than queue 0 has."""
    commands = _commands(image, image.command_address, image.commands)
    place = pick(rng, [at for at, opcode, _ in commands if opcode in (Opcode.GRID, Opcode.GRAPH)])
    words[place:][:_COMMAND_WORDS] = command(Opcode.WAIT, queue=0, count=image.commands + 1)[0]


def with_cycle(rng: Generator, workload: Workload) -> Workload:
    """One more edge leads back to a block from itself, or from a descendant in its graph."""
    phase, start = graph_phases(workload), workload.child_start
    first = last = pick(rng, graph_blocks(workload).tolist())
    for _ in range(pick(rng, (0, 1, 2, workload.nodes))):
        children = workload.children[start[last] : start[last + 1]]
        if len(children := children[phase[children] == phase[first]]):
            last = pick(rng, children.tolist())
    parents = np.append(workload.parent_of_edges(), np.uint32(last))
    start, children = child_lists(
        workload.nodes, parents, np.append(workload.children, np.uint32(first))
    )
    return replace(workload, child_start=start, children=children)


def graph_blocks(workload: Workload) -> NDArray[np.int64]:
    """The blocks that DATS runs as nodes."""
    return np.flatnonzero(~spawning(workload)[workload.launch_of_blocks()])
