"""The two dispatching rules: load-aware, and earliest deadline first."""

import numpy as np

from lightning_magnet.core.compiled import inlined, kernel, seed_kernels
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.state import Partial, Solution, is_open, place, ready_time

# The rule's weights. The last three are in the shop's time units.
_SLOWNESS = 1.5
_LOAD = 8.0
_URGENT_UNDER = 15.0
_NOISE = 0.25
_PAIRS_BETWEEN_CLOCKS = 500_000


def outcome_of(shop: Shop, solution: Solution | None) -> Outcome[Schedule]:
    feasible = solution is not None and not solution.lateness
    return Outcome(shop.schedule(solution.robot, solution.start) if solution and feasible else None)


def dispatch(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """The rule itself, then randomised runs of it: `samples` in all, or as many as fit in a time limit."""
    if (shop := Shop.of(problem)) is None:
        return Outcome()
    best, deadline = complete(shop, Partial.empty(shop)), options.deadline
    seed_kernels(options.seed % 2**32)
    left = 10**9 if deadline.limited and options.samples == 1 else options.samples - 1
    together = min(64, 1 + _PAIRS_BETWEEN_CLOCKS // (1 + len(shop.site) * shop.duration.size))
    while left > 0 and not deadline.passed:
        best = min(best, randomised(shop, min(left, together)), key=lambda s: s.rank)
        left -= together
    return outcome_of(shop, best)


def randomised(shop: Shop, runs: int) -> Solution:
    return complete(shop, Partial.empty(shop, runs), _NOISE)


def complete(shop: Shop, partial: Partial, noise: float = 0.0) -> Solution:
    _dispatch(shop, partial, noise * shop.unit)
    return partial.best()


@inlined
def task_load(shop: Shop, partial: Partial, row: int, task: int) -> float:
    """The work left in the task's busiest zone, or in its own chain of waits if that is more."""
    load, site = shop.shortest[task] + shop.tail[task], shop.site[task]
    for at in range(shop.zone_first[site], shop.zone_first[site + 1]):
        load = max(load, partial.zone_work[row, shop.zone[at]])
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
    """The rule takes the pair of least `pair_cost - task_priority`."""
    return max(ready, partial.robot_free[row, robot]) + _SLOWNESS * (shop.duration[task, robot] - shop.shortest[task])


@kernel
def _dispatch(shop: Shop, partial: Partial, noise: float) -> None:
    tasks, robots = shop.duration.shape
    for row in range(len(partial.placed)):
        # How much a deadline should weigh differs by problem, so each randomised run tries its own.
        haste = np.exp(np.random.uniform(-2.5, 0.7)) if noise else 1.0
        for _ in range(tasks - partial.placed[row]):
            least, best_task, best_robot = np.inf, -1, -1
            largest = largest_load(shop, partial, row)
            for task in range(tasks):
                if not is_open(partial, row, task):
                    continue
                ready = ready_time(shop, partial, row, task)
                priority = task_priority(shop, partial, row, task, ready, largest, haste)
                for robot in range(robots if ready - priority < least + 5 * noise else 0):
                    cost = pair_cost(shop, partial, row, task, robot, ready) - priority
                    if noise and cost < least + 5 * noise:
                        cost += noise * np.log(np.random.exponential())
                    if cost < least:
                        least, best_task, best_robot = cost, task, robot
            place(shop, partial, row, best_task, best_robot)


def edf(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """Earliest deadline first, with deadlines pushed back through waits, on the robot that finishes first."""
    if (shop := Shop.of(problem)) is None:
        return Outcome()
    partial = Partial.empty(shop)
    _earliest_deadline(shop, partial)
    return outcome_of(shop, partial.best())


@inlined
def first_to_finish(shop: Shop, robot_free: np.ndarray, task: int, ready: float) -> tuple[int, float]:
    best, soonest = 0, np.inf
    for robot in range(len(robot_free)):
        finish = max(ready, robot_free[robot]) + shop.duration[task, robot]
        if finish < soonest:
            best, soonest = robot, finish
    return best, soonest


@kernel
def _earliest_deadline(shop: Shop, partial: Partial) -> None:
    for row in range(len(partial.placed)):
        for _ in range(len(shop.site)):
            best, least = -1, (np.inf, np.inf)
            for task in range(len(shop.site)):
                if is_open(partial, row, task):
                    key = shop.latest[task], ready_time(shop, partial, row, task)
                    if key < least:
                        best, least = task, key
            place(shop, partial, row, best, first_to_finish(shop, partial.robot_free[row], best, least[1])[0])
