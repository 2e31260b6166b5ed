"""Verilog that a user gives: an edit or a netlist of a top, with its manifest and its libraries."""

from ._manifest import GivenVerilog, read_verilog
from ._sources import Sources, gather_sources

__all__ = ["GivenVerilog", "read_verilog"]
