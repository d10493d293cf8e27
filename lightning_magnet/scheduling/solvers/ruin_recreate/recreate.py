"""Taking tasks out and putting one back, with the other end of its shipment and the stops that its robots then need."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.loads import NO_PARTNER
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import visit_count
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import count_every, list_likely, list_robots
from lightning_magnet.scheduling.solvers.ruin_recreate.charging import recharge
from lightning_magnet.scheduling.solvers.ruin_recreate.insertion import insert
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import InsertionWeights, between_waits
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    DROPPED,
    PENDING,
    PLACED,
    Routes,
    take_out,
    update_times,
    visits_on_routes,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.shipments import NOWHERE, best_pickup, list_dropoff_positions
from lightning_magnet.scheduling.solvers.ruin_recreate.workspace import Workspace

_INSERTED = -2
_PRIZES_FORGONE = 0.1
_LAST_HOPES = 0.3  # the share of tasks that fit nowhere for which a route is labelled afresh
_ROBOTS_GIVEN_UP = 2  # for one task, after its best position on each has proved not to fit


@subroutine
def _drop(data: ProblemData, work: Workspace, task: int) -> None:
    """Drop the task, all that wait for it, and the other ends of their shipments."""
    routes = work.routes
    take_out(data, routes, task, int(np.int64(DROPPED)))
    work.stack[0] = task
    count = 1
    while count:
        count -= 1
        dropped = work.stack[count]
        first, end = data.successors.first[dropped], data.successors.first[dropped + 1]
        for at in range(first, end + int(data.loads.of[dropped].partner != NO_PARTNER)):
            other = data.successors.task[at] if at < end else data.loads.of[dropped].partner
            if routes.nodes[other].status != DROPPED:
                take_out(data, routes, other, int(np.int64(DROPPED)))
                work.stack[count] = other
                count += 1
    update_times(data, routes)


@inlined
def _has_successor(data: ProblemData, routes: Routes, task: int) -> bool:
    found = False
    for successor in data.successors.task[data.successors.first[task] : data.successors.first[task + 1]]:
        found |= routes.nodes[successor].status != DROPPED
    return found


@subroutine
def _take_out_with_partner(data: ProblemData, routes: Routes, task: int) -> None:
    """The drop-off goes first, as its pickup stays bound by it only if something else waits for it."""
    task = data.loads.of[task].partner if data.loads.of[task].is_pickup else task
    while task != NO_PARTNER:
        if routes.nodes[task].status == PLACED:
            bound = data.objective.value[task] == np.inf or _has_successor(data, routes, task)
            take_out(data, routes, task, PENDING if bound else DROPPED)
        task = data.loads.of[task].partner if data.loads.of[task].is_dropoff else NO_PARTNER


@subroutine
def remove(data: ProblemData, routes: Routes, tasks: IntArray) -> None:
    for task in tasks:
        _take_out_with_partner(data, routes, task)
    update_times(data, routes)


@subroutine
def recharge_all(data: ProblemData, work: Workspace, weights: InsertionWeights) -> bool:
    """Returns whether every route is charged."""
    charged = True
    for robot in range(len(data.available)):
        if not work.routes.states[robot].is_charged:
            charged &= recharge(data, work.routes, work.labelling, robot, weights.stops)
    return charged


@inlined
def _uncharged_member(data: ProblemData, work: Workspace, task: int, weights: InsertionWeights) -> int:
    """Recharge the routes of a task that has just been inserted. Returns a robot that cannot be, or `_INSERTED`."""
    for visit in visits_on_routes(work.routes, task):
        robot = int(np.int64(work.routes.visits[visit].robot))
        if not recharge(data, work.routes, work.labelling, robot, weights.stops):
            return robot
    return _INSERTED


@inlined
def _best_pickup(data: ProblemData, work: Workspace, pickup: int, weights: InsertionWeights, anywhere: bool) -> int:
    routes = work.routes
    if routes.nodes[pickup].linked and routes.nodes[pickup].status == DROPPED:
        # A drop-off can be timed only after a pickup that is not dropped.
        if between_waits(data, routes, pickup, weights.blend).low == np.inf:
            return NOWHERE
        take_out(data, routes, pickup, int(np.int64(PENDING)))
        update_times(data, routes)
    robots = work.candidates.robots[: list_robots(data, routes, work.candidates, pickup, anywhere)]
    return best_pickup(data, routes, work.scratch, work.evaluations.penalties, pickup, robots, weights)


@inlined
def _try_to_insert(
    data: ProblemData, work: Workspace, task: int, weights: InsertionWeights, anywhere: bool, hopes: bool
) -> int:
    """Returns `_INSERTED`, `NOWHERE`, or a robot on whose route the best position has proved not to fit."""
    routes, scratch, candidates = work.routes, work.scratch, work.candidates
    is_shipment = data.loads.of[task].is_pickup
    outcome = carrier = NOWHERE
    carrying = 0  # positions
    if is_shipment:
        position = _best_pickup(data, work, task, weights, anywhere)
        if position == NOWHERE:
            return NOWHERE
        carrier = routes.visits[position].robot
        scratch.carrying[0] = position
        carrying = 1
    end = task
    while True:
        if is_shipment and visit_count(data.teams, end) == 1:
            visits = scratch.carrying[:carrying]
        elif anywhere or is_shipment:
            visits = candidates.every[: count_every(routes)]
        else:
            visits = candidates.likely[: list_likely(data, routes, candidates, end)]
        for visit in scratch.carrying[:carrying]:
            scratch.may_carry[visit] = True
        fits = insert(data, work, end, visits, weights, hopes or is_shipment)
        for visit in scratch.carrying[:carrying]:
            scratch.may_carry[visit] = False
        outcome = _INSERTED if fits else carrier
        if fits and data.batteries.apply:
            outcome = _uncharged_member(data, work, end, weights)
        if outcome != _INSERTED or not data.loads.of[end].is_pickup:
            break
        carrying = list_dropoff_positions(data, routes, scratch, end)
        end = data.loads.of[end].partner
    if outcome != _INSERTED and routes.nodes[task].status == PLACED:
        _take_out_with_partner(data, routes, task)
        update_times(data, routes)
        if data.batteries.apply:
            recharge_all(data, work, weights)
    return outcome


@subroutine
def put_back(data: ProblemData, work: Workspace, task: int, weights: InsertionWeights, building: bool) -> None:
    """Insert the task, or drop it if it is optional and does not fit. One of no value is dropped half the time."""
    task = data.loads.of[task].partner if data.loads.of[task].is_dropoff else task
    if work.routes.nodes[task].status == PLACED:
        return
    value = data.objective.value[task]
    if data.loads.of[task].is_pickup:
        value += data.objective.value[data.loads.of[task].partner]
    if value < np.inf and len(data.objective.given.prizes):
        # An insertion does not see what it costs in makespan, so such a task is at times left out to see.
        wanted = not data.objective.weights.makespan or np.random.random() >= _PRIZES_FORGONE
    else:
        wanted = value > 0 or np.random.random() < 0.5
    anywhere = building or work.candidates.tries_all
    hopes = weights.hopes
    has_hoped = not data.batteries.apply
    given_up = 0
    outcome = NOWHERE
    while wanted:
        outcome = _try_to_insert(data, work, task, weights, anywhere, hopes)
        if outcome == _INSERTED:
            break
        if outcome != NOWHERE and hopes and not has_hoped:
            hopes = False
        elif outcome != NOWHERE and (building or given_up < _ROBOTS_GIVEN_UP):
            work.scratch.excluded[outcome] = True
            given_up += 1
        elif not anywhere:
            wanted = value == np.inf or np.random.random() < 0.1
            anywhere = True
        else:
            wanted = not (has_hoped or data.loads.of[task].is_pickup) and (building or np.random.random() < _LAST_HOPES)
            hopes = has_hoped = True
    if given_up:
        work.scratch.excluded[:] = False
    if outcome != _INSERTED and value < np.inf and work.routes.nodes[task].status != DROPPED:
        _drop(data, work, task)
