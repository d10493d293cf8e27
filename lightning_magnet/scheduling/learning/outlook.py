"""What a move would mean for the zones' lower bounds and for the deadlines that are left."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import kernel
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.kernels import inlined, subroutine
from lightning_magnet.scheduling.precedence import push
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import NOBODY, Partial, free_to_start, hold_back, occupy, ready_time

NO_TASK = -1
_ORDERS = 30


class Outlook(NamedTuple):
    """Scratch space, in which a move is tried."""

    urgent: IntArray  # the tasks that a deadline depends on, most urgent first
    waiting: IntArray  # (sites,) unplaced tasks
    site_free: FloatArray  # (sites,)
    zone_free: FloatArray  # (zones,)
    zone_work: FloatArray  # (zones,)
    zone_bound: FloatArray  # (zones,) minus infinity where no task is left
    robot_free: FloatArray  # (robots,)
    ready: FloatArray  # (tasks,)
    finish: FloatArray  # (tasks,)

    @classmethod
    def sized(cls, shop: Shop, deadline: Deadline) -> "Outlook":
        tasks, robots = shop.duration.shape
        sites = len(shop.sites.near_first) - 1
        zones = len(shop.zone_work)
        look = cls(
            urgent=shop.topological[shop.latest[shop.topological] < np.inf],
            waiting=np.zeros(sites, np.int64),
            site_free=np.zeros(sites),
            zone_free=np.zeros(zones),
            zone_work=np.zeros(zones),
            zone_bound=np.zeros(zones),
            robot_free=np.zeros(robots),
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
        overdue, _ = deadline_outlook(shop, empty, 0, NO_TASK, NOBODY, 0.0, look._replace(urgent=order))
        tried.append((overdue, order))
        if not overdue or deadline.passed:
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
def _first_to_finish(shop: Shop, robot_free: FloatArray, task: int, ready: float) -> tuple[int, float]:
    best = 0
    soonest = np.inf
    for robot in range(len(robot_free)):
        finish = max(ready, robot_free[robot]) + shop.duration[task, robot]
        if finish < soonest:
            best = robot
            soonest = finish
    return best, soonest


@inlined
def first_urgent_move(shop: Shop, partial: Partial, row: int, look: Outlook) -> tuple[int, int]:
    for task in look.urgent:
        if partial.robot[row, task] == NOBODY:
            return task, _first_to_finish(shop, partial.robot_free[row], task, ready_time(shop, partial, row, task))[0]
    return NO_TASK, NOBODY


@kernel
def deadline_outlook(
    shop: Shop, partial: Partial, row: int, task: int, robot: int, finish: float, look: Outlook
) -> tuple[float, float]:
    """The time overdue and the least slack if this move, or `NO_TASK`, were followed by the urgent tasks in order.

    `look.site_free` must already hold the move, and is used up.
    """
    shop = by_reference(shop)
    partial = by_reference(partial)
    look = by_reference(look)
    for other in range(len(look.robot_free)):
        look.robot_free[other] = partial.robot_free[row, other]
    for urgent in look.urgent:
        look.ready[urgent] = partial.start[row, urgent]
    overdue = 0.0
    slack = np.inf
    if task != NO_TASK:
        look.robot_free[robot] = finish
        hold_back(shop.waiting, look.ready, task, finish)
        overdue = max(0.0, finish - shop.latest[task])
    for urgent in look.urgent:
        if urgent == task or partial.robot[row, urgent] != NOBODY:
            continue
        ready = free_to_start(shop, look.ready, look.site_free, urgent)
        chosen, end = _first_to_finish(shop, look.robot_free, urgent, ready)
        look.robot_free[chosen] = look.finish[urgent] = end
        occupy(shop, look.site_free, urgent, end)
        hold_back(shop.waiting, look.ready, urgent, end)
        overdue += max(0.0, end - shop.latest[urgent])
        slack = min(slack, shop.latest[urgent] - end)
    return overdue, slack
