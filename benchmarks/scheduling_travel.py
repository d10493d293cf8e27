"""`auto` on robots that travel: against published results, beside other solvers, and at scale."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cpu_clock
import numpy as np
import pandas as pd
import typer
from measuring import UNSEEN, in_fresh_process, problems, show
from public_sets import team_problems
from routing_peers import or_tools_plan, pyjobshop_plan, pyvrp_plan

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.problem import Row
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate

app = typer.Typer(callback=cpu_clock.options)
Sizes = Annotated[list[int] | None, typer.Option("--tasks", help="The sizes to run, in place of the usual ones.")]


def checked(problem: lm.SchedulingProblem, rows: list[Row] | None) -> float:
    """A peer's objective by our checker, or NaN if it has no plan."""
    if rows is None:
        return np.nan
    verdict = lm.check(problem, rows)
    if not verdict.feasible:
        raise RuntimeError(f"the peer's model is wrong: {verdict.violations[0]}")
    return verdict.objective


def percent_over(ours: list[float], theirs: list[float]) -> float:
    """The mean over the problems for which they have a plan."""
    return float(100 * (pd.Series(ours) / pd.Series(theirs)).mean() - 100)


@app.command()
def published(
    folder: Path,
    time_limit: Annotated[list[float] | None, typer.Option(help="By default 0.02 and 1.")] = None,
    count: int = 50,
) -> None:
    """`folder` holds a test set as problems.jsonl, and each problem's makespans by its authors as published.csv."""
    batch = team_problems(folder)[:count]
    theirs = pd.read_csv(folder / "published.csv", index_col="problem").head(count)
    rows = [{"method": f"published: {name}", "makespan": f"{mean:.2f}"} for name, mean in theirs.mean().items()]
    lm.solve(batch[0], time_limit=0.5)
    for method, limit in [("dispatch", None), *(("auto", limit) for limit in time_limit or [0.02, 1])]:
        results = [lm.solve(problem, method, limit) for problem in batch]
        makespans = np.array([result.objective for result in results])
        rows.append(
            {
                "method": method if limit is None else f"{method}, {limit:g} s",
                "makespan": f"{makespans.mean():.2f}",
                "beats them all (%)": 100 * np.mean(makespans < theirs.min(axis=1) - 1e-5),
                "bound": np.mean([result.bound or np.nan for result in results]),
                "time (ms)": 1000 * np.mean([result.seconds for result in results]),
            }
        )
    show(f"{folder.name}: the mean of {len(batch)} problems", rows)


@app.command()
def time_windows(tasks: Sizes = None, count: int = 5, time_limit: float = 5) -> None:
    """The least travel, beside PyVRP with the same time on one core."""
    rows = []
    for size in tasks or [100, 400]:
        batch = problems("time-windows", (size, max(3, size // 4)), count)
        ours = []
        theirs = []
        for problem in batch:
            ours.append(lm.solve(problem, time_limit=time_limit, threads=1).objective)
            theirs.append(checked(problem, pyvrp_plan(problem, time_limit)))
        means = {"auto": np.mean(ours), "PyVRP": np.mean(theirs)}
        rows.append({"tasks": size, **means, "over PyVRP (%)": percent_over(ours, theirs)})
    show(f"Time windows, {count} problems of each size, {time_limit:g} s", rows)


def crew_problem(tasks: int, rng: np.random.Generator) -> lm.SchedulingProblem:
    """Teams of one or two, waits, and travel on a grid of aisles. Each task can be done by four of the robots."""
    robots = max(5, tasks // 20)
    able = rng.permuted(np.tile(np.arange(robots) < 4, (tasks, 1)), axis=1)
    points = rng.integers(0, 20, (tasks, 2))
    return lm.SchedulingProblem(
        duration=np.where(able, rng.integers(5, 30, (tasks, 1)) + rng.integers(0, 6, (tasks, robots)), np.inf),
        waits=[
            {"task": task, "after": int(rng.integers(task)), "delay": int(rng.integers(10))}
            for task in range(1, tasks)
            if rng.random() < 0.3
        ],
        speed=1,
        distance=np.abs(points[:, None] - points).sum(2),
        team_size=1 + (rng.random(tasks) < 0.3),
    )


@app.command()
def crews(tasks: Sizes = None, count: int = 3, their_limit: float = 10, our_limit: float = 0.4) -> None:
    """The makespan with teams, waits and travel, beside PyJobShop. Both use all cores."""
    rows = []
    for size in tasks or [50, 200]:
        for at in range(count):
            problem = crew_problem(size, np.random.default_rng([UNSEEN, size, at]))
            theirs = checked(problem, pyjobshop_plan(problem, their_limit))
            result = lm.solve(problem, time_limit=our_limit)
            reached = next((seconds for seconds, makespan in result.incumbents if makespan <= theirs), np.nan)
            rows.append({"tasks": size, "PyJobShop": theirs, "auto": result.objective, "auto passes it (s)": reached})
    show(f"PyJobShop with {their_limit:g} s, and auto with {our_limit:g} s", rows)


@app.command()
def tours(
    tasks: Sizes = None, robots: int = 5, count: int = 1, time_limit: float = 10, long_limit: float = 300
) -> None:
    """The min-max multiple salesman problem on one core, beside OR-Tools routing and a much longer run of our own."""
    rows = []
    for size in tasks or [50, 150, 300]:
        batch = problems("tours", (size, robots), count)
        ours = [lm.solve(problem, time_limit=time_limit, threads=1).objective for problem in batch]
        theirs = [checked(problem, or_tools_plan(problem, time_limit)) for problem in batch]
        long = [lm.solve(problem, time_limit=long_limit, seed=1, threads=1).objective for problem in batch]
        over = {"over the long run (%)": percent_over(ours, long), "over OR-Tools (%)": percent_over(ours, theirs)}
        rows.append({"places": size, "auto": np.mean(ours), **over})
    show(f"{robots} robots, {time_limit:g} s against a long run of {long_limit:g} s", rows)


def at_scale(kind: str, tasks: int, seconds: float) -> dict[str, object]:
    """With twenty tasks to a robot. The plant's deadlines are left out, since not every draw can meet them."""
    (problem,) = problems(kind, (tasks, max(5, tasks // 20)), 1)
    problem = replace(problem, deadlines=None, shift_ends=None) if kind == "plant" else problem
    result = lm.solve(problem, time_limit=seconds)
    data = ProblemData.of(problem)
    walk = RuinAndRecreate(data, neighbours_of(data, Deadline()), Solution.of_schedule(data, result.plan))
    started = time.thread_time()
    while not walk.iterations or time.thread_time() - started < seconds / 2:
        walk.advance(0.7, 0.0)
    return {
        "kind": kind,
        "size": "{}x{}".format(*problem.shape),
        "first plan (s)": result.incumbents[0][0],
        "its objective": result.incumbents[0][1],
        "at the limit": result.objective,
        "move (us)": 1e6 * (time.thread_time() - started) / walk.iterations,
    }


@app.command()
def scale(
    tasks: Sizes = None,
    kind: Annotated[list[str] | None, typer.Option(help="By default tours, plant and teams.")] = None,
    time_limit: float = 3,
) -> None:
    """The first plan, the time of a move, and the memory."""
    rows = []
    for name in kind or ["tours", "plant", "teams"]:
        for size in tasks or [200, 2000]:
            row, peak = in_fresh_process(at_scale, name, size, time_limit)
            rows.append(row | {"memory (GB)": peak})
    show(f"auto with {time_limit:g} s", rows)


if __name__ == "__main__":
    app()
