"""Where the SMs' block RAMs go on the LFE5U-85F.

Left to itself, nextpnr mingles the SMs and scatters their block RAMs along the middle row, whose
wires then cannot be routed. So each SM gets one side of the chip, with its register file between
two rows of multipliers, and its load-store unit below. The logic follows its RAMs.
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
_ROWS = {"operands": 22, "load_store": 46}


def floorplan(block_rams: Iterable[str]) -> dict[str, str]:
    """The sites of some of these cells. None has one unless the plan has room for all the SMs."""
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


def pin_block_rams(netlist: Path) -> None:
    """Add the floorplan to Yosys's JSON."""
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
