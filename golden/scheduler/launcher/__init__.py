"""Models of the launcher: see docs/timing/launcher.md."""
