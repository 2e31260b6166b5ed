"""Replaying a recorded run under Icarus, where all state powers up as X."""

from collections.abc import Sequence
from pathlib import Path

from ....host.native.programs import run_tool
from ....sim.tools import require_icarus
from ...lockstep.ports import Pin
from ...lockstep.recording import Recording
from .replay import connections


class FourStateReplay:
    """As `Replay`, for the first `edges` of a recording. An X in a compared output differs."""

    def __init__(
        self, recording: Path, verilog: str, module: str, folder: Path, edges: int
    ) -> None:
        run, icarus = Recording.read(recording), require_icarus()
        size = run.frame_bytes
        frames = [run.frames[at : at + size] for at in range(0, len(run.frames), size)][:edges]
        (folder / "frames.hex").write_text("".join(f"{f[::-1].hex()}\n" for f in frames))
        (folder / "four_states.v").write_text(_wrapper(module, run.pins, len(frames)) + verilog)
        options = ["-g2012", "-DGRIDLOOM_STRICT_RAM", "-s", "replay", "-o", "replay.vvp"]
        run_tool([*icarus.command, *options, "four_states.v"], cwd=folder, env=icarus.env)
        self._runner, self._folder = icarus.path.with_name("vvp"), folder

    def first_difference(self, *plusargs: str) -> int | None:
        command = [str(self._runner), "-n", "replay.vvp", *plusargs]
        answer = run_tool(command, cwd=self._folder).splitlines()[0]
        return None if answer == "same" else int(answer)


def _wrapper(module: str, pins: Sequence[Pin], edges: int) -> str:
    top = 32 * -(-pins[-1].bits.stop // 32) - 1
    return f"""\
module replay;
  reg [{2 * top + 33}:0] frames[0:{edges - 1}];
  reg [{top}:0] mask, inputs;
  reg [31:0] reset;
  reg clk = 0;
  wire rst = reset[0];
  wire [{top}:0] sample;
  {module} unit ({connections(pins)}
  );
  integer edges;
  initial begin
    $readmemh("frames.hex", frames);
    for (edges = 0; edges < {edges}; edges = edges + 1) begin
      {{mask, inputs, reset}} = frames[edges];
      #1 if (((sample ^ inputs) & mask) !== 0) begin
        $display("%0d", edges);
        $finish;
      end
      clk = 1;
      #1 clk = 0;
    end
    $display("same");
    $finish;
  end
endmodule
"""
