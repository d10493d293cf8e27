"""What the runner and its workers say to each other."""

import errno
from dataclasses import dataclass
from pathlib import Path

from lightning_magnet.core.errors import Outage
from lightning_magnet.core.settings import Settings

LOG_FILE = "trial.log"
_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.ESTALE, errno.ENOLCK)
_LONGEST_REASON = 900  # characters, so that a failure fits into one write to a pipe


@dataclass(frozen=True)
class TrainingJob:
    settings: Settings  # a whole run config
    ranks: int
    prunable: bool  # whether to send the validations so far after each, and wait to hear whether to stop
    trained_in: Path | None
    objects: bytes  # as `copies.pack` gives them


@dataclass(frozen=True)
class Notice:
    """A line for the user, who does not see a training's log."""

    text: str


@dataclass(frozen=True)
class Failure:
    """The error that ended a rank."""

    kind: str  # the name of its class
    reason: str
    is_outage: bool  # whether any other training would have met it too

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        cause: BaseException | None = error
        while cause is not None and not _is_outage(cause):
            cause = cause.__cause__ or cause.__context__
        named = cause or error
        text = f"{named.filename}: {named.strerror}" if isinstance(named, OSError) and named.filename else str(named)
        return cls(type(named).__name__, " ".join(text.split())[:_LONGEST_REASON], cause is not None)


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, Outage) or (isinstance(error, OSError) and error.errno in _OF_THE_MACHINE)


@dataclass(frozen=True)
class Ended:
    status: int
    failure: Failure | None = None
