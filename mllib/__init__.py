"""The library of *Near and Far*, a course on metric learning.

Import the parts you need: ``from mllib import data, evaluation, losses, models, training``.
"""

from ._older.names import forward_old_names

forward_old_names()
