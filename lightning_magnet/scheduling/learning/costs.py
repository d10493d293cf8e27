"""The cost model for scheduling, which plans by ruin and recreate."""

from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.costs import Choices, CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.loss import FenchelYoung
from lightning_magnet.learning.costs.search import (
    CostSearch,
    GivenFeatures,
    NamedColumns,
    ProblemColumns,
    excess,
)
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule, route_legs
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.at_costs import anneal_at_costs, with_costs
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import SUPPORTED


class ScheduleSearch(CostSearch[SchedulingProblem, Schedule]):
    def __init__(self, problem: SchedulingProblem, plan: Schedule | None = None, digest: str = "") -> None:
        super().__init__(problem, plan, digest)
        tasks, robots = problem.shape
        self.task_features = GivenFeatures.of(problem.task_features, problem.task_feature_names, tasks)
        self.robot_features = GivenFeatures.of(problem.robot_features, problem.robot_feature_names, robots)
        self._data = data = ProblemData.of(problem) if tasks and robots else None
        self.able = (problem.duration if data is None else data.duration) < np.inf
        self.optional = problem.value < np.inf if data is None else ~data.required
        self.team_size = problem.robots_needed
        self.load = problem.numbers("delivery")[:, None] / np.maximum(problem.numbers("payload"), 1e-9)
        self.has_legs, self.returns_home = problem.travels, problem.return_home

    def choices(self, plan: Schedule) -> Choices:
        """Planners pad their times, so the objective is that of the same routes with no needless waiting."""
        retimed = self._retimed(plan)
        if retimed is None or self._data is None:
            return self._choices(plan, float(np.nan_to_num(check(self.problem, plan).objective, posinf=0.0)))
        return self._choices(plan, float(self._data.scale.to_time(retimed.objective)))

    def _choices(self, plan: Schedule, objective: float) -> Choices:
        pairs = np.zeros(self.problem.shape)
        pairs[plan.task, plan.robot] = 1.0
        return Choices(pairs, *route_legs(self.problem, plan), objective)

    def _retimed(self, plan: Schedule) -> Solution | None:
        """None if the plan breaks a rule that is not about time."""
        data, problem = self._data, self.problem
        if data is None:
            return None
        if not check(problem, plan).feasible:
            size = np.bincount(plan.task, minlength=problem.shape[0])
            is_plain = not (problem.is_for_a_team.any() or problem.shipments or problem.batteries)
            keeps_waits = (size[problem.wait_columns.after] >= size[problem.wait_columns.task]).all()
            if not (is_plain and keeps_waits and size.max() <= 1 and self.able[plan.task, plan.robot].all()):
                return None
        return Solution.of_schedule(problem, data, plan)

    @cached_property
    def _start(self) -> Solution | None:
        """The shown plan, if its routes can be timed so that it breaks no rule."""
        start = None if self.plan is None else self._retimed(self.plan)
        if start is None or start.overdue or self._data is None:
            return None
        return start if check(self.problem, start.schedule(self._data)).feasible else None

    @cached_property
    def _neighbours(self) -> IntArray:
        assert self._data is not None
        return neighbours_of(self._data, Deadline())

    def _search(
        self, tables: CostTables, start: Solution | None, iterations: int, seed: int, deadline: Deadline
    ) -> Solution | None:
        if self._data is None:
            return None
        data = with_costs(self._data, tables, self.problem.return_home)
        neighbours = self._neighbours if tables.legs is None else neighbours_of(data, deadline)
        found = anneal_at_costs(data, neighbours, start, iterations, seed, deadline)
        return None if found.overdue else found

    def solve(self, tables: CostTables, iterations: int, seed: int, deadline: Deadline) -> Schedule | None:
        if self._data is None:
            nothing = np.zeros(0, np.int64)
            return Schedule(nothing, nothing, np.zeros(0), np.zeros(0)) if self.optional.all() else None
        found = self._search(tables, None, iterations, seed, deadline)
        return None if found is None else found.schedule(self._data)

    def rival(self, tables: CostTables, iterations: int, seed: int, from_shown: bool) -> Choices | None:
        found = self._search(tables, self._start if from_shown else None, iterations, seed, Deadline())
        if found is None or self._data is None:
            return None
        own = Solution.of(self._data, found.order, found.robot, found.stops)
        return self._choices(found.schedule(self._data), float(self._data.scale.to_time(own.objective)))

    def describe(self) -> ProblemColumns:
        problem, able = self.problem, self.able
        tasks, robots = problem.shape
        duration = np.where(able, problem.duration, 0.0)
        pairs = {"duration": duration, "duration over the least": excess(duration, able, 1)}
        legs: NamedColumns = {}
        distance = _distances(problem)
        if distance is not None:
            from_home = distance[tasks:, :tasks].T
            pairs["distance from home"] = from_home
            pairs["distance from home over the least"] = excess(from_home, able, 1)
        if problem.pair_costs is not None:
            pairs["cost"] = problem.pair_costs
        if distance is not None and problem.travels:
            legs = _leg_columns(problem, distance)
        return ProblemColumns(
            tasks=_task_columns(problem),
            robots=_robot_columns(problem),
            pairs=pairs,
            legs=legs,
            task_keys=_task_keys(problem),
            robot_keys=problem.robot_names.labels(),
            distance=distance,
            pace=np.zeros(robots) if problem.speed is None else 1 / problem.speed,
            duration=duration,
            release=problem.release,
            available=problem.available,
            load=self.load,
        )


def _distances(problem: SchedulingProblem) -> FloatArray | None:
    """Over the tasks and the homes, with 0 for a place that is not known."""
    size = sum(problem.shape)
    if problem.distance is not None:
        known = problem.place_distance
        assert known is not None
        known = known[:size, :size]
        return np.pad(known, (0, size - len(known)))
    points = problem.points[:size]
    if np.isnan(points[:, 0]).all():
        return None
    return np.nan_to_num(np.linalg.norm(points[:, None] - points, axis=-1))


def _task_keys(problem: SchedulingProblem) -> list[str]:
    """A task's name may be new each day, so where it is comes first."""
    nodes = problem.task_nodes or [None] * problem.shape[0]
    known = zip(problem.cells("place"), nodes, problem.cells("location"), problem.task_names.labels())
    return [place or node or (str(point) if point else name) for place, node, point, name in known]


def _task_columns(problem: SchedulingProblem) -> NamedColumns:
    names = ("release", "deadline", "soft_deadline", "value", "delivery")
    columns = {name: problem.numbers(name) for name in names}
    columns |= {f"has a {name}": 1.0 * np.isfinite(columns[name]) for name in names[1:4]}
    columns |= dict(zip("xyz", problem.location.T))
    columns["shortest duration"] = problem.duration.min(1, initial=np.inf)
    columns["team size"] = problem.robots_needed.astype(np.float64)
    columns["shipment"] = problem.shipment_change
    for skill in sorted({skill for needs in problem.needs or () for skill in needs}):
        columns[f"needs={skill}"] = np.array([float(skill in needs) for needs in problem.needs or ()])
    return columns


def _robot_columns(problem: SchedulingProblem) -> NamedColumns:
    columns = {name: problem.numbers(name) for name in ("speed", "available", "shift_end", "payload")}
    columns |= dict(zip("xyz", problem.home.T))
    for skill in sorted({skill for held in problem.skills or () for skill in held}):
        columns[f"skill={skill}"] = problem.holders(skill).astype(np.float64)
    return columns


def _leg_columns(problem: SchedulingProblem, distance: FloatArray) -> NamedColumns:
    tasks, robots = problem.shape
    columns = {"distance": distance}
    for name in ("release", "deadline", "soft_deadline"):
        if problem.states(name):
            times = np.pad(np.nan_to_num(problem.numbers(name), posinf=np.nan), (0, robots), constant_values=np.nan)
            columns[f"gap in {name}"] = np.abs(times - times[:, None])
            columns[f"{name} rises"] = np.sign(times - times[:, None])
    if problem.shipments:
        columns["ends a shipment"] = np.pad(1.0 * (problem.partner[:, None] == np.arange(tasks)), (0, robots))
    if problem.place_leg_costs is not None:
        columns["cost"] = problem.place_leg_costs[: len(distance), : len(distance)]
    return columns


class ScheduleCostDecoder(CostDecoder[SchedulingProblem, Schedule]):
    supports = SUPPORTED


class ScheduleFenchelYoung(FenchelYoung[SchedulingProblem, Schedule]):
    decoder = ScheduleCostDecoder(ScheduleSearch)
