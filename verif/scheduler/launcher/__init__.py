"""The bench of the launcher."""
