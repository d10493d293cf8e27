"""What the runner and its workers say to each other."""

from dataclasses import dataclass
from pathlib import Path

from lightning_magnet.core.settings import Settings

FAILURE_FILE, LOG_FILE = "failure.txt", "trial.log"


@dataclass(frozen=True)
class Job:
    settings: Settings  # a whole run config
    ranks: int
    refereed: bool  # whether to send the validations so far after each, and wait to hear whether to stop
    trained_in: Path | None


@dataclass(frozen=True)
class Ended:
    status: int
