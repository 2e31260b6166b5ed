"""SEER: starts blocks on a prediction, and dispatches again those that were squashed."""
