"""The weights of SEER's predictor: the built-in ones, and files of them."""

from ._weights import PREDICTORS, is_built_in, load_weights, write_weights

__all__ = ["PREDICTORS", "load_weights", "write_weights"]
