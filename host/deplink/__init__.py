"""DepLink: one kernel whose blocks wait for the parents that its user lists."""

from ._declaration import Block, DepLink

__all__ = ["Block", "DepLink"]
