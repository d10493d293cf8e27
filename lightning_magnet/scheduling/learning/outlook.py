"""What a move would mean for the zones' lower bounds and for the deadlines that are left."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, subroutine
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.precedence import push
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.staffing import LAST_RESORT, overrun
from lightning_magnet.scheduling.state import Partial, free_to_start, hold_back, is_left, occupy, travel_time
from lightning_magnet.scheduling.teams import team_size

NO_TASK = -1
_ORDERS = 30
_AHEAD = 6  # urgent tasks that are tried after a move, where the problem is not basic


class Outlook(NamedTuple):
    """Scratch space, in which a move is tried."""

    urgent: IntArray  # the required tasks that a deadline depends on, most urgent first
    waiting: IntArray  # (sites,) unplaced tasks
    site_free: FloatArray  # (sites,)
    zone_free: FloatArray  # (zones,)
    zone_work: FloatArray  # (zones,)
    zone_bound: FloatArray  # (zones,) minus infinity where no task is left
    robot_free: FloatArray  # (robots,)
    robot_place: IntArray  # (robots,)
    team: IntArray  # (robots,)
    ready: FloatArray  # (tasks,)
    finish: FloatArray  # (tasks,)

    @classmethod
    def sized(cls, shop: Shop, deadline: Deadline) -> "Outlook":
        tasks, robots = shop.duration.shape
        sites = len(shop.sites.near_first) - 1
        zones = len(shop.zone_work)
        look = cls(
            urgent=shop.topological[((shop.latest < np.inf) & shop.required)[shop.topological]],
            waiting=np.zeros(sites, np.int64),
            site_free=np.zeros(sites),
            zone_free=np.zeros(zones),
            zone_work=np.zeros(zones),
            zone_bound=np.zeros(zones),
            robot_free=np.zeros(robots),
            robot_place=np.zeros(robots, np.int64),
            team=np.zeros(robots, np.int64),
            ready=np.zeros(tasks),
            finish=np.zeros(tasks),
        )
        return look._replace(urgent=_urgent_order(shop, look, deadline)) if len(look.urgent) else look


def _urgent_order(shop: Shop, look: Outlook, deadline: Deadline) -> IntArray:
    """Earliest deadline first. While that order misses deadlines, its late tasks are moved up a little."""
    key = shop.latest.copy()
    rng = np.random.default_rng(0)
    empty = Partial.empty(shop)
    undelayed = shop.awaited._replace(delay=0 * shop.awaited.delay)
    tried = []
    for _ in range(_ORDERS):
        order = look.urgent[np.argsort(key[look.urgent], kind="stable")]
        look.site_free[:] = 0
        overdue = _overdue_at_the_outset(shop, empty, look._replace(urgent=order))
        tried.append((overdue, order))
        if not overdue or deadline.passed or not shop.basic:
            break
        late = order[look.finish[order] > shop.latest[order]]
        key[late] -= rng.exponential(2 * shop.unit, len(late))
        # What a task waits for is at least as urgent as the task.
        urgency = -key
        push(undelayed, look.urgent[::-1].copy(), np.zeros(len(key)), urgency)
        key = -urgency
    return min(tried, key=lambda attempt: attempt[0])[1]


@subroutine
def zone_outlook(shop: Shop, now: float, softness: float, look: Outlook) -> tuple[float, float]:
    """The hard and the soft maximum over zones of when its next task could start, plus its work.

    A zone can be free and yet stand idle, because other zones block all of its sites.
    """
    zones = shop.sites.zones
    look.zone_bound[:] = np.inf
    for site in range(len(look.waiting)):
        if look.waiting[site]:
            start = max(now, look.site_free[site])
            for at in range(zones.first[site], zones.first[site + 1]):
                look.zone_bound[zones.item[at]] = min(look.zone_bound[zones.item[at]], start)
    most = now
    for zone in range(len(look.zone_free)):
        has_tasks = look.zone_bound[zone] < np.inf
        look.zone_bound[zone] = look.zone_bound[zone] + look.zone_work[zone] if has_tasks else -np.inf
        most = max(most, look.zone_bound[zone], look.zone_free[zone])
    odds = 0.0
    for zone in range(len(look.zone_free)):
        under = (most - max(look.zone_bound[zone], look.zone_free[zone])) / softness
        odds += np.exp(-under) if under < 8 else 0.0
    return most, most + softness * np.log(max(odds, 1.0))


@inlined
def copy_zones(partial: Partial, row: int, look: Outlook) -> None:
    for site in range(len(look.site_free)):
        look.site_free[site] = partial.site_free[row, site]
    for zone in range(len(look.zone_free)):
        look.zone_free[zone] = partial.zone_free[row, zone]
        look.zone_work[zone] = partial.zone_work[row, zone]


@inlined
def first_to_finish(shop: Shop, free: FloatArray, place: IntArray, task: int, ready: float) -> tuple[int, float]:
    """Of robots that are free at these times and places, the one that finishes first within its shift, and when."""
    best = 0
    least = soonest = np.inf
    for robot in range(len(free)):
        if shop.basic:
            cost = finish = max(ready, free[robot]) + shop.duration[task, robot]
        else:
            finish = max(ready, free[robot] + travel_time(shop, robot, place[robot], task)) + shop.duration[task, robot]
            cost = finish + (LAST_RESORT * shop.unit if finish < least and overrun(shop, task, robot, finish) else 0.0)
        if cost < least:
            best = robot
            least = cost
            soonest = finish
    return best, soonest


@inlined
def first_urgent(partial: Partial, row: int, look: Outlook) -> int:
    for task in look.urgent:
        if is_left(partial, row, task):
            return task
    return NO_TASK


@inlined
def _book(shop: Shop, task: int, team: IntArray, finish: float, look: Outlook) -> float:
    """Take the team and hold back the tasks that wait. Returns the time overdue."""
    overdue = max(0.0, finish - shop.latest[task]) if shop.goal.value[task] == np.inf else 0.0
    for robot in team:
        look.robot_free[robot] = finish
        look.robot_place[robot] = task
        overdue += overrun(shop, task, robot, finish)
    hold_back(shop.waiting, look.ready, task, finish)
    return overdue


@subroutine
def deadline_outlook(
    shop: Shop, partial: Partial, row: int, task: int, team: IntArray, finish: float, look: Outlook
) -> tuple[float, float]:
    """The time overdue and the least slack if this move, or `NO_TASK`, were followed by the urgent tasks in order.

    `look.site_free` must already hold the move, and is used up. The mix of skills in a team is not looked at.
    """
    for robot in range(len(look.robot_free)):
        look.robot_free[robot] = partial.robot_free[row, robot]
        look.robot_place[robot] = partial.robot_place[row, robot]
    for urgent in look.urgent:
        look.ready[urgent] = partial.start[row, urgent]
    overdue = 0.0 if task == NO_TASK else _book(shop, task, team, finish, look)
    slack = np.inf
    ahead = len(look.urgent) if shop.basic else _AHEAD
    for urgent in look.urgent:
        if urgent == task or not is_left(partial, row, urgent):
            continue
        ready = end = free_to_start(shop, look.ready, look.site_free, urgent)
        size = team_size(shop.teams, urgent)
        for seat in range(size):
            look.team[seat], own_end = first_to_finish(shop, look.robot_free, look.robot_place, urgent, ready)
            look.robot_free[look.team[seat]] = np.inf
            end = max(end, own_end)
        look.finish[urgent] = end
        occupy(shop, look.site_free, urgent, end)
        overdue += _book(shop, urgent, look.team[:size], end, look)
        slack = min(slack, shop.latest[urgent] - end)
        ahead -= 1
        if not ahead:
            break
    return overdue, slack


@kernel
def _overdue_at_the_outset(shop: Shop, empty: Partial, look: Outlook) -> float:
    look = by_reference(look)
    return deadline_outlook(by_reference(shop), by_reference(empty), 0, NO_TASK, look.team, 0.0, look)[0]
