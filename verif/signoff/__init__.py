"""The evidence behind docs/signoff.md, in parts that can run alone."""
