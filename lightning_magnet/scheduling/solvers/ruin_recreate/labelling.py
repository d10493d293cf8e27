"""The best stops at chargers for one route's tasks in their order, by a labelling algorithm.

A label is a way to have got so far. It is dropped if another costs no more, and allows all that it does.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.data.objective import finish_cost
from lightning_magnet.scheduling.data.partial_schedule import travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.charge_segments import (
    Prefix,
    Window,
    after_stop,
    after_visit,
    prefix_at,
    window_at,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes, home_visit, is_stop
from lightning_magnet.scheduling.solvers.ruin_recreate.stops import first_gap

NO_CHARGER = -1
_WIDTH = 12  # labels that are kept after each task
_NEAREST = 32  # chargers that are tried from each place
_PER_STOP = 1e-7  # what a stop costs beside its detour, in time units, so that none is made for nothing

LABEL = np.dtype(
    [
        ("cost", "f8"),
        *((name, "f8") for name in Prefix._fields),
        ("parent", "i8"),
        ("visit", "i8"),  # the last task's, or the home
        ("charger", "i8"),  # at which it is, if it has left that task
    ]
)
STEP = np.dtype(  # a task of the route, or its end
    [
        ("visit", "i8"),
        ("leg", "f8"),  # straight from the last task
        ("latest", "f8"),  # start, if there are no more stops
        ("rest", "f8"),  # the charge that is used from the last task on, likewise
    ]
)


class Labelling(NamedTuple):
    labels: Records  # those of the tasks that are passed, then those of this leg
    steps: Records  # (tasks + 1,)
    front: Records  # (_WIDTH,) the labels at the next task
    nearest: IntArray  # (places, chargers) the nearest first
    best_at: FloatArray  # (chargers,) the least time at which a chain of stops on this leg can be empty there
    used: IntArray  # (2,) of `labels` and of `front`

    @classmethod
    def sized(cls, data: ProblemData) -> "Labelling":
        batteries = data.batteries
        tasks = len(data.site) if batteries.apply else 0
        nearest = np.zeros((0, 0), np.int64)
        if batteries.apply:
            away = data.travel.to_chargers()
            nearest = np.ascontiguousarray(np.argsort(away, axis=1, kind="stable")[:, :_NEAREST])
        room = (tasks + 1) * 4 * _WIDTH + 8 * _WIDTH * batteries.chargers
        labels, steps, front = np.zeros(room, LABEL), np.zeros(tasks + 1, STEP), np.zeros(_WIDTH, LABEL)
        return cls(labels, steps, front, nearest, np.zeros(batteries.chargers), np.zeros(2, np.int64))


class StopWeights(NamedTuple):
    """How stops are chosen."""

    detour: float  # per unit of time
    wait: float  # per unit of time by which a single new stop holds the route up
    end: float  # per unit of time by which the route ends
    most_cost: float  # of detours, past which a label is dropped
    pushes: bool  # whether a stop may hold up those of others at a slot
    chains: bool  # whether a robot may go from charger to charger


@inlined
def _list_steps(data: ProblemData, routes: Routes, labelling: Labelling, robot: int) -> int:
    battery = data.batteries.of[robot]
    steps = labelling.steps
    home = home_visit(data, robot)
    count = 0
    place = routes.visits[home].place
    visit = home
    while not count or visit != home:
        visit = routes.visits[visit].following
        if not is_stop(routes, routes.visits[visit].node):
            steps[count].visit = visit
            steps[count].leg = travel_time(data, robot, place, routes.visits[visit].place)
            place = routes.visits[visit].place
            count += 1
    latest = data.shift_end[robot]
    rest = 0.0
    for at in range(count - 1, -1, -1):
        if at < count - 1:
            window = window_at(routes, steps[at].visit)
            latest = min(window.latest, latest - steps[at + 1].leg - window.work)
            rest += battery.work_use * window.work
        rest += battery.travel_use * steps[at].leg
        steps[at].latest = latest
        steps[at].rest = rest
    return count


@inlined
def _write(labels: Records, at: int, cost: float, prefix: Prefix, parent: int, visit: int, charger: int) -> None:
    label = labels[at]
    label.cost = cost
    label.time, label.charge, label.most = prefix
    label.parent = parent
    label.visit = visit
    label.charger = charger


@subroutine
def _offer(labelling: Labelling, rate: float, cost: float, prefix: Prefix, parent: int, visit: int) -> bool:
    """Put a label in the front unless it is dominated. For want of room, the dearest goes, but not the fullest."""
    front = labelling.front
    count = labelling.used[1]
    empty_at = prefix.time - prefix.charge / rate
    at = 0
    while at < count:
        other = front[at]
        other_empty_at = other.time - other.charge / rate
        if (
            other.cost <= cost
            and other.time <= prefix.time
            and other_empty_at <= empty_at
            and other.most >= prefix.most
        ):
            labelling.used[1] = count
            return False
        if (
            cost <= other.cost
            and prefix.time <= other.time
            and empty_at <= other_empty_at
            and prefix.most >= other.most
        ):
            count -= 1
            front[at] = front[count]
        else:
            at += 1
    if count == len(front):
        fullest = 0
        for other_at in range(count):
            fullest = other_at if front[other_at].most > front[fullest].most else fullest
        at = int(fullest == 0)
        for other_at in range(count):
            at = other_at if other_at != fullest and front[other_at].cost > front[at].cost else at
        if cost >= front[at].cost and prefix.most <= front[fullest].most:
            return False
    _write(front, at, cost, prefix, parent, visit, NO_CHARGER)
    labelling.used[1] = max(count, at + 1)
    return True


@subroutine
def _go_on(
    data: ProblemData, routes: Routes, labelling: Labelling, robot: int, label: int, at: int, weights: StopWeights
) -> bool:
    """Extend a label straight to the task of this step. Returns whether the front has taken it."""
    step = labelling.steps[at]
    old = labelling.labels[label]
    task = routes.visits[step.visit].node
    leg = step.leg
    if old.charger != NO_CHARGER:
        leg = travel_time(data, robot, data.batteries.first_charger + old.charger, routes.visits[step.visit].place)
    window = Window(0.0, step.latest, 0.0)
    if task < routes.tasks:
        window = Window(routes.charges[step.visit].window_start, step.latest, routes.charges[step.visit].work)
    cost = old.cost + weights.detour * (leg - step.leg)
    prefix = after_visit(data, routes, robot, Prefix(old.time, old.charge, old.most), leg, window)
    routes.counts[0].work_units += 2
    if prefix.time == np.inf or cost >= weights.most_cost:
        return False
    # More charge than the rest of the route uses is of no use.
    rest = labelling.steps[at + 1].rest if task < routes.tasks else 0.0
    prefix = Prefix(prefix.time, min(prefix.charge, rest), prefix.most if prefix.charge < rest else rest)
    cost += finish_cost(data.objective, task, prefix.time) if task < routes.tasks else weights.end * prefix.time
    return _offer(labelling, data.batteries.of[robot].rate, cost, prefix, label, step.visit)


@subroutine
def _by_chargers(
    data: ProblemData, routes: Routes, labelling: Labelling, robot: int, label: int, at: int, weights: StopWeights
) -> None:
    """Extend a label to the task of this step by way of each charger that could be the best."""
    batteries = data.batteries
    battery = batteries.of[robot]
    step = labelling.steps[at]
    old = labelling.labels[label]
    origin = routes.visits[old.visit].place if old.charger == NO_CHARGER else batteries.first_charger + old.charger
    target = routes.visits[step.visit].place
    least_onward = np.inf
    for charger in labelling.nearest[origin]:
        inward = travel_time(data, robot, origin, batteries.first_charger + charger)
        if battery.travel_use * inward > old.most + battery.rounding or labelling.used[0] == len(labelling.labels):
            break
        onward = travel_time(data, robot, batteries.first_charger + charger, target)
        if charger == old.charger or (onward >= least_onward and not weights.chains):
            continue
        has_slots = batteries.first_slot[charger] < batteries.first_slot[charger + 1]
        least_onward = least_onward if has_slots else onward
        cost = old.cost + weights.detour * (inward + _PER_STOP * data.unit)
        if cost + weights.detour * (onward - step.leg) >= weights.most_cost:
            continue
        start = Prefix(old.time, old.charge, old.most)
        prefix = after_stop(data, routes, robot, start, inward, Window(0.0, step.latest - onward, 0.0))
        if has_slots and prefix.time < np.inf:
            length = max(0.0, min(battery.capacity, step.rest) - prefix.charge) / battery.rate
            free = first_gap(data, routes, robot, charger, prefix.time, length, weights.pushes)[0]
            prefix = after_stop(data, routes, robot, start, inward, Window(free, step.latest - onward, 0.0))
        if prefix.time == np.inf:
            continue
        new = labelling.used[0]
        _write(labelling.labels, new, cost, prefix, label, old.visit, charger)
        is_kept = _go_on(data, routes, labelling, robot, new, at, weights)
        empty_at = prefix.time - prefix.charge / battery.rate
        if weights.chains and empty_at < labelling.best_at[charger]:
            labelling.best_at[charger] = empty_at
            is_kept = True
        labelling.used[0] += is_kept
    routes.counts[0].work_units += labelling.nearest.shape[1] // 2


@subroutine
def best_stops(data: ProblemData, routes: Routes, labelling: Labelling, robot: int, weights: StopWeights) -> int:
    """The last label of the best way through the route's tasks, or -1. The route's segments must be up to date."""
    labels, count = labelling.labels, labelling.used
    home = home_visit(data, robot)
    _write(labels, 0, 0.0, prefix_at(routes, home), -1, home, NO_CHARGER)
    first = 0
    count[0] = 1
    for at in range(_list_steps(data, routes, labelling, robot)):
        count[1] = 0
        if weights.chains:
            labelling.best_at[:] = np.inf
        end = count[0]
        for label in range(first, end):
            _go_on(data, routes, labelling, robot, label, at, weights)
        label = first
        while label < (count[0] if weights.chains else end):
            if labels[label].charge < labelling.steps[at].rest or labels[label].charger != NO_CHARGER:
                _by_chargers(data, routes, labelling, robot, label, at, weights)
            label += 1
        first = count[0]
        if not count[1] or first + count[1] > len(labels):
            return -1
        for kept in range(count[1]):
            labels[first + kept] = labelling.front[kept]
        count[0] += count[1]
    best = first
    for label in range(first, count[0]):
        best = label if labels[label].cost < labels[best].cost else best
    return best
