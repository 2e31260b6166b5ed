"""The driver: from a workload to a memory image, and from a configuration to register values."""

from ._builder import Image, ImageBuilder
from ._image import build_image, register_values
from ._queues import Plan, plan_queues

__all__ = ["Image", "ImageBuilder", "build_image", "register_values"]
