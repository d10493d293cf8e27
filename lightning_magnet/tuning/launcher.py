"""Running a config in a process of its own, which takes all its ranks with it when it ends."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from lightning_magnet.training.config import RunConfig, write_config
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.trainer import EpochListener
from lightning_magnet.tuning import trial


class TrialFailed(Exception):
    """The message is the reason."""


class Stopped(Exception):
    """The sweep is ending, and the trial is left to be resumed."""


class Launcher:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._guard = threading.Lock()
        self._running: set[int] = set()

    def stop(self) -> None:
        with self._guard:
            self.stopping.set()
            for group in self._running:
                _kill(group)

    def run(self, config: RunConfig, environment: dict[str, str], listener: EpochListener) -> dict[str, Any]:
        """The run's metrics. A process that is killed from outside gets one more try, from its last epoch."""
        folder = RunFolder(config.output)
        failure = folder.path / trial.FAILURE_FILE
        failure.unlink(missing_ok=True)
        write_config(folder.path / "trial.yaml", config)
        for _ in range(2):
            code = self._run_once(folder.path, environment, listener)
            if self.stopping.is_set():
                raise Stopped
            # Lightning exits with 0 on SIGTERM, so only the metrics prove that the run finished.
            if (metrics := folder.metrics()) is not None:
                return metrics
            if failure.exists():
                raise TrialFailed(failure.read_text().partition("\n")[0])
        hint = ", as the system does when memory runs out" if code == -signal.SIGKILL else ""
        raise TrialFailed(f"the process ended with status {code}{hint}")

    def _run_once(self, folder: Path, environment: dict[str, str], listener: EpochListener) -> int:
        ours, theirs = socket.socketpair()
        command = [
            sys.executable,
            "-P",
            "-m",
            trial.__name__,
            str(folder / "trial.yaml"),
            str(theirs.fileno()),
            str(os.getpid()),
        ]
        with ours, ours.makefile("r") as channel:
            with theirs, (folder / "trial.log").open("a") as log, self._guard:
                if self.stopping.is_set():
                    raise Stopped
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment,
                    pass_fds=[theirs.fileno()], start_new_session=True,
                )  # fmt: skip
                self._running.add(process.pid)
            try:
                with suppress(ConnectionError):
                    for line in channel:
                        if line.endswith("\n"):
                            ours.sendall(json.dumps(bool(listener(json.loads(line)))).encode() + b"\n")
                return process.wait()
            finally:
                with self._guard:
                    _kill(process.pid)
                    self._running.remove(process.pid)
                process.wait()


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
