"""How a fleet stands at some time, and the problem that is left. Both `replan` and a live fleet plan that problem."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait, Weights
from lightning_magnet.scheduling.online.site import Site
from lightning_magnet.scheduling.problem import SchedulingProblem


class Snapshot(NamedTuple):
    """The pending tasks and the robots as they were given, and what the work so far has made of them."""

    now: float
    site: Site | SchedulingProblem  # for the clock, and whether robots return home
    objective: Weights
    tasks: Sequence[str]
    robots: Sequence[str] | None
    columns: fields.Columns  # of every field
    duration: FloatArray  # (tasks, robots)
    waits: Sequence[Wait]  # among these tasks
    earliest: Sequence[float] | FloatArray  # (tasks,) the start that its release and the begun tasks allow
    free: Sequence[float] | FloatArray  # (robots,) when it can next set out
    points: Sequence[Sequence[float] | None] | FloatArray  # (robots,) from where
    straight: bool  # whether every leg to a task is a straight line between known points
    distances: Callable[[], FloatArray]  # from the tasks and where the robots are, to the tasks and the true homes


def remaining_problem(snapshot: Snapshot) -> SchedulingProblem:
    """The problem in which nothing starts before now, and each robot's home is where it next sets out from."""
    site = snapshot.site
    changed = {
        "release": np.maximum(snapshot.earliest, snapshot.now),
        "available": np.maximum(snapshot.free, snapshot.now),
        "home": snapshot.points,
    }
    stated = fields.arguments_of({**snapshot.columns, **changed})
    travels = stated["speed"] is not None
    # For thousands of tasks, a matrix takes longer to fill than they take to plan.
    needs_matrix = travels and (site.return_home or not snapshot.straight)
    return SchedulingProblem(
        duration=snapshot.duration,
        tasks=snapshot.tasks,
        robots=snapshot.robots,
        waits=snapshot.waits,
        distance=snapshot.distances() if needs_matrix else None,
        return_home=travels and site.return_home,
        objective=snapshot.objective,
        time_unit=site.time_unit,
        time_origin=site.time_origin,
        **stated,
    )
