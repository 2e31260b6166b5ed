"""Benches of the units of docs/timing/seer.md."""
