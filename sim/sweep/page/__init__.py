"""A sweep's offline page, and its plots."""

from ._page import Page

__all__ = ["Page"]
