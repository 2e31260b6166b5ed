"""Where the block RAMs go on the LFE5U-85F. The logic follows its RAMs.

Left to itself, nextpnr scatters them over the chip, far from what reads them, and overloads the
wires of the middle row.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

# A row has 13 groups of four block RAMs, with a gap in the middle.
_COLUMNS = [
    (first + 2 * n, n) for first in (*range(4, 59, 9), *range(69, 115, 9)) for n in range(4)
]
_SIDES = (_COLUMNS[:26], _COLUMNS[:25:-1])

# The scheduler's units by row and side, from the middle outwards. Data flows up the chip: what
# memory fills is in row 82, the loop from a retirement to a ready block in row 70, and the blocks'
# descriptions in row 46. DATS is on the left, and the tag table between the engines.
_SCHEDULER = {
    (22, 0): ["seer.attempt_table"],
    (22, 1): ["seer.judge", "seer.history"],
    (46, 0): ["dats.graph_buffer.local_nodes", "dats.level_gate"],
    (46, 1): [
        "maestro.block_table",
        "maestro.block_scanner",
        "queues.launch_counters",
        "launcher.family_table",
    ],
    (70, 0): [
        "tag_table.blocks",
        "tag_table.free",
        "dats.node_states",
        "dats.pending_updates",
        "dats.graph_buffer.window",
        "dats.list_streamer.lists",
        "dats.spill_unit.order",
        "dats.spill_unit.totals",
    ],
    (70, 1): [
        "tag_table.turns",
        "launcher.running_blocks",
        "maestro.backlog",
        "maestro.dependency_lists",
        "maestro.parent_counters",
        "maestro.ready_lists",
        "maestro.counter_cache",
        "maestro.list_fetcher.bursts",
        "maestro.list_fetcher.notes",
        "maestro.list_fetcher.prefetches",
        "launcher.block_tally",
    ],
    (82, 0): [
        "dats.graph_buffer.local_edges",
        "dats.list_streamer.reader",
        "dats.node_insertion",
        "dats.spill_unit.reads",
    ],
    (82, 1): ["maestro.list_fetcher.answers", "queues.command_fetcher", "launcher.grid_starter"],
}
# An SM's register file is between two rows of multipliers, and its load-store unit below.
_ROWS = {"operands": 22, "load_store": 46}


def scheduler_floorplan(block_rams: Iterable[str]) -> dict[str, str]:
    """The sites of some of these cells. Those of other units, or past a row's end, have none."""
    cells, sites = sorted(block_rams), {}
    for (row, side), units in _SCHEDULER.items():
        names = (name for unit in units for name in cells if f".core.{unit}." in name)
        for name, (x, n) in zip(names, reversed(_SIDES[side]), strict=False):
            sites[name] = f"X{x}/Y{row}/EBR{n}"
    return sites


def gpu_floorplan(block_rams: Iterable[str]) -> dict[str, str]:
    """Each SM gets a side of the chip. No cell has a site unless there is room for all the SMs."""
    units: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name in sorted(block_rams):
        if found := re.search(rf"\.sm(\d+)\.({'|'.join(_ROWS)})\.", name):
            units[int(found[1]), found[2]].append(name)
    sites = {}
    for (sm, unit), names in units.items():
        if sm >= len(_SIDES) or len(names) > len(_SIDES[sm]):
            return {}
        for name, (x, n) in zip(_interleaved(names), _SIDES[sm][-len(names) :], strict=True):
            sites[name] = f"X{x}/Y{_ROWS[unit]}/EBR{n}"
    return sites


def pin_block_rams(netlist: Path, top: str) -> None:
    """Add the floorplan of that top to Yosys's JSON."""
    floorplan = gpu_floorplan if top == "gridloom_gpu" else scheduler_floorplan
    design = json.loads(netlist.read_text())
    cells = {n: c for module in design["modules"].values() for n, c in module["cells"].items()}
    sites = floorplan(name for name, cell in cells.items() if cell["type"] == "DP16KD")
    for name, site in sites.items():
        cells[name]["attributes"]["BEL"] = site
    if sites:
        netlist.write_text(json.dumps(design))


def _interleaved(names: list[str]) -> list[str]:
    """Each wide RAM is spread over the whole row, so that the same lane of all of them is close."""
    wide: dict[str, list[str]] = defaultdict(list)
    for name in names:
        wide[re.sub(r"\d", "", name)].append(name)
    place = {
        name: (n + 0.5) / len(parts) for parts in wide.values() for n, name in enumerate(parts)
    }
    return sorted(names, key=place.__getitem__)
