"""Verilator's line coverage of the tops, under their benches."""
