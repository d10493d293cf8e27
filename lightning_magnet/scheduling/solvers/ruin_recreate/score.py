"""How changed routes are judged: by the required tasks left out, then by the value dropped, and then by annealing."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.data.batteries import STOP
from lightning_magnet.scheduling.data.objective import (
    DROPPED_VALUE,
    LEG_COSTS,
    MAKESPAN,
    PAIR_COSTS,
    TRAVEL,
    leg_cost,
    pair_cost,
)
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties, total_penalty
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import PLACED, Routes, route_end

_LAST_END = 0.75  # its share in the energy, beside the mean end of a route. The makespan alone is too flat

SCORE = np.dtype(
    [
        ("missing", "i8"),  # required tasks that are left out
        ("left_out", "i8"),  # possible tasks of any kind
        ("dropped_value", "f8"),
        ("terms", "f8", len(Weights._fields)),  # all but the travel only if they have a weight
        ("objective", "f8"),  # with any penalties
        ("energy", "f8"),  # the objective, smoothed so that every route's end counts
    ]
)
CURRENT, TRIAL, BEST = 0, 1, 2


class Evaluations(NamedTuple):
    of: Records  # (3,) the current routes, the changed ones and the best
    absences: FloatArray  # (tasks,) iterations after which a required task was still left out, which is its weight
    best_start: FloatArray  # (tasks,)
    best_robot: IntArray  # (visits,)
    best_stops: Records  # as many as the routes have room for
    never_done: float  # the value of the tasks that are not possible
    penalties: Penalties

    @classmethod
    def of_nothing(cls, data: ProblemData, routes: Routes, penalties: Penalties) -> "Evaluations":
        evaluations = np.zeros(3, SCORE)
        evaluations["missing"] = data.required.sum()
        evaluations["left_out"] = data.objective.possible.sum()
        evaluations["dropped_value"] = data.objective.value[~data.required].sum()
        evaluations["objective"] = np.inf
        evaluations["terms"][:, DROPPED_VALUE] = data.objective.given.prizes.sum()
        stops = np.zeros(len(routes.nodes) - routes.first_stop, STOP)
        stops["robot"] = NOBODY
        return cls(
            of=evaluations,
            absences=np.ones(len(data.site)),
            best_start=np.zeros(len(data.site)),
            best_robot=np.full(data.teams.first_visit[-1], NOBODY),
            best_stops=stops,
            never_done=float(data.objective.value[~data.objective.possible].sum()),
            penalties=penalties,
        )


@inlined
def _count_task(data: ProblemData, evaluations: Evaluations, task: int, sign: int) -> None:
    """Add to the trial's score that the task is placed, or with a sign of -1 that it no longer is."""
    trial = evaluations.of[TRIAL]
    trial.left_out -= sign
    if len(data.objective.given.prizes):
        trial.terms[DROPPED_VALUE] -= sign * data.objective.given.prizes[task]
    if data.objective.value[task] == np.inf:
        trial.missing -= sign
    else:
        trial.dropped_value -= sign * data.objective.value[task]


@inlined
def _count_given_costs(data: ProblemData, terms: FloatArray, visits: Records, visit: int, sign: float) -> None:
    here = visits[visit]
    if here.robot != NOBODY:
        terms[PAIR_COSTS] += sign * pair_cost(data.objective, here.node, here.robot)
        terms[LEG_COSTS] += sign * leg_cost(data.objective, visits[here.previous].place, here.place)


@inlined
def _time_past(nodes: Records, task: int, due: float) -> float:
    return max(0.0, nodes[task].start + nodes[task].length - due) if nodes[task].status == PLACED else 0.0


@subroutine
def score_trial(data: ProblemData, routes: Routes, evaluations: Evaluations) -> float:
    """Score the changed routes. Returns how much the weight of the missing tasks has risen.

    That is infinite if a deadline is broken, as 2-opt* can do, or taking out a task that was a short cut.
    """
    journal = routes.journal
    evaluations.of[TRIAL] = evaluations.of[CURRENT]
    trial = evaluations.of[TRIAL]
    terms = trial.terms
    objective = data.objective
    rise = 0.0
    for task in journal.changed_nodes[: routes.counts[0].nodes]:
        node = routes.nodes[task]
        if node.status == PLACED and node.start > node.latest + 2 * routes.tolerance + routes.instant:
            rise = np.inf
        if task >= routes.tasks:
            continue
        moved = int(node.status == PLACED) - int(journal.nodes[task].status == PLACED)
        if moved:
            _count_task(data, evaluations, task, moved)
            if objective.value[task] == np.inf:
                rise -= moved * evaluations.absences[task]
        for at in range(objective.ramps.shape[1]):
            ramp = objective.ramps[task, at]
            terms[ramp.term] -= ramp.amount * _time_past(journal.nodes, task, ramp.due)
            terms[ramp.term] += ramp.amount * _time_past(routes.nodes, task, ramp.due)
    for visit in journal.changed_visits[: routes.counts[0].visits]:
        terms[TRAVEL] += routes.visits[visit].leg - journal.visits[visit].leg
        if objective.given.apply:
            _count_given_costs(data, trial.terms, routes.visits, visit, 1.0)
            _count_given_costs(data, trial.terms, journal.visits, visit, -1.0)
        opened = int(routes.visits[visit].following != visit) - int(journal.visits[visit].following != visit)
        if opened and routes.tasks <= routes.visits[visit].node < routes.first_stop - 1:
            for fixed in objective.fixed_costs[routes.visits[visit].robot]:
                terms[fixed.term] += opened * fixed.amount
    if trial.left_out == 0:
        trial.dropped_value = evaluations.never_done

    robots = len(data.available)
    makespan = ends = 0.0
    for robot in range(robots if objective.weights.makespan else 0):
        end = route_end(data, routes, robot)
        makespan = max(makespan, end)
        ends += max(end, data.available[robot])
    terms[MAKESPAN] = makespan
    weights = objective.weights
    rest = 0.0  # the dot product, but for the makespan
    for term in range(MAKESPAN + 1, len(terms)):
        rest += weights[term] * terms[term]
    if evaluations.penalties.apply:
        rest += total_penalty(data, routes, evaluations.penalties)
    if evaluations.penalties.trades_value:
        rest += trial.dropped_value
    trial.objective = weights.makespan * makespan + rest
    trial.energy = weights.makespan * (_LAST_END * makespan + (1 - _LAST_END) * ends / robots) + rest
    routes.counts[0].work_units += (robots + routes.counts[0].nodes) // 2
    return rise


@inlined
def _value_change(evaluations: Evaluations, new: float, old: float) -> float:
    """Without what a running sum gathers through rounding. Value that is traded counts in the energy instead."""
    return 0.0 if evaluations.penalties.trades_value or abs(new - old) <= 1e-9 * max(new, old) else new - old


@inlined
def accepts(
    evaluations: Evaluations, rise: float, most_energy: float, value_temperature: float, absence_cost: float
) -> bool:
    """Where one missing task takes another's place, the energy counts beside their absences, at that cost for each."""
    trial = evaluations.of[TRIAL]
    current = evaluations.of[CURRENT]
    if rise == np.inf or (trial.missing and not current.missing):
        return False
    if rise and trial.missing == current.missing:
        return trial.energy + absence_cost * rise <= most_energy
    if rise:
        return rise < 0 or trial.missing < current.missing
    change = _value_change(evaluations, trial.dropped_value, current.dropped_value)
    if change:
        return change < (value_temperature * np.random.exponential() if current.left_out else 0.0)
    return trial.energy <= most_energy


@inlined
def copy_schedule(data: ProblemData, routes: Routes, start: FloatArray, robot: IntArray, stops: Records) -> None:
    """The robot of a stop that is not made is `NOBODY`. Turns are left to follow from the starts."""
    for at in range(len(stops)):
        node = routes.nodes[routes.first_stop + at]
        stops[at].robot = routes.visits[node.first_visit].robot
        stops[at].charger = routes.visits[node.first_visit].place - data.batteries.first_charger
        stops[at].start = node.start
        stops[at].length = node.length if node.length > routes.instant else 0.0
    for task in range(len(start)):
        start[task] = routes.nodes[task].start
    for visit in range(len(robot)):
        robot[visit] = routes.visits[visit].robot


@kernel
def copy_routes(data: ProblemData, routes: Routes, start: FloatArray, robot: IntArray, stops: Records) -> None:
    copy_schedule(by_reference(data), by_reference(routes), start, robot, stops)


@inlined
def note_best(data: ProblemData, routes: Routes, evaluations: Evaluations) -> None:
    current = evaluations.of[CURRENT]
    best = evaluations.of[BEST]
    change = _value_change(evaluations, current.dropped_value, best.dropped_value)
    if (current.missing, change, current.objective) < (best.missing, 0.0, best.objective * (1 - 1e-13)):
        evaluations.of[BEST] = current
        copy_schedule(data, routes, evaluations.best_start, evaluations.best_robot, evaluations.best_stops)
