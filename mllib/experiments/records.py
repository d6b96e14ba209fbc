"""What a protocol leaves behind: one small JSON file."""

import json
import platform
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cpuinfo
import torch

from .. import checks
from .._fast.when import has_bfloat16
from ..files import atomically
from ..runtime import pick_device

FORMAT, VERSION = "near-and-far record", 1
SHIPPED = Path(__file__).parent / "shipped"


@dataclass
class Trial:
    """One training run.

    Args:
        settings: Everything that was passed to it, the seed included.
        scores: Its results by name. Accuracies are fractions.
        intervals: For a score that is a mean over test trials, the half-width of its 95% interval.
        curves: Numbers that were followed during training, at even steps.
        seconds: How long it took by the clock, with its evaluation.
        cpu_seconds: The processor time that it used, summed over threads.
        machine: The hardware and the versions of the software.
    """

    settings: dict[str, Any]
    scores: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    seconds: float = 0
    cpu_seconds: float = 0
    machine: dict[str, str] = field(default_factory=dict)


@dataclass(repr=False)
class Record:
    """The trials of one protocol. Until it is ``complete``, the last may have no scores yet."""

    protocol: str
    trials: list[Trial] = field(default_factory=list)
    complete: bool = False

    def where(self, **settings: Any) -> list[Trial]:
        """Return the finished trials that have these settings."""
        return [t for t in self.trials if t.scores and settings.items() <= t.settings.items()]

    @property
    def minutes(self) -> float:
        """The time it took, less any that the processor spent on other programs."""
        return sum(min(trial.seconds, trial.cpu_seconds) for trial in self.trials) / 60

    def __repr__(self) -> str:
        state = "complete" if self.complete else "unfinished"
        return f"Record({self.protocol!r}, {len(self.where())} trials, {state})"

    def write(self, path: Path) -> None:
        """Store the record as JSON. An interruption leaves the earlier file whole."""
        header = {"format": FORMAT, "version": VERSION, "protocol": self.protocol}
        head = json.dumps({**header, "complete": self.complete}).removesuffix("}")
        trials = ",\n".join(json.dumps(asdict(trial)) for trial in self.trials)  # one to a line
        with atomically(path) as draft:
            draft.write_text(f'{head}, "trials": [\n{trials}\n]}}\n', "utf-8")

    @classmethod
    def read(cls, path: str | Path) -> "Record":
        """Open a record that ``mllib reproduce`` wrote."""
        try:
            saved = json.loads(Path(path).expanduser().read_bytes())
            checks.header(path, saved, FORMAT, VERSION)
            trials = [Trial(**trial) for trial in saved["trials"]]
            return cls(saved["protocol"], trials, saved["complete"])
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged ({error}); it was left as is") from None


@cache
def _processor() -> str:
    return cpuinfo.get_cpu_info().get("brand_raw", platform.machine())


def machine() -> dict[str, str]:
    """Describe the hardware and software that training would use now."""
    device, threads = pick_device(), torch.get_num_threads()
    hardware = f"{_processor()}, {threads} thread{'s' * (threads > 1)}"
    if device.type == "cpu" and has_bfloat16():
        hardware += ", with bfloat16"
    if device.type != "cpu":
        hardware += f", {torch.cuda.get_device_name(device) if device.type == 'cuda' else device}"
    software = {name: version(name) for name in ("torch", "near-and-far")}
    return {"hardware": hardware, "python": platform.python_version(), **software}
