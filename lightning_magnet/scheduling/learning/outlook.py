"""What a move would mean for the zones' lower bounds and for the deadlines that are left."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.arrays import FloatArray, IntArray
from lightning_magnet.compiled import kernel
from lightning_magnet.scheduling.solvers.partial import Partial, occupy, ready_time, site_free
from lightning_magnet.scheduling.solvers.rules import first_to_finish
from lightning_magnet.scheduling.solvers.shop import Shop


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
        urgent = shop.topological[shop.latest[shop.topological] < np.inf]
        return cls._make((
            urgent[np.argsort(shop.latest[urgent], kind="stable")], np.zeros(len(shop.zone_first) - 1, np.int64),
            *np.zeros((3, len(shop.zone_work))), np.zeros(len(shop.available)), np.zeros(len(shop.site)),
        ))  # fmt: skip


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
    """The lateness and the least slack if this move were followed by the urgent tasks, earliest deadline first.

    `look.zone_free` must already hold the move, and is used up.
    """
    for other in range(len(look.robot_free)):
        look.robot_free[other] = partial.robot_free[row, other]
    look.robot_free[robot] = look.finish[task] = finish
    lateness, slack = max(0.0, finish - shop.latest[task]), np.inf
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
