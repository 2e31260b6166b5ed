"""Each edit and netlist, and the verdict that it must get in each mode."""

from collections.abc import Mapping
from dataclasses import dataclass

from ....spec.config import Config
from ...scheduler.machines import UNQUEUED, WITH_SEER
from ...sm.machines import NARROW, SPECULATING
from .edits import Edit, counting, doubling, dropping, passing, replaced, rewired, staged

PASSES, SAME = "passes", "same schedule"
"""Any other verdict is a pattern that the cause of a failure must match."""
_DIFFERS = r"(?s)differ.*--untimed"


@dataclass(frozen=True)
class Machine:
    top: str
    config: Config
    length: float
    """Of a bench's run."""


MACHINES = {
    "plain": Machine("scheduler", Config(sms=3, blocks_per_sm=2, engines=()), 0.3),
    "plain, whole": Machine("scheduler", Config(sms=3, blocks_per_sm=2, engines=()), 1),
    "least": Machine("scheduler", Config(sms=2, blocks_per_sm=2, command_slots=1, engines=()), 0.3),
    "dats": Machine("scheduler", UNQUEUED["tiny"], 0.5),
    "full": Machine("scheduler", WITH_SEER["seer_launcher"], 0.3),
    "gpu": Machine("gpu", NARROW.updated({"sms": 1, "engines": ""}), 0.01),
    "full gpu": Machine("gpu", SPECULATING["seer"].updated({"device_slots": 8}), 0.8),
}


@dataclass(frozen=True)
class Case:
    """The Verilog is synthesized by `flow`, if there is one, and then edited."""

    machine: str
    verdicts: Mapping[str, str]
    """By mode: `exact`, `untimed` or `run`."""
    edit: Edit = str
    flow: str | None = None
    simulator: str | None = None


def _retimed(machine: str, edit: Edit, **more: str) -> Case:
    return Case(machine, {"exact": _DIFFERS, "untimed": PASSES, **more}, edit)


def _broken(machine: str, edit: Edit, untimed: str, **more: str) -> Case:
    return Case(machine, {"exact": "differ", "untimed": untimed, **more}, edit)


def _netlist(machine: str, flow: str, **more: str) -> Case:
    return Case(machine, {"exact": PASSES, **more}, flow=flow)


_HARMLESS = passing("irq", "~(~@)")
_BUSES = {"m_axi_ar": "fifo", "m_axi_r": "wary", "m_axi_aw": "fifo", "m_axi_w": "slice"}
_BUSES |= {"m_axi_b": "slice", "s_axil_aw": "wary", "s_axil_w": "fifo", "s_axil_b": "slice"}
_BUSES |= {"s_axil_ar": "slice", "s_axil_r": "fifo"}
_WAKE_AT_ONCE = replaced(r"(assign i__valid = insert2\[0\]) & \w+\[0\];", r"\1;")
_NEVER_WAKE_LATER = replaced(r"(assign \w+ = )update2\[0\] & \w+\[0\];", r"\1 0;")
_NO_ERRORS = replaced(r"(?s)(register_file \(.*?\.faults\()[^\n]*\),", r"\g<1>9'h0),")
_HELD = "dispatch_valid && !dispatch_ready"
_FLICKER = "reg held; always @(posedge clk) held <= !rst && {};\n"

EDITS = {
    "a gate added to `irq`": Case(
        "dats", {"exact": PASSES, "untimed": PASSES, "run": SAME}, _HARMLESS
    ),
    "a FIFO on `dispatch`": _retimed("plain", staged(dispatch="fifo")),
    "stages on `dispatch`, `retire` and all ten AXI channels": _retimed(
        "dats", staged(dispatch="slice", retire="wary", **_BUSES), run=PASSES
    ),
    "stages on the AXI channels, with every engine and a launcher": _retimed(
        "full", staged(**_BUSES)
    ),
    "the SMs in reverse order": _retimed("plain", passing("dispatch_sm", "2'd2 - @")),
    "a block is dropped": _broken(
        "plain", dropping("dispatch_", 3), r"(?s)hangs.*its counters", run=r"hangs.*counts"
    ),
    "a block is doubled": _broken(
        "plain", doubling("dispatch_", 3), "has run before", run="dispatched twice"
    ),
    "blocks ignore their parents, and no error says so": _broken(
        "dats",
        lambda text: _NO_ERRORS(_WAKE_AT_ONCE(_NEVER_WAKE_LATER(text))),
        r"starts before \d+ of its parents",
        run="before its parent",
    ),
    "all blocks go to one SM": _broken("plain", passing("dispatch_sm", "0 & @"), "has too few"),
    "a parameter address has a bit stuck": _broken(
        "plain", passing("dispatch_parameters", "@ | 32'h100"), "has the parameter address"
    ),
    "an offer is withdrawn": _broken(
        "plain",
        rewired(
            _FLICKER.format(_HELD) + "assign dispatch_valid = inner_dispatch_valid && !held;\n"
            "assign inner_dispatch_ready = dispatch_ready && !held;"
        ),
        "dispatch_valid fell before dispatch_ready",
    ),
    "`valid` waits for `ready`": _broken(
        "plain", passing("dispatch_valid", "@ && dispatch_ready"), "must not wait for ready"
    ),
    "a read's address changes while it waits": _broken(
        "plain, whole",  # a short bench may never hold up a read for two cycles
        rewired(
            _FLICKER.format("m_axi_arvalid && !m_axi_arready")
            + "assign m_axi_araddr = inner_m_axi_araddr ^ (held && !m_axi_arready) << 5;"
        ),
        "m_axi_araddr changed",
    ),
    "a register's answer is lost": _broken(
        "plain", dropping("s_axil_r", 9), "waited 1,000 cycles for s_axil_rvalid"
    ),
    "a register is not reset": Case(
        "plain",
        dict.fromkeys(("exact", "untimed"), "irq.*1'bx"),
        rewired(
            "reg unset; always @(posedge clk) unset <= unset;\nassign irq = inner_irq ^ unset;"
        ),
    ),
    "`irq` rises at the first retirement": _broken(
        "plain", passing("irq", "@ || retire_valid"), "irq rose before", run="never ran|did not run"
    ),
    "`irq` never rises": _broken("plain", passing("irq", "0 & @"), "irq is low", run="hangs"),
    "`$finish` in mid-run": Case(
        "plain",
        {"exact": "stopped before", "untimed": "stopped before", "run": r"\.v:\d+ called \$finish"},
        counting("dispatch_valid", "always @(posedge clk) if (!rst && count == 3) $finish;"),
    ),
    "a loop without delay": Case(
        "plain",
        {"run": "a loop that does not end"},
        counting(
            "dispatch_valid",
            "reg [31:0] turns = 0;\n"
            "always @(posedge clk) while (count == 3 && turns != 1) turns = turns + 2;\n"
            "assign irq = inner_irq || turns[0];",
        ),
    ),
    "GPU: a gate added to `irq`": Case("gpu", {"exact": PASSES, "run": SAME}, _HARMLESS),
    "GPU: stages on the host link and all AXI channels": _retimed(
        "gpu", staged(transfer="fifo", transferred="slice", **_BUSES), run=PASSES
    ),
    "GPU: stages on the AXI channels, with SEER and a launcher": Case(
        "full gpu", {"untimed": PASSES}, staged(**_BUSES), simulator="verilator"
    ),
    "GPU: a bit of each store is stuck": _broken(
        "gpu", passing("m_axi_wdata", "@ | 128'h10000"), "memory|word", run="copy|byte|word"
    ),
    "GPU: `irq` is always high": Case(
        "gpu", {"untimed": "irq is high", "run": "never ran"}, passing("irq", "@ | 1'b1")
    ),
    "GPU: the trace ends blocks under other tags": _broken(
        "gpu", passing("trace_ended_tags", "@ ^ 16'h8"), "under which no block is running"
    ),
    "GPU: a transfer is dropped": _broken("gpu", dropping("transfer_", 0), "hangs"),
}

NETLISTS = {
    "`synth -flatten`, RAMs as flip-flops": _netlist("least", "flat", untimed=PASSES, run=SAME),
    "the same with `-noexpr`, RAMs as `gridloom_ram`": _netlist("least", "cells"),
    "the same with one XOR inverted": Case(
        "least",
        {"exact": "differ"},
        replaced(r"\\\$_XOR_ ", r"\\$_XNOR_ "),
        "cells",
    ),
    "`gridloom synth --target ecp5`": _netlist("least", "ecp5"),
    "`gridloom synth --target xc7`": _netlist("least", "xc7"),
    "`gridloom synth --target asic`": _netlist("least", "asic"),
    "GPU: `synth -flatten`, RAMs as `gridloom_ram`": _netlist("gpu", "gates"),
}

CASES = EDITS | NETLISTS
