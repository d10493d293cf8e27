"""The objective in CP-SAT: a form for each kind of term, whichever terms `scheduling.terms` has."""

import numpy as np
from ortools.sat.python.cp_model import LinearExpr, LinearExprT

from lightning_magnet.scheduling.constraints.variables import Variables


def bound_the_makespan(variables: Variables) -> None:
    model = variables.model
    for task in variables.tasks.values():
        model.add(variables.makespan >= task.end).only_enforce_if(task.done)
    # Implied by the no-overlaps, but these are what give the search its bounds.
    for robot, busy in enumerate(variables.busy):
        model.add(LinearExpr.sum(busy) <= variables.makespan)
        model.add(LinearExpr.sum(busy) <= max(0, variables.grid.latest(variables.data.shift_end[robot])))
    for clique in variables.cliques:
        model.add(LinearExpr.sum([task.length for task in clique]) <= variables.makespan)


def dropped_value(variables: Variables) -> LinearExpr:
    """In the grid's steps, of the model's own tasks."""
    value, steps = variables.data.objective.value, variables.grid.values
    optional = [(task, each) for task, each in variables.tasks.items() if each.when_done]
    return LinearExpr.sum([steps.down(value[task]) * (1 - each.done) for task, each in optional])


def objective(variables: Variables) -> tuple[LinearExpr, float]:
    """The objective in the product of the grid's steps of time and weight, and what to add to it in ticks."""
    grid, weight = variables.grid, variables.data.objective.weights.makespan
    of_legs = _of_legs(variables)
    of_tasks, offset = _of_tasks(variables)
    of_prizes, lost_anyway = _of_prizes(variables)
    parts = [grid.weights.down(weight) * variables.makespan, *of_legs, *of_tasks, *_of_routes(variables)]
    parts += [*_of_pairs(variables), *variables.leg_costs, *of_prizes]
    return LinearExpr.sum(parts), weight * grid.origin + offset + lost_anyway


def _of_legs(variables: Variables) -> list[LinearExprT]:
    grid, weight = variables.grid, variables.data.objective.weights.travel
    if not weight or not variables.legs:
        return []
    travel = variables.model.new_int_var(0, len(variables.arcs) * (grid.span(grid.end) + 1), "")
    variables.model.add(travel == LinearExpr.sum(variables.legs))
    return [grid.weights.down(weight) * travel]


def _of_tasks(variables: Variables) -> tuple[list[LinearExprT], float]:
    """The part of a ramp that lies before the grid's origin is a constant, if the task is required."""
    model, grid, objective = variables.model, variables.grid, variables.data.objective
    parts: list[LinearExprT] = []
    offset = 0.0
    rates = objective.weighted(objective.ramps)
    for task, each in variables.tasks.items():
        for due, rate in zip(objective.ramps["due"][task].tolist(), rates[task].tolist()):
            if due >= grid.end or not rate:
                continue
            late = model.new_int_var(0, variables.last, "")
            model.add(late >= each.end - max(0, grid.latest(due))).only_enforce_if(each.done)
            parts.append(grid.weights.down(rate) * late)
            if due < grid.origin and each.when_done:
                parts.append(grid.weights.down(rate) * grid.span(grid.origin - due) * each.done)
            elif due < grid.origin:
                offset += rate * (grid.origin - due)
    return parts, offset


def _of_routes(variables: Variables) -> list[LinearExprT]:
    model, data, grid = variables.model, variables.data, variables.grid
    costs = data.objective.route_costs()
    parts: list[LinearExprT] = []
    for robot in np.flatnonzero(costs).tolist():
        tasks = [each for each in variables.tasks.values() if robot in each.robots]
        if not tasks:
            continue
        used = model.new_bool_var("")
        model.add_max_equality(used, [each.robots[robot] for each in tasks])
        # Implied, but it tells how many robots the work needs.
        work = LinearExpr.sum([each.durations[robot] * each.robots[robot] for each in tasks])
        model.add(work <= max(0, grid.latest(data.shift_end[robot])) * used)
        parts.append(grid.fixed_cost(costs[robot]) * used)
    return parts


def _of_pairs(variables: Variables) -> list[LinearExprT]:
    costs = variables.data.objective.weights.pair_costs * variables.data.objective.given.pairs
    if not costs.size:
        return []
    return [
        variables.grid.fixed_cost(costs[task, robot]) * chosen
        for task, each in variables.tasks.items()
        for robot, chosen in each.robots.items()
    ]


def _of_prizes(variables: Variables) -> tuple[list[LinearExprT], float]:
    """Those of the tasks that cannot be done are a constant."""
    objective = variables.data.objective
    prizes = objective.weights.dropped * objective.given.prizes
    if not prizes.size:
        return [], 0.0
    optional = [(task, each) for task, each in variables.tasks.items() if each.when_done]
    parts: list[LinearExprT] = [variables.grid.fixed_cost(prizes[task]) * (1 - each.done) for task, each in optional]
    return parts, float(prizes[~objective.possible].sum())
