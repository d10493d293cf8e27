"""The process that trainings start from. It forks for each rank of each, so that a training can crash alone.

Neither CUDA nor a pool of threads survives a fork, and importing PyG or a user's plug-in can start CUDA. So a worker
that has GPUs imports neither, nor torch, and each of its ranks imports for itself. A worker that can see no GPU
imports everything once, and its trainings start in milliseconds. It knows nothing of Optuna.
"""

import os
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from lightning_magnet.core.errors import Outage
from lightning_magnet.core.processes import available_cores, follow_parent, importing
from lightning_magnet.tuning.workers.jobs import LOG_FILE, Ended, Failure, Notice, TrainingJob

_POLL_SECONDS = 0.005
_PATIENCE = 60.0  # seconds, for a process whose worker has lost its trial to be ended


def serve(channel: Connection) -> None:
    has_gpus = bool(os.environ["CUDA_VISIBLE_DEVICES"])
    if not has_gpus:
        with importing():
            from lightning_magnet.tuning.workers import warm_up

            warm_up.prepare()
    with suppress(EOFError, ConnectionError):
        while True:
            job = channel.recv()
            if not isinstance(job, TrainingJob):  # a late answer to a training that has died
                continue
            if not has_gpus:
                with importing():
                    warm_up.prepare_for(job.settings)
            channel.send(_run(job, channel))


def _run(job: TrainingJob, channel: Connection) -> Ended:
    port = _free_port() if job.ranks > 1 else 0
    worker, ranks = os.getpid(), list[int]()
    # A failure comes by a pipe, since the disk may be what has failed.
    reader, writer = Pipe(duplex=False)
    with reader, writer:
        for rank in range(job.ranks):
            if not (child := os.fork()):
                status = 1
                try:
                    status = _as_rank(job, rank, port, worker, channel, writer)
                finally:
                    os._exit(status)
            ranks.append(child)
        status = _wait_for(ranks)
        failures: list[Failure] = []
        while reader.poll():
            failures.append(reader.recv())
    # The first to fail takes the others with it.
    return Ended(status, max(failures, key=lambda failure: failure.is_outage, default=None))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait_for(ranks: list[int]) -> int:
    """The exit status of the first rank that fails, or else 0. None is left running."""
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


def _as_rank(job: TrainingJob, rank: int, port: int, worker: int, channel: Connection, failures: Connection) -> int:
    folder = Path(job.settings["output"])
    try:
        os.setsid()
        follow_parent(worker, lambda: os.killpg(0, signal.SIGKILL))
        _write_output_to(folder / LOG_FILE)
        if job.ranks > 1:  # Lightning then takes its ranks as already started
            os.environ |= {"LOCAL_RANK": str(rank), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
        _train(job, channel)
    except Exception as error:
        failures.send(Failure.of(error))
        traceback.print_exc()
        return 1
    except BaseException:  # a signal, after which the run is tried again
        return 128 + signal.SIGTERM
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def _write_output_to(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
    except OSError as error:
        raise Outage(error.errno, f"cannot be written ({error.strerror})", str(path)) from None


def _train(job: TrainingJob, channel: Connection) -> None:
    with importing():
        import torch

        from lightning_magnet.training.config import RunConfig
        from lightning_magnet.training.run import Extras, Training
        from lightning_magnet.tuning.workers import copies

    def ask(validations: list[dict[str, float]]) -> bool:
        channel.send(validations)
        return bool(channel.recv())

    torch.set_num_threads(available_cores())
    callbacks, loggers = copies.unpack(job.objects)
    extras = Extras(
        callbacks,
        loggers,
        pruner=ask if job.prunable else None,
        trained_in=job.trained_in,
        patience=_PATIENCE,
        notify=lambda text: channel.send(Notice(text)),
        in_worker=True,
    )
    Training(RunConfig.of(job.settings), extras).run()
