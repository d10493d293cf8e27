"""The two dispatching rules: load-aware, and earliest deadline first."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, seed_kernels
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.kernels import insert_sorted
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.staffing import Staffing, soonest_team_or_drop
from lightning_magnet.scheduling.state import Partial, Solution, arrival, is_open, place, ready_time, team_times
from lightning_magnet.scheduling.teams import team_size

# The rule's weights. The last three are in the shop's time units.
_SLOWNESS = 1.5
_DETOUR = 0.7  # of the time that a team spends on its way and waiting for the start
_LOAD = 8.0
_URGENT_UNDER = 15.0
_NOISE = 0.25
_SHORTLIST = 8  # tasks for which a team is sought at each step
_VISITS_BETWEEN_CLOCKS = 2_000_000
_MOST_RUNS_TOGETHER = 64


class _Scratch(NamedTuple):
    staffing: Staffing
    shortlist: IntArray  # (_SHORTLIST,)
    shortlist_cost: FloatArray  # (_SHORTLIST,)
    turn: FloatArray  # (rows, robots) when each may next suggest the tasks around it
    haste: FloatArray  # (rows,) the weight of urgency

    @classmethod
    def sized(cls, shop: Shop, rows: int) -> "_Scratch":
        robots = len(shop.available)
        return cls(
            staffing=Staffing.sized(shop),
            shortlist=np.empty(_SHORTLIST, np.int64),
            shortlist_cost=np.empty(_SHORTLIST),
            turn=np.zeros((rows, robots)),
            haste=np.ones(rows),
        )


def outcome_of(shop: Shop, solution: Solution | None) -> Outcome[Schedule]:
    return Outcome() if solution is None or solution.overdue else Outcome(solution.schedule(shop))


def report(shop: Shop, solution: Solution, deadline: Deadline) -> None:
    if not solution.overdue:
        deadline.monitor.found(float(shop.scale.to_time(solution.objective)), solution.dropped_value)


def dispatch(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """The rule itself, then randomised runs of it: `samples` in all, or as many as fit in a time limit."""
    if (shop := Shop.of(problem)) is None:
        return Outcome()
    deadline = options.deadline
    best = complete(shop, Partial.empty(shop), deadline)
    report(shop, best, deadline)
    seed_kernels(options.seed % 2**32)
    left = 10**9 if deadline.limited and options.samples == 1 else options.samples - 1
    together = min(_MOST_RUNS_TOGETHER, 1 + _VISITS_BETWEEN_CLOCKS // (1 + 4 * len(shop.site) * shop.duration.size))
    while left > 0 and not deadline.passed:
        best = min(best, randomised(shop, min(left, together), deadline), key=lambda solution: solution.rank)
        report(shop, best, deadline)
        left -= together
    return outcome_of(shop, best)


def randomised(shop: Shop, runs: int, deadline: Deadline) -> Solution:
    return complete(shop, Partial.empty(shop, runs), deadline, _NOISE)


def complete(shop: Shop, partial: Partial, deadline: Deadline, noise: float = 0.0) -> Solution:
    """Follow the rule to the end. If time runs out, the tasks that are left go in order of urgency."""
    tasks, robots = shop.duration.shape
    scratch = _Scratch.sized(shop, len(partial.placed))
    follow = _dispatch_pairs if shop.basic else _dispatch_teams
    visits = 1 + tasks * (1 + robots // 8) + 2 * len(shop.sites.zones.item)
    steps = 1 + _VISITS_BETWEEN_CLOCKS // visits
    for done in range(0, tasks, steps):
        if done and deadline.passed:
            return hurried(shop, partial)
        follow(shop, partial, scratch, steps, noise * shop.unit, done == 0)
    return partial.best(shop)


def hurried(shop: Shop, partial: Partial) -> Solution:
    """Finish the schedules in a time that grows only with the size of the problem."""
    order = shop.topological[np.lexsort((shop.head[shop.topological], shop.latest[shop.topological]))]
    _in_order(shop, partial, _Scratch.sized(shop, len(partial.placed)), order)
    return partial.best(shop)


@inlined
def task_load(shop: Shop, partial: Partial, row: int, task: int) -> float:
    """The work left in the task's busiest zone, or in its own chain of waits if that is more."""
    load = shop.shortest[task] + shop.tail[task]
    zones = shop.sites.zones
    for at in range(zones.first[shop.site[task]], zones.first[shop.site[task] + 1]):
        load = max(load, partial.zone_work[row, zones.item[at]])
    return load


@inlined
def largest_load(shop: Shop, partial: Partial, row: int) -> float:
    largest = 1e-9 * shop.unit
    for task in range(len(shop.site)):
        if is_open(partial, row, task):
            largest = max(largest, task_load(shop, partial, row, task))
    return largest


@inlined
def task_priority(
    shop: Shop, partial: Partial, row: int, task: int, ready: float, largest: float, haste: float
) -> float:
    slack = shop.latest[task] - ready - shop.shortest[task]
    load = task_load(shop, partial, row, task) / largest
    return _LOAD * shop.unit * load + haste * max(0.0, _URGENT_UNDER * shop.unit - slack)


@inlined
def pair_cost(shop: Shop, partial: Partial, row: int, task: int, robot: int, ready: float) -> float:
    """Where robots are there at once, the rule takes the pair of least `pair_cost - task_priority`."""
    return max(ready, partial.robot_free[row, robot]) + _SLOWNESS * (shop.duration[task, robot] - shop.shortest[task])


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
def _dispatch_pairs(shop: Shop, partial: Partial, scratch: _Scratch, steps: int, noise: float, begin: bool) -> None:
    """The rule for basic problems, which compares every open task on every robot."""
    shop = by_reference(shop)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    tasks, robots = shop.duration.shape
    for row in range(len(partial.placed)):
        haste = _haste(scratch, row, begin and noise > 0)
        for _ in range(min(steps, tasks - partial.placed[row])):
            least = np.inf
            best = -1
            largest = largest_load(shop, partial, row)
            soonest = first_free(partial.robot_free[row])
            for task in range(tasks):
                if not is_open(partial, row, task):
                    continue
                ready = ready_time(shop, partial, row, task)
                priority = task_priority(shop, partial, row, task, ready, largest, haste)
                if max(ready, soonest) - priority >= least + 5 * noise:
                    continue
                for robot in range(robots):
                    cost = pair_cost(shop, partial, row, task, robot, ready) - priority
                    if noise and cost < least + 5 * noise:
                        cost += noise * np.log(np.random.exponential())
                    if cost < least:
                        least = cost
                        best = task
                        scratch.staffing.team[0] = robot
            place(shop, partial, row, best, scratch.staffing.team[:1])


@inlined
def team_cost(shop: Shop, partial: Partial, row: int, task: int, team: IntArray) -> float:
    start, finish = team_times(shop, partial, row, task, team)
    lost = 0.0
    for robot in team:
        lost += start - partial.robot_free[row, robot]
    return start + _SLOWNESS * (finish - start - shop.shortest[task]) + _DETOUR * lost / len(team)


@inlined
def team_priority(
    shop: Shop, partial: Partial, row: int, task: int, start: float, largest: float, haste: float
) -> float:
    """Where robots travel, the way matters more than the load. Optional tasks give way to the required ones."""
    due = min(shop.latest[task], shop.goal.soft_deadline[task] if shop.goal.weights.lateness else np.inf)
    urgency = min(max(0.0, _URGENT_UNDER * shop.unit - (due - start - shop.shortest[task])), _URGENT_UNDER * shop.unit)
    load = _LOAD * shop.unit * task_load(shop, partial, row, task) / largest
    optional = _URGENT_UNDER * shop.unit if shop.goal.value[task] < np.inf else 0.0
    return (0.5 if shop.travel.moves else 1.0) * load + haste * urgency - optional


@kernel
def _dispatch_teams(shop: Shop, partial: Partial, scratch: _Scratch, steps: int, noise: float, begin: bool) -> None:
    """The rule for any problem. The robot whose turn it is suggests some tasks, and each gets its soonest team."""
    shop = by_reference(shop)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed) if len(shop.available) else 0):
        haste = _haste(scratch, row, begin and noise > 0)
        turn = scratch.turn[row]
        for _ in range(steps):
            for robot in range(len(turn)):
                turn[robot] = max(turn[robot], partial.robot_free[row, robot])
            leader = turn.argmin()
            largest = largest_load(shop, partial, row)
            count = 0
            for task in range(len(shop.site)):
                if is_open(partial, row, task):
                    start = max(ready_time(shop, partial, row, task), arrival(shop, partial, row, task, leader))
                    cost = (1 + _DETOUR) * start - team_priority(shop, partial, row, task, start, largest, haste)
                    if shop.duration[task, leader] == np.inf:
                        cost += _LOAD * shop.unit
                    count = insert_sorted(scratch.shortlist, scratch.shortlist_cost, count, task, cost)
            if not count:
                break
            least = np.inf
            best = -1
            for task in scratch.shortlist[:count]:
                if soonest_team_or_drop(shop, partial, row, task, scratch.staffing):
                    team = scratch.staffing.team[: team_size(shop.teams, task)]
                    start = team_times(shop, partial, row, task, team)[0]
                    cost = team_cost(shop, partial, row, task, team)
                    cost -= team_priority(shop, partial, row, task, start, largest, haste)
                    if noise:
                        cost += 2 * noise * np.log(np.random.exponential())
                    if cost < least:
                        least = cost
                        best = task
            if best >= 0 and soonest_team_or_drop(shop, partial, row, best, scratch.staffing):
                place(shop, partial, row, best, scratch.staffing.team[: team_size(shop.teams, best)])
                turn[leader] = max(turn[leader], partial.start[row, best] + 0.1 * shop.unit)


@kernel
def _in_order(shop: Shop, partial: Partial, scratch: _Scratch, order: IntArray) -> None:
    shop = by_reference(shop)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed)):
        for task in order:
            if is_open(partial, row, task) and soonest_team_or_drop(shop, partial, row, task, scratch.staffing):
                place(shop, partial, row, task, scratch.staffing.team[: team_size(shop.teams, task)])


def edf(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """Earliest deadline first, with deadlines pushed back through waits, on the robots that finish first."""
    if (shop := Shop.of(problem)) is None:
        return Outcome()
    partial = Partial.empty(shop)
    scratch = _Scratch.sized(shop, 1)
    steps = 1 + _VISITS_BETWEEN_CLOCKS // (1 + len(shop.site))
    for done in range(0, len(shop.site), steps):
        if done and options.deadline.passed:
            return outcome_of(shop, hurried(shop, partial))
        _earliest_deadline(shop, partial, scratch, steps)
    return outcome_of(shop, partial.best(shop))


@kernel
def _earliest_deadline(shop: Shop, partial: Partial, scratch: _Scratch, steps: int) -> None:
    shop = by_reference(shop)
    partial = by_reference(partial)
    scratch = by_reference(scratch)
    for row in range(len(partial.placed)):
        for _ in range(steps):
            best = -1
            least = (np.inf, np.inf)
            for task in range(len(shop.site)):
                if is_open(partial, row, task):
                    key = shop.latest[task], ready_time(shop, partial, row, task)
                    if key < least:
                        best = task
                        least = key
            if best < 0:
                break
            if soonest_team_or_drop(shop, partial, row, best, scratch.staffing):
                place(shop, partial, row, best, scratch.staffing.team[: team_size(shop.teams, best)])
