"""One training loop, and the protocols built on it.

Every protocol trains its model in place, and leaves it in eval mode on the device it came from.
Each also takes the fields of ``Settings`` as keywords.
"""

from .episodic import train_prototypical
from .history import History
from .loop import Task, TrainingError, fit
from .settings import Settings
from .supervised import train_cross_entropy, train_embedding
from .two_stage import TwoStage, train_probe, train_two_stage

__all__ = [
    "History",
    "Settings",
    "Task",
    "TrainingError",
    "TwoStage",
    "fit",
    "train_cross_entropy",
    "train_embedding",
    "train_probe",
    "train_prototypical",
    "train_two_stage",
]
