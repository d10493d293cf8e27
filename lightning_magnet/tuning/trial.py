"""The program that runs one trial: `python -m lightning_magnet.tuning.trial FILE SOCKET PARENT`.

It knows nothing of Optuna. With several devices, Lightning starts this same program for each further
rank, so all ranks read the same config, and rank 0 alone asks the worker whether to go on.
"""

import json
import os
import signal
import socket
import sys
from pathlib import Path

from lightning_magnet.core.processes import follow_parent, importing

FAILURE_FILE = "failure.txt"


def main(config_file: Path, descriptor: int, parent: int) -> None:
    first = "LOCAL_RANK" not in os.environ
    # The worker gave this process a group of its own, which the other ranks share.
    follow_parent(parent if first else os.getppid(), lambda: os.killpg(0, signal.SIGKILL))
    try:
        with importing():
            from lightning_magnet.training.config import load_config
            from lightning_magnet.training.run import train

        channel = socket.socket(fileno=descriptor).makefile("rw") if first else None

        def ask_worker(history: list[dict[str, float]]) -> bool:
            assert channel is not None
            print(json.dumps(history), file=channel, flush=True)
            return bool(json.loads(channel.readline()))

        train(load_config(config_file), [ask_worker])
    except Exception as error:
        with (config_file.parent / FAILURE_FILE).open("a") as file:
            print(f"{type(error).__name__}: {' '.join(str(error).split())}", file=file)
        raise


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
