"""A quick lower bound on the makespan."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.shop import Shop


def lower_bound(shop: Shop) -> float:
    """In ticks: the longest chain of waits, or the work in a zone, on one robot alone, or on all robots."""
    tasks, robots = shop.duration.shape
    if not tasks:
        return 0.0
    able = shop.duration < np.inf
    alone = [
        np.flatnonzero(able[:, robot] & (able.sum(1) == 1)) for robot in np.unique(able.argmax(1)[able.sum(1) == 1])
    ]
    bounds = [_shared(shop, members, 1) for members in [*shop.zone_tasks(), *alone]]
    bound = max((shop.head + shop.shortest + shop.tail).max(), _shared(shop, np.arange(tasks), robots), *bounds)
    return float(np.ceil(bound - 1e-6) if shop.whole else bound)


def _shared(shop: Shop, tasks: IntArray, at_once: int) -> float:
    """Tasks that start no earlier than some time need that time, their work, and their least tail."""
    best = 0.0
    for ahead, behind in ((shop.head, shop.tail), (shop.tail, shop.head)):
        order = tasks[np.argsort(-ahead[tasks])]
        spans = ahead[order] + np.cumsum(shop.shortest[order]) / at_once + np.minimum.accumulate(behind[order])
        best = max(best, spans.max())
    return best
