"""The environments and `attention` beside RL4CO, on one thread and in CPU time. benchmarks/attention.mk runs it."""

import subprocess
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import race_problems
import torch
import typer
import yaml
from measuring import show

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.scheduling.envs.batch import ScheduleBatch

app = typer.Typer()
EXPERIMENT = Path(__file__).parents[1] / "experiments" / "attention.yaml"
TITLES = {"tours": "tours:20x3", "shop": "flexible job shop, 50x5"}
_AUTO_SECONDS = {"tours": 0.1, "shop": 0.2}
_BATCH = 512


def as_problem(kind: str, drawn: np.ndarray) -> lm.SchedulingProblem:
    if kind == "tours":
        speed, home = np.ones(race_problems.SALESMEN), np.tile(drawn[0], (race_problems.SALESMEN, 1))
        return lm.SchedulingProblem(np.zeros(len(drawn) - 1), drawn[1:], speed=speed, home=home, return_home=True)
    waits = [{"task": task, "after": task - 1} for task in range(len(drawn)) if task % race_problems.OPERATIONS]
    return lm.SchedulingProblem(np.where(drawn > 0, drawn, np.inf), waits=waits)


def shop(shape: tuple[int, int], rng: np.random.Generator) -> lm.SchedulingProblem:
    """A generator of RL4CO's flexible job shops, which have one shape."""
    return as_problem("shop", race_problems.durations(rng))


def scored(kind: str) -> list[lm.SchedulingProblem]:
    return [as_problem(kind, drawn) for drawn in race_problems.scored(kind, race_problems.TEST)]


class Curve(pl.Callback):
    """The mean makespan of one greedy pass against the CPU time of training. Its own scoring is off the clock."""

    def __init__(self, kind: str, every: float) -> None:
        self.problems, self.every = scored(kind), every
        self.rows: list[dict[str, float]] = []

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.began = time.process_time()
        self.score(module)

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, *_: object) -> None:
        is_last = trainer.global_step >= trainer.estimated_stepping_batches
        if is_last or time.process_time() - self.began >= len(self.rows) * self.every:
            self.score(module)

    def score(self, module: lm.PlannerModule) -> None:
        paused = time.process_time()
        with torch.no_grad():
            makespan = lm.rollout(module, self.problems).costs.mean()
        self.rows.append({"seconds": round(paused - self.began, 1), "makespan": round(makespan, 5)})
        self.began += time.process_time() - paused


@app.command()
def train(kind: str, output: Path, changes: Annotated[Path | None, typer.Argument()] = None, every: float = 30) -> None:
    """Train experiments/attention.yaml with the changes in a file, and write `curve.csv` in the run's folder."""
    settings = yaml.safe_load(changes.read_text()) if changes else {}
    curve = Curve(kind, every)
    lm.train(EXPERIMENT, settings, "wandb.mode=disabled", "report=false", callbacks=[curve], output=output)
    pd.DataFrame(curve.rows).to_csv(output / "curve.csv", index=False)
    print(f"The whole command took {time.process_time():.0f} CPU seconds.")


@app.command()
def race(kind: str, ours: Path, theirs: Annotated[Path | None, typer.Argument()] = None, name: str = "") -> None:
    """The curves, as the percentage by which the mean makespan exceeds that of `auto`."""
    with clock.on_cpu_time():
        best = np.mean([lm.solve(each, time_limit=_AUTO_SECONDS[kind], threads=1).objective for each in scored(kind)])
    rows = [
        {"trainer": trainer, "CPU seconds": round(row.seconds), "over auto (%)": 100 * (row.makespan / best - 1)}
        for trainer, path in (("attention", ours), ("RL4CO", theirs))
        if path is not None
        for row in pd.read_csv(path).itertuples()
    ]
    show(f"Training from scratch on {TITLES[kind]}", rows, name or f"race-{kind}")


def _steps_per_second(source: str, episodes: int) -> tuple[float, float]:
    """Of `step` on random legal actions, with its restarts; and the same if the making of problems is counted."""
    envs, rng = lm.SchedulingVectorEnv(source, _BATCH, threads=1), np.random.default_rng(0)
    lm.SchedulingEnv(source).reset()
    began = time.process_time()
    envs.reset(seed=0)
    making = time.process_time() - began
    plays, done = [], np.zeros(_BATCH, bool)
    while not done.all():
        masks = envs.action_masks()
        plays.append((masks * rng.random(masks.shape)).argmax(1))
        done = envs.step(plays[-1])[2]
    seconds = []
    for _ in range(episodes):
        began = time.process_time()
        for actions in [plays[0], *plays]:  # the first step begins the episodes again
            envs.step(actions)
        seconds.append(time.process_time() - began)
    steps, episode = _BATCH * len(plays), float(np.median(seconds))
    return steps / episode, steps / (episode + making / envs.reuse)


@app.command()
def steps(python: Path, episodes: int = 40) -> None:
    """Steps per CPU second at batch 512. `python` is that of an environment with RL4CO."""
    rows = []
    for kind, source in (("tours", "tours:20x3"), ("shop", "attention:shop:50x5")):
        command = [python, Path(__file__).with_name("rl4co_race.py"), "steps", kind, f"--batch={_BATCH}", "--seconds=1"]
        theirs = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
        ours, with_problems = _steps_per_second(source, episodes)
        rates = {"ours": round(ours), "RL4CO": round(theirs), "ratio": ours / theirs}
        rows.append({"problems": TITLES[kind], **rates, "ours with new problems": round(with_problems)})
    show("Steps per CPU second", rows, "environment-steps")


@app.command()
def share(steps: int = 4) -> None:
    """The environment's part in a training step of `attention` at width 128."""
    spent = {"stepping": 0.0}
    plain_step = ScheduleBatch.step

    def timed_step(batch: ScheduleBatch, actions: np.ndarray) -> None:
        began = time.process_time()
        plain_step(batch, actions)
        spent["stepping"] += time.process_time() - began

    ScheduleBatch.step = timed_step
    rows, rng = [], np.random.default_rng(0)
    for kind in TITLES:
        module = lm.PlannerModule("attention", hidden_size=128, depth=3, heads=8, samples=32, gradient_batch=4096)
        optimizer, parts = torch.optim.Adam(module.parameters()), []
        for _ in range(steps):
            examples = [lm.Example(problem) for problem in scored(kind)[: _BATCH // 32]]
            spent["stepping"], began = 0.0, time.process_time()
            batch = module.loss.collate(examples, rng)
            preparing = time.process_time() - began
            module.loss(module.model, batch, lm.Step(rng)).backward()
            optimizer.step()
            parts.append([time.process_time() - began, spent["stepping"], preparing])
        whole, stepping, preparing = np.median(parts, axis=0)
        shares = {"stepping (%)": 100 * stepping / whole, "preparing problems (%)": 100 * preparing / whole}
        rows.append({"problems": TITLES[kind], "step (ms)": round(1000 * whole), **shares})
    show("The environment in a training step of 512 schedules", rows, "environment-share")


if __name__ == "__main__":
    torch.set_num_threads(1)
    app()
