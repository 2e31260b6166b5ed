"""Our models of block RAMs and multipliers do what Yosys mapped to them."""

import re
import subprocess

import pytest

from gridloom.rtl_gen.yosys import run_yosys
from gridloom.sim.given import gather_sources
from gridloom.sim.tools import require_icarus

# Address bits and width, which between them take each width of port.
SHAPES = [(14, 1), (13, 2), (12, 4), (11, 9), (10, 18), (9, 36), (9, 72), (10, 36), (15, 1)]
BITS = sum(width for _, width in SHAPES) + 72
FLOWS = {
    "ecp5": ("synth_ecp5", {"DP16KD", "MULT18X18D"}),
    "xc7": ("synth_xilinx -flatten -nodsp -noiopad -noclkbuf", {"RAMB18E1", "RAMB36E1"}),
}


def design(name, multiplies):
    text = f"module {name}(input clk, write, read, input [14:0] wa, ra, input [71:0] data,\n"
    text += f"  output [{BITS - 1}:0] q);\n"
    text += "assign q[35:0] = data[17:0] * data[35:18];\n" * multiplies
    text += "assign q[71:36] = $signed(data[17:0]) * $signed(data[53:36]);\n" * multiplies
    text += "assign q[71:0] = 0;\n" * (not multiplies)
    at = 72
    for n, (bits, width) in enumerate(SHAPES):
        text += f"gridloom_ram #(.WIDTH({width}), .ADDRESS_BITS({bits})) ram{n} (clk, write, "
        text += (
            f"wa[{bits - 1}:0], data[{width - 1}:0], read, ra[{bits - 1}:0], q[{at}+:{width}]);\n"
        )
        at += width
    return text + "endmodule\n"


# Addresses differ in few bits, so that words are read again and their neighbours are written.
BENCH = f"""
module bench;
  reg clk = 0, write, read;
  reg [14:0] wa, ra, mask;
  reg [71:0] data;
  wire [{BITS - 1}:0] expected, found;
  integer cycle, n, compared = 0;
  reference rtl (clk, write, read, wa, ra, data, expected);
  mapped gates (.clk(clk), .write(write), .read(read), .wa(wa), .ra(ra), .data(data), .q(found));
  initial begin
    for (cycle = 0; cycle < 2400; cycle = cycle + 1) begin
      mask = 15'hf << cycle / 200;
      {{write, read}} = $random;
      wa = $random & mask;
      ra = $random & mask;
      data = {{$random, $random, $random}};
      #1 clk = 1;
      #1 clk = 0;
      for (n = 0; n < {BITS}; n = n + 1)
        if (expected[n] !== 1'bx) begin
          compared = compared + 1;
          if (found[n] !== expected[n]) $fatal(1, "cycle %0d, bit %0d", cycle, n);
        end
    end
    $display("compared %0d", compared);
  end
endmodule
"""


def simulate(path):
    sources, icarus = gather_sources(path), require_icarus()
    sources.write(path.parent)
    options = ["-g2012", "-DGRIDLOOM_STRICT_RAM", "-s", "bench", "-o", "bench.vvp"]
    subprocess.run([icarus.path, *options, *sources.arguments], cwd=path.parent, check=True)
    command = [icarus.path.with_name("vvp"), "-n", "bench.vvp"]
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("target", FLOWS)
def test_a_mapped_design_does_what_its_rtl_does(tmp_path, request, target):
    flow, cells = FLOWS[target]
    (tmp_path / "rtl.v").write_text(design("mapped", target == "ecp5"))
    ram = request.config.rootpath / "hw/gridloom_ram.v"
    script = [f'read_verilog rtl.v "{ram}"', f"{flow} -top mapped", "write_verilog mapped.v"]
    run_yosys("\n".join(script), tmp_path)
    netlist = (tmp_path / "mapped.v").read_text()
    assert cells <= set(re.findall(r"^  (\w+) ", netlist, re.M))

    others = design("reference", target == "ecp5") + BENCH
    (path := tmp_path / "all.v").write_text(netlist + others)
    printed = simulate(path)
    assert int(re.search(r"compared (\d+)|$", printed)[1] or 0) > 2400 * BITS // 2, printed
    path.write_text(
        netlist.replace(".DOA_REG(32'sd0)", ".DOA_REG(1)").replace("NOREG", "OUTREG") + others
    )
    assert "needs the vendor's model" in simulate(path)
