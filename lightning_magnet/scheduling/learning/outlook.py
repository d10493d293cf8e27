"""What a move would mean for the zones' lower bounds and for the deadlines that are left."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import kernel
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.rules import first_to_finish
from lightning_magnet.scheduling.state import Partial, occupy, ready_time, site_free

_ORDERS = 30


class Outlook(NamedTuple):
    """Scratch space, in which a move is tried."""

    urgent: IntArray  # the tasks that a deadline depends on, most urgent first
    waiting: IntArray  # (sites,) unplaced tasks
    zone_free: FloatArray  # (zones,)
    zone_work: FloatArray  # (zones,)
    zone_bound: FloatArray  # (zones,) minus infinity where no task is left
    robot_free: FloatArray  # (robots,)
    finish: FloatArray  # (tasks,)

    @classmethod
    def sized(cls, shop: Shop) -> "Outlook":
        look = cls._make((
            shop.topological[shop.latest[shop.topological] < np.inf], np.zeros(len(shop.zone_first) - 1, np.int64),
            *np.zeros((3, len(shop.zone_work))), np.zeros(len(shop.available)), np.zeros(len(shop.site)),
        ))  # fmt: skip
        return look._replace(urgent=_urgent_order(shop, look)) if len(look.urgent) else look


def _urgent_order(shop: Shop, look: Outlook) -> IntArray:
    """Earliest deadline first. While that order misses deadlines, its late tasks are moved up a little."""
    key, rng, empty, tried = shop.latest.copy(), np.random.default_rng(0), Partial.empty(shop), []
    for _ in range(_ORDERS):
        order = look.urgent[np.argsort(key[look.urgent], kind="stable")]
        look.zone_free[:] = 0
        tried.append((deadline_outlook(shop, empty, 0, -1, -1, 0.0, look._replace(urgent=order))[0], order))
        if not tried[-1][0]:
            break
        late = order[look.finish[order] > shop.latest[order]]
        key[late] -= rng.exponential(2 * shop.unit, len(late))
        for task in look.urgent[::-1]:
            awaited = shop.before[shop.before_first[task] : shop.before_first[task + 1]]
            key[awaited] = np.minimum(key[awaited], key[task])
    return min(tried, key=lambda attempt: attempt[0])[1]


@kernel
def zone_outlook(
    shop: Shop, zone_free: FloatArray, zone_work: FloatArray, now: float, softness: float, look: Outlook
) -> tuple[float, float]:
    """The hard and the soft maximum over zones of when its next task could start, plus its work.

    A zone can be free and yet stand idle, because other zones block all of its sites.
    """
    look.zone_bound[:] = np.inf
    for site in range(len(look.waiting)):
        if look.waiting[site]:
            start = max(now, site_free(shop, zone_free, site))
            for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
                look.zone_bound[shop.zone[at]] = min(look.zone_bound[shop.zone[at]], start)
    most = now
    for zone in range(len(zone_free)):
        look.zone_bound[zone] = look.zone_bound[zone] + zone_work[zone] if look.zone_bound[zone] < np.inf else -np.inf
        most = max(most, look.zone_bound[zone], zone_free[zone])
    odds = 0.0
    for zone in range(len(zone_free)):
        under = (most - max(look.zone_bound[zone], zone_free[zone])) / softness
        odds += np.exp(-under) if under < 8 else 0.0
    return most, most + softness * np.log(max(odds, 1.0))


@kernel
def first_urgent_move(shop: Shop, partial: Partial, row: int, look: Outlook) -> tuple[int, int]:
    for task in look.urgent:
        if partial.robot[row, task] < 0:
            return task, first_to_finish(shop, partial.robot_free[row], task, ready_time(shop, partial, row, task))[0]
    return -1, -1


@kernel
def deadline_outlook(
    shop: Shop, partial: Partial, row: int, task: int, robot: int, finish: float, look: Outlook
) -> tuple[float, float]:
    """The lateness and the least slack if this move were followed by the urgent tasks, in order.

    `look.zone_free` must already hold the move, and is used up. A task of -1 stands for no move.
    """
    for other in range(len(look.robot_free)):
        look.robot_free[other] = partial.robot_free[row, other]
    lateness, slack = 0.0, np.inf
    if task >= 0:
        look.robot_free[robot] = look.finish[task] = finish
        lateness = max(0.0, finish - shop.latest[task])
    for urgent in look.urgent:
        if urgent == task or partial.robot[row, urgent] >= 0:
            continue
        ready = max(partial.start[row, urgent], site_free(shop, look.zone_free, shop.site[urgent]))
        for at in range(shop.before_first[urgent], shop.before_first[urgent + 1]):
            if partial.robot[row, shop.before[at]] < 0:
                ready = max(ready, look.finish[shop.before[at]] + shop.before_delay[at])
        chosen, end = first_to_finish(shop, look.robot_free, urgent, ready)
        look.robot_free[chosen] = look.finish[urgent] = end
        occupy(shop, look.zone_free, shop.site[urgent], end)
        lateness, slack = (lateness + max(0.0, end - shop.latest[urgent]), min(slack, shop.latest[urgent] - end))
    return lateness, slack
