"""The rule for a live fleet: idle robots take the tasks that give the most value per time."""

import numpy as np

from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule


def most_value_per_time(situation: Situation) -> Schedule:
    """The time runs from now to the finish. Required tasks go first, the soonest of them first.

    Where lateness costs, the task that is due first goes before others that give as much.
    """
    problem, data = situation.problem, situation.data
    assert data is not None
    tasks, robots = problem.shape
    task, robot = np.ogrid[:tasks, :robots]
    reach = Reach(problem)
    start = np.maximum(problem.available + reach.leg, problem.release[:, None])
    latest = reach.last_finish(task, robot)
    counts_lateness = bool(problem.soft_deadlines and problem.objective.lateness)
    due = np.minimum(problem.soft_deadline, problem.deadline) if counts_lateness else np.zeros(tasks)
    finish = start + problem.duration
    able = situation.idle & (data.duration < np.inf) & (finish <= latest)
    able[problem.wait_columns.task] = False
    able[data.objective.value == 0] &= np.diff(data.successors.first)[data.objective.value == 0, None] > 0
    moves: list[tuple[int, list[int]]] = []
    while True:
        offers = []
        for chosen in np.flatnonzero(able.any(1)).tolist():
            ranked = np.flatnonzero(able[chosen])
            ranked = ranked[np.argsort(finish[chosen, ranked], kind="stable")]
            if (team := reach.team(chosen, ranked)) is not None:
                end = start[chosen, team].max() + problem.duration[chosen, team].max()
                if end <= latest[chosen, team].min():
                    time = max(end - situation.now, 1e-9 * data.unit)
                    offers.append((-data.objective.value[chosen] / time, due[chosen], time, chosen, team.tolist()))
        if not offers:
            return situation.plan_of(moves)
        *_, chosen, members = min(offers)
        moves.append((chosen, members))
        able[:, members] = False
        able[problem.near(chosen, np.arange(tasks))] = False
        able[chosen] = False
