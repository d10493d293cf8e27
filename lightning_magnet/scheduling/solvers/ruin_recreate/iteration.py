"""One iteration: take some related tasks out of the routes, put them back one at a time, and judge that."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.objective import MAKESPAN
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import team_size
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import CandidatePositions, list_likely, visit_left
from lightning_magnet.scheduling.solvers.ruin_recreate.insertion import insert
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import InsertionWeights, Scratch
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    DROPPED,
    PENDING,
    PLACED,
    Routes,
    commit_or_undo,
    take_out,
    update_times,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.ruin import Ruin, choose_tasks, order_tasks
from lightning_magnet.scheduling.solvers.ruin_recreate.score import (
    CURRENT,
    TRIAL,
    Evaluations,
    accepts,
    note_best,
    score_trial,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.script import Script, write_down
from lightning_magnet.scheduling.solvers.ruin_recreate.two_opt_star import two_opt_star

_MOST_WORK_UNITS_PER_ITERATION = 2_000_000  # past which it is given up, so that the clock is read in time
_TWO_OPT_STAR = 0.3  # the share of iterations that also make a 2-opt* move
_FULL_OPENING = 0.7  # the share of iterations in which the first task on a route bears all its fixed cost
_ROBOTS_WATCHED = 50  # with more, scoring in the middle of an iteration costs more than it saves
_MOST_OVERSTATED = 30.0  # how far the prices of positions can exceed the true effects, beside which penalties are set


class Workspace(NamedTuple):
    routes: Routes
    evaluations: Evaluations
    ruin: Ruin
    candidates: CandidatePositions
    scratch: Scratch
    kinds: IntArray  # (robots,)
    stack: IntArray  # (tasks,)
    mean_team: float
    finish_rate: float  # what a usual task costs per unit of time, once it costs anything
    follows_routes: bool  # whether insertions work out what they cost the tasks after them, and do not just estimate it


@inlined
def _draw_weights(data: ProblemData, work: Workspace) -> InsertionWeights:
    """Each iteration draws its own, so that no one way of judging positions holds the search back."""
    weights = data.objective.weights
    score = work.evaluations.of[CURRENT]
    # Time is also worth saving whenever tasks are late or left out for the lack of it.
    time = weights.makespan + 0.1 * work.finish_rate
    if score.left_out or time + weights.travel == 0:
        time = max(time, weights.travel * np.random.random(), 1e-9)
    penalties = work.evaluations.penalties
    penalty = most_penalty = 1.0
    delay = 0.0
    if penalties.trades_value:
        most_penalty = 0.2 + 1.8 * np.random.random()
        delay = 2 * penalties.delay * np.random.random()
    elif penalties.apply:
        penalty = _MOST_OVERSTATED ** np.random.random()
    opening = 0.0
    if data.objective.fixed_costs.shape[1]:
        # A robot may pay for itself only with several tasks.
        opening = 1.0 if np.random.random() < _FULL_OPENING else np.random.random() ** 4
    lateness = work.finish_rate if weights.lateness else 0.0
    followers = 0.0
    if work.follows_routes:
        # The estimate is rougher, but only it sees through waits.
        lateness *= 1.0 if len(data.successors.task) else 0.1 * np.random.random()
        followers = 0.5 + np.random.random()
    return InsertionWeights(
        blend=np.random.random(),
        target=score.terms[MAKESPAN],
        overrun=0.5 * weights.makespan,
        path=0.4 * weights.makespan * min(work.mean_team, 3.0) * np.random.random(),
        detour=weights.travel + 2 * time * np.random.random(),
        delay=delay + 0.1 * time * np.random.random(),
        work=0.3 * time,
        lateness=lateness,
        followers=followers,
        opening=opening,
        tolerance=work.evaluations.tolerance,
        penalty=penalty,
        most_penalty=most_penalty,
    )


@subroutine
def _drop(data: ProblemData, work: Workspace, task: int) -> None:
    """Drop the task, and all that wait for it."""
    routes = work.routes
    take_out(data, routes, task, int(np.int64(DROPPED)), work.scratch.conflicts)
    work.stack[0] = task
    count = 1
    while count:
        count -= 1
        dropped = work.stack[count]
        for successor in data.successors.task[data.successors.first[dropped] : data.successors.first[dropped + 1]]:
            if routes.nodes[successor].status != DROPPED:
                take_out(data, routes, successor, int(np.int64(DROPPED)), work.scratch.conflicts)
                work.stack[count] = successor
                count += 1
    update_times(data, routes, work.scratch.conflicts)


@subroutine
def _put_back(
    data: ProblemData, work: Workspace, task: int, insertion_weights: InsertionWeights, anywhere: bool
) -> None:
    """Insert the task, or drop it if it is optional and does not fit. One of no value is dropped half the time."""
    candidates = work.candidates
    value = data.objective.value[task]
    wanted = value > 0 or np.random.random() < 0.5
    while wanted:
        visits = candidates.every if anywhere else candidates.likely[: list_likely(data, work.routes, candidates, task)]
        if insert(data, work.routes, work.scratch, work.evaluations.penalties, task, visits, insertion_weights):
            return
        wanted = not anywhere and (value == np.inf or np.random.random() < 0.1)
        anywhere = True
    if value < np.inf and work.routes.nodes[task].status != DROPPED:
        _drop(data, work, task)


@inlined
def _has_successor(data: ProblemData, routes: Routes, task: int) -> bool:
    found = False
    for successor in data.successors.task[data.successors.first[task] : data.successors.first[task + 1]]:
        found |= routes.nodes[successor].status != DROPPED
    return found


@subroutine
def _remove(data: ProblemData, work: Workspace, tasks: IntArray) -> None:
    routes = work.routes
    for task in tasks:
        if routes.nodes[task].status == PLACED:
            bound = data.objective.value[task] == np.inf or _has_successor(data, routes, task)
            take_out(data, routes, task, PENDING if bound else DROPPED, work.scratch.conflicts)
    update_times(data, routes, work.scratch.conflicts)


@inlined
def _ruin(data: ProblemData, work: Workspace, most: int, insertion_weights: InsertionWeights) -> int:
    """Take out some tasks, and list them in `work.ruin.tasks` in the order in which they go back. Returns how many."""
    routes = work.routes
    candidates = work.candidates
    current = work.evaluations.of[CURRENT]
    mend = current.left_out > 0 and np.random.random() < (0.7 if current.missing else 0.3)
    cross = data.travel.moves and np.random.random() < _TWO_OPT_STAR
    count = choose_tasks(data, routes, work.ruin, candidates.neighbours, 1 + draw(most // (1 + cross)), mend)
    first = work.ruin.tasks[0]
    cross &= count > 0 and routes.nodes[first].status == PLACED
    order_tasks(data, routes, work.ruin, count, current.left_out > 0)
    _remove(data, work, work.ruin.tasks[:count])
    if cross:
        visit = visit_left(routes, data.teams.first_visit[first] + draw(team_size(data.teams, first)))
        others = candidates.every
        if not candidates.tries_all:
            others = candidates.likely[: list_likely(data, routes, candidates, first)]
        two_opt_star(data, routes, work.kinds, visit, others, insertion_weights)
        update_times(data, routes, work.scratch.conflicts)
    return count


@kernel
def iterate(
    data: ProblemData,
    work: Workspace,
    script: Script,
    unbuilt: IntArray,
    work_units: int,
    most: int,
    temperature: float,
    value_temperature: float,
) -> int:
    """Iterate until `work_units` are spent or the script ends, taking out up to `most` tasks in an iteration.

    While there are `unbuilt` tasks, an iteration just inserts the next of them. Returns how many of those were tried.
    """
    data = by_reference(data)
    work = by_reference(work)
    script = by_reference(script)
    routes = work.routes
    evaluations = work.evaluations
    counts = routes.counts[0]
    current = evaluations.of[CURRENT]
    end = counts.work_units + work_units
    built = 0
    removals = script.removals
    is_given = len(removals.first) > 1  # such a removal is repaired to the end, however badly that goes
    if counts.nodes or not work_units:  # the routes have just been laid out
        score_trial(data, routes, evaluations)
        commit_or_undo(routes, True)
        evaluations.of[CURRENT] = evaluations.of[TRIAL]
    while counts.work_units < end and counts.iterations < script.end and not 0 < len(unbuilt) == built:
        row = counts.iterations - script.first
        building = len(unbuilt) > 0
        give_up = counts.work_units + _MOST_WORK_UNITS_PER_ITERATION
        most_energy = current.energy + temperature * np.random.exponential()
        # Each insertion only adds to the energy, so an iteration can often be given up half way.
        watched = not current.left_out and data.objective.weights.makespan > 0 and len(data.available) < _ROBOTS_WATCHED
        watched &= not evaluations.penalties.trades_value
        insertion_weights = _draw_weights(data, work)
        if building:
            tasks = unbuilt[built : built + 1]
        elif is_given:
            tasks = removals.item[removals.first[row] : removals.first[row + 1]]
            _remove(data, work, tasks)
        else:
            tasks = work.ruin.tasks[: _ruin(data, work, most, insertion_weights)]
        built += building
        hopeful = True
        for position, task in enumerate(tasks):
            _put_back(data, work, task, insertion_weights, building or work.candidates.tries_all)
            if is_given:
                continue
            node = routes.nodes[task]
            hopeful = current.missing > 0 or node.status != PENDING
            if position < len(tasks) - 1:
                hopeful &= counts.work_units < give_up
                if hopeful and watched and node.start + node.tail > current.terms[MAKESPAN]:
                    score_trial(data, routes, evaluations)
                    hopeful = evaluations.of[TRIAL].energy <= most_energy
            if not hopeful:
                break
        rise = score_trial(data, routes, evaluations) if hopeful else np.inf
        keep = accepts(evaluations, rise, most_energy, value_temperature)
        if len(script.transcript.judgements):
            write_down(script.transcript, row, routes, evaluations, tasks, rise < np.inf)
            script.transcript.judgements[row].accepted = keep
        keep &= script.keeps
        commit_or_undo(routes, keep)
        if keep:
            evaluations.of[CURRENT] = evaluations.of[TRIAL]
            if not building:
                note_best(routes, evaluations)
        if current.missing and script.keeps:
            for task in tasks:
                evaluations.absences[task] += routes.nodes[task].status == PENDING
        counts.work_units += 20
        counts.iterations += 1
    note_best(routes, evaluations)
    return built
