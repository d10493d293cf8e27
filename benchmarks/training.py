"""Where a training step's time goes, and how many problems a second each family trains on."""

import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import pytorch_lightning as pl
import torch
import typer
from measuring import show

from lightning_magnet.files.starter_files import HOME
from lightning_magnet.learning.devices import device_named
from lightning_magnet.training.config import load_config
from lightning_magnet.training.modules import build_data, build_module
from lightning_magnet.training.trainer import quiet_libraries

app = typer.Typer()
ASSIGNMENT_MODELS = [
    *(
        f"{model}-{backbone}"
        for model in ("magnet", "dot", "concat")
        for backbone in ("gcn", "gcnii", "fagcn", "gprgnn")
    ),
    "glan",
    "magnet-plus",
]


class Stopwatch(pl.Callback):
    """Splits each step into the network (forward, loss, backward and optimiser) and everything else.

    Of a loss that rolls out plans, only the scorer's own passes count as the network.
    """

    def __init__(self, on_one_core: bool) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.marks: dict[str, float] = {}
        self.forward = 0.0  # in this step so far
        self.on_one_core = on_one_core  # where CPU time leaves out whatever else the machine is doing

    def mark(self, name: str) -> None:
        self.marks[name] = time.thread_time() if self.on_one_core else time.perf_counter()

    def setup(self, trainer: pl.Trainer, module: pl.LightningModule, stage: str) -> None:
        network = module.model.scorer if module.loss.samples_plans else module.loss
        network.register_forward_pre_hook(lambda *_: self.mark("forward"))
        network.register_forward_hook(self.add_forward)

    def add_forward(self, *_: object) -> None:
        self.mark("forward done")
        self.forward += self.marks["forward done"] - self.marks["forward"]

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        trainer.optimizers[0].register_step_post_hook(lambda *_: self.mark("stepped"))

    def on_train_batch_start(self, *_: object) -> None:
        self.mark("begun")
        self.forward = 0.0

    def on_before_zero_grad(self, *_: object) -> None:
        self.mark("logged")

    def on_train_batch_end(self, trainer: pl.Trainer, module: pl.LightningModule, *rest: object) -> None:
        before, marks = self.marks.get("ended"), self.marks
        self.mark("ended")
        if before is not None and rest[-1] and trainer.current_epoch:  # not an epoch's first step, nor the first epoch
            self.seconds["step"].append(marks["ended"] - before)
            self.seconds["loading"].append(marks["begun"] - before)
            self.seconds["network"].append(self.forward + marks["stepped"] - marks["logged"])


def timed(experiment: str, steps: int, *settings: str) -> tuple[dict[str, float], int]:
    """The median seconds of each part of a step, and the batch size."""
    config = load_config(HOME / "experiments" / f"{experiment}.yaml", settings)
    size = (steps + 1) * config.data.batch_size + 2
    solver = "search" if config.family == "assignment" else "dispatch"
    config = config.updated({"data": {"size": size, "split": [1 - 2 / size, 1 / size, 1 / size], "solver": solver}})
    config = config.updated({"data.time_limit": None})
    alone = torch.get_num_threads() == 1 and not config.data.num_workers
    stopwatch = Stopwatch(alone and device_named(None).type == "cpu")
    with quiet_libraries():
        pl.Trainer(
            max_epochs=3,
            accelerator=device_named(None).type,
            devices=1,
            gradient_clip_val=config.trainer.get("gradient_clip_val"),
            limit_val_batches=0,
            callbacks=[stopwatch],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(build_module(config), build_data(config))
    return {part: statistics.median(times) for part, times in stopwatch.seconds.items()}, config.data.batch_size


@app.command()
def step(models: Annotated[list[str] | None, typer.Argument()] = None, steps: int = 20, batch_size: int = 0) -> None:
    """The share of a step that is spent outside the network, with no DataLoader workers to hide it."""
    rows = []
    for model in models or ASSIGNMENT_MODELS:
        seconds, size = timed(model, steps, *([f"data.batch_size={batch_size}"] if batch_size else []))
        rows.append(
            {
                "model": model,
                "batch": size,
                "step (ms)": 1000 * seconds["step"],
                "loading a batch (%)": 100 * seconds["loading"] / seconds["step"],
                "all outside the network (%)": 100 * (1 - seconds["network"] / seconds["step"]),
            }
        )
    show("A training step", rows, "training-step")


@app.command()
def batch_size(sizes: Annotated[list[int] | None, typer.Argument()] = None, steps: int = 5, workers: int = 0) -> None:
    """Problems per second, on the GPU if there is one."""
    rows = []
    for model in ("magnet-gprgnn", "magnet-plus", "schedulenet-plus"):
        row: dict[str, object] = {"model": model}
        for size in sizes or (4, 16, 64):
            seconds, _ = timed(model, steps, f"data.batch_size={size}", f"data.num_workers={workers}")
            row[f"batch of {size}"] = size / seconds["step"]
        rows.append(row)
    show(f"Problems per second on {device_named(None)}", rows, "batch-size")


@app.command()
def rl4co(python: Path, jobs: int = 10, operations: int = 5, machines: int = 5, steps: int = 2) -> None:
    """Training decisions per CPU second on flexible job shops. `python` is that of an environment with RL4CO."""
    torch.set_num_threads(1)
    tasks, problems, samples = jobs * operations, 8, 8
    settings = [f"data.problems=[flexible-job-shop:{tasks}x{machines}]", f"data.batch_size={problems}"]
    rates = {}
    for batch in (problems * samples, 4 * problems * samples):
        arguments = map(str, (jobs, operations, machines, batch, steps))
        command = [python, Path(__file__).with_name("rl4co_peer.py"), *arguments]
        rates[f"L2D, {batch} at a time"] = float(
            subprocess.run(command, capture_output=True, check=True).stdout.split()[-1]
        )
    for name, width in (("ours, as shipped", []), ("ours, at width 64", ["model.hidden_size=64", "model.heads=4"])):
        seconds, _ = timed("schedulenet-plus", steps, *settings, f"model.samples={samples}", *width)
        rates[name] = problems * samples * tasks / seconds["step"]
    rows = [
        {"trainer": name, "decisions/s": rate, "ours over it": rates["ours, as shipped"] / rate}
        for name, rate in rates.items()
    ]
    show(f"Flexible job shops of {tasks} operations on {machines} machines", rows)


if __name__ == "__main__":
    app()
