"""The one runner of many trainings, for sweeps, studies and seeds. Each worker has devices of its own."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Self

from lightning_magnet.core.errors import InputError, Outage
from lightning_magnet.core.terminal import progress, say
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.tuning.workers import copies
from lightning_magnet.tuning.workers.jobs import Ended, Failure, Notice, TrainingJob
from lightning_magnet.tuning.workers.resources import MachineShare
from lightning_magnet.tuning.workers.sharing import training_key

if TYPE_CHECKING:
    from lightning_magnet.training.run import Pruner

_WATCH_SECONDS = 0.5


class TrainingFailed(Exception):
    """The message is the reason.

    Attributes:
        failure: The error behind it, unless the process ended without one.
    """

    def __init__(self, reason: str, failure: Failure | None = None) -> None:
        super().__init__(reason)
        self.failure = failure


class Stopped(Exception):
    """The runner is ending, and the training is left to be resumed."""


class Worker:
    """Runs one training at a time, each in processes of its own."""

    def __init__(self, share: MachineShare, stopping: threading.Event) -> None:
        self._share, self._stopping = share, stopping
        self._guard = threading.Lock()
        self._start()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        # The worker must find users' modules wherever this process does.
        path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with self._guard, theirs:
            if self._stopping.is_set():
                raise Stopped
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=self._share.environment | {"PYTHONPATH": path},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._channel = Connection(ours.detach())

    def kill(self) -> None:
        """A training that is running follows at once."""
        with self._guard:
            self._process.kill()
            self._process.wait()

    def run(
        self,
        config: RunConfig,
        pruner: "Pruner | None" = None,
        trained_in: Path | None = None,
        watch: Callable[[], None] = lambda: None,
        objects: bytes | None = None,
    ) -> Metrics:
        """The run's metrics. A process that is killed from outside gets one more try, from its last epoch.

        `watch` is called twice a second. If it or `pruner` raises, the training is ended.
        `objects` are those of `copies.pack`, by default the config's own.

        Raises:
            TrainingFailed: If this training cannot be finished.
            Outage: If no training could be, as on a full disk.
        """
        settings = config.model_dump()
        if config.trainer["devices"] in ("auto", -1):
            settings["trainer"]["devices"] = self._share.devices
        job = TrainingJob(settings, self._share.devices, pruner is not None, trained_in, objects or copies.pack(config))
        for _ in range(2):
            ended = self._run_once(job, pruner, watch)
            if self._stopping.is_set():
                raise Stopped
            if (failure := ended.failure) is not None:
                if failure.is_outage:
                    reason = failure.reason.rstrip(".")
                    raise Outage(f"{config.output} was stopped: {reason}. Mend that, and the same command goes on.")
                reason = failure.reason if failure.kind == "InputError" else f"{failure.kind}: {failure.reason}"
                raise TrainingFailed(reason, failure)
            if not ended.status and (metrics := RunFolder(config.output).metrics()) is not None:
                return metrics
        hint = ", as the system does when memory runs out" if ended.status == -signal.SIGKILL else ""
        raise TrainingFailed(f"the process ended with status {ended.status}{hint}")

    def _run_once(self, job: TrainingJob, pruner: "Pruner | None", watch: Callable[[], None]) -> Ended:
        if self._process.poll() is not None:
            self._channel.close()
            self._start()
        try:
            self._channel.send(job)
            while True:
                if not self._channel.poll(_WATCH_SECONDS):
                    watch()
                elif isinstance(message := self._channel.recv(), Ended):
                    return message
                elif isinstance(message, Notice):
                    say(f"{job.settings['output']}: {message.text}")
                else:
                    self._channel.send(pruner is not None and pruner(message))
        except (EOFError, ConnectionResetError, BrokenPipeError):
            return Ended(self._process.wait() or 1)
        except BaseException:
            self.kill()
            raise


class Runner:
    """A context in which workers are warm. They begin to import as it is entered, and end when it is left."""

    def __init__(self, shares: Sequence[MachineShare]) -> None:
        self._shares = shares
        self.stopping = threading.Event()
        self.workers: list[Worker] = []

    def __enter__(self) -> Self:
        if not hasattr(os, "fork"):
            raise InputError("training in other processes needs Linux or macOS. On Windows, use WSL.")
        self.workers = [Worker(share, self.stopping) for share in self._shares]
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        self.stopping.set()
        for worker in self.workers:
            worker.kill()

    def on_each_worker(self, work: Callable[[Worker], None]) -> None:
        """Call `work` on a thread for each worker. If one raises, or on Ctrl-C, all are stopped."""
        with ThreadPoolExecutor(len(self.workers)) as pool:
            try:
                for done in wait([pool.submit(work, each) for each in self.workers], return_when=FIRST_EXCEPTION).done:
                    done.result()
            except BaseException:
                self._stop()
                raise

    def run_all(self, what: str, configs: Iterable[RunConfig]) -> None:
        """Finish every run. Those that differ only at inference share one training."""
        groups: dict[str, list[RunConfig]] = {}
        for config in {config.output: config for config in configs}.values():
            groups.setdefault(training_key(config), []).append(config)
        waiting: SimpleQueue[list[RunConfig]] = SimpleQueue()
        for group in groups.values():
            waiting.put(group)

        def work(worker: Worker) -> None:
            while not self.stopping.is_set():
                try:
                    group = waiting.get_nowait()
                except Empty:
                    return
                for config in group:
                    try:
                        worker.run(config, trained_in=None if config is group[0] else Path(group[0].output))
                    except TrainingFailed as error:
                        raise InputError(f"the run in {config.output} failed: {error}") from None
                    advance()

        with progress(what, sum(map(len, groups.values()))) as advance:
            self.on_each_worker(work)
