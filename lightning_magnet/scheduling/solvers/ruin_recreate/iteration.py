"""One iteration: take some related tasks out of the routes, put them back one at a time, and judge that."""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.helpers import draw
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.objective import MAKESPAN
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import count_every, list_likely, visit_left
from lightning_magnet.scheduling.solvers.ruin_recreate.charging import detours, improve_stops
from lightning_magnet.scheduling.solvers.ruin_recreate.labelling import StopWeights
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import InsertionWeights
from lightning_magnet.scheduling.solvers.ruin_recreate.recreate import put_back, recharge_all, remove
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    PENDING,
    PLACED,
    commit_or_undo,
    update_times,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.ruin import any_visit, choose_tasks, order_tasks
from lightning_magnet.scheduling.solvers.ruin_recreate.score import (
    CURRENT,
    TRIAL,
    accepts,
    note_best,
    score_trial,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.script import Script, write_down
from lightning_magnet.scheduling.solvers.ruin_recreate.stops import has_charge
from lightning_magnet.scheduling.solvers.ruin_recreate.two_opt_star import two_opt_star
from lightning_magnet.scheduling.solvers.ruin_recreate.workspace import Workspace

_MOST_WORK_UNITS_PER_ITERATION = 2_000_000  # past which it is given up, so that the clock is read in time
_TWO_OPT_STAR = 0.3  # the share of iterations that also make a 2-opt* move
_BLINK = 0.005
_TWO_OPT_STAR_IN_ROUTING, _BLINK_IN_ROUTING = 0.5, 0.015  # where only the lengths of routes count
_FULL_OPENING = 0.7  # the share of iterations in which the first task on a route bears all its fixed cost
_MOST_OVERPAID = 2.0  # how far a task may cost more than its prize, since its neighbours may then pay
_HOPEFUL = 0.2  # the share of iterations that try positions which need other stops at chargers
_CHAINS = 0.05  # the share in which a robot may go from charger to charger even if it need not
_STOPS_GAIN = 0.5  # the share of their detours that a new choice of stops is hoped to save
_STOPS_KEPT = 0.3  # the share of promising iterations in which there is no such choice
_OVERSPENT = 1.3  # how far the detours that insertions expect may exceed those that the stops then make
_ROBOTS_WATCHED = 50  # with more, scoring in the middle of an iteration costs more than it saves
_MOST_OVERSTATED = 30.0  # how far the prices of positions can exceed the true effects, beside which penalties are set


@inlined
def _draw_stop_weights(data: ProblemData, time: float) -> StopWeights:
    """`time` is what a unit of a robot's time is worth."""
    if not data.batteries.apply:
        return StopWeights(0.0, 0.0, 0.0, np.inf, False, False)
    weights = data.objective.weights
    detour = weights.travel + 0.01 * time
    return StopWeights(detour, time, weights.makespan, np.inf, np.random.random() < 0.5, np.random.random() < _CHAINS)


@inlined
def _draw_weights(data: ProblemData, work: Workspace) -> InsertionWeights:
    """Each iteration draws its own, so that no one way of judging positions holds the search back."""
    weights = data.objective.weights
    score = work.evaluations.of[CURRENT]
    # Time is also worth saving whenever tasks are late or left out for the lack of it.
    time = weights.makespan + 0.1 * work.finish_rate
    has_prizes = len(data.objective.given.prizes) > 0
    if (score.missing if has_prizes else score.left_out) or time + weights.travel == 0:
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
    if data.objective.fixed_costs.shape[1] or has_prizes:
        # A robot may pay for itself only with several tasks.
        opening = 1.0 if np.random.random() < _FULL_OPENING else np.random.random() ** 4
    lateness = work.finish_rate if weights.lateness else 0.0
    followers = 0.0
    if work.follows_routes:
        # The estimate is rougher, but only it sees through waits.
        lateness *= 1.0 if len(data.successors.task) else 0.1 * np.random.random()
        followers = 0.5 + np.random.random()
    blend, blink = (np.random.random(), _BLINK) if work.routes.has_tails else (0.0, _BLINK_IN_ROUTING)
    prize = 0.9 + _MOST_OVERPAID * np.random.random() ** 2 if has_prizes else 0.0
    hopes = data.batteries.apply and np.random.random() < _HOPEFUL
    return InsertionWeights(
        blend=blend,
        target=score.terms[MAKESPAN],
        overrun=0.5 * weights.makespan,
        path=0.4 * weights.makespan * min(work.mean_team, 3.0) * np.random.random(),
        detour=weights.travel + 2 * time * np.random.random(),
        delay=delay + 0.1 * time * np.random.random(),
        work=0.3 * time,
        lateness=lateness,
        followers=followers,
        opening=opening,
        tolerance=work.routes.tolerance,
        penalty=penalty,
        most_penalty=most_penalty,
        prize=prize,
        blink=blink,
        hopes=hopes,
        stops=_draw_stop_weights(data, time),
    )


@inlined
def _ruin(data: ProblemData, work: Workspace, most: int, insertion_weights: InsertionWeights) -> int:
    """Take out some tasks, and list them in `work.ruin.tasks` in the order in which they go back. Returns how many."""
    routes = work.routes
    candidates = work.candidates
    current = work.evaluations.of[CURRENT]
    mend = current.left_out > 0 and np.random.random() < (0.7 if current.missing else 0.3)
    cross = data.travel.moves and np.random.random() < (_TWO_OPT_STAR if routes.has_tails else _TWO_OPT_STAR_IN_ROUTING)
    count = choose_tasks(data, routes, work.ruin, candidates.neighbours, 1 + draw(most // (1 + cross)), mend)
    first = work.ruin.tasks[0]
    cross &= count > 0 and routes.nodes[first].status == PLACED
    order_tasks(data, routes, work.ruin, count, current.left_out > 0)
    remove(data, routes, work.ruin.tasks[:count])
    if cross:
        visit = visit_left(routes, any_visit(routes, first))
        others = candidates.every[: count_every(routes)]
        if not candidates.tries_all:
            others = candidates.likely[: list_likely(data, routes, candidates, first)]
        two_opt_star(data, routes, work.kinds, visit, others, insertion_weights)
        update_times(data, routes)
    return count


@inlined
def _most_to_spend(data: ProblemData, work: Workspace, most_energy: float) -> float:
    """Begin to count what the insertions spend, and return the sum past which the routes would not be accepted."""
    work.routes.counts[0].spent = 0.0
    evaluations = work.evaluations
    if evaluations.of[CURRENT].left_out or evaluations.penalties.apply or not data.objective.weights.travel:
        return np.inf
    if data.objective.given.apply or len(data.objective.given.prizes):  # an insertion can then gain
        return np.inf
    score_trial(data, work.routes, evaluations)
    return (most_energy - evaluations.of[TRIAL].energy) * (_OVERSPENT if data.batteries.apply else 1.0)


@subroutine
def _charge_the_start(data: ProblemData, work: Workspace) -> None:
    """Routes that have their charge keep their stops as they are."""
    routes = work.routes
    for robot in range(len(data.available)):
        routes.states[robot].is_charged = has_charge(data, routes, robot)
    recharge_all(data, work, _draw_weights(data, work))


@subroutine
def _finish_charging(data: ProblemData, work: Workspace, weights: InsertionWeights, most_energy: float) -> bool:
    """Choose the stops of the changed routes afresh, if that could get them accepted. Returns whether all fit."""
    routes = work.routes
    if not recharge_all(data, work, weights):
        return False
    gain = 0.0
    for robot in range(len(data.available)):
        if not routes.states[robot].has_best_stops:
            gain += _STOPS_GAIN * data.objective.weights.travel * detours(data, routes, robot)
    score_trial(data, routes, work.evaluations)
    if work.evaluations.of[TRIAL].energy - gain > most_energy or np.random.random() < _STOPS_KEPT:
        return True
    for robot in range(len(data.available)):
        if data.batteries.of[robot].charges and not routes.states[robot].has_best_stops:
            improve_stops(data, routes, work.labelling, robot, weights.stops)
            if not routes.states[robot].is_charged:
                return False
    return True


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
    absence_cost: float,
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
        if data.batteries.apply:
            _charge_the_start(data, work)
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
        watched &= not (evaluations.penalties.trades_value or data.objective.given.apply)
        if len(data.objective.given.prizes):
            watched = False
            most_energy = np.inf if building else most_energy
        insertion_weights = _draw_weights(data, work)
        if building:
            tasks = unbuilt[built : built + 1]
        elif is_given:
            tasks = removals.item[removals.first[row] : removals.first[row + 1]]
            remove(data, routes, tasks)
        else:
            tasks = work.ruin.tasks[: _ruin(data, work, most, insertion_weights)]
        built += building
        hopeful = not data.batteries.apply or recharge_all(data, work, insertion_weights)
        most_spent = _most_to_spend(data, work, most_energy) if hopeful and not (building or is_given) else np.inf
        for position, task in enumerate(tasks[: len(tasks) if hopeful else 0]):
            put_back(data, work, task, insertion_weights, building)
            if is_given:
                continue
            node = routes.nodes[task]
            hopeful = current.missing > 0 or node.status != PENDING
            hopeful &= counts.spent <= most_spent
            if position < len(tasks) - 1:
                hopeful &= counts.work_units < give_up
                if hopeful and watched and node.start + node.tail > current.terms[MAKESPAN]:
                    score_trial(data, routes, evaluations)
                    hopeful = evaluations.of[TRIAL].energy <= most_energy
            if not hopeful:
                break
        if hopeful and data.batteries.apply:
            hopeful = _finish_charging(data, work, insertion_weights, most_energy)
        rise = score_trial(data, routes, evaluations) if hopeful else np.inf
        keep = accepts(evaluations, rise, most_energy, value_temperature, absence_cost)
        if len(script.transcript.judgements):
            write_down(data, script.transcript, row, routes, evaluations, tasks, rise < np.inf)
            script.transcript.judgements[row].accepted = keep
        keep &= script.keeps
        commit_or_undo(routes, keep)
        if keep:
            evaluations.of[CURRENT] = evaluations.of[TRIAL]
            if not building:
                note_best(data, routes, evaluations)
        if current.missing and script.keeps:
            for task in tasks:
                evaluations.absences[task] += routes.nodes[task].status == PENDING
        counts.work_units += 20
        counts.iterations += 1
    note_best(data, routes, evaluations)
    return built
