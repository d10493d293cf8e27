"""`auto` on large problems: its first plan, the time of an iteration, and its memory."""

import time
from dataclasses import replace
from typing import Annotated

import cpu_clock
import typer
from measuring import in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate

app = typer.Typer(callback=cpu_clock.options)
Sizes = Annotated[list[int] | None, typer.Option("--tasks", help="The sizes to run, in place of the usual ones.")]


def at_scale(kind: str, tasks: int, seconds: float) -> dict[str, object]:
    """With twenty tasks to a robot. The plant's deadlines are left out, since not every draw can meet them."""
    (problem,) = problems(kind, (tasks, max(5, tasks // 20)), 1)
    problem = replace(problem, deadlines=None, shift_ends=None) if kind == "plant" else problem
    lm.solve(problems(kind, (60, 5), 1)[0], time_limit=0.1)  # so that loading the solver is not timed
    result = lm.solve(problem, time_limit=seconds)
    data = ProblemData.of(problem)
    walk = RuinAndRecreate(data, neighbours_of(data, Deadline()), Solution.of_schedule(problem, data, result.plan))
    started = time.thread_time()
    while not walk.iterations or time.thread_time() - started < seconds / 2:
        walk.advance(0.7, 0.0)
    return {
        "kind": kind,
        "size": "{}x{}".format(*problem.shape),
        "first plan (s)": result.incumbents[0][0],
        "its objective": result.incumbents[0][1],
        "at the limit": result.objective,
        "an iteration (µs)": 1e6 * (time.thread_time() - started) / walk.iterations,
    }


@app.command()
def scale(
    tasks: Sizes = None,
    kind: Annotated[list[str] | None, typer.Option(help="By default time-windows, plant and teams.")] = None,
    time_limit: float = 2,
) -> None:
    """The first plan, the time of an iteration, and the memory."""
    rows = []
    for name in kind or ["time-windows", "plant", "teams"]:
        for size in tasks or [200, 2000]:
            row, peak = in_fresh_process(at_scale, name, size, time_limit)
            rows.append(row | {"memory (GB)": peak})
    show(f"auto with {time_limit:g} s", rows, "scheduling-scale")


if __name__ == "__main__":
    app()
