"""The compiled harness with an injector of faults, and the kit's C driver on its registers."""

import ctypes
import re
from ctypes import byref, c_int64, c_uint32, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from ....host.native.cache import cached_build
from ....host.native.programs import require_compiler, run_tool
from ....sim import harness
from ....sim.harness._design import design_verilog
from ....sim.harness._machine import Machine
from ....sim.sweep._keys import code_digest
from ....spec.config import Config
from ....spec.progress import silent

Channel = IntEnum("Channel", "AR AW W DISPATCH R B RETIRE", start=0)
"""On the GPU, `DISPATCH` and `RETIRE` are the two streams of the host link."""
Kind = IntEnum("Kind", "NONE REFUSE CLOSE JITTER LOSE DOUBLE", start=0)
FOR_EVER = 1 << 62

_HERE = Path(__file__).parent
_POLLS = 3000
"""Enough for the tables to clear, and for the memory to answer."""


class Tally(ctypes.Structure):
    """As in injector.h."""

    _fields_ = (
        ("transfers", c_int64 * len(Channel)),
        *((name, c_int64) for name in ("edges", "struck", "raised", "tag", "reused")),
        *((name, c_int64) for name in ("crossings", "irq", "under_way")),
    )


@cache
def build_chip(config: Config, top: str) -> Path:
    """The library for `Chip`. It links the native simulator's objects, so it compiles little."""
    design = harness.build_simulator(config, top, "native", waves=False, progress=silent).parent

    def build(products: Path) -> None:
        from ....rtl_gen.kit import render_kit

        kit = render_kit(config, design_verilog(config, top, silent), top)
        for name in ("gridloom_device.c", "gridloom_driver.h", "gridloom_registers.h"):
            (products / name).write_text(kit[name], encoding="utf-8")
        compiler = [*require_compiler().command, "-O1", "-fPIC", "-shared"]
        run_tool([*compiler, "-x", "c", "gridloom_device.c", "-o", "driver.so"], cwd=products)
        flags = ["-std=c++17", "-fvisibility=hidden", "-DGRIDLOOM_NATIVE"]
        flags += [f"-DGRIDLOOM_SMS={config.sms}"] * (top == "gpu")
        flags += ["-DGRIDLOOM_LAUNCHER"] * (config.device_slots > 0)
        flags += ["-DGRIDLOOM_SEER"] * ("seer" in config.engines)
        flags += [f"-I{design}", f"-I{Path(harness.__file__).parent}"]
        units = [_HERE / "injector.cpp", *sorted(design.glob("*.o"))]
        run_tool([*compiler, *flags, *units, "-o", products / "chip.so"])

    sources = [path.read_bytes() for path in (Path(__file__), *sorted(_HERE.glob("injector.*")))]
    key = [design.name, code_digest("rtl_gen/kit")]
    return cached_build("faults", [*key, *sources], build) / "chip.so"


@cache
def _driver(folder: Path) -> tuple[ctypes.CDLL, dict[int, str]]:
    """The C driver, and the names of its results."""
    header = (folder / "gridloom_driver.h").read_text(encoding="utf-8")
    results = re.findall(r"GRIDLOOM_(OK|E_\w+) = (\d+)", header)
    return ctypes.CDLL(str(folder / "driver.so")), {int(n): name for name, n in results}


class Chip(Machine):
    """One launch's memory and cores, around a design that earlier launches may have used."""

    def __init__(self, library: Path, *arguments: Any, **options: Any) -> None:
        super().__init__(library, *arguments, idle_skip=True, **options)
        self._this = c_void_p(self._handle)
        self._driver, self._results = _driver(library.parent)
        calls = self._library.gridloom_driver_read, self._library.gridloom_driver_write
        self._device = (c_void_p * 4)(None, *(ctypes.cast(c, c_void_p) for c in calls), self._this)

    def take_over(self, old: "Chip") -> None:
        """Go on with the design of `old`, which is closed."""
        self._library.gridloom_take_over(self._this, old._this)
        old.close()

    def reset(self) -> None:
        """Raise `rst` for one edge."""
        self._library.gridloom_reset(self._this)

    def inject(
        self, kind: Kind, channel: int = 0, after: int = 0, length: int = 0, response: int = 0
    ) -> None:
        """Replace the fault. injector.h explains the fields."""
        fault = (c_int64 * 5)(kind, channel, after, length, response)
        self._library.gridloom_inject(self._this, fault)

    def drop_cores(self) -> None:
        """Hold the cores, or the GPU's host link, in reset from now on."""
        self._library.gridloom_drop_cores(self._this)

    def tally(self) -> Tally:
        self._library.gridloom_tally(self._this, byref(tally := Tally()))
        return tally

    def driver_wait(self) -> str:
        """The name of the result of `gridloom_wait`."""
        return self._results[self._driver.gridloom_wait(self._device, _POLLS)]

    def driver_restart(self) -> str:
        """The same for `gridloom_restart`."""
        return self._results[self._driver.gridloom_restart(self._device, _POLLS)]

    def driver_fault(self) -> tuple[int, int]:
        """The causes and the tag from `gridloom_read_fault`."""
        self._driver.gridloom_read_fault(self._device, fault := (c_uint32 * 3)())
        return fault[0], fault[1]
