"""How well the scheduling methods keep to time: on large and oddly shaped problems, and with no limit at all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

import cpu_clock
import numpy as np
import typer
from measuring import UNSEEN, show

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.generators import GENERATORS

app = typer.Typer(callback=cpu_clock.options)
METHODS = ["auto", "exact", "cp-sat", "dispatch", "edf", "learned"]
Draw = Callable[[np.random.Generator], lm.SchedulingProblem]


def plain(tasks: int, robots: int, rng: np.random.Generator) -> lm.SchedulingProblem:
    return lm.SchedulingProblem(rng.uniform(1, 10, (tasks, robots)))


def site(tasks: int, robots: int, radius: float, speed: float | None, rng: np.random.Generator) -> lm.SchedulingProblem:
    return replace(plain(tasks, robots, rng), location=100 * rng.random((tasks, 2)), safety_radius=radius, speed=speed)


def tangled(tasks: int, waits: int, rng: np.random.Generator) -> lm.SchedulingProblem:
    later = rng.integers(1, tasks, waits)
    earlier = rng.integers(later)
    return replace(plain(tasks, 20, rng), waits=list(map(Wait, later.tolist(), earlier.tolist(), [0.5] * waits)))


def due(tasks: int, robots: int, room: float, rng: np.random.Generator) -> lm.SchedulingProblem:
    """Every task is due by `room` times the least that the work can take."""
    problem = plain(tasks, robots, rng)
    end = room * problem.duration.min(1).sum() / robots
    return replace(problem, deadlines=[{"task": task, "time": end} for task in range(tasks)])


def roads(tasks: int, robots: int, rng: np.random.Generator) -> lm.SchedulingProblem:
    distance = rng.uniform(1, 20, (tasks + robots, tasks + robots))
    return replace(plain(tasks, robots, rng), speed=1, distance=distance, return_home=True)


def crews(tasks: int, robots: int, rng: np.random.Generator) -> lm.SchedulingProblem:
    return replace(plain(tasks, robots, rng), team_size=rng.integers(1, robots // 2, tasks))


def cases(shrink: int) -> Iterator[tuple[str, Draw]]:
    def size(full: int) -> int:
        return max(min(full, 8), full // shrink)

    most = size(5000)
    for tasks, robots in [(5000, 500), (3000, 60), (5000, 1), (10, 500), (300, 10)]:
        yield f"{tasks}x{robots}", partial(plain, size(tasks), size(robots))
    for radius in (3, 30, 200):
        yield f"5000x50, radius {radius} of 100", partial(site, most, size(50), radius, None)
    yield "5000x50, radius 30, travel", partial(site, most, size(50), 30, 5)
    yield "5000x2, travel", partial(site, most, 2, 0, 5)
    yield "5000x20, a million waits", partial(tangled, most, size(1_000_000 // shrink))
    yield "5000x100, overloaded", partial(due, most, size(100), 0.9)
    yield "2000x20, barely feasible", partial(due, size(2000), size(20), 1.01)
    yield "5000x50, a matrix", partial(roads, most, size(50))
    yield "1000x200, teams of up to 100", partial(crews, size(1000), size(200))
    kinds = [("standard", 1000, 20), ("job-shop", 5000, 50), ("plant", 60, 6), ("plant", 5000, 500)]
    for kind, tasks, robots in [*kinds, ("skilled-teams", 5000, 500), ("time-windows", 2000, 200)]:
        yield f"{kind} {tasks}x{robots}", partial(GENERATORS[kind].draw, (size(tasks), size(robots)))


def timed(problem: lm.SchedulingProblem, method: str, time_limit: float | None) -> tuple[float, lm.Result | None]:
    """The whole call's seconds, less the loading of code, and its result unless the problem was refused."""
    started = clock.now()
    try:
        result = lm.solve(problem, method, time_limit)
    except lm.InputError:
        result = None
    return clock.now() - started, result


@app.command()
def overrun(
    time_limit: Annotated[list[float] | None, typer.Option(help="By default 0.1 and 1.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="By default all.")] = None,
    only: Annotated[str, typer.Option(help="Run the problems whose name holds this text.")] = "",
    tiny: Annotated[bool, typer.Option(help="Shrink every problem, to see that the benchmark runs.")] = False,
) -> None:
    """Print the seconds past the limit, with a star where that is more than 10% plus 0.3 s."""
    methods = method or METHODS
    rows = []
    broken = 0
    for label, draw in cases(shrink=1000 if tiny else 1):
        if only not in label:
            continue
        problem = draw(np.random.default_rng(UNSEEN))
        for limit in time_limit or ([0.01] if tiny else [0.1, 1]):
            row = {"problem": label, "limit (s)": f"{limit:g}"}
            for name in methods:
                seconds, result = timed(problem, name, limit)
                late = seconds > (0.3 if result is None else 1.1 * limit + 0.3)
                broken += late
                row[name] = ("refused" if result is None else f"{seconds - limit:+.2f}") + "*" * late
            rows.append(row)
    show("Seconds past the time limit", rows)
    print(f"{broken} of {len(rows) * len(methods)} solves broke the promise.")


@app.command()
def replanning(
    time_limit: float = 1.0,
    tiny: Annotated[bool, typer.Option(help="Shrink every problem, to see that the benchmark runs.")] = False,
) -> None:
    """The seconds that `replan` takes on large plans, a tenth of the way through, when a robot is lost."""
    rows = []
    for tasks, robots, team in [(20, 4, 2)] if tiny else [(5000, 200, 1), (5000, 200, 20), (2000, 500, 100)]:
        rng = np.random.default_rng(UNSEEN)
        still = replace(plain(tasks, robots, rng), team_size=[team] * tasks)
        moving = replace(still, location=100 * rng.random((tasks, 2)), home=100 * rng.random((robots, 2)), speed=5)
        row = {"problem": f"{tasks}x{robots}, teams of {team}"}
        for name, problem in ("no travel", still), ("travel", moving), ("and home", replace(moving, return_home=True)):
            followed = lm.solve(problem, "dispatch", 0.3)
            started = clock.now()
            lm.replan(problem, followed, followed.objective / 10, lost=[0], time_limit=time_limit)
            row[name] = clock.now() - started
        rows.append(row)
    show(f"Seconds for a re-plan with a limit of {time_limit:g} s", rows, "replanning-limit")


def unrounded(rng: np.random.Generator, moving: bool) -> lm.SchedulingProblem:
    """Up to 15 tasks with times on no grid, and deadlines that are often too tight."""
    tasks = int(rng.integers(2, 16))
    robots = int(rng.integers(1, 5))
    end = 5.0 * tasks / robots + 10

    def some(key: str, count: int, share: float, most: float, amount: str = "time") -> list[dict[str, float]]:
        return [{key: at, amount: rng.uniform(0.2, 1) * most} for at in range(count) if rng.random() < share]

    problem = lm.SchedulingProblem(
        duration=rng.uniform(0.5, 10, (tasks, robots)),
        location=rng.integers(0, 4, (tasks, 2)),
        safety_radius=rng.choice([0, 1, 1.5]),
        deadlines=some("task", tasks, rng.choice([0, 0.3, 0.9]), 1.5 * end),
        waits=[Wait(task, rng.integers(task), rng.uniform(0, 3)) for task in range(1, tasks) if rng.random() < 0.2],
        releases=some("task", tasks, 0.2, end / 3),
        available=some("robot", robots, 0.3, 4),
    )
    if not moving:
        return problem
    return replace(
        problem,
        speed=rng.uniform(1, 3, robots),
        home=3 * rng.random((robots, 2)),
        return_home=bool(rng.integers(2)),
        team_size=np.minimum(robots, 1 + (rng.random(tasks) < 0.2)),
        shift_ends=some("robot", robots, 0.2, 3 * end),
        soft_deadlines=some("task", tasks, 0.3, end),
        values=some("task", tasks, rng.choice([0, 0.5]), 10, "value"),
        objective={"makespan": 1, "travel": rng.random(), "lateness": rng.random()},
    )


@app.command()
def untimed(count: int = 500, moving_count: int = 100) -> None:
    """`auto` with no limit on small problems with unrounded times."""
    rows = []
    for name, moving, drawn in (("basic", False, count), ("with every feature", True, moving_count)):
        draws = (unrounded(np.random.default_rng([UNSEEN, at]), moving) for at in range(drawn))
        seconds, results = zip(*(timed(problem, "auto", None) for problem in draws))
        statuses = [result.status for result in results]
        times = {"median (s)": np.median(seconds), "slowest (s)": max(seconds), "over 2 s": sum(np.array(seconds) > 2)}
        rows.append(
            {"problems": f"{drawn} {name}", **times, **{status.value: statuses.count(status) for status in lm.Status}}
        )
    show("auto with no limit on problems of up to 15 tasks", rows)


if __name__ == "__main__":
    app()
