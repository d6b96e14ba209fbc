"""Run a protocol's trials one by one, and never run a finished one again."""

import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn
from tqdm import tqdm

from .. import models
from ..evaluation import Score
from ..runtime import seeded
from .records import Record, Trial, machine


@dataclass
class Outcome:
    """What a trial's function returns. ``weights`` names the encoders that are worth keeping."""

    scores: Mapping[str, Score | float]
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    weights: Mapping[str, nn.Module] = field(default_factory=dict)


class Runner:
    """Keeps the record ``folder/protocol.json`` up to date while a protocol runs."""

    def __init__(self, protocol: str, folder: Path, progress: bool, compile: bool) -> None:
        self.path, self.progress = folder / f"{protocol}.json", progress
        self.record = Record.read(self.path) if self.path.exists() else Record(protocol)
        if self.record.protocol != protocol:
            raise ValueError(f"{self.path} is a record of {self.record.protocol!r}; move it first")
        self._options = {"progress": progress, "compile": compile}
        self._unasked = list(self.record.trials)

    def trial(self, function: Callable[..., Outcome], **settings: Any) -> Trial:
        """Return the trial ``function(run, **settings)``, from the record if it is there.

        ``run`` holds the keywords for training, such as its checkpoint and its seed.
        """
        plain = json.loads(json.dumps(settings))
        trial = next((t for t in self.record.trials if t.settings == plain), None)
        if trial is None:
            self._refuse_strays()
            self.record.trials.append(trial := Trial(plain))
        self._unasked = [t for t in self._unasked if t is not trial]
        if not trial.scores:
            self.record.complete = False
            self._run(function, trial, settings)
        return trial

    def _refuse_strays(self) -> None:
        """A protocol asks for its old trials before any new one, unless its recipe has changed."""
        if self._unasked:
            raise ValueError(
                f"{self.path} comes from another recipe, and was left as is; name another folder"
            )

    def _run(self, function: Callable[..., Outcome], trial: Trial, given: dict[str, Any]) -> None:
        name = hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:12]
        scratch = self.path.with_name(f"{self.path.stem}-{name}.unfinished")
        run = {"checkpoint": scratch / "run", "seed": given["seed"], **self._options}
        self._say(", ".join(f"{key}={value}" for key, value in given.items()))
        trial.machine = machine()
        wall, cpu = time.monotonic(), time.process_time()
        try:
            with seeded(given["seed"]):  # fixes the first weights
                outcome = function(run, **{k: x for k, x in given.items() if k != "seed"})
            self._keep(outcome, trial)
        finally:  # an interrupted trial keeps its time, and its checkpoint
            trial.seconds = round(trial.seconds + time.monotonic() - wall, 1)
            trial.cpu_seconds = round(trial.cpu_seconds + time.process_time() - cpu, 1)
            self.record.write(self.path)
        shutil.rmtree(scratch, ignore_errors=True)
        self._say("    " + ", ".join(f"{key} {x:.4f}" for key, x in trial.scores.items()))

    def _keep(self, outcome: Outcome, trial: Trial) -> None:
        for name, encoder in outcome.weights.items():
            models.save(encoder, self.path.with_name(f"{name}.safetensors"))
        scores = outcome.scores.items()
        trial.curves = {name: [round(x, 5) for x in xs] for name, xs in outcome.curves.items()}
        trial.intervals = {name: round(x.ci95, 6) for name, x in scores if isinstance(x, Score)}
        trial.scores = {name: round(float(x), 6) for name, x in scores}

    def _say(self, line: str) -> None:
        if self.progress:
            code_page = sys.stdout.encoding or "utf-8"  # on Windows it may have no τ
            tqdm.write(line.encode(code_page, "backslashreplace").decode(code_page))

    def finish(self) -> Record:
        self._refuse_strays()
        self.record.complete = True
        self.record.write(self.path)
        return self.record
