"""Putting a task into the routes where it costs least: at a position on each route of its team."""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined
from lightning_magnet.core.jit.heap import heap_push
from lightning_magnet.scheduling.data.objective import route_cost
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import skills_held, team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.partners import best_team
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties, position_penalty
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import (
    BLINK,
    InsertionWeights,
    Scratch,
    at_position,
    between_waits,
    cost_to_followers,
    insertion_cost,
    list_turns,
    own_cost,
    store,
    with_penalty,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    PLACED,
    Indices,
    Routes,
    finish_of,
    join,
    mark_waits,
    note_node,
    set_tail,
    start_is_stale,
    tail_is_stale,
    update_times,
)


@inlined
def insert(
    data: ProblemData,
    routes: Routes,
    scratch: Scratch,
    penalties: Penalties,
    task: int,
    visits: Indices,
    insertion_weights: InsertionWeights,
) -> bool:
    """Put the task at the cheapest positions after some of these visits. Returns whether it fits anywhere."""
    waits = between_waits(data, routes, task, insertion_weights.blend)
    conflicts = list_turns(data, routes, scratch, task, insertion_weights.blend)
    own = own_cost(data, task)
    alone = conflicts == 0 and team_size(data.teams, task) == 1
    least = np.inf
    best = waits
    turn = positions = 0
    last_start = waits.backward.latest - data.shortest[task] + routes.instant + insertion_weights.tolerance
    # A task that others wait for may be worth doing for their sake.
    must_pay = penalties.trades_value and data.successors.first[task] == data.successors.first[task + 1]
    costs_more = penalties.apply or insertion_weights.opening > 0 or insertion_weights.followers > 0
    for visit in visits:
        robot = routes.visits[visit].robot
        if robot == NOBODY or data.duration[task, robot] == np.inf:
            continue
        if finish_of(routes, routes.visits[visit].node) > last_start:
            continue
        insertion = at_position(data, routes, task, visit, waits, insertion_weights.blend)
        if insertion_weights.detour * insertion.detour >= least:
            continue
        cost = insertion_cost(insertion, insertion_weights, own)
        if cost >= least:
            continue
        if costs_more:
            more = 0.0
            if penalties.apply:
                busy = insertion.detour + insertion.length
                penalty = position_penalty(data, routes, penalties, task, visit, insertion.start, busy)
                if must_pay and penalty >= insertion_weights.most_penalty * data.objective.value[task]:
                    continue
                more = insertion_weights.penalty * penalty
            if routes.visits[visit].following == visit:
                more += insertion_weights.opening * route_cost(data.objective, robot)
            elif insertion_weights.followers > 0:
                delay = insertion.start + insertion.length - insertion.room
                most = (least - cost - more) / insertion_weights.followers
                more += insertion_weights.followers * cost_to_followers(data, routes, visit, delay, most)
            cost += more
            if cost >= least:
                continue
            insertion = with_penalty(insertion, more)
        if not alone:
            store(scratch.positions, positions, insertion)
            scratch.positions[positions].visit = visit
            scratch.positions[positions].skills = skills_held(data.teams, task, robot)
            heap_push(routes.heap, positions, cost)
            positions += 1
        elif least == np.inf or np.random.random() >= BLINK:
            least = cost
            best = insertion
            scratch.best_team[0] = visit
    routes.counts[0].work_units += 10 + len(visits) + positions
    if not alone:
        least, turn, best = best_team(data, routes, scratch, task, waits, conflicts, insertion_weights, own)
    if least == np.inf:
        return False

    note_node(routes, task)
    node = routes.nodes[task]
    node.status = PLACED
    node.start = best.start
    node.length = best.length
    set_tail(data, routes, task, best.backward)
    for member in range(best.robots):
        visit = data.teams.first_visit[task] + member
        previous = scratch.best_team[member]
        following = routes.visits[previous].following
        join(data, routes, previous, visit)
        join(data, routes, visit, following)
        tail_is_stale(routes, routes.visits[previous].node)
        start_is_stale(routes, routes.visits[following].node)
    mark_waits(data, routes, task)
    for at in range(conflicts):
        if at < turn:
            tail_is_stale(routes, scratch.conflicts[at])
        else:
            start_is_stale(routes, scratch.conflicts[at])
    update_times(data, routes, scratch.conflicts)
    return True
