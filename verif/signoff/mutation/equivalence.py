"""Proving with Yosys and ABC that no input can show a fault."""

import re
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from ....host.native.cache import cached_build
from ....host.native.programs import run_tool
from ....rtl_gen.yosys import run_yosys, yosys_folder
from .faults import Fault
from .seeding import with_fault

_SYNTHESIS = """
design -reset
read_verilog -defer -DGRIDLOOM_STRICT_RAM {copy}.v
hierarchy -top {module}
proc -norom -noopt
flatten -noscopeinfo
memory_collect
memory_map
setundef -zero
techmap
dffunmap
opt_clean
write_blif {copy}.blif
"""
_SECONDS = 600
_PROOF = f"read_blif miter.blif; strash; orpos; scleanup; lcorr; scorr -F 2; dprove -T {_SECONDS}"


def is_equivalent(fault: Fault, module: str) -> bool:
    """Whether `module`, which holds the fault, is proved to give the same outputs without it.

    Both copies power up in the same unknown state, are reset for a cycle, and then take any
    inputs for ever. A payload is compared while it is valid.
    """
    if module not in fault.design.lineage(fault.module):
        return False
    texts = {"sound": fault.design.verilog({}, module), "faulty": with_fault(fault, module)}

    def build(products: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="gridloom-") as name:
            folder = Path(name)
            for copy, text in texts.items():
                (folder / f"{copy}.v").write_text(text)
            run_yosys("".join(_SYNTHESIS.format(copy=c, module=module) for c in texts), folder)
            copies = {copy: (folder / f"{copy}.blif").read_text() for copy in texts}
            (folder / "miter.blif").write_text("\n".join(_miter(copies)) + "\n")
            log = run_tool([yosys_folder() / "yosys-abc", "-c", _PROOF], cwd=folder)
        (products / "abc.log").write_text(log)

    key = [version("pyosys"), Path(__file__).read_text(), module, *texts.values()]
    log = (cached_build("equivalence", key, build) / "abc.log").read_text()
    return bool(re.search(r"^(Networks are equivalent|UNSATISFIABLE)", log, re.M))


def _miter(copies: dict[str, str]) -> Iterator[str]:
    """BLIF with an output for each of the module's, which is high if the copies differ there."""
    ports = dict(re.findall(r"^\.(inputs|outputs) (.*)", copies["sound"], re.M))
    inputs, outputs = ports["inputs"].split(), ports["outputs"].split()
    states = [name for text in copies.values() for name in re.findall(r"\.latch \S+ (\S+)", text)]
    yield ".model miter"
    yield " ".join([".inputs", *inputs, *dict.fromkeys(f"power_up/{name}" for name in states)])
    yield " ".join([".outputs", *(f"differs/{name}" for name in outputs)])
    yield ".names one\n1\n.latch one started 0"
    for copy, text in copies.items():
        for name in inputs:
            cover = "1- 1\n-0 1" if name == "rst" else "1- 1"
            yield f".names {name} started {copy}/{name}\n{cover}"
        yield from _logic(copy, text)
    for name in outputs:
        valid = re.sub(r"_payload(\[\d+\])?$", "_valid", name)
        guard = f"sound/{valid}" if valid != name and valid in outputs else "one"
        yield f".names started {guard} sound/{name} faulty/{name} differs/{name}\n1101 1\n1110 1"


def _logic(copy: str, text: str) -> Iterator[str]:
    for kind, *nets in filter(None, map(str.split, text.splitlines())):
        if kind == ".names":
            yield " ".join([kind, *(f"{copy}/{net}" for net in nets)])
        elif kind == ".latch":
            state = f"{copy}/{nets[1]}"
            yield f".latch {copy}/{nets[0]} {state}/kept 0"
            yield f".names started {state}/kept power_up/{nets[1]} {state}\n11- 1\n0-1 1"
        elif kind[0] not in ".#":
            yield " ".join([kind, *nets])
