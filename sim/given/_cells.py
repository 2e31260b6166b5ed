"""Models of the cells that a netlist uses and does not define."""

import hashlib
import re
from collections.abc import Collection, Iterator
from importlib.metadata import version
from itertools import product
from pathlib import Path

from ...host.native.cache import cached_build
from ...spec.errors import InputError, ToolError
from ._text import Text

RAM = "gridloom_ram"

_HERE = Path(__file__).parent
_GENERIC = ("simcells.v", "simlib.v")
# Both have a LUT4, each with its own pins.
_FAMILIES = (
    [f"lattice/{name}" for name in ("cells_bb_ecp5.v", "cells_sim_ecp5.v")]
    + [f"lattice/{name}" for name in ("common_sim.vh", "ccu2c_sim.vh")],
    ["xilinx/cells_sim.v"],
)
_BODIES = {
    "DP16KD": "dp16kd.v",
    "MULT18X18D": "mult18x18d.v",
    "RAMB18E1": "ramb.v",
    "RAMB36E1": "ramb.v",
}
"""Yosys has only the ports and parameters of these."""
_WIDEST_RAM, _MOST_ADDRESS_BITS = 8192, 24


def yosys_cells(names: Collection[str]) -> str:
    """Yosys's models of those of these cells that it has, and of the cells within them."""
    from ...rtl_gen.yosys import yosys_folder

    def library(files: Collection[str]) -> Text:
        return Text("\n".join((yosys_folder() / "share" / name).read_text() for name in files))

    generic = [name for name in names if name.startswith("$") and not name.startswith("$paramod")]
    vendors = [name for name in names if name.isupper() and name not in generic]
    texts = [chosen_from(library(_GENERIC), generic)] if generic else []
    if vendors:
        families = [Text(completed(library(files))) for files in _FAMILIES]
        best = max(families, key=lambda family: len(family.modules.keys() & vendors))
        known = [name for name in vendors if name in best.modules and not best.is_hollow(name)]
        texts.append(chosen_from(best, known))
    return "".join(texts)


def chosen_from(library: Text, names: Collection[str]) -> str:
    """Those of these modules that it has, with all that they use."""
    texts, waiting = dict[str, str](), sorted(names)
    for name in waiting:
        if name in library.modules and name not in texts:
            texts[name] = library.module(name)
            waiting += Text(texts[name]).instances
    return "".join(f"{text}\n" for text in texts.values())


def completed(library: Text) -> str:
    """Its text, with a behaviour for each block RAM or multiplier that is a black box there."""
    text = library.text
    hollow = [name for name in _BODIES if name in library.modules and library.is_hollow(name)]
    for name in sorted(hollow, key=lambda name: -library.modules[name].stop):
        end = library.modules[name].stop - len("endmodule")
        text = text[:end] + _body(name) + text[end:]
    return text


def _body(cell: str) -> str:
    """`@PIN17@` there stands for the pins `PIN17` down to `PIN0`."""

    def bus(found: re.Match[str]) -> str:
        return "{" + ", ".join(f"{found[1]}{n}" for n in range(int(found[2]), -1, -1)) + "}"

    body = (_HERE / "cells" / _BODIES[cell]).read_text()
    if cell == "RAMB36E1":
        body = body.replace("@BYTES@", "4").replace("@EXTENSION@", "RAM_EXTENSION_A")
    body = body.replace("@BYTES@", "2").replace("@EXTENSION@", '"NONE"')
    return re.sub(r"@([A-Z]+)(\d+)@", bus, body)


def rams(names: Collection[str]) -> str:
    """`gridloom_ram`, if it is named, and those of its sizes that Yosys has given names to."""
    text = (_HERE.parents[1] / "hw" / f"{RAM}.v").read_text()
    models = [text] * (RAM in names)
    if sized := {name for name in names if re.fullmatch(rf"\$paramod\$\w+\\{RAM}", name)}:
        for name, width, address_bits in _sized_rams():
            if name in sized:
                model = text.replace(f"module {RAM}", f"module \\{name}")
                model = model.replace("WIDTH = 1", f"WIDTH = {width}")
                models.append(model.replace("ADDRESS_BITS = 1", f"ADDRESS_BITS = {address_bits}"))
                if not (sized := sized - {name}):
                    break
    return "".join(models)


def _sized_rams() -> Iterator[tuple[str, int, int]]:
    """A netlist leaves out a black box's parameters, but its name has their hash."""
    for width, bits in product(range(1, _WIDEST_RAM + 1), range(1, _MOST_ADDRESS_BITS + 1)):
        parameters = f"\\WIDTH=s32'{width:032b}\\ADDRESS_BITS=s32'{bits:032b}"
        digest = hashlib.sha1(parameters.encode(), usedforsecurity=False).hexdigest()
        yield f"$paramod${digest}\\{RAM}", width, bits


def liberty_cells(content: bytes, path: Path) -> Text:
    """A model of each cell of a Liberty file that has a function there."""
    from ...rtl_gen.yosys import run_yosys

    script = "read_liberty -ignore_miss_func -ignore_miss_data_latch cells.lib\nopt_clean\n"
    script += "write_verilog -noattr cells.v"

    def build(products: Path) -> None:
        (products / "cells.lib").write_bytes(content)
        try:
            run_yosys(script, products)
        except ToolError as error:
            last = str(error).splitlines()[-1]
            raise InputError(f"Yosys cannot read this Liberty file: {last}", path) from error
        (products / "cells.lib").unlink()

    folder = cached_build("liberty-cells", [script, version("pyosys"), content], build)
    return Text((folder / "cells.v").read_text(encoding="latin-1"))
