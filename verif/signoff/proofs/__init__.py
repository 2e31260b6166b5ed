"""Formal proofs of the emitted Verilog. A module that exports `PROOFS` adds to them."""
