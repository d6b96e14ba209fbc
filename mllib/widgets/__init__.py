"""What a reader can move, draw on and look inside."""

from .explorer import Explorer, Slider
from .listing import source
from .sketchpad import Sketchpad

__all__ = ["Explorer", "Sketchpad", "Slider", "source"]
