"""The tops' benches without a cycle model, for Verilog whose timing has been changed."""
