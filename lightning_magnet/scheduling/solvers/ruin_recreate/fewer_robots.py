"""The problem of doing a schedule's tasks with one robot fewer.

Where a robot costs much, moving a task at a time seldom empties a route, since only the last such move gains anything.
So a route is taken out whole, and a search looks for room for its tasks on the others, weighing each by how long it has
been left out. These are the absence counts of Christiaens and Vanden Berghe, "Slack induction by string removals".
"""

import numpy as np

from lightning_magnet.core.problem import VALUE_ROUNDING
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import least_dropped
from lightning_magnet.scheduling.solvers.bounds.robots import least_robots
from lightning_magnet.scheduling.solvers.ruin_recreate.starts import without_tasks

_LEAST_SHARE = 0.3  # of the rest of the objective per route, that a robot must cost for this to be worth the time


def without_a_route(
    data: ProblemData, best: Solution, tried: set[int], least: dict[bytes, int]
) -> tuple[ProblemData, Solution] | None:
    """That problem and a start for it, for the least busy robot that is not yet in `tried`, to which it is added.

    `least` remembers the bound on the robots for each set of tasks, which is slow to work out.
    """
    tasks, robots = data.duration.shape
    done = np.zeros(tasks, bool)
    done[best.order] = True
    visits = np.bincount(best.robot[best.robot != NOBODY], minlength=robots)
    costs = data.objective.route_costs()
    usable = (visits > 0) | (costs == 0)
    is_short_of_robots = usable.all() and best.dropped_value > least_dropped(data) * (1 + VALUE_ROUNDING)
    if done.tobytes() not in least:
        least[done.tobytes()] = least_robots(data, done).robots
    if is_short_of_robots or usable.sum() <= least[done.tobytes()]:
        return None
    rest_per_route = (best.objective - costs[visits > 0].sum()) / max(1, np.count_nonzero(visits))
    worth_it = np.flatnonzero((visits > 0) & (costs > _LEAST_SHARE * max(0.0, rest_per_route)))
    for robot in sorted(set(worth_it.tolist()) - tried, key=lambda robot: (visits[robot] / costs[robot], robot)):
        tried.add(robot)
        duration = np.where(usable & (np.arange(robots) != robot), data.duration, np.inf)
        if (np.count_nonzero(duration < np.inf, axis=1) >= data.team_size)[done].all():
            objective = data.objective._replace(value=np.where(done, np.inf, 0.0), possible=done)
            order = data.topological[done[data.topological]]
            smaller = data._replace(duration=duration, objective=objective, topological=order)
            return smaller, without_tasks(smaller, best, np.array([robot]))
    return None
