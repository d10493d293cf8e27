"""Schedule quality and speed of the scheduling methods. Each command is one table of the docs."""

from pathlib import Path

import cpu_clock
import numpy as np
import torch
import typer
from measuring import in_fresh_process, problems, show
from public_sets import KNOWN

import lightning_magnet as lm
from lightning_magnet.datasets.example import Example
from lightning_magnet.evaluation.comparison import ComparedMethod, MethodResults, compare
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.scheduling.family import SCHEDULING

app = typer.Typer(callback=cpu_clock.options)


def feasible(shape: tuple[int, int], count: int, time_limit: float) -> list[Example]:
    """Those of `count` draws that are not proved infeasible. Where the optimum is not proved, its bound stands in."""
    results = lm.solve_many(problems("standard", shape, count), "exact", time_limit)
    return [
        Example(result.problem, index=at, status=result.status, bound=result.bound, seconds=result.seconds)
        for at, result in enumerate(results)
        if result.status != "infeasible"
    ]


@app.command()
def quality(tasks: int, robots: int, count: int = 100, schedulenet: Path | None = None) -> None:
    """`schedulenet` is a run of the published model."""
    examples = feasible((tasks, robots), count, 10)
    proved = [example.index for example in examples if example.status == "optimal"]
    torch.manual_seed(0)
    compared_methods: list[ComparedMethod | MethodResults] = [ComparedMethod("edf", "edf")]
    if schedulenet:
        compared_methods.append(ComparedMethod("ScheduleNet", model=model_for(SCHEDULING, schedulenet)))
    untrained = Model(SCHEDULING, model_for(SCHEDULING, None).config).eval()
    compared_methods.append(ComparedMethod("untrained network", model=untrained))
    for samples in (1, 64):
        learned = ComparedMethod(f"learned, {samples}", samples=samples).enter(examples)
        seconds = float(np.mean([result.seconds for result in learned.results]))
        compared_methods += [
            learned,
            ComparedMethod(f"dispatch, {samples}", "dispatch", samples=samples),
            ComparedMethod(f"dispatch, in the time of learned, {samples}", "dispatch", time_limit=seconds),
        ]
    compared_methods.append(ComparedMethod("auto, 1 s", "auto", time_limit=1))
    rows = [
        {
            "method": name,
            "solved (%)": 100 * records["solved"].mean(),
            "over optimum (%)": 100 * records["gap"].mean(),
            "worst of proved (%)": 100 * records["gap"][records["problem"].isin(proved)].max(),
            "time (ms)": 1000 * records["seconds"].mean(),
        }
        for name, records in compare(compared_methods, examples).groupby("method", sort=False)
    ]
    show(f"{tasks}x{robots}: {len(examples)} feasible problems, {len(proved)} with a proved optimum", rows)


def solve_largest(tasks: int, time_limit: float) -> list[dict[str, object]]:
    draws = problems("standard", (tasks, max(2, tasks // 50)), 10)
    problem = next(each for each in draws if lm.solve(each, "edf").plan is not None)
    results = [lm.solve(problem, "dispatch"), lm.solve(problem), lm.solve(problem, time_limit=time_limit)]
    return [{"method": r.method, "makespan": r.objective, "bound": r.bound, "time (s)": r.seconds} for r in results]


@app.command()
def large(tasks: int = 200, count: int = 10, time_limit: float = 5) -> None:
    """Beside CP-SAT alone, and then on a problem of five times as many tasks."""
    rows = []
    for example in feasible((tasks, 10), count, time_limit / 5):
        ours = lm.solve(example.problem, "auto", time_limit)
        alone = lm.solve(example.problem, "cp-sat", time_limit)
        rows.append(
            {
                "problem": str(example.index),
                "auto": ours.objective,
                "bound": ours.bound,
                "CP-SAT alone": alone.objective,
                "below (%)": 100 * (1 - ours.objective / alone.objective) if alone.objective else np.nan,
            }
        )
    mean = {"problem": "mean", "below (%)": np.nanmean([row["below (%)"] for row in rows])}
    show(f"{tasks}x10 in {time_limit:g} s", [*rows, mean])
    rows, peak = in_fresh_process(solve_largest, 5 * tasks, 2 * time_limit)
    show(f"{5 * tasks} tasks, in {peak:.2f} GB", rows)


@app.command()
def job_shop(folder: Path, time_limit: float = 5, only: str = "") -> None:
    """`folder` holds some of Brandimarte's, Kacem's and Taillard's instances. `only` begins the names to run."""
    rows = []
    for name, known in KNOWN.items():
        if name.startswith(only) and (folder / f"{name}.txt").exists():
            result = lm.solve(lm.read(folder / f"{name}.txt"), time_limit=time_limit)
            over = 100 * (result.objective / known - 1)
            found = {"known": str(known), "auto": f"{result.objective:g}"}
            rows.append({"file": name, **found, "over (%)": over, "time (s)": result.seconds})
    mean = {"file": "mean", "over (%)": np.mean([row["over (%)"] for row in rows])}
    show(f"Job shops in {time_limit:g} s", [*rows, mean])


if __name__ == "__main__":
    app()
