"""Ending a run, or putting it back in SLURM's queue, when it is told to."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import pytorch_lightning as pl
from pytorch_lightning.plugins.environments import SLURMEnvironment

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


@contextmanager
def requeueing(is_first_rank: bool) -> Iterator[None]:
    """Under SLURM, answer SIGUSR1 by asking for the job to be run again. It then goes on from its last epoch.

    Lightning's own handler, which gives way to this one, saves a checkpoint in mid-step. That does not resume to the
    same weights, and Lightning would later load it in place of the weights that are to be validated.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (SLURMEnvironment.detect() and is_main_thread and signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL):
        yield
        return
    signal.signal(signal.SIGUSR1, _requeue if is_first_rank else signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGUSR1, signal.SIG_DFL)


def _requeue(number: int, frame: FrameType | None) -> None:
    array, task = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    job = f"{array}_{task}" if array else os.environ.get("SLURM_JOB_ID", "")
    try:
        subprocess.run(["scontrol", "requeue", job], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        say(f"The job could not be requeued ({error}). The same command goes on from the last finished epoch.")
