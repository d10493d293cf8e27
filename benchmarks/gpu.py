"""A GPU against the CPU of its own machine, on the wall clock. benchmarks/gpu.mk runs it."""

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Annotated, Any
from unittest.mock import patch

import pytorch_lightning as pl
import torch
import typer
from measuring import median_seconds, problems, show

import lightning_magnet as lm
from lightning_magnet.files.starter_files import HOME
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.learning.constructive.own_rollouts import OwnRollouts
from lightning_magnet.training.config import RunConfig, load_config
from lightning_magnet.training.modules import build_data, build_module
from lightning_magnet.training.trainer import build_trainer, quiet_libraries

app = typer.Typer()
EXPERIMENTS = [
    *("magnet-gprgnn", "magnet-fagcn", "dot-gprgnn", "concat-gprgnn", "glan", "magnet-plus"),
    *("schedulenet", "schedulenet-plus", "dispatcher", "pricer", "attention", "attention-ppo"),
]
_WARM_UP = 2  # steps
_LARGER = 16  # times an experiment's batch


class Laps(pl.Callback):
    """The seconds of each step after the warm-up, with its wait for a batch and for the device."""

    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, trainer: pl.Trainer, module: pl.LightningModule, *_: object) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        self.ends.append(time.perf_counter())

    def seconds(self, steps: int) -> list[float]:
        ends = self.ends[_WARM_UP - 1 : _WARM_UP + steps]
        return [end - begin for begin, end in pairwise(ends)]


def config_of(experiment: str, device: str, *settings: str) -> RunConfig:
    alone = [f"trainer.accelerator={device}", "trainer.devices=1", "trainer.strategy=auto"]
    return load_config(HOME / "experiments" / f"{experiment}.yaml", [*alone, *settings])


def fit(config: RunConfig, steps: int, laps: Laps) -> None:
    """So many steps after the warm-up, under the Trainer of a run."""
    size = (_WARM_UP + steps + 1) * config.data.batch_size + 2
    solver = "greedy" if config.family == "assignment" else "dispatch"
    data = {"size": size, "split": [1 - 2 / size, 1 / size, 1 / size], "solver": solver, "time_limit": None}
    torch.use_deterministic_algorithms(False)  # a Trainer on a GPU leaves it on
    with tempfile.TemporaryDirectory() as folder, quiet_libraries():
        config = config.updated({"data": data, "trainer.max_steps": _WARM_UP + steps, "output": folder})
        build_trainer(config, [laps], [], is_watched=False).fit(build_module(config), build_data(config))


@app.command()
def steps(experiments: Annotated[list[str] | None, typer.Argument()] = None, steps: int = 3) -> None:
    """A training step of each experiment, with its own batch and with a larger one."""
    rows = []
    for experiment in experiments or EXPERIMENTS:
        own = config_of(experiment, "cpu").data.batch_size
        row: dict[str, object] = {"experiment": experiment, "batch": own}
        for name, size in (("", own), (f", {_LARGER} times the batch", _LARGER * own)):
            for title, device in (("CPU", "cpu"), ("GPU", "cuda")):
                fit(config_of(experiment, device, f"data.batch_size={size}"), steps, laps := Laps())
                row[f"{title}{name} (ms)"] = 1000 * statistics.median(laps.seconds(steps))
        rows.append(row)
    show("A training step", rows, "gpu-steps")


class Parts(Laps):
    """Also the seconds that those steps spend in some functions."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.spent: Counter[str] = Counter()

    def timing(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: object) -> object:
            began = time.perf_counter()
            result = function(*arguments)
            if _WARM_UP <= len(self.ends) < _WARM_UP + self.steps:
                self.spent[name] += time.perf_counter() - began
            return result

        return timed


class Profiled(Laps):
    """Records what the GPU does after the warm-up. That slows the host, so its laps say nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])

    def on_train_batch_end(self, *arguments: Any) -> None:
        super().on_train_batch_end(*arguments)
        if len(self.ends) == _WARM_UP:
            self.profile.start()

    def on_train_end(self, *_: object) -> None:
        self.profile.stop()

    @property
    def busy_seconds(self) -> float:
        events = self.profile.profiler.kineto_results.events()
        return sum(each.duration_ns() for each in events if each.device_type().name == "CUDA") / 1e9


def large_row(title: str, config: RunConfig, steps: int) -> dict[str, object]:
    parts, on_gpu = Parts(steps), config.trainer["accelerator"] == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    with (
        patch.object(ScheduleBatch, "step", parts.timing("environment", ScheduleBatch.step)),
        patch.object(OwnRollouts, "play", parts.timing("rollout", OwnRollouts.play)),
    ):
        fit(config, steps, parts)
    whole = sum(parts.seconds(steps))
    row: dict[str, object] = {
        "trained on": title,
        "step (s)": whole / steps,
        "schedules/s": round(steps * config.data.batch_size * config.model.samples / whole),
        "rollout (%)": 100 * parts.spent["rollout"] / whole,
        "environment (%)": 100 * parts.spent["environment"] / whole,
    }
    if on_gpu:
        row["memory (GB)"] = torch.cuda.max_memory_allocated() / 1e9
        fit(config, steps, profiled := Profiled())  # the same batches again
        row["GPU idle (%)"] = 100 * (1 - profiled.busy_seconds / whole)
    return row


@app.command()
def large(settings: Annotated[list[str] | None, typer.Argument()] = None, steps: int = 3) -> None:
    """One rank of experiments/gpus/attention.yaml."""
    eighth = ["data.batch_size=8", "model.gradient_batch=2048"]
    variants = {
        "GPU": ("cuda", []),
        "GPU, deterministic=false": ("cuda", ["trainer.deterministic=false"]),
        "GPU, precision=32": ("cuda", ["trainer.precision=32"]),
        "GPU, an eighth of the batch": ("cuda", eighth),
        "CPU, an eighth of the batch": ("cpu", [*eighth, "trainer.precision=32"]),
    }
    rows = [
        large_row(title, config_of("gpus/attention", device, *settings or (), *own), steps)
        for title, (device, own) in variants.items()
    ]
    show("One rank of the config for eight GPUs", rows, "gpu-large")


@app.command()
def solving(repeats: int = 3) -> None:
    """`lm.solve_many` with the shipped models, and with `attention` as it is sized for GPUs, untrained."""
    attention = build_module(config_of("gpus/attention", "cpu")).model.eval()
    cases = [
        ("magnet-plus", "continuous", (10, 10), 1, 1),
        ("magnet-plus", "continuous", (10, 10), 256, 1),
        ("magnet-plus", "continuous", (200, 200), 1, 1),
        ("schedulenet-plus", "standard", (50, 5), 1, 1),
        ("schedulenet-plus", "standard", (50, 5), 16, 64),
        ("attention", "tours", (50, 5), 1, 1),
        ("attention", "tours", (50, 5), 16, 64),
    ]
    models = {"attention": {"cpu": attention, "cuda": attention.with_settings().cuda()}}
    rows = []
    for name, kind, shape, count, samples in cases:
        solve = partial(lm.solve_many, problems(kind, shape, count), "learned", samples=samples)
        jobs = [partial(solve, model=models.get(name, {}).get(device), device=device) for device in ("cpu", "cuda")]
        on_cpu, on_gpu = median_seconds(*jobs, repeats=repeats)
        cpu_total, gpu_total = (sum(result.objective or 0.0 for result in job()) for job in jobs)
        row = {"model": name, "problems": "{} of {}:{}x{}".format(count, kind, *shape), "samples": samples}
        times = {"CPU (ms)": 1000 * on_cpu, "GPU (ms)": 1000 * on_gpu}
        rows.append(row | times | {"objectives differ by (%)": 100 * abs(gpu_total / cpu_total - 1)})
    show("Solving", rows, "gpu-solving")


if __name__ == "__main__":
    app()
