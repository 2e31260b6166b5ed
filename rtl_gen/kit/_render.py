"""Filling in the kit's templates."""

import re
import zlib
from dataclasses import replace
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ...hw.bus.layouts import ID_BITS
from ...hw.scheduler.core import NARROW_READERS, readers
from ...spec import gpu, image, isa, registers, seer
from ...spec.config import Config
from ...spec.nesting import Spawn
from ...spec.resources import capacity
from ._fields import ENCODINGS, FORMATS, GPU_FORMATS, fields
from ._gpu_program import make_gpu_program
from ._launch import Launch
from ._program import make_program
from ._tables import register_tables, without_counters

_TEMPLATES = Path(__file__).with_name("templates")
"""Those of both tops. Each top's own are in a folder of its name."""

# Every name starts alike, so that none is likely to be that of a user's file. `top` stands for the
# top module's name.
_DESIGN = {
    "top.v": "The design, in one file",
    "top.json": "Its configuration, which `gridloom verify --verilog` reads",
}
_ADAPTER = "gridloom_sm_adapter.v"
_KIT = {
    "top_instance.vh": "An instantiation template",
    "top.sdc": "Timing constraints",
    "top.vlt": "Verilator's lint waivers, each with its reason",
    "top.core": "A FuseSoC core, with the targets `lint` and `sim`",
    "top_tb.v": "A self-checking testbench",
    "top_tb.hex": "Its memory image, and what it expects",
    _ADAPTER: "An example adapter to cores with start and done handshakes",
    "gridloom_registers.rdl": "The registers in SystemRDL",
    "gridloom_registers.h": "The registers, memory formats and configuration in C",
    "gridloom_registers.md": "The registers and memory formats as a page",
    "gridloom_driver.h": "The C driver's interface",
    "gridloom_image.c": "The driver's half that builds images",
    "gridloom_device.c": "The driver's half that uses the registers",
    "gridloom_readme.md": "This list, and commands to try",
}
# By the first word of their names.
_PORT_GROUPS = {
    "s": "Registers: AXI4-Lite slave",
    "m": "Memory: AXI4 master",
    "dispatch": "Blocks for the SMs",
    "retire": "Blocks that have ended",
    "spawn": "What running blocks ask for",
    "resume": "Blocks whose wait is over",
    "commit": "The speculative blocks so far may now be judged",
    "squash": "Speculative blocks that were undone",
    "predicted": "The counters of blocks that were called safe: may be left open",
    "transfer": "Copies and memsets for the host link",
    "transferred": "Those whose writes are visible",
    "trace": "Each dispatch and end, a cycle late: may be left open",
    "irq": "The interrupt: a level, active high",
}
_PERIOD_NS = {"scheduler": 4.0, "gpu": 10.0}


class _Port(NamedTuple):
    name: str
    direction: str
    width: int


def render_kit(config: Config, verilog: str, top: str = "scheduler") -> dict[str, str]:
    """The kit's texts by file name, for a top's Verilog in this configuration."""
    module, is_gpu = f"gridloom_{top}", top == "gpu"
    files = {name: text for name, text in _KIT.items() if not (is_gpu and name == _ADAPTER)}

    def file_name(name: str) -> str:
        return re.sub("^top", module, name)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_TEMPLATES / top, _TEMPLATES]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = lambda text: text.replace("`", "")
    environment.filters["word"] = "32'h{:08x}".format
    environment.filters["hex_word"] = "{:08x}".format
    environment.tests["ready"] = lambda name: name.endswith("ready")
    values = {
        "config": config,
        "has_dats": "dats" in config.engines,
        "has_maestro": "maestro" in config.engines,
        "has_seer": "seer" in config.engines,
        "has_launcher": bool(config.device_slots),
        "version": version("gridloom"),
        "top": top,
        "module": module,
        "title": "GPU" if is_gpu else top,
        "is_gpu": is_gpu,
        "period": _PERIOD_NS[top],
        "contents": {file_name(name): text for name, text in (_DESIGN | files).items()},
        "narrow": [name in NARROW_READERS for name in readers(config)],
        **_ports(verilog),
        **_registers(config, is_gpu=is_gpu),
        **(_gpu_testbench(config) if is_gpu else _testbench(config)),
    }
    return {file_name(n): environment.get_template(f"{n}.j2").render(values) for n in files}


def _ports(verilog: str) -> dict[str, Any]:
    header = verilog.partition("\n);")[0]
    found = re.findall(r"^  (input|output) \w+ (?:\[(\d+):0\] )?(\w+)", header, re.MULTILINE)
    ports = [_Port(name, direction, int(high or 0) + 1) for direction, high, name in found]
    outputs = [port for port in ports if port.direction == "output"]
    payloads = [port for port in outputs if not port.name.endswith(("valid", "ready"))]
    valids = [port.name.removesuffix("valid") for port in outputs if port.name.endswith("valid")]
    prefixes = [prefix for prefix in valids if any(port.name == f"{prefix}ready" for port in ports)]
    return {
        "ports": ports,
        "port_groups": _PORT_GROUPS,
        "port_prefixes": {port.name.partition("_")[0] for port in ports},
        "widths": {port.name: port.width for port in ports},
        "channels": {p: [port for port in payloads if port.name.startswith(p)] for p in prefixes},
    }


def _registers(config: Config, *, is_gpu: bool) -> dict[str, Any]:
    described = {
        **registers.registers_of(config),
        **(gpu.gpu_registers_of(config) if is_gpu else {}),
    }
    generated = {"machine": registers.machine_value(config)}
    if config.device_slots:
        generated["launcher"] = config.device_slots
    if is_gpu:
        generated["sm"] = config.lanes | config.warps_per_sm << 8
    described |= {name: replace(described[name], reset=reset) for name, reset in generated.items()}
    return {
        "registers": described,
        "plain_registers": without_counters(described),
        "constants": ("identity", "version", *generated),
        "errors": registers.errors_of(config),
        "error_bits": {name: 1 << bit for bit, name in enumerate(registers.errors_of(config))},
        "spawn_kinds": Spawn,
        "counters": {**registers.counters_of(config), **(gpu.GPU_COUNTERS if is_gpu else {})},
        "cycle_counters": registers.CYCLE_COUNTERS,
        "counter_bits": registers.COUNTER_BITS,
        "image": image,
        "gpu": gpu,
        "isa": isa,
        "seer": seer,
        "encodings": ENCODINGS,
        "formats": {**FORMATS, **(GPU_FORMATS if is_gpu else {})},
        "fields": fields,
        "tables": register_tables(launcher=bool(config.device_slots)),
    }


def _testbench(config: Config) -> dict[str, Any]:
    program = make_program(config)
    first_blocks = accumulate((launch.blocks for launch in program.launches), initial=0)
    rows = zip(first_blocks, program.launches, strict=False)
    vectors = {
        "image": program.image.words.tolist(),
        "launches": [word for first, launch in rows for word in (first, *launch)],
        "child_start": program.child_start.tolist(),
        "children": program.children.tolist(),
    } | ({"nests": program.nests.table} if program.nests else {})
    return {
        "program": program,
        "capacity": capacity(config),
        "columns": ("first_block", *Launch._fields),
        "read_ids": len(readers(config)),
        **_hex_file(vectors),
    }


def _gpu_testbench(config: Config) -> dict[str, Any]:
    program = make_gpu_program(config)
    return {
        "program": program,
        "read_ids": (1 << ID_BITS) + 2 * config.sms,
        **_hex_file({"image": program.image.words.tolist(), "expected": program.expected.tolist()}),
    }


def _hex_file(vectors: dict[str, list[int]]) -> dict[str, Any]:
    checksum = zlib.crc32(b"".join(np.array(v, "<u4").tobytes() for v in vectors.values()))
    vectors["checksum"] = [checksum]
    *starts, words = accumulate(map(len, vectors.values()), initial=0)
    return {
        "vectors": vectors,
        "vector_words": words,
        "offsets": dict(zip(vectors, starts, strict=True)),
        "checksum": checksum,
    }
