"""Whole commands: start-up time, and how a sweep scales with its workers."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import typer
from measuring import median_seconds, show

from lightning_magnet.files.starter_files import HOME

app = typer.Typer()
MAGNET = Path(sys.executable).with_name("magnet")


def run(*words: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    return time.perf_counter() - started


@app.command()
def start_up() -> None:
    commands = {"import torch": (sys.executable, "-c", "import torch")}
    commands |= {
        name: (MAGNET, "solve", HOME / "examples" / name) for name in ("search-and-rescue.csv", "plant-inspection.csv")
    }
    seconds = median_seconds(*(partial(run, *words) for words in commands.values()))
    show(
        "Start to exit",
        [{"command": name, "time (s)": each, "ratio": each / seconds[0]} for name, each in zip(commands, seconds)],
    )


@app.command()
def workers(trials: int = 20) -> None:
    """The same trials with one worker and with two. A trial of one batch shows what each costs beyond its training."""
    run(MAGNET, "label", HOME / "experiments" / "magnet-gprgnn.yaml")

    def sweep(*settings: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return run(
                MAGNET,
                "sweep",
                HOME / "sweeps" / "magnet.yaml",
                f"output={folder}",
                "sampler=random",
                "stop_early=false",
                *settings,
            )

    one, two = (sweep(f"trials={trials}", f"workers={count}") for count in (1, 2))
    few, more = (sweep(f"trials={count}", "trainer.max_epochs=1", "trainer.limit_train_batches=1") for count in (1, 3))
    row = {
        "one worker (s)": one,
        "two workers (s)": two,
        "speed-up": one / two,
        "overhead per trial (s)": (more - few) / 2,
    }
    show(f"A sweep of {trials} trials", [row])


if __name__ == "__main__":
    app()
