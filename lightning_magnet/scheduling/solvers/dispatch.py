"""The two dispatching rules: load-aware, and earliest deadline first.

They append one task at a time. Loads and stops at chargers change what comes before them, and the rules know nothing
of given costs and prizes. With any of those, `dispatch` inserts each task where it costs least.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel, seed_kernels
from lightning_magnet.core.jit.helpers import insert_sorted
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.data.partial_schedule import (
    PartialSchedule,
    Solution,
    arrival,
    is_open,
    place,
    ready_time,
    team_times,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.features import BASIC, COSTS, ROUTING
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.ruin_recreate import search as ruin_and_recreate
from lightning_magnet.scheduling.solvers.staffing import Staffing, soonest_team_or_drop

OF_THE_RULES = BASIC | ROUTING | COSTS | {Feature.ANY_TEAMS}
SUPPORTED = OF_THE_RULES | ruin_and_recreate.SUPPORTED

# The rule's weights. The last three are in the problem's time units.
_SLOWNESS = 1.5
_DETOUR = 0.7  # of the time that a team spends on its way and waiting for the start
_LOAD = 8.0
_URGENT_UNDER = 15.0
_NOISE = 0.25
_SHORTLIST = 8  # tasks for which a team is sought at each step
_WORK_UNITS_BETWEEN_CLOCKS = 2_000_000
_MOST_RUNS_TOGETHER = 64


class _Scratch(NamedTuple):
    staffing: Staffing
    shortlist: IntArray  # (_SHORTLIST,)
    shortlist_cost: FloatArray  # (_SHORTLIST,)
    turn: FloatArray  # (rows, robots) when each may next suggest the tasks around it
    haste: FloatArray  # (rows,) the weight of urgency

    @classmethod
    def sized(cls, data: ProblemData, rows: int) -> "_Scratch":
        robots = len(data.available)
        return cls(
            staffing=Staffing.sized(data),
            shortlist=np.empty(_SHORTLIST, np.int64),
            shortlist_cost=np.empty(_SHORTLIST),
            turn=np.zeros((rows, robots)),
            haste=np.ones(rows),
        )


def outcome_of(data: ProblemData, solution: Solution | None) -> Outcome[Schedule]:
    return Outcome() if solution is None or solution.overdue else Outcome(solution.schedule(data))


def report(data: ProblemData, solution: Solution, deadline: Deadline) -> None:
    if not solution.overdue:
        deadline.monitor.found(float(data.scale.to_time(solution.objective)), solution.dropped_value)


def dispatch(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """The rule itself, then randomised runs of it: `samples` in all, or as many as fit in a time limit."""
    if (data := ProblemData.of(problem)) is None:
        return Outcome()
    deadline = options.deadline
    best = first_schedule(data, deadline)
    report(data, best, deadline)
    seed_kernels(options.seed % 2**32)
    left = 10**9 if deadline.limited and options.samples == 1 else options.samples - 1
    together = min(_MOST_RUNS_TOGETHER, 1 + _WORK_UNITS_BETWEEN_CLOCKS // (1 + 4 * len(data.site) * data.duration.size))
    together = 1 if _needs_insertion(data) else together
    while left > 0 and not deadline.passed:
        best = min(best, randomised(data, min(left, together), deadline), key=lambda solution: solution.rank)
        report(data, best, deadline)
        left -= together
    return outcome_of(data, best)


def first_schedule(data: ProblemData, deadline: Deadline) -> Solution:
    """The same for every seed."""
    if not _needs_insertion(data):
        return complete(data, PartialSchedule.empty(data), deadline)
    seed_kernels(0)
    return ruin_and_recreate.by_insertion(data)


def _needs_insertion(data: ProblemData) -> bool:
    given = data.objective.given
    has_costs = given.apply or len(given.prizes) > 0
    return (data.loads.apply or data.batteries.apply or has_costs) and bool(data.objective.possible.any())


def randomised(data: ProblemData, runs: int, deadline: Deadline) -> Solution:
    if _needs_insertion(data):
        return min((ruin_and_recreate.by_insertion(data) for _ in range(runs)), key=lambda solution: solution.rank)
    return complete(data, PartialSchedule.empty(data, runs), deadline, _NOISE)


def complete(data: ProblemData, partial: PartialSchedule, deadline: Deadline, noise: float = 0.0) -> Solution:
    """Follow the rule to the end. If time runs out, the tasks that are left go in order of urgency."""
    tasks, robots = data.duration.shape
    scratch = _Scratch.sized(data, len(partial.placed))
    follow = _dispatch_pairs if data.basic else _dispatch_teams
    work_units = 1 + tasks * (1 + robots // 8) + 2 * len(data.sites.cliques.item)
    steps = 1 + _WORK_UNITS_BETWEEN_CLOCKS // work_units
    for done in range(0, tasks, steps):
        if done and deadline.passed:
            return hurried(data, partial)
        follow(data, partial, scratch, steps, noise * data.unit, done == 0)
    return partial.best(data)


def hurried(data: ProblemData, partial: PartialSchedule) -> Solution:
    """Finish the schedules in a time that grows only with the size of the problem."""
    order = data.topological[np.lexsort((data.head[data.topological], data.latest[data.topological]))]
    _in_order(data, partial, _Scratch.sized(data, len(partial.placed)), order)
    return partial.best(data)


@inlined
def task_load(data: ProblemData, partial: PartialSchedule, row: int, task: int) -> float:
    """The work left in the task's busiest clique, or in its own chain of waits if that is more."""
    load = data.shortest[task] + data.tail[task]
    cliques = data.sites.cliques
    for at in range(cliques.first[data.site[task]], cliques.first[data.site[task] + 1]):
        load = max(load, partial.clique_work[row, cliques.item[at]])
    return load


@inlined
def largest_load(data: ProblemData, partial: PartialSchedule, row: int) -> float:
    largest = 1e-9 * data.unit
    for task in range(len(data.site)):
        if is_open(partial, row, task):
            largest = max(largest, task_load(data, partial, row, task))
    return largest


@inlined
def task_priority(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, ready: float, largest: float, haste: float
) -> float:
    slack = data.latest[task] - ready - data.shortest[task]
    load = task_load(data, partial, row, task) / largest
    return _LOAD * data.unit * load + haste * max(0.0, _URGENT_UNDER * data.unit - slack)


@inlined
def pair_cost(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int, ready: float) -> float:
    """Where robots are there at once, the rule takes the pair of least `pair_cost - task_priority`."""
    return max(ready, partial.robot_free[row, robot]) + _SLOWNESS * (data.duration[task, robot] - data.shortest[task])


@inlined
def _haste(scratch: _Scratch, row: int, draw: bool) -> float:
    """How much a deadline should weigh differs by problem, so each randomised run tries its own."""
    if draw:
        scratch.haste[row] = np.exp(np.random.uniform(-2.5, 0.7))
    return scratch.haste[row]


@inlined
def first_free(robot_free: FloatArray) -> float:
    first = np.inf
    for free in robot_free:
        first = min(first, free)
    return first


@kernel
def _dispatch_pairs(
    data: ProblemData, partial: PartialSchedule, scratch: _Scratch, steps: int, noise: float, begin: bool
) -> None:
    """The rule for basic problems, which compares every open task on every robot."""
    data = by_reference(data)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    tasks, robots = data.duration.shape
    for row in range(len(partial.placed)):
        haste = _haste(scratch, row, begin and noise > 0)
        for _ in range(min(steps, tasks - partial.placed[row])):
            least = np.inf
            best = -1
            largest = largest_load(data, partial, row)
            soonest = first_free(partial.robot_free[row])
            for task in range(tasks):
                if not is_open(partial, row, task):
                    continue
                ready = ready_time(data, partial, row, task)
                priority = task_priority(data, partial, row, task, ready, largest, haste)
                if max(ready, soonest) - priority >= least + 5 * noise:
                    continue
                for robot in range(robots):
                    cost = pair_cost(data, partial, row, task, robot, ready) - priority
                    if noise and cost < least + 5 * noise:
                        cost += noise * np.log(np.random.exponential())
                    if cost < least:
                        least = cost
                        best = task
                        scratch.staffing.team[0] = robot
            place(data, partial, row, best, scratch.staffing.team[:1])


@inlined
def team_cost(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> float:
    start, finish = team_times(data, partial, row, task, team)
    lost = 0.0
    for robot in team:
        lost += start - partial.robot_free[row, robot]
    return start + _SLOWNESS * (finish - start - data.shortest[task]) + _DETOUR * lost / len(team)


@inlined
def team_priority(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, start: float, largest: float, haste: float
) -> float:
    """Where robots travel, the way matters more than the load. Optional tasks give way to the required ones."""
    due = min(data.latest[task], data.objective.soft_deadline[task] if data.objective.weights.lateness else np.inf)
    urgency = min(max(0.0, _URGENT_UNDER * data.unit - (due - start - data.shortest[task])), _URGENT_UNDER * data.unit)
    load = _LOAD * data.unit * task_load(data, partial, row, task) / largest
    optional = _URGENT_UNDER * data.unit if data.objective.value[task] < np.inf else 0.0
    return (0.5 if data.travel.moves else 1.0) * load + haste * urgency - optional


@inlined
def _place_or_drop(data: ProblemData, partial: PartialSchedule, row: int, task: int, scratch: _Scratch) -> None:
    size = soonest_team_or_drop(data, partial, row, task, scratch.staffing)
    if size:
        place(data, partial, row, task, scratch.staffing.team[:size])


@kernel
def _dispatch_teams(
    data: ProblemData, partial: PartialSchedule, scratch: _Scratch, steps: int, noise: float, begin: bool
) -> None:
    """The rule for any problem. The robot whose turn it is suggests some tasks, and each gets its soonest team."""
    data = by_reference(data)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed) if len(data.available) else 0):
        haste = _haste(scratch, row, begin and noise > 0)
        turn = scratch.turn[row]
        for _ in range(steps):
            for robot in range(len(turn)):
                turn[robot] = max(turn[robot], partial.robot_free[row, robot])
            leader = turn.argmin()
            largest = largest_load(data, partial, row)
            count = 0
            for task in range(len(data.site)):
                if is_open(partial, row, task):
                    start = max(ready_time(data, partial, row, task), arrival(data, partial, row, task, leader))
                    cost = (1 + _DETOUR) * start - team_priority(data, partial, row, task, start, largest, haste)
                    if data.duration[task, leader] == np.inf:
                        cost += _LOAD * data.unit
                    count = insert_sorted(scratch.shortlist, scratch.shortlist_cost, count, task, cost)
            if not count:
                break
            least = np.inf
            best = -1
            for task in scratch.shortlist[:count]:
                size = soonest_team_or_drop(data, partial, row, task, scratch.staffing)
                if size:
                    team = scratch.staffing.team[:size]
                    start = team_times(data, partial, row, task, team)[0]
                    cost = team_cost(data, partial, row, task, team)
                    cost -= team_priority(data, partial, row, task, start, largest, haste)
                    if noise:
                        cost += 2 * noise * np.log(np.random.exponential())
                    if cost < least:
                        least = cost
                        best = task
            if best >= 0:
                _place_or_drop(data, partial, row, best, scratch)
                turn[leader] = max(turn[leader], partial.start[row, best] + 0.1 * data.unit)


@kernel
def _in_order(data: ProblemData, partial: PartialSchedule, scratch: _Scratch, order: IntArray) -> None:
    data = by_reference(data)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed)):
        for task in order:
            if is_open(partial, row, task):
                _place_or_drop(data, partial, row, task, scratch)


def edf(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """Earliest deadline first, with deadlines pushed back through waits, on the robots that finish first."""
    if (data := ProblemData.of(problem)) is None:
        return Outcome()
    partial = PartialSchedule.empty(data)
    scratch = _Scratch.sized(data, 1)
    steps = 1 + _WORK_UNITS_BETWEEN_CLOCKS // (1 + len(data.site))
    for done in range(0, len(data.site), steps):
        if done and options.deadline.passed:
            return outcome_of(data, hurried(data, partial))
        _earliest_deadline(data, partial, scratch, steps)
    return outcome_of(data, partial.best(data))


@kernel
def _earliest_deadline(data: ProblemData, partial: PartialSchedule, scratch: _Scratch, steps: int) -> None:
    data = by_reference(data)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed)):
        for _ in range(steps):
            best = -1
            least = (np.inf, np.inf)
            for task in range(len(data.site)):
                if is_open(partial, row, task):
                    key = data.latest[task], ready_time(data, partial, row, task)
                    if key < least:
                        best = task
                        least = key
            if best < 0:
                break
            _place_or_drop(data, partial, row, best, scratch)
