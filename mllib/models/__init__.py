"""The networks of the course."""

from .conv4 import Conv4
from .mlp import LinearProbe, MLPEncoder, ProjectionHead, UnitNorm

__all__ = ["Conv4", "LinearProbe", "MLPEncoder", "ProjectionHead", "UnitNorm"]
