"""Forming a team for a task that is inserted, from positions on several routes that overlap in time."""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined
from lightning_magnet.core.jit.heap import heap_least, heap_pop
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import begin_team, count_bits, count_member, still_needed, team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import (
    BLINK,
    Insertion,
    InsertionWeights,
    OwnCost,
    Scratch,
    cheapest_turn,
    combined,
    insertion_cost,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes

_TEAMS_TRIED = 6
_MOST_WORK_UNITS = 2_000_000  # in the search for one team
_MOST_PARTNERS = 64  # positions tried for each member of a team, beyond its size


@inlined
def _form_team(
    data: ProblemData,
    scratch: Scratch,
    task: int,
    waits: Insertion,
    partners: int,
    insertion_weights: InsertionWeights,
    own: OwnCost,
) -> Insertion:
    """Add to the position in `scratch.team[0]` the partner that costs least, until the team is full or none fits."""
    size = team_size(data.teams, task)
    skills = begin_team(data.teams, task, scratch.unmet)
    insertion = waits
    for visit in range(size):
        short, binding, total = still_needed(scratch.unmet, skills, size - visit)
        # Some member of any full team holds at least the mean share of what is short.
        share = total / (size - visit) if visit else total - (size - 1) * data.teams.most_held[task]
        least = np.inf
        chosen = 0
        for at in range(partners if visit else 1):
            position = scratch.partners[at] if visit else scratch.team[0]
            held = scratch.positions[position].skills
            if position >= 0 and held & binding == binding and (share <= 0 or count_bits(held & short) >= share):
                cost = insertion_cost(combined(insertion, scratch.positions, position, 1), insertion_weights, own)
                if cost < least:
                    least = cost
                    chosen = at
        if least == np.inf:
            break
        if visit:
            scratch.team[visit] = scratch.partners[chosen]
            scratch.partners[chosen] = -1
        insertion = combined(insertion, scratch.positions, scratch.team[visit], 1)
        count_member(scratch.unmet, skills, scratch.positions[scratch.team[visit]].skills, 1)
    return insertion


@inlined
def best_team(
    data: ProblemData,
    routes: Routes,
    scratch: Scratch,
    task: int,
    waits: Insertion,
    conflicts: int,
    insertion_weights: InsertionWeights,
    own: OwnCost,
) -> tuple[float, int, Insertion]:
    """Take positions off the heap, cheapest first. Try each as the dearest member of a team of the earlier ones."""
    size = team_size(data.teams, task)
    least = np.inf
    best_turn = 0
    best = waits
    taken = tried = 0
    give_up = routes.counts[0].work_units + _MOST_WORK_UNITS
    while (
        heap_least(routes.heap) < least
        and routes.counts[0].work_units < give_up
        and (size == 1 or tried < _TEAMS_TRIED)
    ):
        position = heap_pop(routes.heap)
        if least == np.inf and routes.heap.size[0] > 8 * size and np.random.random() < BLINK:
            continue
        partners = 0
        for at in range(taken if size > 1 else 0):
            other = scratch.positions[scratch.taken[at]]
            scratch.partners[partners] = scratch.taken[at]
            partners += (other.low < scratch.positions[position].high) & (other.high > scratch.positions[position].low)
        scratch.taken[taken] = position
        taken += 1
        routes.counts[0].work_units += 2 + (size > 1) * taken // 8
        if partners < size - 1:
            continue
        scratch.team[0] = position
        partners = min(partners, size + _MOST_PARTNERS) if not data.teams.most_held[task] else partners
        insertion = _form_team(data, scratch, task, waits, partners, insertion_weights, own)
        routes.counts[0].work_units += size * partners // 4
        if insertion.robots < size:
            continue
        cost, turn = cheapest_turn(insertion, scratch, conflicts, insertion_weights, own)
        tried += cost < np.inf
        if cost < least:
            least = cost
            best_turn = turn
            best = combined(insertion, scratch.turns, turn, 0)
            for visit in range(size):
                scratch.best_team[visit] = scratch.positions[scratch.team[visit]].visit
    routes.heap.size[0] = 0
    return least, best_turn, best
