"""Ending a run when it is told to."""

import os
import signal
import threading
from types import FrameType

import pytorch_lightning as pl

from lightning_magnet.core.processes import follow_parent
from lightning_magnet.core.terminal import say


def _terminate(number: int, frame: FrameType | None) -> None:
    say("Training was terminated. The same command goes on from the last finished epoch.")
    raise SystemExit(128 + number)


class EndOnSigterm(pl.Callback):
    """Lightning's own handler exits with 0, and on several ranks it waits for the others, which can hang.

    Checkpoints are written in one step, so nothing is lost by ending at once.
    """

    def setup(self, trainer: pl.Trainer, pl_module: pl.LightningModule, stage: str) -> None:
        if trainer.local_rank > 0 and stage == "fit":
            follow_parent(os.getppid())

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Lightning has set its handler by now, and puts the earlier one back when it is done.
        if threading.current_thread() is threading.main_thread():
            # A rank that is waiting for the others runs no Python, so there the system must end it.
            signal.signal(signal.SIGTERM, signal.SIG_DFL if trainer.world_size > 1 else _terminate)

    on_sanity_check_start = on_train_start
