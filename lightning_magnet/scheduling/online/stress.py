"""Whether a plan will hold: it is followed many times under noise, and nothing is re-planned."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, as_count
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Row
from lightning_magnet.files.formats import PlanSource
from lightning_magnet.planning.registry import family_of
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.online.simulator.disturbances import Disturbances, generators
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import TIME_ROUNDING, TOLERANCE, SchedulingProblem, all_optional

_MOST_DRAWS = 50_000_000  # runs times the plan's rows


@dataclass(frozen=True, kw_only=True)
class StressTest:
    """How a plan fared. Each chance is a share of the runs.

    Attributes:
        holds: The chance that every deadline, soft deadline, shift and reserve is kept.
        tasks: For each task, in order of start: the `task`, its planned `finish`, when it is `due` (or None), its
            chance of being `on_time`, its `mean_finish`, and `finish_95`, by which 95% of the runs had finished it.
        robots: For each robot that is used: the `robot`, and its chances of being done `in_shift` and of staying
            `above_reserve`.
        runs: How many there were.
    """

    holds: float
    tasks: list[Row] = field(repr=False)
    robots: list[Row] = field(repr=False)
    runs: int

    def to_dict(self) -> dict[str, Any]:
        """Its JSON form."""
        return {"version": 1, **vars(self)}


def stress(
    problem: SchedulingProblem,
    plan: PlanSource,
    *,
    noise: float = 0.15,
    long_overruns: float = 0.0,
    overrun: float = 0.0,
    runs: int = 1000,
    seed: int = 0,
) -> StressTest:
    """Follow a plan many times while legs and tasks take more or less than their stated times.

    Robots keep their routes, near tasks keep their order, and nothing starts before its planned time. A stop at a
    charger lasts as long as planned.

    Args:
        problem: A scheduling problem.
        plan: A result, its rows or its file. It may leave tasks out.
        noise: As for `simulate`, like `long_overruns` and `overrun`.
        runs: With 1,000, a chance is right to within 3 points in 19 cases of 20.
        seed: The same seed gives the same answer.

    Example:
        >>> problem = lm.SchedulingProblem([[10]], deadlines=[{"task": 0, "time": 10}])
        >>> round(lm.stress(problem, lm.solve(problem)).tasks[0]["on_time"], 1)
        0.5
    """
    if not isinstance(problem, SchedulingProblem):
        raise InputError(f"{family_of(problem).name} problems have no times, so noise cannot upset their plans.")
    disturbances = Disturbances.checked(overrun, 0.0, None, noise, long_overruns)
    runs, seed = as_count("runs", runs, least=1), as_count("seed", seed)
    schedule = cast(Schedule, family_of(problem).formats.read_plan(problem, plan))
    for violation in check(all_optional(problem), schedule).violations:
        raise InputError(f"the plan is infeasible even without noise: {violation}.")
    limits.require_at_most(runs * (sum(problem.shape) + len(schedule.charging.robot)), _MOST_DRAWS, "runs times rows")
    return _Runs(problem, schedule, disturbances, runs, seed).outcome()


class _Runs:
    """All at once: each array's last axis is the runs."""

    def __init__(
        self, problem: SchedulingProblem, plan: Schedule, disturbances: Disturbances, runs: int, seed: int
    ) -> None:
        self._problem, self._plan, self._disturbances, self._runs = problem, plan, disturbances, runs
        *self._of_work, self._of_legs = generators(seed, 4)
        self._legs = legs(problem, plan)
        self._finish = np.zeros((problem.shape[0], runs))
        self._latest_finish = np.full(problem.shape[0], -np.inf)
        self._free = np.repeat(problem.available[:, None], runs, axis=1)
        self._charge = {each.robot: np.full(runs, each.charge) for each in problem.batteries}
        self._above_reserve = np.ones((problem.shape[1], runs), bool)
        self._slots: list[list[tuple[float, FloatArray]]] = [[] for _ in problem.chargers]  # planned and true ends
        for visit in self._in_order():
            self._make(visit)

    def _in_order(self) -> list[list[int]]:
        """The legs to each task, to each stop and to each home, after all that those must follow."""
        trips, tasks = self._legs, self._problem.shape[0]
        visits: dict[int, list[int]] = {}
        for leg in np.lexsort((trips.stay, trips.due)).tolist():
            is_task = trips.target[leg] < tasks and trips.due[leg] < np.inf
            visits.setdefault(int(trips.target[leg]) if is_task else tasks + leg, []).append(leg)
        return list(visits.values())

    def _make(self, visit: list[int]) -> None:
        problem, trips = self._problem, self._legs
        target, planned, stay = int(trips.target[visit[0]]), trips.due[visit[0]], trips.stay[visit[0]]
        team = trips.robot[visit].tolist()
        has_begun = target in self._plan.past and planned < np.inf  # before a re-plan, which took it as it is
        disturbances = Disturbances() if has_begun else self._disturbances
        arrivals = []
        for leg, robot in zip(visit, team):
            # After a re-plan, a robot may have set out from nearer than its last task.
            time = max(0.0, min(trips.time[leg], planned - trips.leave[leg]))
            travel = time * disturbances.leg_stretches(self._of_legs, self._runs)
            arrivals.append(self._free[robot] + travel)
            self._use(robot, travel, travelling=True)
        if planned == np.inf:
            self._free[team[0]] = arrivals[0]
            return
        start = np.maximum(planned, np.max(arrivals, axis=0))
        if target >= sum(problem.shape):
            self._stop(team[0], target - sum(problem.shape), start, planned, stay)
            return
        start = np.full(self._runs, planned) if has_begun else np.maximum(start, self._ready(target, planned))
        work = stay * disturbances.work_stretches(self._of_work, self._runs)
        self._finish[target] = self._free[team] = start + work
        self._latest_finish[target] = self._finish[target].max()
        for robot in team:
            self._use(robot, work, travelling=False)

    def _ready(self, task: int, planned: float) -> FloatArray:
        """After the tasks that it waits for, and the near ones that the plan has before it."""
        problem = self._problem
        waits = problem.wait_columns.select(problem.wait_columns.task == task)
        running = np.flatnonzero(self._latest_finish > planned)
        near = self._finish[running[problem.near(task, running)]]
        return np.concatenate([self._finish[waits.after] + waits.delay[:, None], near]).max(0, initial=0.0)

    def _stop(self, robot: int, charger: int, start: FloatArray, planned: float, stay: float) -> None:
        slots, count = self._slots[charger], self._problem.chargers[charger].slots
        if stay and count is not None:
            if len(slots) == count:
                start = np.maximum(start, slots.pop(min(range(count), key=lambda slot: slots[slot][0]))[1])
            slots.append((planned + stay, start + stay))
        self._free[robot] = start + stay
        battery = self._problem.cells("battery")[robot]
        self._charge[robot] = np.minimum(battery.capacity, self._charge[robot] + battery.charge_rate * stay)

    def _use(self, robot: int, time: FloatArray, travelling: bool) -> None:
        if (battery := self._problem.cells("battery")[robot]) is not None:
            speed = self._problem.speed[robot] if travelling and self._problem.speed is not None else 0.0
            self._charge[robot] -= time * (battery.per_time + battery.per_distance * speed)
            self._above_reserve[robot] &= self._charge[robot] >= battery.reserve - 2 * TOLERANCE * battery.capacity

    def _by(self, times: FloatArray, limits: FloatArray) -> BoolArray:
        return times <= limits[:, None] * (1 + 10 * TIME_ROUNDING) + self._problem.tolerance

    def outcome(self) -> StressTest:
        problem, plan = self._problem, self._plan.by_start()
        planned = dict(zip(plan.task.tolist(), plan.finish.tolist()))
        tasks, robots = list(planned), np.unique(self._legs.robot).tolist()
        due = np.minimum(problem.deadline, problem.soft_deadline)
        on_time, in_shift = self._by(self._finish, due), self._by(self._free, problem.shift_end)
        kept = np.concatenate([on_time[tasks], in_shift[robots], self._above_reserve[robots]])
        return StressTest(
            holds=float(kept.all(0).mean()),
            tasks=[
                {
                    "task": problem.task_names[task],
                    "finish": planned[task],
                    "due": float(due[task]) if due[task] < np.inf else None,
                    "on_time": float(on_time[task].mean()),
                    "mean_finish": float(self._finish[task].mean()),
                    "finish_95": float(np.quantile(self._finish[task], 0.95)),
                }
                for task in tasks
            ],
            robots=[
                {
                    "robot": problem.robot_names[robot],
                    "in_shift": float(in_shift[robot].mean()),
                    "above_reserve": float(self._above_reserve[robot].mean()),
                }
                for robot in robots
            ],
            runs=self._runs,
        )
