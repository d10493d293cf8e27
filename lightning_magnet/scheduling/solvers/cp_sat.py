"""The CP-SAT model, with one no-overlap constraint per robot and per zone."""

import math
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.processes import interruptibly
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Solution


class Answer(NamedTuple):
    order: IntArray | None  # the tasks by start, if a schedule was found
    robot: IntArray  # (tasks,)
    bound: float  # in ticks; infinite if there is no schedule, or none under the horizon


class _Model:
    """Times that are not whole ticks are rounded the lenient way, so that bounds and infeasibility hold."""

    def __init__(self, shop: Shop, tasks: IntArray, horizon: int) -> None:
        self.shop, self.model = shop, cp_model.CpModel()
        self.starts, self.ends, self.lengths, self.spans, self.runs_on = {}, {}, {}, {}, {}  # type: ignore[var-annotated]
        self.on_robot: list[list[tuple[cp_model.IntervalVar, cp_model.LinearExprT]]] = [[] for _ in shop.available]
        for task in tasks.tolist():
            self._add_task(task, horizon)
        for task in tasks.tolist():
            for at in range(shop.before_first[task], shop.before_first[task + 1]):
                self.model.add(self.starts[task] >= self.ends[shop.before[at]] + int(shop.before_delay[at]))
        self.zones = [[task for task in members.tolist() if task in self.starts] for members in shop.zone_tasks()]
        for members in self.zones:
            if len(members) > 1:
                self.model.add_no_overlap(self.spans[task] for task in members)
        for options in self.on_robot:
            self.model.add_no_overlap(span for span, _ in options)

    def _add_task(self, task: int, horizon: int) -> None:
        model, shop = self.model, self.shop
        durations = {robot: int(time) for robot, time in enumerate(shop.duration[task]) if time < np.inf}
        start, end = (model.new_int_var(0, horizon, "") for _ in "se")
        length = model.new_int_var_from_domain(cp_model.Domain.from_values(sorted(set(durations.values()))), "")
        model.add(start >= int(shop.release[task]))
        model.add(end <= math.ceil(min(shop.deadline[task], horizon)))
        chosen = {robot: model.new_bool_var("") for robot in durations}
        model.add_exactly_one(chosen.values())
        model.add(length == sum(time * chosen[robot] for robot, time in durations.items()))
        for robot, time in durations.items():
            span = model.new_optional_fixed_size_interval_var(start, time, chosen[robot], "")
            self.on_robot[robot].append((span, time * chosen[robot]))
            if shop.available[robot] > shop.release[task]:
                model.add(start >= int(shop.available[robot])).only_enforce_if(chosen[robot])
        self.starts[task], self.ends[task], self.lengths[task], self.runs_on[task] = (start, end, length, chosen)
        self.spans[task] = model.new_interval_var(start, length, end, "")

    def minimise_makespan(self, least: int, most: int) -> None:
        makespan = self.model.new_int_var(least, most, "")
        for end in self.ends.values():
            self.model.add(makespan >= end)
        # Implied by the no-overlaps, but these are what give the search its bounds.
        for options in self.on_robot:
            self.model.add(sum(work for _, work in options) <= makespan)
        for members in self.zones:
            self.model.add(sum(self.lengths[task] for task in members) <= makespan)
        self.model.minimize(makespan)

    def hint(self, solution: Solution) -> None:
        for task, chosen in self.runs_on.items():
            self.model.add_hint(self.starts[task], int(solution.start[task]))
            for robot, literal in chosen.items():
                self.model.add_hint(literal, bool(robot == solution.robot[task]))

    def solve(self, options: Options[Schedule], effort: float | None) -> Answer:
        solver, robot = cp_model.CpSolver(), np.zeros(len(self.shop.site), np.int64)
        # Several workers race, so they are used only where a clock decides the answer anyway.
        solver.parameters.num_workers = options.threads if options.deadline.limited else 1
        solver.parameters.random_seed = options.seed % 2**31
        solver.parameters.max_time_in_seconds = options.deadline.remaining
        solver.parameters.catch_sigint_signal = False
        solver.parameters.cp_model_probing_level = 0  # on this model it costs more time than it saves
        if effort is not None:
            solver.parameters.max_deterministic_time = effort
        status = interruptibly(lambda: solver.solve(self.model), solver.stop_search, options.deadline)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused the model, which is a bug: {self.model.validate()}")
        if status == cp_model.INFEASIBLE:
            return Answer(None, robot, np.inf)
        if status == cp_model.UNKNOWN:
            return Answer(None, robot, solver.best_objective_bound)
        for task, chosen in self.runs_on.items():
            robot[task] = next(robot for robot, literal in chosen.items() if solver.boolean_value(literal))
        tasks = [task for task in self.shop.topological.tolist() if task in self.starts]
        tasks.sort(key=lambda task: (solver.value(self.starts[task]), solver.value(self.ends[task])))
        return Answer(np.array(tasks, np.int64), robot, solver.best_objective_bound)


def _horizon(shop: Shop) -> int:
    longest = np.where(shop.duration < np.inf, shop.duration, 0).max(1, initial=0)
    return math.ceil(
        longest.sum() + shop.before_delay.sum() + shop.release.max(initial=0) + shop.available.max(initial=0)
    )


def minimise(
    shop: Shop, options: Options[Schedule], bound: float = 0, known: Solution | None = None, effort: float | None = None
) -> Answer:
    """The best schedule, or with `known`, the best that is shorter than it."""
    most = _horizon(shop) if known is None else math.ceil(known.makespan) - 1
    model = _Model(shop, np.arange(len(shop.site)), most)
    model.minimise_makespan(min(most, int(bound) if shop.whole else 0), most)
    if known is not None:
        model.hint(known)
    return model.solve(options, effort)


def meet_deadlines(shop: Shop, options: Options[Schedule], effort: float | None = None) -> Answer:
    """Schedule only the tasks with deadlines and those they wait for. The others can always follow."""
    return _Model(shop, np.flatnonzero(shop.latest < np.inf), _horizon(shop)).solve(options, effort)
