"""Call the user's monitor when it is due, and remember the weights that it liked best."""

import math
from copy import deepcopy
from typing import Any

from torch import nn

from ..inputs import moved
from ..runtime import evaluating, seeded
from .history import History
from .settings import Settings
from .task import Task


class Monitor:
    """``learners`` holds the model, and then the parts of the loss that have weights."""

    def __init__(self, learners: nn.ModuleList, task: Task, settings: Settings) -> None:
        self.learners, self.task, self.settings = learners, task, settings
        self.best: dict[str, Any] = {}

    def read(self, history: History) -> None:
        settings, step, model = self.settings, len(history.loss), self.learners[0]
        every = settings.monitor_every or self.task.steps_per_epoch
        due = (step % every == 0 or step == self.task.steps) and history.steps[-1:] != [step]
        if settings.monitor and due:
            with (
                evaluating(model),
                seeded(settings.seed, settings.device),
            ):  # spares training's luck
                reading = settings.monitor(model)
            history.record(reading)
            if settings.keep_best:
                self._keep(settings.keep_best, reading, history)

    def _keep(self, name: str, reading: Any, history: History) -> None:
        if name not in reading or not isinstance(history[name][-1], float):
            raise ValueError(f"keep_best is {name!r}, which is no number among {list(reading)}")
        sign = -1 if self.settings.lower_is_better else 1
        scores = [sign * score for score in history[name] if not math.isnan(score)]
        if scores and sign * history[name][-1] >= max(scores):
            history.best_step = len(history.loss)
            self.best = deepcopy(moved(self.learners.state_dict(), "cpu"))

    def restore_best(self) -> None:
        if self.best:
            self.learners.load_state_dict(self.best)
