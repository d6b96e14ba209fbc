"""One training loop, and the protocols built on it.

Every protocol trains its model in place, and leaves it in eval mode on the device it came from.
Each also takes the fields of ``Settings`` as keywords.
"""

from .._fast.layers import accelerated
from .episodic import train_prototypical
from .history import History
from .loop import TrainingError, fit
from .settings import Settings
from .step import train_step
from .supervised import train_cross_entropy, train_embedding
from .task import Task
from .two_stage import TwoStage, train_probe, train_two_stage

__all__ = [
    "History",
    "Settings",
    "Task",
    "TrainingError",
    "TwoStage",
    "accelerated",
    "fit",
    "train_cross_entropy",
    "train_embedding",
    "train_probe",
    "train_prototypical",
    "train_step",
    "train_two_stage",
]
