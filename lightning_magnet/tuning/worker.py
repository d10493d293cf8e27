"""The process that trainings start from.

It imports the libraries once, and forks a copy of itself for each rank of each training. So a training starts in
milliseconds, and can still crash or be killed alone. It never touches a GPU and never starts a pool of threads,
neither of which would survive a fork. It knows nothing of Optuna.
"""

import os
import signal
import sys
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port

from lightning_magnet.core.processes import available_cores, follow_parent, importing
from lightning_magnet.learning.callbacks import Validation
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.run import Extras, Training
from lightning_magnet.tuning import warm_up
from lightning_magnet.tuning.jobs import FAILURE_FILE, LOG_FILE, Ended, Job

_POLL_SECONDS = 0.005
_PATIENCE = 60.0  # seconds, for a process whose worker has lost its trial to be ended


def serve(channel: Connection) -> None:
    torch.set_num_threads(1)
    with suppress(EOFError, ConnectionError):
        while True:
            job = channel.recv()
            if isinstance(job, Job):  # and not a late answer to a training that has died
                with importing():
                    warm_up.prepare_for(job.settings)
                channel.send(Ended(_run(job, channel)))


def _run(job: Job, channel: Connection) -> int:
    """The exit status of the first rank that fails, or else 0."""
    port = find_free_network_port() if job.ranks > 1 else 0
    worker, ranks = os.getpid(), list[int]()
    for rank in range(job.ranks):
        if not (child := os.fork()):
            os._exit(_as_rank(job, rank, port, worker, channel))
        ranks.append(child)
    running, status = set(ranks), 0
    while running and not status:
        time.sleep(_POLL_SECONDS)
        for child in list(running):
            ended, how = os.waitpid(child, os.WNOHANG)
            if ended:
                running.remove(child)
                status = status or os.waitstatus_to_exitcode(how)
    for child in ranks:  # with whatever it started, such as DataLoader workers
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
    for child in running:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return status


def _as_rank(job: Job, rank: int, port: int, worker: int, channel: Connection) -> int:
    folder = Path(job.settings["output"])
    try:
        os.setsid()
        follow_parent(worker, lambda: os.killpg(0, signal.SIGKILL))
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / LOG_FILE).open("a") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        if job.ranks > 1:  # Lightning then takes its ranks as already started
            os.environ |= {"LOCAL_RANK": str(rank), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
        torch.set_num_threads(available_cores())
        _train(job, channel)
    except Exception as error:
        traceback.print_exc()
        with (folder / FAILURE_FILE).open("a") as file:
            print(f"{type(error).__name__}: {' '.join(str(error).split())}", file=file)
        return 1
    except BaseException:  # a signal, after which the run is tried again
        return 128 + signal.SIGTERM
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def _train(job: Job, channel: Connection) -> None:
    def ask(validations: list[Validation]) -> bool:
        channel.send(validations)
        return bool(channel.recv())

    extras = Extras(referee=ask if job.refereed else None, trained_in=job.trained_in, patience=_PATIENCE)
    Training(RunConfig.of(job.settings), extras).run()
