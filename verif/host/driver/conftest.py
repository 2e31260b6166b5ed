from collections import Counter

import networkx as nx
import pytest

from gridloom.host.driver import build_image
from gridloom.spec import image
from gridloom.spec.image import Opcode


class Decoded:
    """An image of one queue. A block is its launch's place in that queue, and its index."""

    def __init__(self, workload, config, scheduler="maestro"):
        self.image = built = build_image(workload, config, scheduler)
        self.speculations, self.weights = {}, []
        self.bytes = built.words.tobytes()
        self.grids, self.links, self.floors, link = [], [], [], None
        for number in range(built.commands):
            bits = self.read(built.command_address + 32 * number, 32)
            command = image.unpack(image.COMMANDS[Opcode(bits & 0xFF)], bits)
            if command["opcode"] == Opcode.SETUP:
                self.counters = command["counters"]
            elif command["opcode"] == Opcode.LINK:
                link = command
            elif command["opcode"] == Opcode.SPECULATE:
                self.speculations[len(self.grids)] = command
            elif command["opcode"] == Opcode.WEIGHTS:
                self.weights.append(
                    (len(self.grids), command["line"], (bits >> 128).to_bytes(16, "little"))
                )
            elif command["opcode"] == Opcode.WAIT:
                self.floors.append((len(self.grids), command["count"]))
            else:
                self.grids.append(command | {"size": command["x"] * command["y"]})
                self.links.append(link or Counter())
                link = None
        self.owners = {
            link["counter"] + n: (row, n)
            for row, link in enumerate(self.links)
            for n in range(self.grids[row]["size"] * link["gated"])
        }
        self.counts = {b: self.bytes[self.counters + n] for n, b in self.owners.items()}
        self.edges = [
            ((row, n), child)
            for row, link in enumerate(self.links)
            for n in range(self.grids[row]["size"] * link["listed"])
            for child in self.children(link, n)
        ]

    def read(self, address, size):
        return int.from_bytes(self.bytes[address : address + size], "little")

    def children(self, link, block):
        period, rows = link["period"] or 1 << 16, link["rows"] or 1 << 16
        turns, column = divmod(block, period)
        cursor = (block - turns) * link["step"] + turns * link["jump"]
        borders = column == 0, column == period - 1, turns % rows == 0, turns % rows == rows - 1
        line = link["lists"] // 16 + (0 if link["shared"] else cursor % (1 << 28))
        for item in self.items(line, 1 << link["size"]):
            if not any(item["skip"] >> bit & on for bit, on in enumerate(borders)):
                for n in range(item["count"]):
                    counter = item["child"] + n * item["stride"] + cursor * link["shared"]
                    if child := self.owners.get(counter % (1 << 25)):
                        assert self.grids[child[0]]["slot"] == item["slot"]
                        yield child

    def items(self, line, lines):
        for address in range(16 * line, 16 * (line + lines), 16):
            first, second = (
                image.unpack(image.RANGE_ITEM, self.read(address + n, 8)) for n in (0, 8)
            )
            yield first
            if first["flag"] and second["flag"]:
                rest = image.unpack(image.CONTINUATION_ITEM, self.read(address + 8, 8))
                yield from self.items(rest["line"], rest["lines"])
            elif first["flag"]:
                yield second

    def order(self):
        """What must end before what starts. Node n is the completion of row n.

        For a block of a guess, that is when it may retire.
        """
        order, lowered = nx.DiGraph(self.edges), Counter(child for _, child in self.edges)
        for row, grid in enumerate(self.grids):
            floor = max((count - 1 for at, count in self.floors if at <= row), default=-1)
            order.add_edge(row - 1, row)
            for block in ((row, n) for n in range(grid["size"])):
                assert self.counts.get(block, 0) >= lowered[block]
                leads = self.counts.get(block, 0) > lowered[block]
                order.add_edge(max(floor, row - 1 - (0 if leads else grid["overlap"])), block)
                order.add_edge(block, row)
        return order


@pytest.fixture(scope="session")
def decode():
    return Decoded
