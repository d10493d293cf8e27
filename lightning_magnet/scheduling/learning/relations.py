"""The edges of schedulenet-plus's graph."""

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.learning.bounds import Bounds
from lightning_magnet.scheduling.learning.columns import Relation
from lightning_magnet.scheduling.learning.frontier import ROBOTS, ZONES
from lightning_magnet.scheduling.learning.shortlist import Moves
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import occupy


@inlined
def is_among(item: int, items: IntArray) -> bool:
    found = False
    for other in items:
        found |= other == item
    return found


@inlined
def _between_moves(same_task: bool, same_robot: bool, near: bool) -> Relation:
    if same_task:
        return Relation.SAME_TASK
    if near:
        return Relation.NEAR_ON_THE_SAME_ROBOT if same_robot else Relation.NEAR
    return Relation.SAME_ROBOT if same_robot else Relation.NONE


@subroutine
def relate(shop: Shop, row: int, scratch: Bounds, moves: Moves, count: int, relation: NDArray[np.uint8]) -> None:
    first_node = moves.task.shape[1]
    last_near = scratch.outlook.site_free  # for each site, the last move so far that is near it
    last_near[:] = -1.0
    last_using = scratch.outlook.team  # likewise for each robot
    last_using[:] = -1
    zones = shop.sites.zones
    for move in range(count):
        task = moves.task[row, move]
        occupy(shop, last_near, task, float(move))
        for robot in moves.team[row, move, : moves.size[row, move]]:
            last_using[robot] = move
        for other in range(move):
            near = last_near[shop.site[moves.task[row, other]]] == move
            same_robot = False
            for robot in moves.team[row, other, : moves.size[row, other]]:
                same_robot |= last_using[robot] == move
            kind = _between_moves(task == moves.task[row, other], same_robot, near)
            relation[move, other] = relation[other, move] = kind.value
        own_zones = zones.item[zones.first[shop.site[task]] : zones.first[shop.site[task] + 1]]
        for node in range(ZONES):
            if is_among(scratch.node_of[node], own_zones):
                relation[move, first_node + node] = relation[first_node + node, move] = Relation.IN_ZONE.value
        for node in range(ZONES, ZONES + ROBOTS):
            if scratch.node_of[node] >= 0 and last_using[scratch.node_of[node]] == move:
                relation[move, first_node + node] = relation[first_node + node, move] = Relation.ON_ROBOT.value
    for node in range(len(relation)):
        relation[node, node] = Relation.SELF.value
