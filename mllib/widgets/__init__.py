"""What a reader can move, draw on and look inside."""

from .explorer import Explorer, Slider
from .forces import ForceField
from .listing import source
from .sketchpad import DOODLES, Sketchpad

__all__ = ["DOODLES", "Explorer", "ForceField", "Sketchpad", "Slider", "source"]
