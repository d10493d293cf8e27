"""How rebuilt routes are judged: by the required tasks left out, then by the value dropped, and then by annealing."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, subroutine
from lightning_magnet.scheduling.kernels import Records
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.charges import Charges, total_charge
from lightning_magnet.scheduling.solvers.routes import PLACED, Routes, route_end
from lightning_magnet.scheduling.state import NOBODY

_LAST_END = 0.75  # its share in the energy, beside the mean end of a route. The makespan alone is too flat

SCORE = np.dtype(
    [
        ("missing", "i8"),  # required tasks that are left out
        ("left_out", "i8"),  # possible tasks of any kind
        ("dropped_value", "f8"),
        ("travel", "f8"),
        ("lateness", "f8"),
        ("makespan", "f8"),
        ("objective", "f8"),  # with any charges
        ("energy", "f8"),  # the objective, smoothed so that every route's end counts
    ]
)
CURRENT, TRIAL, BEST = 0, 1, 2


class Scores(NamedTuple):
    of: Records  # (3,) the current routes, the changed ones and the best
    absences: FloatArray  # (tasks,) rounds after which a required task was still left out, which is its weight
    best_start: FloatArray  # (tasks,)
    best_robot: IntArray  # (seats,)
    never_done: float  # the value of the tasks that are not possible
    tolerance: float  # by which tasks that take no time can seem to make others late
    charges: Charges

    @classmethod
    def of_nothing(cls, shop: Shop, routes: Routes, charges: Charges) -> "Scores":
        scores = np.zeros(3, SCORE)
        scores["missing"] = shop.required.sum()
        scores["left_out"] = shop.goal.possible.sum()
        scores["dropped_value"] = shop.goal.value[~shop.required].sum()
        scores["objective"] = np.inf
        return cls(
            of=scores,
            absences=np.ones(len(shop.site)),
            best_start=np.zeros(len(shop.site)),
            best_robot=np.full(shop.teams.first_seat[-1], NOBODY),
            never_done=float(shop.goal.value[~shop.goal.possible].sum()),
            tolerance=float(routes.instant * np.count_nonzero(shop.shortest < routes.instant)),
            charges=charges,
        )


@inlined
def _count_task(shop: Shop, scores: Scores, nodes: Records, task: int, sign: int) -> None:
    """Add a placed task's part to the trial's score, or with a sign of -1 take it off."""
    trial = scores.of[TRIAL]
    if nodes[task].status == PLACED:
        trial.left_out -= sign
        trial.lateness += sign * max(0.0, nodes[task].start + nodes[task].length - shop.goal.soft_deadline[task])
        if shop.goal.value[task] == np.inf:
            trial.missing -= sign
        else:
            trial.dropped_value -= sign * shop.goal.value[task]


@subroutine
def score_trial(shop: Shop, routes: Routes, scores: Scores) -> float:
    """Score the changed routes. Returns how much the weight of the missing tasks has risen.

    That is infinite if a deadline is broken, as crossing routes can do, or taking out a task that was a short cut.
    """
    journal = routes.journal
    scores.of[TRIAL] = scores.of[CURRENT]
    trial = scores.of[TRIAL]
    rise = 0.0
    for task in journal.changed_nodes[: routes.counts[0].nodes]:
        node = routes.nodes[task]
        moved = int(node.status == PLACED) - int(journal.nodes[task].status == PLACED)
        if moved or shop.goal.soft_deadline[task] < np.inf:
            _count_task(shop, scores, journal.nodes, task, -1)
            _count_task(shop, scores, routes.nodes, task, 1)
        if moved and shop.goal.value[task] == np.inf:
            rise -= moved * scores.absences[task]
        if node.status == PLACED and node.start > node.latest + 2 * scores.tolerance + routes.instant:
            rise = np.inf
    for seat in journal.changed_seats[: routes.counts[0].seats]:
        trial.travel += routes.seats[seat].leg - journal.seats[seat].leg
    if trial.left_out == 0:
        trial.dropped_value = scores.never_done

    robots = len(shop.available)
    makespan = ends = 0.0
    for robot in range(robots):
        end = route_end(shop, routes, robot)
        makespan = max(makespan, end)
        ends += max(end, shop.available[robot])
    weights = shop.goal.weights
    rest = weights.travel * trial.travel + weights.lateness * trial.lateness
    if scores.charges.apply:
        rest += total_charge(shop, routes, scores.charges)
    if scores.charges.trades_value:
        rest += trial.dropped_value
    trial.makespan = makespan
    trial.objective = weights.makespan * makespan + rest
    trial.energy = weights.makespan * (_LAST_END * makespan + (1 - _LAST_END) * ends / robots) + rest
    routes.counts[0].visits += (robots + routes.counts[0].nodes) // 2
    return rise


@inlined
def _value_change(scores: Scores, new: float, old: float) -> float:
    """Without what a running sum gathers through rounding. Value that is traded counts in the energy instead."""
    return 0.0 if scores.charges.trades_value or abs(new - old) <= 1e-9 * max(new, old) else new - old


@inlined
def accepts(scores: Scores, rise: float, most_energy: float, value_temperature: float) -> bool:
    trial = scores.of[TRIAL]
    current = scores.of[CURRENT]
    if rise == np.inf or (trial.missing and not current.missing):
        return False
    if rise:
        return rise < 0 or trial.missing < current.missing
    change = _value_change(scores, trial.dropped_value, current.dropped_value)
    if change:
        return change < (value_temperature * np.random.exponential() if current.left_out else 0.0)
    return trial.energy <= most_energy


@inlined
def note_best(routes: Routes, scores: Scores) -> None:
    current = scores.of[CURRENT]
    best = scores.of[BEST]
    change = _value_change(scores, current.dropped_value, best.dropped_value)
    if (current.missing, change, current.objective) < (best.missing, 0.0, best.objective * (1 - 1e-13)):
        scores.of[BEST] = current
        for task in range(len(scores.best_start)):
            scores.best_start[task] = routes.nodes[task].start
        for seat in range(len(scores.best_robot)):
            scores.best_robot[seat] = routes.seats[seat].robot
