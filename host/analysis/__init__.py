"""Launch-time analysis: what each block reads and writes, found without looking at data."""

from ._analysis import Access, KernelAnalysis, Prediction
from ._drawing import tree_dot, tree_table
from ._native import load_evaluator
from ._tree import AddressTree, TreeNode

__all__ = [
    "Access",
    "AddressTree",
    "KernelAnalysis",
    "Prediction",
    "TreeNode",
    "tree_dot",
    "tree_table",
]
