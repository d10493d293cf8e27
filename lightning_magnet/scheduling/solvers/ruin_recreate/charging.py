"""Keeping each route charged as its tasks change."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import travel_time
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.charge_segments import (
    Window,
    after_stop,
    after_visit,
    fits,
    prefix_at,
    suffix_at,
    sum_charges,
    update_charges,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.labelling import NO_CHARGER, Labelling, StopWeights, best_stops
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import (
    Routes,
    add_stop,
    home_visit,
    is_stop,
    update_times,
)
from lightning_magnet.scheduling.solvers.ruin_recreate.stops import (
    book_slots,
    first_gap,
    remove_stop,
    set_lengths,
    tidy_stops,
)

_CHARGERS_TRIED = 8  # near a place, for a single new stop
_SINGLE_STOPS = 0.9  # the share of repairs that first try one more stop, which is far quicker than labelling


class ChargingCost(NamedTuple):
    """What a task at some position would mean for the robot's charging."""

    detour: float  # of a new stop; infinite if the task cannot go there
    time: float  # at chargers, more than now


@inlined
def more_charging(data: ProblemData, routes: Routes, robot: int, travel: float, work: float) -> float:
    """The time that so much more travel and work adds at chargers. It is infinite if the robot cannot have it."""
    battery = data.batteries.of[robot]
    update_charges(data, routes, robot)
    more = battery.travel_use * travel + battery.work_use * work
    short = min(more, routes.states[robot].used + more - battery.charge)
    if short <= battery.rounding / 2:
        return 0.0
    return short / battery.rate if battery.charges else np.inf


@subroutine
def charging_cost(
    data: ProblemData,
    routes: Routes,
    labelling: Labelling,
    task: int,
    visit: int,
    window: Window,
    most_detour: float,
    hopes: bool,
) -> ChargingCost:
    """With the route's stops, or else with one more just before the task, just after it, or both.

    If it `hopes`, a position that only other stops could make fit is taken to cost the least detour to a charger.
    """
    robot = routes.visits[visit].robot
    following = routes.visits[visit].following
    origin, target = routes.visits[visit].place, routes.visits[following].place
    inward, outward = travel_time(data, robot, origin, task), travel_time(data, robot, task, target)
    time = more_charging(data, routes, robot, inward + outward - routes.visits[following].leg, window.work)
    prefix, suffix = prefix_at(routes, visit), suffix_at(routes, following)
    start = max(window.earliest, prefix.time + inward) - routes.tolerance
    if time == np.inf or start > window.latest or start + window.work + outward > suffix.latest:
        return ChargingCost(np.inf, 0.0)
    done = after_visit(data, routes, robot, prefix, inward, window)
    if fits(data, routes, robot, done, outward, suffix):
        return ChargingCost(0.0, time)
    if not data.batteries.of[robot].charges:
        return ChargingCost(np.inf, 0.0)
    any_time = Window(0.0, np.inf, 0.0)
    least = most_detour
    guess = np.inf
    for charger in labelling.nearest[task, :_CHARGERS_TRIED]:
        place = data.batteries.first_charger + charger
        there, back = travel_time(data, robot, origin, place), travel_time(data, robot, place, task)
        guess = min(guess, there + back - inward)
        if there + back - inward < least:
            charged = after_stop(data, routes, robot, prefix, there, any_time)
            if fits(data, routes, robot, after_visit(data, routes, robot, charged, back, window), outward, suffix):
                least = there + back - inward
        there, back = travel_time(data, robot, task, place), travel_time(data, robot, place, target)
        guess = min(guess, there + back - outward)
        if there + back - outward < least:
            charged = after_stop(data, routes, robot, done, there, any_time)
            if fits(data, routes, robot, charged, back, suffix):
                least = there + back - outward
    if least == most_detour:
        place = data.batteries.first_charger + labelling.nearest[task, 0]
        there, onward = travel_time(data, robot, origin, place), travel_time(data, robot, place, target)
        out, back = travel_time(data, robot, place, task), travel_time(data, robot, task, place)
        done = after_visit(data, routes, robot, after_stop(data, routes, robot, prefix, there, any_time), out, window)
        if fits(data, routes, robot, after_stop(data, routes, robot, done, back, any_time), onward, suffix):
            least = min(least, there + out + back + onward - inward - outward)
    routes.counts[0].work_units += _CHARGERS_TRIED
    if least < most_detour:
        return ChargingCost(least, time + least)
    return ChargingCost(guess if hopes else np.inf, time + guess)


@inlined
def detours(data: ProblemData, routes: Routes, robot: int) -> float:
    """How much longer the route's legs take for its stops."""
    home = home_visit(data, robot)
    place = routes.visits[home].place
    detours = 0.0
    visit = home
    while True:
        visit = routes.visits[visit].following
        detours += routes.visits[visit].leg
        if not is_stop(routes, routes.visits[visit].node):
            detours -= travel_time(data, robot, place, routes.visits[visit].place)
            place = routes.visits[visit].place
        if visit == home:
            return detours


@subroutine
def _time_new_stops(data: ProblemData, routes: Routes, robot: int, pushes: bool) -> None:
    update_times(data, routes)
    sum_charges(data, routes, robot)
    if routes.states[robot].fits:
        set_lengths(data, routes, robot)
    book_slots(data, routes, robot, pushes)


@subroutine
def _choose_stops(data: ProblemData, routes: Routes, labelling: Labelling, robot: int, weights: StopWeights) -> bool:
    """Put the best stops in place of the route's own. Returns False, and changes nothing, if none are found."""
    label = best_stops(data, routes, labelling, robot, weights)
    if label < 0:
        return False
    home = home_visit(data, robot)
    visit = routes.visits[home].following
    while visit != home:
        following = routes.visits[visit].following
        if is_stop(routes, routes.visits[visit].node):
            remove_stop(data, routes, int(np.int64(visit)))
        visit = following
    update_times(data, routes)
    while label >= 0:
        way = labelling.labels[label]
        if way.charger != NO_CHARGER:
            add_stop(data, routes, way.visit, way.charger)
        label = way.parent
    _time_new_stops(data, routes, robot, weights.pushes)
    routes.states[robot].has_best_stops = True
    return True


@subroutine
def _add_best_stop(data: ProblemData, routes: Routes, labelling: Labelling, robot: int, weights: StopWeights) -> bool:
    """Add the one stop that makes the route fit at the least cost, if there is any. The segments must be up to date."""
    battery = data.batteries.of[robot]
    home = home_visit(data, robot)
    least = np.inf
    best = home, 0
    visit = home
    while routes.charges[visit].time < np.inf:
        here = routes.visits[visit]
        prefix, suffix = prefix_at(routes, visit), suffix_at(routes, here.following)
        following = routes.visits[here.following]
        for charger in labelling.nearest[here.place, : _CHARGERS_TRIED if suffix.least < np.inf else 0]:
            inward = travel_time(data, robot, here.place, data.batteries.first_charger + charger)
            onward = travel_time(data, robot, data.batteries.first_charger + charger, following.place)
            cost = (weights.detour + weights.wait) * (inward + onward - following.leg)
            if cost >= least:
                continue
            charged = after_stop(data, routes, robot, prefix, inward, Window(0.0, np.inf, 0.0))
            has_slots = data.batteries.first_slot[charger] < data.batteries.first_slot[charger + 1]
            if has_slots and charged.time < np.inf:
                length = (suffix.least + battery.travel_use * onward - charged.charge) / battery.rate
                free = first_gap(data, routes, robot, charger, charged.time, max(0.0, length), weights.pushes)[0]
                cost += weights.wait * (free - charged.time)
                charged = after_stop(data, routes, robot, prefix, inward, Window(free, np.inf, 0.0))
            if cost < least and fits(data, routes, robot, charged, onward, suffix):
                least = cost
                best = visit, charger
        routes.counts[0].work_units += 2
        visit = here.following
        if visit == home:
            break
    if least < np.inf:
        add_stop(data, routes, best[0], best[1])
        _time_new_stops(data, routes, robot, weights.pushes)
    return least < np.inf


@inlined
def _is_in_time(data: ProblemData, routes: Routes, robot: int) -> bool:
    home = home_visit(data, robot)
    visit = routes.visits[home].following
    while visit != home:
        node = routes.nodes[routes.visits[visit].node]
        if node.start > node.latest + 2 * routes.tolerance + routes.instant:
            return False
        visit = routes.visits[visit].following
    return True


@subroutine
def recharge(data: ProblemData, routes: Routes, labelling: Labelling, robot: int, weights: StopWeights) -> bool:
    """Make the stops of a changed route fit it, with new ones if they must be. Returns whether that could be done."""
    state = routes.states[robot]
    if state.is_charged or not data.batteries.of[robot].limits:
        return True
    tidy_stops(data, routes, robot)
    if state.fits:
        set_lengths(data, routes, robot)
    elif data.batteries.of[robot].charges:
        found = np.random.random() < _SINGLE_STOPS and _add_best_stop(data, routes, labelling, robot, weights)
        found = found or _choose_stops(data, routes, labelling, robot, weights)
        if not (found or weights.chains) and _may_need_a_chain(data, labelling, robot):
            chained = StopWeights(weights.detour, weights.wait, weights.end, np.inf, weights.pushes, True)
            _choose_stops(data, routes, labelling, robot, chained)
    state.is_charged = state.fits and _is_in_time(data, routes, robot)
    return state.is_charged


@inlined
def _may_need_a_chain(data: ProblemData, labelling: Labelling, robot: int) -> bool:
    """Whether a leg of the route that has just been labelled is long beside the charge at the start."""
    battery = data.batteries.of[robot]
    home = home_visit(data, robot)
    longest = 0.0
    for step in labelling.steps:
        longest = max(longest, step.leg)
        if step.visit == home:
            break
    return 2 * battery.travel_use * longest > battery.charge


@subroutine
def improve_stops(data: ProblemData, routes: Routes, labelling: Labelling, robot: int, weights: StopWeights) -> None:
    """Choose the stops of a charged route afresh. Where only travel counts, they change only for shorter detours."""
    update_charges(data, routes, robot)
    state = routes.states[robot]
    state.has_best_stops = True
    if not state.stops:
        return
    if weights.end == 0 and not data.objective.ramps.shape[1]:
        most_cost = weights.detour * detours(data, routes, robot)
        weights = StopWeights(weights.detour, weights.wait, weights.end, most_cost, weights.pushes, weights.chains)
    if _choose_stops(data, routes, labelling, robot, weights):
        state.is_charged = state.fits and _is_in_time(data, routes, robot)
