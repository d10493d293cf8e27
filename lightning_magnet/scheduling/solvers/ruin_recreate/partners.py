"""Forming a team for a task that is inserted, from positions on several routes that overlap in time."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import heap_least, heap_pop
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import (
    begin_team,
    can_be_spared,
    count_bits,
    count_member,
    count_skills,
    still_needed,
    takes_any_team,
    team_size,
    visit_count,
)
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
def _begin_with_carrier(data: ProblemData, task: int, unmet: IntArray) -> int:
    """As `begin_team`, with carrying the task's load as one more skill."""
    skills = begin_team(data.teams, task, unmet)
    unmet[skills] = 1
    return skills + int(data.loads.of[task].carries)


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
    skills = _begin_with_carrier(data, task, scratch.unmet)
    most_held = data.teams.most_held[task] + int(data.loads.of[task].carries)
    insertion = waits
    for visit in range(size):
        short, binding, total = still_needed(scratch.unmet, skills, size - visit)
        # Some member of any full team holds at least the mean share of what is short.
        share = total / (size - visit) if visit else total - (size - 1) * most_held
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


@subroutine
def _form_cover(
    data: ProblemData,
    scratch: Scratch,
    task: int,
    waits: Insertion,
    partners: int,
    insertion_weights: InsertionWeights,
    own: OwnCost,
) -> Insertion:
    """Where any team will do: add the partner that costs least for each skill that it adds, until none is short.

    Members that can then be spared are left out. The insertion has no robots if the needs cannot be covered.
    """
    skills = _begin_with_carrier(data, task, scratch.unmet)
    count_member(scratch.unmet, skills, scratch.positions[scratch.team[0]].skills, 1)
    insertion = combined(waits, scratch.positions, scratch.team[0], 1)
    size = 1
    short = still_needed(scratch.unmet, skills, 1)[0]
    while short:
        so_far = insertion_cost(insertion, insertion_weights, own)
        least = np.inf
        chosen = 0
        for at in range(partners):
            position = scratch.partners[at]
            if position >= 0 and scratch.positions[position].skills & short:
                cost = insertion_cost(combined(insertion, scratch.positions, position, 1), insertion_weights, own)
                cost = (cost - so_far) / count_bits(scratch.positions[position].skills & short)
                if cost < least:
                    least = cost
                    chosen = at
        if least == np.inf:
            return waits
        position = scratch.partners[chosen]
        scratch.team[size] = position
        size += 1
        scratch.partners[chosen] = -1
        insertion = combined(insertion, scratch.positions, position, 1)
        count_member(scratch.unmet, skills, scratch.positions[position].skills, 1)
        short = still_needed(scratch.unmet, skills, 1)[0]
    insertion = waits
    kept = 0
    for member in range(size):
        position = scratch.team[member]
        if member < size - 1 and can_be_spared(scratch.unmet, skills, scratch.positions[position].skills):
            count_member(scratch.unmet, skills, scratch.positions[position].skills, -1)
        else:
            scratch.team[kept] = position
            kept += 1
            insertion = combined(insertion, scratch.positions, position, 1)
    return insertion


@inlined
def _note_team(data: ProblemData, scratch: Scratch, task: int, size: int) -> None:
    """Copy the team's visits to `scratch.best_team`, with one that may carry the task's load first."""
    carrying = 1 << count_skills(data.teams, task)
    for member in range(size):
        position = scratch.positions[scratch.team[member]]
        scratch.best_team[member] = position.visit
        if position.skills & carrying:
            scratch.best_team[member] = scratch.best_team[0]
            scratch.best_team[0] = position.visit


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
    is_for_one = visit_count(data.teams, task) == 1
    has_skills = data.teams.most_held[task] > 0 or data.loads.of[task].carries
    least = np.inf
    best_turn = 0
    best = waits
    taken = tried = 0
    give_up = routes.counts[0].work_units + _MOST_WORK_UNITS
    while (
        heap_least(routes.heap) < least
        and routes.counts[0].work_units < give_up
        and (is_for_one or tried < _TEAMS_TRIED)
    ):
        position = heap_pop(routes.heap)
        if least == np.inf and routes.heap.size[0] > 8 * size and np.random.random() < BLINK:
            continue
        partners = 0
        for at in range(0 if is_for_one else taken):
            other = scratch.positions[scratch.taken[at]]
            scratch.partners[partners] = scratch.taken[at]
            partners += (other.low < scratch.positions[position].high) & (other.high > scratch.positions[position].low)
        scratch.taken[taken] = position
        taken += 1
        routes.counts[0].work_units += 2 if is_for_one else 2 + taken // 8
        if partners < size - 1:
            continue
        scratch.team[0] = position
        partners = partners if has_skills else min(partners, size + _MOST_PARTNERS)
        if takes_any_team(data.teams, task):
            insertion = _form_cover(data, scratch, task, waits, partners, insertion_weights, own)
        else:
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
            _note_team(data, scratch, task, insertion.robots)
    routes.heap.size[0] = 0
    return least, best_turn, best
