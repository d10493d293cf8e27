"""A robot needs the time of the leg between one task and its next."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables
    from lightning_magnet.scheduling.data.problem_data import ProblemData

HOME = -1  # in place of a task, at either end of an arc


def violations(seen: Inspection) -> Iterator[str]:
    legs = seen.legs
    arrive = legs.arrive
    judged = seen.judged_legs & (legs.due < np.inf)
    for at in np.flatnonzero(judged & (arrive > legs.due + seen.slack) & (legs.time > 0)):
        origin, target = map(seen.problem.describe_place, (legs.origin[at], legs.target[at]))
        trip = f"{seen.robot(legs.robot[at])} cannot travel from {origin} to {target}"
        yield f"{trip} before {seen.time(arrive[at])}, but starts it at {seen.against(legs.due[at], arrive[at])}"


def has_routes(data: "ProblemData") -> bool:
    """Whether the model needs each robot's order of tasks, and not only their times."""
    return data.travel.moves or data.batteries.apply or data.loads.has_shipments


def constrain(variables: "Variables") -> None:
    """A robot with a battery gets the least time by way of any chargers, to which `battery` adds its detours."""
    data = variables.data
    if has_routes(data):
        distances = data.travel.table(), data.travel.by_any_chargers().table()
        for robot, pace in enumerate(data.travel.pace):
            _add_circuit(variables, robot, distances[int(data.batteries.of["limits"][robot])] * pace)


def _add_circuit(variables: "Variables", robot: int, legs: FloatArray) -> None:
    model, data, grid = variables.model, variables.data, variables.grid
    home = len(data.site) + robot
    mine = {task: each for task, each in variables.tasks.items() if robot in each.robots}
    arcs = {(HOME, HOME): model.new_bool_var("")}
    for task, here in mine.items():
        variables.watch_the_clock()
        model.add_implication(arcs[HOME, HOME], ~here.robots[robot])
        if data.available[robot] + legs[home, task] <= grid.end * (1 + 1e-12):
            arcs[HOME, task] = first = model.new_bool_var("")
            model.add(here.start >= grid.earliest(data.available[robot] + legs[home, task])).only_enforce_if(first)
        if legs[task, home] <= grid.end:
            arcs[task, HOME] = last = model.new_bool_var("")
            back = here.end + grid.span(legs[task, home])
            model.add(back <= variables.makespan).only_enforce_if(last)
            model.add(back <= grid.latest(data.shift_end[robot])).only_enforce_if(last)
        soonest = data.head[task] + data.shortest[task] + legs[task, : len(data.site)] + data.shortest
        in_time = soonest <= np.minimum(data.deadline, grid.end) * (1 + 1e-12)
        for other, there in mine.items():
            if other != task and in_time[other]:
                arcs[task, other] = taken = model.new_bool_var("")
                model.add(there.start >= here.end + grid.span(legs[task, other])).only_enforce_if(taken)
    skipped = [(task + 1, task + 1, ~here.robots[robot]) for task, here in mine.items()]
    model.add_circuit([*((origin + 1, target + 1, taken) for (origin, target), taken in arcs.items()), *skipped])
    between = {
        (home if origin == HOME else origin, home if target == HOME else target): taken
        for (origin, target), taken in arcs.items()
        if origin != target
    }
    times = [grid.span(legs[places]) * taken for places, taken in between.items()]
    costs = data.objective.given.legs
    if costs.size and not data.batteries.of["limits"][robot]:  # or else they depend on its ways through chargers
        for places, taken in between.items():
            variables.add_leg_cost(costs[places], taken)
    variables.arcs.append(arcs)
    variables.legs += times
    if data.available[robot] >= grid.origin - (grid.end - grid.origin):
        variables.busy[robot] += [*times, min(0, grid.earliest(data.available[robot]))]


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    """Travel is given up as a whole."""

    def keeping(kept: Sequence[str]) -> dict[str, Any]:
        if kept:
            return {}
        return {
            "speed": None,
            "batteries": [each._replace(per_distance=0) for each in problem.batteries],
            "leg_costs": None,
            "objective": problem.objective._replace(leg_costs=0.0),
        }

    whole = ["the robots must travel between the tasks, at their speeds"] if problem.travels else []
    return [Suspects(0, whole, keeping, list)]
