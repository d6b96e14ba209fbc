"""Check a function that you wrote yourself, and learn what is wrong with it."""

from .catalogue import EXERCISES
from .checker import check, diagnose

__all__ = ["EXERCISES", "check", "diagnose"]
