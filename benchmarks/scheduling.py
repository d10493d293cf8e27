"""Schedule quality and speed of the scheduling methods. Each command is one table of the docs."""

from pathlib import Path

import numpy as np
import torch
import typer
from measuring import in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.learning.model import Model, model_for
from lightning_magnet.scheduling.family import SCHEDULING

app = typer.Typer()
# The optimum, or for mk10 the best known makespan, from github.com/ScheduleOpt/benchmarks.
KNOWN = {f"mk{at:02}": value for at, value in enumerate([40, 26, 204, 60, 172, 57, 139, 523, 307, 193], start=1)}
KNOWN |= {"k1": 11, "k2": 11, "k3": 7, "k4": 11}


def feasible(shape: tuple[int, int], count: int, time_limit: float) -> list[lm.Result]:
    """Exact results for those of `count` draws that are not proved infeasible."""
    lm.solve(problems("standard", (17, 5), 1)[0], "cp-sat")
    results = lm.solve_many(problems("standard", shape, count), "exact", time_limit)
    return [result for result in results if result.status != "infeasible"]


def row_of(name: str, results: list[lm.Result], optima: list[lm.Result]) -> dict[str, object]:
    """Where the optimum is not proved, its lower bound stands in, so no ratio is flattered."""
    ratios = [result.objective / best.bound for result, best in zip(results, optima) if result.plan is not None]
    shares = {"solved (%)": 100 * len(ratios) / len(results), "over optimum (%)": 100 * np.mean(ratios or np.nan) - 100}
    proved = [r.objective / best.bound for r, best in zip(results, optima) if r.plan and best.status == "optimal"]
    worst = 100 * float(max(proved, default=np.nan)) - 100
    return {
        "method": name,
        **shares,
        "worst of proved (%)": worst,
        "time (ms)": 1000 * np.mean([result.seconds for result in results]),
    }


@app.command()
def quality(tasks: int, robots: int, count: int = 100, schedulenet: Path | None = None) -> None:
    """`schedulenet` is a run of the published model."""
    optima, found = feasible((tasks, robots), count, 10), {}
    batch = [best.problem for best in optima]

    def enter(name: str, method: str, **settings: object) -> float:
        found[name] = [lm.solve(problem, method, **settings) for problem in [batch[0], *batch]][1:]
        return float(np.mean([result.seconds for result in found[name]]))

    torch.manual_seed(0)
    enter("edf", "edf")
    if schedulenet:
        enter("ScheduleNet as published", "learned", model=schedulenet)
    enter("untrained network", "learned", model=Model(SCHEDULING, model_for(SCHEDULING, None).config).eval())
    for samples in (1, 64):
        seconds = enter(f"learned, {samples}", "learned", samples=samples)
        enter(f"dispatch, {samples}", "dispatch", samples=samples)
        enter(f"dispatch, in the time of learned, {samples}", "dispatch", time_limit=seconds)
    enter("auto, 1 s", "auto", time_limit=1)
    proved = sum(best.status == "optimal" for best in optima)
    title = f"{tasks}x{robots}: {len(batch)} feasible problems, {proved} with a proved optimum"
    show(title, [row_of(name, results, optima) for name, results in found.items()])


@app.command()
def proof(count: int = 20, time_limit: float = 10) -> None:
    """One pass of the network at 100x10 against the time to prove the optimum, which the limit cuts short."""
    optima = feasible((100, 10), count, time_limit)
    batch = [best.problem for best in optima]
    lm.solve(batch[0], "learned")
    found = {"learned": [lm.solve(problem, "learned") for problem in batch]}
    found |= {"exact": optima, "cp-sat": lm.solve_many(batch, "cp-sat", time_limit)}
    seconds = {name: [result.seconds for result in results] for name, results in found.items()}
    rows = [
        {
            "method": name,
            "mean (s)": np.mean(times),
            "median (s)": np.median(times),
            "mean over learned": np.mean(times) / np.mean(seconds["learned"]),
        }
        for name, times in seconds.items()
    ]
    show(f"{len(batch)} problems of 100x10, one thread each", rows)


def solve_thousand() -> list[dict[str, object]]:
    problem = next(each for each in problems("standard", (1000, 20), 10) if lm.solve(each, "edf").plan is not None)
    results = [lm.solve(problem, "dispatch"), lm.solve(problem), lm.solve(problem, time_limit=10)]
    return [{"method": r.method, "makespan": r.objective, "bound": r.bound, "time (s)": r.seconds} for r in results]


@app.command()
def large(count: int = 10) -> None:
    batch, rows = [best.problem for best in feasible((200, 10), count, 1)], []
    for at, problem in enumerate(batch):
        ours, alone = (lm.solve(problem, method, 5) for method in ("auto", "cp-sat"))
        below = 100 * (1 - ours.objective / alone.objective) if alone.objective else np.nan
        rows.append(
            {
                "problem": str(at),
                "auto": ours.objective,
                "bound": ours.bound,
                "CP-SAT alone": alone.objective,
                "below (%)": below,
            }
        )
    show("200x10 in 5 s", [*rows, {"problem": "mean", "below (%)": np.nanmean([row["below (%)"] for row in rows])}])
    rows, peak = in_fresh_process(solve_thousand)
    show(f"1000x20, in {peak:.2f} GB", rows)


@app.command()
def job_shop(folder: Path) -> None:
    """`folder` holds Brandimarte's and Kacem's instances."""
    lm.solve(problems("standard", (17, 5), 1)[0], "exact")
    rows = []
    for name, known in KNOWN.items():
        result = lm.solve(lm.read(folder / f"{name}.txt"), time_limit=10)
        rows.append(
            {
                "file": name,
                "known": known,
                "auto": result.objective,
                "over (%)": 100 * (result.objective / known - 1),
                "time (s)": result.seconds,
            }
        )
    show(
        "Flexible job shops in 10 s", [*rows, {"file": "mean", "over (%)": np.mean([row["over (%)"] for row in rows])}]
    )


if __name__ == "__main__":
    app()
