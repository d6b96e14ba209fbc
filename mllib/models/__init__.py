"""The networks of the course."""

from .conv4 import Conv4
from .mlp import LinearProbe, MLPEncoder, ProjectionHead, UnitNorm
from .resnet import ResNet
from .text import BagOfWords, TextEncoder
from .weights import load, pretrained, save
from .zero_shot import DescribedPrototypes

__all__ = [
    "BagOfWords",
    "Conv4",
    "DescribedPrototypes",
    "LinearProbe",
    "MLPEncoder",
    "ProjectionHead",
    "ResNet",
    "TextEncoder",
    "UnitNorm",
    "load",
    "pretrained",
    "save",
]
