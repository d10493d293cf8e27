"""Whole commands: start-up time, sweeps and training. `--beside FOLDER` also times another checkout of the project."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer
from measuring import median_seconds, show

from lightning_magnet.files.starter_files import HOME

app = typer.Typer()
Settings = Annotated[list[str] | None, typer.Argument(help="key=value words for every run.")]


def run(*words: object, checkout: Path | None = None) -> float:
    environment = os.environ | ({"PYTHONPATH": str(checkout.absolute())} if checkout else {})
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", *map(str, words)], check=True, capture_output=True, env=environment)
    return time.perf_counter() - started


def magnet(command: str, config: str, *settings: str, checkout: Path | None = None) -> float:
    """Time a command of this checkout or another, on its own config and in a fresh folder."""
    with tempfile.TemporaryDirectory() as folder:
        words = [command, (checkout or HOME) / config, f"output={folder}", *settings]
        return run("-m", "lightning_magnet.cli", *words, checkout=checkout)


def checkouts(beside: Path | None) -> dict[str, Path | None]:
    return {"this checkout": None} | ({"the other": beside.absolute()} if beside else {})


@app.command()
def start_up(repeats: int = 5) -> None:
    commands = {"import torch": ("-c", "import torch")}
    for name in ("search-and-rescue.csv", "plant-inspection.csv"):
        commands[name] = ("-m", "lightning_magnet.cli", "solve", HOME / "examples" / name)
    seconds = median_seconds(*(partial(run, *words) for words in commands.values()), repeats=repeats)
    rows = [{"command": name, "time (s)": each, "ratio": each / seconds[0]} for name, each in zip(commands, seconds)]
    show("Start to exit", rows)


@app.command()
def cold_start(beside: Path | None = None) -> None:
    """A user's first commands with an empty cache and with a full one, and then compiling everything."""
    commands = [
        "solve examples/scheduling.xlsx --output plan.xlsx --plot plan.html",
        "solve examples/search-and-rescue.csv --plot search.png",
        "simulate --generate arrivals:30x3 --plot day.html",
    ]
    rows = []
    for name, checkout in checkouts(beside).items():
        with tempfile.TemporaryDirectory() as full:
            for command in ("compile", *commands):
                with tempfile.TemporaryDirectory() as empty:
                    cold, cold_cpu = with_cache(full if command == "compile" else empty, command, checkout)
                warm, warm_cpu = with_cache(full, command, checkout)
                times = {"cold (s)": cold, "warm (s)": warm, "cold CPU (s)": cold_cpu, "warm CPU (s)": warm_cpu}
                rows.append({"code": name, "command": " ".join(command.split()[:2]), **times})
    show("Start to exit, with no kernel compiled and with all", rows, "cold-start")


def with_cache(cache: str, command: str, checkout: Path | None) -> tuple[float, float]:
    """A command's seconds on the wall clock, and of CPU time in all its processes."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        Path("examples").symlink_to(HOME / "examples")
        before = os.times()
        seconds = run("-m", "lightning_magnet.cli", *command.split(), checkout=checkout)
        after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


@app.command()
def sweep(settings: Settings = None, trials: int = 80, workers: int = 2, beside: Path | None = None) -> None:
    """sweeps/magnet.yaml. The random sampler gives every checkout the same trials, whatever their timing."""
    rows = []
    for name, checkout in checkouts(beside).items():
        magnet("label", "experiments/magnet-gprgnn.yaml", *settings or (), checkout=checkout)
        words = ["sampler=random", f"trials={trials}", f"workers={workers}", *(settings or ())]
        rows.append({"code": name, "time (s)": magnet("sweep", "sweeps/magnet.yaml", *words, checkout=checkout)})
    show(
        f"{trials} trials on {workers} workers",
        [row | {"ratio": row["time (s)"] / rows[0]["time (s)"]} for row in rows],
    )


@app.command()
def overhead(trials: int = 6, beside: Path | None = None) -> None:
    """What a trial costs beyond its training: the time from one trial's end to the next's, with one batch each."""
    rows = []
    for name, checkout in checkouts(beside).items():
        with tempfile.TemporaryDirectory() as folder:
            settings = [f"trials={trials}", "trainer.max_epochs=1", "trainer.limit_train_batches=1", "stop_early=false"]
            magnet("sweep", "sweeps/magnet.yaml", *settings, f"output={folder}", checkout=checkout)
            ends = [path.stat().st_mtime for path in sorted(Path(folder).glob("trials/*/model.json"))]
        rows.append({"code": name, "overhead per trial (s)": (ends[-1] - ends[0]) / (trials - 1)})
    show("A sweep's trial of one batch, with its validation and offline W&B", rows, "trial-overhead")


@app.command()
def magnet_plus(settings: Settings = None, size: int = 480, beside: Path | None = None) -> None:
    """Seconds per epoch, as the difference of a long and a short run, on kinds that every checkout has."""
    kinds = ["continuous", "discrete", "scarce", "low-probability", "correlated", "spatial"]
    words = [f"data.size={size}", f"data.problems={json.dumps(kinds)}", "data.split=[0.99,0.005,0.005]"]
    words += ["model.hidden_size=48", "model.depth=8", "data.batch_size=16", "start_from=null", "wandb.mode=disabled"]
    rows = []
    for name, checkout in checkouts(beside).items():
        train = partial(magnet, "train", "experiments/magnet-plus.yaml", *words, *settings or (), checkout=checkout)
        magnet("label", "experiments/magnet-plus.yaml", *words, checkout=checkout)
        rows.append({"code": name, "epoch (s)": (train("trainer.max_epochs=7") - train("trainer.max_epochs=1")) / 6})
    show("Training magnet-plus", [row | {"ratio": row["epoch (s)"] / rows[0]["epoch (s)"]} for row in rows])


if __name__ == "__main__":
    app()
