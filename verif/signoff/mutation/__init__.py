"""Faults seeded in the generated design, which the benches must catch."""
