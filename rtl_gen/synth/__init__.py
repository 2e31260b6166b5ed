"""Area and timing of the generated Verilog, from real tools."""

from ._ecp5 import find_nextpnr
from ._result import Step, Synthesis
from ._synthesize import TARGETS, synthesize

__all__ = ["TARGETS", "Step", "Synthesis", "synthesize"]
