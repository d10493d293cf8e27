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

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.plugins import is_in_this_process_only
from lightning_magnet.core.terminal import progress
from lightning_magnet.files.settings import flatten
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.tuning.jobs import FAILURE_FILE, Ended, Job
from lightning_magnet.tuning.resources import Share
from lightning_magnet.tuning.sharing import training_key

if TYPE_CHECKING:
    from lightning_magnet.training.run import Referee

_WATCH_SECONDS = 0.5


class TrainingFailed(Exception):
    """The message is the reason."""


class Stopped(Exception):
    """The runner is ending, and the training is left to be resumed."""


def in_this_process_only(config: RunConfig) -> list[str]:
    """The config's parts that were defined in the running script or notebook."""
    values = [value if isinstance(value, list) else [value] for value in flatten(config.model_dump()).values()]
    return [name for names in values for name in names if isinstance(name, str) and is_in_this_process_only(name)]


def require_importable(config: RunConfig) -> None:
    for name in in_this_process_only(config):
        raise InputError(f"{name} is needed in other processes. Move it to a module that they can import.")


class Worker:
    """Runs one training at a time, each in processes of its own that start from a warm one."""

    def __init__(self, share: Share, stopping: threading.Event) -> None:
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
        referee: "Referee | None" = None,
        trained_in: Path | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> Metrics:
        """The run's metrics. A process that is killed from outside gets one more try, from its last epoch.

        `watch` is called twice a second. If it or `referee` raises, the training is ended.
        """
        folder = RunFolder(config.output)
        failure = folder.path / FAILURE_FILE
        failure.unlink(missing_ok=True)
        settings = config.model_dump()
        if config.trainer["devices"] in ("auto", -1):
            settings["trainer"]["devices"] = self._share.devices
        for _ in range(2):
            status = self._run_once(Job(settings, self._share.devices, referee is not None, trained_in), referee, watch)
            if self._stopping.is_set():
                raise Stopped
            if failure.exists():
                raise TrainingFailed(failure.read_text().partition("\n")[0].removeprefix("InputError: "))
            if not status and (metrics := folder.metrics()) is not None:
                return metrics
        hint = ", as the system does when memory runs out" if status == -signal.SIGKILL else ""
        raise TrainingFailed(f"the process ended with status {status}{hint}")

    def _run_once(self, job: Job, referee: "Referee | None", watch: Callable[[], None]) -> int:
        if self._process.poll() is not None:
            self._channel.close()
            self._start()
        try:
            self._channel.send(job)
            while True:
                if not self._channel.poll(_WATCH_SECONDS):
                    watch()
                elif isinstance(message := self._channel.recv(), Ended):
                    return message.status
                else:
                    self._channel.send(referee is not None and referee(message))
        except (EOFError, ConnectionResetError, BrokenPipeError):
            return self._process.wait() or 1
        except BaseException:
            self.kill()
            raise


class Runner:
    """A context in which workers are warm. They begin to import as it is entered, and end when it is left."""

    def __init__(self, shares: Sequence[Share]) -> None:
        self._shares = shares
        self.stopping = threading.Event()
        self.workers: list[Worker] = []

    def __enter__(self) -> Self:
        if not hasattr(os, "fork"):
            raise InputError("sweeps, studies and several seeds need Linux or macOS. On Windows, use WSL.")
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
