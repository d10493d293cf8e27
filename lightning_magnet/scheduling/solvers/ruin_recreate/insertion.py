"""Putting a task into the routes where it costs least: at a position on each route of its team."""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.heap import heap_push
from lightning_magnet.scheduling.data.loads import NO_PARTNER
from lightning_magnet.scheduling.data.objective import finish_cost, given_cost, route_cost
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import count_skills, skills_held, takes_any_team, visit_count
from lightning_magnet.scheduling.solvers.ruin_recreate.charge_segments import Window
from lightning_magnet.scheduling.solvers.ruin_recreate.charging import charging_cost
from lightning_magnet.scheduling.solvers.ruin_recreate.load_segments import has_room
from lightning_magnet.scheduling.solvers.ruin_recreate.partners import best_team
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import position_penalty
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import (
    Insertion,
    InsertionWeights,
    Scratch,
    at_position,
    between_waits,
    cost_to_followers,
    insertion_cost,
    list_turns,
    opening_cost,
    own_cost,
    store,
    with_charging,
    with_penalty,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    PLACED,
    Indices,
    Routes,
    enter_route,
    finish_of,
    mark_waits,
    note_node,
    set_tail,
    start_is_stale,
    tail_is_stale,
    update_times,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.workspace import Workspace


@inlined
def _may_carry(data: ProblemData, routes: Routes, scratch: Scratch, task: int, visit: int) -> bool:
    """Whether the robot could handle the task's load after this visit."""
    handling = data.loads.of[task]
    if handling.partner != NO_PARTNER:
        return bool(scratch.may_carry[visit])
    return has_room(data, routes, int(np.int64(routes.visits[visit].robot)), visit, handling.delivered)


@subroutine
def _pays(data: ProblemData, work: Workspace, task: int, insertion: Insertion, weights: InsertionWeights) -> bool:
    """Whether the task's prize is worth the insertion, or could be along with those of the tasks that it lets in."""
    objective, handling = data.objective, data.loads.of[task]
    successors = data.successors.first[task + 1] - data.successors.first[task] - int(handling.is_pickup)
    opens = work.routes.visits[work.scratch.best_team[0]].following == work.scratch.best_team[0]
    if objective.value[task] == np.inf or successors or handling.is_dropoff or (opens and weights.opening < 1):
        return True
    prize = objective.given.prizes[task] + (objective.given.prizes[handling.partner] if handling.is_pickup else 0.0)
    finish = insertion.start + insertion.length
    cost = objective.weights.travel * insertion.detour + insertion.penalty + finish_cost(objective, task, finish)
    cost += objective.weights.makespan * max(0.0, finish + insertion.backward.needed - weights.target)
    return cost <= weights.prize * objective.weights.dropped * prize


@subroutine
def _put_on_routes(data: ProblemData, routes: Routes, scratch: Scratch, task: int, insertion: Insertion) -> None:
    """After the visits in `scratch.best_team`."""
    note_node(routes, task)
    node = routes.nodes[task]
    node.status = PLACED
    node.start = insertion.start
    node.length = insertion.length
    node.end_visit = node.first_visit + insertion.robots
    set_tail(data, routes, task, insertion.backward)
    if data.batteries.apply:
        tail_is_stale(routes, task)
    routes.counts[0].spent += data.objective.weights.travel * insertion.detour
    for member, previous in enumerate(scratch.best_team[: insertion.robots]):
        if routes.visits[previous].following == previous:
            routes.counts[0].spent += route_cost(data.objective, routes.visits[previous].robot)
        enter_route(data, routes, data.teams.first_visit[task] + member, previous)


@inlined
def insert(
    data: ProblemData, work: Workspace, task: int, visits: Indices, insertion_weights: InsertionWeights, hopes: bool
) -> bool:
    """Put the task at the cheapest positions after some of these visits. Returns whether it fits anywhere.

    The routes of robots with batteries must then be recharged, which may fail. See `charging_cost` for `hopes`.
    """
    routes, scratch, penalties = work.routes, work.scratch, work.evaluations.penalties
    waits = between_waits(data, routes, task, insertion_weights.blend)
    conflicts = list_turns(data, routes, scratch, task, insertion_weights.blend)
    own = own_cost(data, task)
    is_for_one = visit_count(data.teams, task) == 1
    alone = conflicts == 0 and is_for_one
    carries = data.loads.of[task].carries
    carrying = 1 << count_skills(data.teams, task)  # it counts as one more skill
    needs_a_skill = takes_any_team(data.teams, task) and (carries or carrying > 1)
    least = np.inf
    best = waits
    turn = positions = 0
    last_start = waits.backward.latest - data.shortest[task] + routes.instant + insertion_weights.tolerance
    # A task that others wait for may be worth doing for their sake.
    must_pay = penalties.trades_value and data.successors.first[task] == data.successors.first[task + 1]
    costs_more = penalties.apply or insertion_weights.opening > 0 or insertion_weights.followers > 0
    for visit in visits:
        robot = routes.visits[visit].robot
        if robot == NOBODY or data.duration[task, robot] == np.inf or scratch.excluded[robot]:
            continue
        # With a battery, times are not yet fixed: the robot could charge for less long, or must for longer.
        has_battery = data.batteries.apply and data.batteries.of[robot].limits
        if finish_of(routes, routes.visits[visit].node) > last_start and not has_battery:
            continue
        may_carry = carries and _may_carry(data, routes, scratch, task, visit)
        if carries and is_for_one and not may_carry:
            continue
        insertion = at_position(data, routes, task, visit, waits, insertion_weights.blend)
        given = 0.0
        if data.objective.given.apply:
            here = routes.visits[visit]
            given = given_cost(data.objective, task, robot, here.place, routes.visits[here.following].place)
            insertion = with_penalty(insertion, given)
        if insertion_weights.detour * insertion.detour + given >= least:
            continue
        if has_battery and is_for_one:
            insertion = with_charging(insertion, 0.0, 0.0, np.inf)
        cost = insertion_cost(insertion, insertion_weights, own)
        if cost < least and has_battery:
            window = Window(waits.start, waits.backward.latest - insertion.length, insertion.length)
            most_detour = (least - cost) / insertion_weights.detour
            charging = charging_cost(data, routes, work.labelling, task, visit, window, most_detour, hopes)
            if charging.detour == np.inf:
                continue
            insertion = with_charging(insertion, charging.detour, charging.time, insertion.backward.latest)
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
                more += opening_cost(data, routes, visit, insertion_weights)
            elif insertion_weights.followers > 0:
                delay = insertion.start + insertion.length - insertion.room
                most = (least - cost - more) / insertion_weights.followers
                more += insertion_weights.followers * cost_to_followers(data, routes, visit, delay, most)
            cost += more
            if cost >= least:
                continue
            insertion = with_penalty(insertion, given + more)
        if not alone:
            skills = skills_held(data.teams, task, robot) | (carrying if may_carry else 0)
            if needs_a_skill and not skills:
                continue
            store(scratch.positions, positions, insertion)
            scratch.positions[positions].visit = visit
            scratch.positions[positions].skills = skills
            heap_push(routes.heap, positions, cost)
            positions += 1
        elif least == np.inf or np.random.random() >= insertion_weights.blink:
            least = cost
            best = insertion
            scratch.best_team[0] = visit
    routes.counts[0].work_units += 10 + len(visits) + positions
    if not alone:
        least, turn, best = best_team(data, routes, scratch, task, waits, conflicts, insertion_weights, own)
    if least == np.inf or (len(data.objective.given.prizes) and not _pays(data, work, task, best, insertion_weights)):
        return False

    _put_on_routes(data, routes, scratch, task, best)
    mark_waits(data, routes, task)
    for at in range(conflicts):
        if at < turn:
            tail_is_stale(routes, scratch.conflicts[at])
        else:
            start_is_stale(routes, scratch.conflicts[at])
    update_times(data, routes)
    return True
