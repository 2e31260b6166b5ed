"""Training SEER's predictor, and scoring its predictions. docs/seer.md describes both."""

from ._score import Score, score
from ._train import Training, train

__all__ = ["Score", "Training", "score", "train"]
