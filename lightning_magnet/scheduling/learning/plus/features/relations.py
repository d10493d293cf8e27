"""The edges of schedulenet-plus's graph."""

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import occupy
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.plus.columns import Relation
from lightning_magnet.scheduling.learning.plus.features.bounds import Bounds
from lightning_magnet.scheduling.learning.plus.observation import CLIQUES, ROBOTS
from lightning_magnet.scheduling.learning.plus.shortlist import Moves


@inlined
def is_among(item: int, items: IntArray) -> bool:
    found = False
    for other in items:
        found |= other == item
    return found


@inlined
def _between_moves(same_task: bool, same_robot: bool, conflicts: bool) -> Relation:
    if same_task:
        return Relation.SAME_TASK
    if conflicts:
        return Relation.NEAR_ON_THE_SAME_ROBOT if same_robot else Relation.NEAR
    return Relation.SAME_ROBOT if same_robot else Relation.NONE


@subroutine
def relate(data: ProblemData, row: int, scratch: Bounds, moves: Moves, count: int, relation: NDArray[np.uint8]) -> None:
    first_node = moves.task.shape[1]
    last_conflict = scratch.look_ahead.site_free  # for each site, the last move so far that is near it
    last_conflict[:] = -1.0
    last_using = scratch.look_ahead.team  # likewise for each robot
    last_using[:] = -1
    cliques = data.sites.cliques
    for move in range(count):
        task = moves.task[row, move]
        occupy(data, last_conflict, task, float(move))
        for robot in moves.team[row, move, : moves.size[row, move]]:
            last_using[robot] = move
        for other in range(move):
            conflicts = last_conflict[data.site[moves.task[row, other]]] == move
            same_robot = False
            for robot in moves.team[row, other, : moves.size[row, other]]:
                same_robot |= last_using[robot] == move
            kind = _between_moves(task == moves.task[row, other], same_robot, conflicts)
            relation[move, other] = relation[other, move] = kind.value
        own_cliques = cliques.item[cliques.first[data.site[task]] : cliques.first[data.site[task] + 1]]
        for node in range(CLIQUES):
            if is_among(scratch.node_of[node], own_cliques):
                relation[move, first_node + node] = relation[first_node + node, move] = Relation.IN_CLIQUE.value
        for node in range(CLIQUES, CLIQUES + ROBOTS):
            if scratch.node_of[node] >= 0 and last_using[scratch.node_of[node]] == move:
                relation[move, first_node + node] = relation[first_node + node, move] = Relation.ON_ROBOT.value
    for node in range(len(relation)):
        relation[node, node] = Relation.SELF.value
