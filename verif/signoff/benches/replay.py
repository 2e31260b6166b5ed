"""Replaying a recorded run on some Verilog under Verilator, without cocotb or the model.

Until an output differs a bench gives the same inputs, and there it stops. So a replay ends as the
bench would on that Verilog.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ....host.native.cache import cached_build
from ....host.native.programs import require_compiler, run_tool
from ....sim.tools import require_verilator
from ...lockstep.ports import Pin
from ...lockstep.recording import Recording

ZEROS, NOISE = 0, 2
"""What registers and RAMs hold at power-up, as Verilator numbers it."""

_OPTIONS = (
    *("--cc", "--prefix", "Vreplay", "--top-module", "replay", "--Mdir", ".", "--no-timing"),
    *("--x-initial", "unique", "--x-assign", "unique", "--output-split-cfuncs", "500"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-DGRIDLOOM_STRICT_RAM"),
)
_FLAGS = ("-std=c++17", "-w", "-pthread", "-I.")
_RUNTIME = ("verilated.cpp", "verilated_threads.cpp", "verilated_cov.cpp")
_HARNESS = Path(__file__).with_suffix(".cpp")


class Replay:
    """A recording, ready to run on `module` of the text `verilog`. It works in `folder`.

    `coverage` has Verilator's options for that, and then a run leaves `coverage.dat` there.
    """

    def __init__(
        self,
        recording: Path,
        verilog: str,
        module: str,
        folder: Path,
        *,
        optimized: bool = False,
        coverage: Sequence[str] = (),
    ) -> None:
        run, self._folder = Recording.read(recording), folder
        (folder / "frames").write_bytes(run.frames)
        self._program = _build(verilog, module, run.pins, "-O1" if optimized else "-O0", coverage)

    def first_difference(self, power_up: int = NOISE, *plusargs: str) -> int | None:
        """The number of the first clock edge at which a compared output is not the recorded one."""
        state = [f"+verilator+rand+reset+{power_up}", "+verilator+seed+3"]
        answer = run_tool([self._program, "frames", *state, *plusargs], cwd=self._folder).strip()
        return None if answer == "same" else int(answer)


def connections(pins: Sequence[Pin]) -> str:
    """Of a unit's ports to `clk`, `rst`, and their places in `inputs` and `sample`."""
    bits = pins[-1].bits.stop
    return "\n    .clk(clk),\n    .rst(rst)" + "".join(
        f",\n    .{pin.name}({'inputs' if pin.inward else 'sample'}"
        f"[{bits - pin.bits.start - 1}:{bits - pin.bits.stop}])"
        for pin in pins
    )


def _wrapper(module: str, pins: Sequence[Pin], words: int) -> str:
    """Inputs change at the clock edge with the state, so logic sees nothing between cycles."""
    top = 32 * max(words, 3) - 1  # Verilator's arrays start at 65 bits
    return f"""\
/* verilator coverage_off */
module replay (input clk, input reset, input [{top}:0] given, output [{top}:0] sample);
  reg rst;
  reg [{top}:0] inputs;
  always @(posedge clk) {{rst, inputs}} <= {{reset, given}};
  {module} unit ({connections(pins)}
  );
endmodule
"""


def _build(
    verilog: str, module: str, pins: Sequence[Pin], level: str, coverage: Sequence[str]
) -> Path:
    verilator, compiler = require_verilator(), require_compiler()
    words = -(-pins[-1].bits.stop // 32)
    wrapper, tools = _wrapper(module, pins, words), [verilator.version, compiler.version, *_FLAGS]

    def compile_together(name: str, sources: Sequence[str], folder: Path, *flags: str) -> Path:
        root = run_tool([*verilator.command, "--getenv", "VERILATOR_ROOT"], env=verilator.env)
        include = Path(root.splitlines()[-1], "include")
        (folder / f"{name}.cpp").write_text("".join(f'#include "{file}"\n' for file in sources))
        paths = [f"-I{include}", f"-I{include / 'vltstd'}"]
        run_tool([*compiler.command, *_FLAGS, *paths, *flags, "-c", f"{name}.cpp"], cwd=folder)
        return folder / f"{name}.o"

    def build_runtime(products: Path) -> None:
        compile_together("runtime", _RUNTIME, products)

    def build(products: Path) -> None:
        work = products / "work"
        work.mkdir()
        (work / "unit.v").write_text(verilog)
        (work / "wrapper.v").write_text(wrapper)
        command = [*verilator.command, *_OPTIONS, *coverage, "unit.v", "wrapper.v"]
        run_tool(command, cwd=work, env=verilator.env)
        sources = [str(_HARNESS), *sorted(path.name for path in work.glob("Vreplay*.cpp"))]
        once = [name for name in sources if "Slow" in name and level != "-O0"]
        macros = [f"-DWORDS={words}", f"-DVM_COVERAGE={bool(coverage):d}"]
        objects = [
            compile_together("often", [s for s in sources if s not in once], work, level, *macros),
            compile_together("once", once, work, *macros),
            cached_build("verilator-runtime", [*tools, *_RUNTIME], build_runtime) / "runtime.o",
        ]
        run_tool([*compiler.command, *_FLAGS, *objects, "-o", products / "replay"])
        shutil.rmtree(work)

    key = [*tools, *_OPTIONS, *coverage, level, _HARNESS.read_text(), wrapper, verilog]
    return cached_build("replay", key, build) / "replay"
