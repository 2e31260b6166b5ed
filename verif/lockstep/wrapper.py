"""The Verilog module that holds the unit under test."""

from collections.abc import Sequence

from .ports import Pin

WRAPPER = "gridloom_bench"
REFUSAL = "gridloom: "
"""Leads a line in which the wrapper, or a cell's model, says that it cannot run."""


def wrapper_text(module: str, pins: Sequence[Pin]) -> str:
    """A module with the unit's ports, and `sample`: all of them, so that one read gets a cycle."""
    ports = "".join(
        f",\n  {'input' if pin.inward else 'output'} wire [{pin.width - 1}:0] {pin.name}"
        for pin in pins
    ).replace(" [0:0]", "")
    connections = "".join(f",\n    .{pin.name}({pin.name})" for pin in pins)
    # A simulator pads or cuts a port of another width, with a warning at most.
    widths = "".join(
        f"    if ($bits(unit.{pin.name}) != {pin.width}) begin\n"
        f'      $display("{REFUSAL}port {pin.name} has %0d bits instead of {pin.width}", '
        f"$bits(unit.{pin.name}));\n"
        "      $finish;\n"
        "    end\n"
        for pin in pins
    )
    return f"""\
`timescale 1ns / 1ps
module {WRAPPER} (
  input wire clk,
  input wire rst,
  input wire [31:0] cycle,
  output wire [{pins[-1].bits.stop - 1}:0] sample{ports}
);
  assign sample = {{{", ".join(pin.name for pin in pins)}}};

  {module} unit (
    .clk(clk),
    .rst(rst){connections}
  );

  initial begin
{widths}`ifndef VERILATOR
    if ($test$plusargs("waves")) begin
      $dumpfile("dump.fst");
      $dumpvars;
    end
`endif
  end
endmodule
"""
