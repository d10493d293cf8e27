"""A problem as a policy sees it. docs/reference/environments.md says what each column means."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.envs.episodes import MoveRules
from lightning_magnet.scheduling.envs.observation import (
    OVERALL_COLUMNS,
    ROBOT_COLUMNS,
    TASK_COLUMNS,
    Array,
    Problems,
    blank_problems,
    mapped,
)
from lightning_magnet.scheduling.problem import SchedulingProblem

_FAR = 10.0  # spans. A limit that lies further off is shown as this
_LONGEST = 1e3  # spans, likewise for a duration or a leg that stands for "cannot"


def describe(problem: SchedulingProblem, rules: MoveRules) -> Problems[Array]:
    """A batch of one."""
    data, span = rules.data, rules.span
    batch = blank_problems(1, *problem.shape)
    seen = mapped(lambda field: field[0], batch)
    able = rules.latest_finish > -np.inf
    seen.is_task[:] = seen.is_robot[:] = True
    places = sum(problem.shape)
    seen.location[:] = _locations(problem)[:places]
    seen.partner[:] = np.where(problem.partner < 0, np.arange(problem.shape[0]), problem.partner)
    seen.able[:] = able.T
    seen.duration[:] = np.minimum(np.where(able, data.duration / span, 0.0), _LONGEST).T
    seen.team_size[:] = data.team_size
    seen.span[:] = data.scale.to_time(span)
    seen.usual_cost[:] = data.scale.to_time(rules.usual_cost)
    if data.travel.moves and able.size:
        usual_pace = data.travel.pace.mean()
        seen.pace[:] = data.travel.pace / usual_pace
        distance = data.travel.matrix if data.travel.tabulated else data.travel.table()
        distance = np.minimum(distance[:places] * (usual_pace / span), _LONGEST)
        seen.distance[:] = distance[:, :places]
        if problem.chargers:
            seen.charger_distance[:] = distance[:, places:].min(1)
    for task, needs in enumerate(problem.needs or ()):
        for skill in needs:
            seen.skills[:, task] += problem.holders(skill) / len(needs)
    if len(data.predecessors.task):
        waiting = RaggedList(data.predecessors.first, data.predecessors.task).keys()
        seen.waits[waiting, data.predecessors.task] = True
        np.maximum.at(seen.delay, (waiting, data.predecessors.task), data.predecessors.delay / span)
    if len(data.sites.conflicts):
        seen.conflicts[:] = _conflicts(data)
    _fill(seen.tasks, TASK_COLUMNS, _task_columns(rules, seen))
    _fill(seen.robots, ROBOT_COLUMNS, _robot_columns(rules, seen))
    _fill(seen.overall, OVERALL_COLUMNS, _overall_columns(problem, rules))
    if rules.equipped:
        _describe_equipment(problem, rules, seen)
    return batch


def _describe_equipment(problem: SchedulingProblem, rules: MoveRules, seen: Problems[Array]) -> None:
    loads, batteries = rules.data.loads, rules.data.batteries.of

    def time_for_all(rate: FloatArray, applies: BoolArray) -> FloatArray:
        """In which a whole charge is used or gained."""
        time = np.divide(batteries["capacity"], rate * rules.span, out=np.full(len(rate), _FAR), where=rate > 0)
        return np.minimum(time, _FAR) * applies

    of_tasks = {
        "is_pickup": loads.of["is_pickup"],
        "is_dropoff": loads.of["is_dropoff"],
        "shipment": loads.of["change"] / rules.usual_load,
        "delivery": loads.of["delivered"] / rules.usual_load,
        "charger_distance": seen.charger_distance[: problem.shape[0]],
    }
    of_robots = {
        "has_payload": loads.payload < np.inf,
        "payload": _limit(loads.payload, rules.usual_load),
        "has_battery": batteries["limits"],
        "travel_range": time_for_all(batteries["travel_use"], batteries["limits"]),
        "work_range": time_for_all(batteries["work_use"], batteries["limits"]),
        "fill_time": time_for_all(batteries["rate"], batteries["charges"]),
    }
    users = max(1, len(problem.batteries))
    slots = sum(charger.slots or users for charger in problem.chargers)
    overall = {"log_chargers": np.log10(1 + len(problem.chargers)), "slots": min(1.0, slots / users)}
    _fill(seen.tasks, TASK_COLUMNS, of_tasks)
    _fill(seen.robots, ROBOT_COLUMNS, of_robots)
    _fill(seen.overall, OVERALL_COLUMNS, overall)


def _fill(table: Array, names: Sequence[str], columns: Mapping[str, ArrayLike]) -> None:
    """A column that is not given stays 0."""
    for at, name in enumerate(names):
        if name in columns:
            table[..., at] = columns[name]


def _locations(problem: SchedulingProblem) -> FloatArray:
    known = ~np.isnan(problem.points[:, 0])
    of_tasks = problem.points[: problem.shape[0]][known[: problem.shape[0]]]
    if not len(of_tasks):
        return np.zeros_like(problem.points)
    centre = of_tasks.mean(0)
    spread = np.sqrt(np.square(of_tasks - centre).sum() / len(of_tasks)) or 1.0
    return np.where(known[:, None], (problem.points - centre) / spread, 0.0)


def _conflicts(data: ProblemData) -> BoolArray:
    of_sites = np.zeros((len(data.sites.first_conflict) - 1,) * 2, bool)
    site = np.repeat(np.arange(len(of_sites)), np.diff(data.sites.first_conflict))
    of_sites[site, data.sites.conflicts] = True
    return of_sites[np.ix_(data.site, data.site)] & ~np.eye(len(data.site), dtype=bool)


def _limit(times: FloatArray, span: float) -> FloatArray:
    return np.where(times < np.inf, np.minimum(times / span, _FAR), 0.0)


def _task_columns(rules: MoveRules, seen: Problems[Array]) -> dict[str, ArrayLike]:
    data, span, objective = rules.data, rules.span, rules.data.objective
    tasks, robots = data.duration.shape
    able_robots = seen.able.sum(0)
    value = np.where(rules.required, 0.0, objective.value)
    rates = (objective.weighted(objective.ramps) * (objective.ramps["due"] < np.inf)).sum(1)
    return {
        "shortest_duration": data.shortest / span,
        "mean_duration": seen.duration.sum(0) / np.maximum(1, able_robots),
        "able_robots": able_robots / max(1, robots),
        "team_size": data.team_size / max(1, robots),
        "release": data.release / span,
        "head": data.head / span,
        "tail": data.tail / span,
        "has_deadline": data.latest < np.inf,
        "deadline": _limit(np.maximum(data.latest, 0), span),
        "has_soft_deadline": objective.soft_deadline < np.inf,
        "soft_deadline": _limit(objective.soft_deadline, span),
        "finish_rate": rates * span / rules.usual_cost,
        "optional": ~rules.required,
        "value": value / (value.max(initial=0) or 1.0),
        "home_distance": seen.distance[tasks:, :tasks].sum(0) / max(1, robots),
        "any_team": data.visit_count > data.team_size,
    }


def _robot_columns(rules: MoveRules, seen: Problems[Array]) -> dict[str, ArrayLike]:
    data, span = rules.data, rules.span
    tasks = len(data.site)
    return {
        "available": _limit(data.available, span),
        "has_shift_end": data.shift_end < np.inf,
        "shift_end": _limit(data.shift_end, span),
        "pace": seen.pace,
        "has_home": data.travel.leaves[tasks : tasks + len(data.available)],
        "able_tasks": seen.able.sum(1) / max(1, tasks),
        "work": seen.duration @ (data.team_size / np.maximum(1, seen.able.sum(0))),
        "fixed_cost": data.objective.route_costs() / rules.usual_cost,
    }


def _overall_columns(problem: SchedulingProblem, rules: MoveRules) -> dict[str, ArrayLike]:
    tasks, robots = problem.shape
    return {
        "usual_task": USUAL_DURATION * rules.data.unit / rules.span,
        "log_tasks": np.log10(1 + tasks),
        "log_robots": np.log10(1 + robots),
        "makespan_weight": problem.objective.makespan * rules.span / rules.usual_cost,
        "travel_weight": problem.objective.travel * robots * rules.span / rules.usual_cost,
        "travels": problem.travels,
        "returns": problem.travels and problem.return_home,
    }
