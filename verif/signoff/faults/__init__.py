"""Faults around both tops, and whether each ends in an error after which the next launch works."""
