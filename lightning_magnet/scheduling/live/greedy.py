"""The rule for a live fleet: idle robots take the tasks that give the most value per time."""

import numpy as np

from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.live.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.teams import first_team


def most_value_per_time(situation: Situation) -> Schedule:
    """The time runs from now to the finish. Required tasks go first, the soonest of them first."""
    problem, shop = situation.problem, situation.shop
    assert shop is not None
    tasks, robots = problem.shape
    task, robot = np.ogrid[:tasks, :robots]
    arrival = problem.available + problem.travel_time(robot, tasks + robot, task)
    start = np.maximum(arrival, problem.release[:, None])
    way_home = problem.travel_time(robot, task, tasks + robot) * problem.return_home
    latest = np.minimum(problem.deadline[:, None], problem.shift_end - way_home) + problem.tolerance / 2
    finish = start + problem.duration
    able = situation.idle & (shop.duration < np.inf) & (finish <= latest)
    able[problem.wait_columns.task] = False
    able[shop.goal.value == 0] &= np.diff(shop.waiting.first)[shop.goal.value == 0, None] > 0
    picks, unmet = np.empty(robots, np.int64), np.empty(MOST_NEEDS, np.int64)
    moves: list[tuple[int, list[int]]] = []
    while True:
        offers = []
        for chosen in np.flatnonzero(able.any(1)).tolist():
            ranked = np.flatnonzero(able[chosen])
            ranked = ranked[np.argsort(finish[chosen, ranked], kind="stable")]
            if first_team(shop.teams, chosen, ranked, picks, unmet):
                team = ranked[picks[: problem.robots_needed[chosen]]]
                end = start[chosen, team].max() + problem.duration[chosen, team].max()
                if end <= latest[chosen, team].min():
                    time = max(end - situation.now, 1e-9 * shop.unit)
                    offers.append((-shop.goal.value[chosen] / time, time, chosen, team.tolist()))
        if not offers:
            return situation.plan_of(moves)
        *_, chosen, members = min(offers)
        moves.append((chosen, members))
        able[:, members] = False
        able[problem.near(chosen, np.arange(tasks))] = False
        able[chosen] = False
