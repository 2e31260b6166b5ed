"""Fusing those adjacent launches of a program that the launch-time analysis proves independent."""

from ._program import fuse_launches

__all__ = ["fuse_launches"]
