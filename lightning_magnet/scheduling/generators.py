"""The seeded generator of scheduling problems. Some of its draws are infeasible; labelling replaces those."""

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.generator import Generator
from lightning_magnet.scheduling.problem import SchedulingProblem

_CONSTRAINED = 0.25  # the share of tasks with a deadline, and the waits per task


def standard(shape: tuple[int, int], rng: np.random.Generator) -> SchedulingProblem:
    tasks, robots = shape
    limits.require_at_most(tasks, limits.SCHEDULING_TASKS, "tasks")
    limits.require_at_most(robots, limits.SCHEDULING_ROBOTS, "robots")
    mean, spread = rng.integers(1, 11, (tasks, 1)), rng.integers(1, 4, (tasks, 1))
    duration = rng.integers(np.maximum(mean - spread, 1), np.minimum(mean + spread, 10) + 1, shape)
    side = 2 if robots < 4 else 3 if robots < 8 else round(np.sqrt(2.5 * robots))
    location = rng.integers(1, side + 1, (tasks, 2))
    waits = _draw_waits(tasks, rng)
    earliest_finish = _earliest_finishes(duration.min(1), waits)
    while earliest_finish is None:
        waits = _draw_waits(tasks, rng)
        earliest_finish = _earliest_finishes(duration.min(1), waits)
    # A deadline that the task's own chain of waits rules out is drawn again from the times that are left.
    # Dropping the whole problem instead would leave almost none of a thousand tasks.
    latest = max(1, round(10 * tasks / robots))
    deadlines = [
        {"task": int(task), "time": int(rng.integers(earliest_finish[task], latest + 1))}
        for task in np.flatnonzero((rng.random(tasks) < _CONSTRAINED) & (earliest_finish <= latest))
    ]
    return SchedulingProblem(duration, location, 1, deadlines, waits)


def _draw_waits(tasks: int, rng: np.random.Generator) -> list[dict[str, int]]:
    pairs = tasks * (tasks - 1)
    if not pairs:
        return []
    chosen = rng.choice(pairs, rng.binomial(pairs, _CONSTRAINED / (tasks - 1)), replace=False)
    return [
        {"task": task, "after": other + (other >= task), "delay": int(rng.integers(1, 11))}
        for task, other in (divmod(int(pair), tasks - 1) for pair in chosen)
    ]


def _earliest_finishes(shortest: np.ndarray, waits: list[dict[str, int]]) -> np.ndarray | None:
    """None if the waits form a cycle."""
    finish = shortest.copy()
    for _ in range(len(waits) + 1):
        before = finish.copy()
        for wait in waits:
            finish[wait["task"]] = max(
                finish[wait["task"]], finish[wait["after"]] + wait["delay"] + shortest[wait["task"]]
            )
        if (finish == before).all():
            return finish
    return None


GENERATORS = {"standard": Generator(standard, (17, 5))}
