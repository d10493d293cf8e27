"""When a task can start, and a schedule that grows by appending one task at a time as early as that.

The searches time their own moves with the rules at the top. Whatever they or CP-SAT find is an order and a team
for each task, and gets its times here.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.compiled import inlined, kernel, subroutine
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.precedence import Links, push
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.travel import distance

NOBODY = -1  # the robot in a seat that is not filled


@inlined
def travel_time(shop: Shop, robot: int, origin: int, target: int) -> float:
    return distance(shop.travel, origin, target) * shop.travel.pace[np.uint32(robot)]


@inlined
def home_of(shop: Shop, robot: int) -> int:
    return len(shop.site) + robot


@inlined
def occupy(shop: Shop, site_free: FloatArray, task: int, until: float) -> None:
    """No task near this one can start before `until`."""
    site = shop.site[task]
    for at in range(shop.sites.near_first[site], shop.sites.near_first[site + 1]):
        near = shop.sites.near[at]
        site_free[near] = max(site_free[near], until)


@inlined
def hold_back(links: Links, ready: FloatArray, task: int, until: float) -> None:
    """No task linked to this one can start before `until`, plus the link's delay."""
    for at in range(links.first[task], links.first[task + 1]):
        ready[links.task[at]] = max(ready[links.task[at]], until + links.delay[at])


@inlined
def free_to_start(shop: Shop, ready: FloatArray, site_free: FloatArray, task: int) -> float:
    """When the task could start if its team were there."""
    return max(ready[task], site_free[shop.site[task]])


class Partial(NamedTuple):
    """Several schedules of one problem, a row each."""

    robot: IntArray  # (rows, seats)
    start: FloatArray  # (rows, tasks) until placed, the earliest that its release and placed waits allow
    blockers: IntArray  # (rows, tasks) unplaced tasks that it waits for; negative once it is placed or dropped
    order: IntArray  # (rows, tasks) as placed
    robot_free: FloatArray  # (rows, robots)
    robot_place: IntArray  # (rows, robots) its last task, or its home
    site_free: FloatArray  # (rows, sites)
    zone_free: FloatArray  # (rows, zones)
    zone_work: FloatArray  # (rows, zones) still to place
    placed: IntArray  # (rows,)
    makespan: FloatArray  # (rows,) without the way home
    travel: FloatArray  # (rows,) likewise
    lateness: FloatArray  # (rows,) summed over soft deadlines
    overdue: FloatArray  # (rows,) summed over deadlines

    @classmethod
    def empty(cls, shop: Shop, rows: int = 1) -> "Partial":
        tasks, robots = shop.duration.shape
        return cls(
            robot=np.full((rows, shop.teams.first_seat[-1]), NOBODY),
            start=shop.release[None].repeat(rows, 0),
            blockers=np.where(shop.goal.possible, np.diff(shop.awaited.first), -1)[None].repeat(rows, 0),
            order=np.zeros((rows, tasks), np.int64),
            robot_free=shop.available[None].repeat(rows, 0),
            robot_place=np.arange(tasks, tasks + robots)[None].repeat(rows, 0),
            site_free=np.zeros((rows, len(shop.sites.near_first) - 1)),
            zone_free=np.zeros((rows, len(shop.zone_work))),
            zone_work=shop.zone_work[None].repeat(rows, 0),
            placed=np.zeros(rows, np.int64),
            makespan=np.zeros(rows),
            travel=np.zeros(rows),
            lateness=np.zeros(rows),
            overdue=np.zeros(rows),
        )

    def ranks(self, shop: Shop) -> FloatArray:
        """(3, rows) as `Solution.rank`, once every robot has gone home and each task that is not placed is dropped."""
        overdue, dropped_value, objective = ranks = np.empty((3, len(self.placed)))
        _rank(shop, self, overdue, dropped_value, objective)
        return ranks

    def best(self, shop: Shop) -> "Solution":
        overdue, dropped_value, objective = ranks = self.ranks(shop)
        row = np.lexsort(ranks[::-1])[0]
        return Solution(
            overdue=float(overdue[row]),
            # Equal sums of different values must not differ through rounding.
            dropped_value=float(f"{dropped_value[row]:.12g}"),
            objective=float(objective[row]),
            order=self.order[row, : self.placed[row]],
            robot=self.robot[row],
            start=self.start[row],
        )


@dataclass(frozen=True)
class Solution:
    """A schedule in the shop's ticks. It is feasible if nothing is overdue."""

    overdue: float  # summed over deadlines and shift ends; infinite if a required task is left out
    dropped_value: float
    objective: float
    order: IntArray  # the tasks that are done
    robot: IntArray  # (seats,)
    start: FloatArray  # (tasks,)

    @property
    def rank(self) -> tuple[float, float, float]:
        return self.overdue, self.dropped_value, self.objective

    @classmethod
    def of(cls, shop: Shop, order: IntArray, robot: IntArray) -> "Solution":
        return appended(shop, order, robot).best(shop)

    @classmethod
    def of_schedule(cls, shop: Shop, plan: Schedule) -> "Solution":
        """The same teams and order, with each task as early as it can be."""
        by_task = np.argsort(plan.task, kind="stable")
        tasks, first = np.unique(plan.task[by_task], return_index=True)
        robot = np.full(shop.teams.first_seat[-1], NOBODY)
        robot[seats_of(shop, tasks)] = plan.robot[by_task]
        entry = by_task[first]
        by_time = tasks[np.lexsort((entry, plan.finish[entry], plan.start[entry] + plan.finish[entry]))]
        return cls.of(shop, respecting_waits(shop, by_time), robot)

    def schedule(self, shop: Shop) -> Schedule:
        # Only travel can make the order of tasks at one instant matter.
        tasks = self.order if shop.travel.moves else np.sort(self.order)
        task = np.repeat(tasks, shop.team_size[tasks])
        robot = self.robot[seats_of(shop, tasks)]
        length = np.zeros(len(shop.site))
        np.maximum.at(length, task, shop.duration[task, robot])
        to_time = shop.scale.to_time
        return Schedule(task, robot, to_time(self.start[task]), to_time((self.start + length)[task]))


def seats_of(shop: Shop, tasks: IntArray) -> IntArray:
    """The seats of these tasks, one task after another."""
    size = shop.team_size[tasks]
    return np.arange(size.sum()) + np.repeat(shop.teams.first_seat[tasks] - (np.cumsum(size) - size), size)


def respecting_waits(shop: Shop, order: IntArray) -> IntArray:
    """Nearly the same order, with no task before one that it waits for. Sorting by time can do that where times tie."""
    position = np.full(len(shop.site), -np.inf)
    position[order] = np.arange(len(order))
    push(shop.waiting._replace(delay=0 * shop.waiting.delay), shop.topological, np.full(len(position), 1e-6), position)
    return order[np.argsort(position[order], kind="stable")]


def appended(shop: Shop, order: IntArray, robot: IntArray) -> Partial:
    partial = Partial.empty(shop)
    place_first(shop, partial, order, robot, np.array([len(order)]))
    return partial


@kernel
def place_first(shop: Shop, partial: Partial, order: IntArray, robot: IntArray, counts: IntArray) -> None:
    """Append to each row as many of the tasks as its count says."""
    shop = by_reference(shop)
    partial = by_reference(partial)
    for row in range(len(partial.placed)):
        for task in order[: counts[row]]:
            place(shop, partial, row, task, robot[shop.teams.first_seat[task] : shop.teams.first_seat[task + 1]])


@inlined
def is_open(partial: Partial, row: int, task: int) -> bool:
    return partial.blockers[row, task] == 0


@inlined
def is_left(partial: Partial, row: int, task: int) -> bool:
    """Whether the task is neither placed nor dropped."""
    return partial.blockers[row, task] >= 0


@inlined
def ready_time(shop: Shop, partial: Partial, row: int, task: int) -> float:
    return free_to_start(shop, partial.start[row], partial.site_free[row], task)


@inlined
def arrival(shop: Shop, partial: Partial, row: int, task: int, robot: int) -> float:
    return partial.robot_free[row, robot] + travel_time(shop, robot, partial.robot_place[row, robot], task)


@inlined
def team_times(shop: Shop, partial: Partial, row: int, task: int, team: IntArray) -> tuple[float, float]:
    """The task's start and finish. Its team starts together, and all stay for the slowest one's duration."""
    start = ready_time(shop, partial, row, task)
    length = 0.0
    for robot in team:
        start = max(start, arrival(shop, partial, row, task, robot))
        length = max(length, shop.duration[task, robot])
    return start, start + length


@subroutine
def place(shop: Shop, partial: Partial, row: int, task: int, team: IntArray) -> None:
    start, finish = team_times(shop, partial, row, task, team)
    for seat, robot in enumerate(team):
        partial.robot[row, shop.teams.first_seat[task] + seat] = robot
        partial.travel[row] += travel_time(shop, robot, partial.robot_place[row, robot], task)
        partial.robot_free[row, robot] = finish
        partial.robot_place[row, robot] = task
    partial.start[row, task] = start
    partial.blockers[row, task] = -1
    occupy(shop, partial.site_free[row], task, finish)
    hold_back(shop.waiting, partial.start[row], task, finish)
    for at in range(shop.waiting.first[task], shop.waiting.first[task + 1]):
        partial.blockers[row, shop.waiting.task[at]] -= 1
    zones = shop.sites.zones
    for at in range(zones.first[shop.site[task]], zones.first[shop.site[task] + 1]):
        partial.zone_free[row, zones.item[at]] = finish
        partial.zone_work[row, zones.item[at]] -= shop.shortest[task]
    partial.order[row, partial.placed[row]] = task
    partial.placed[row] += 1
    partial.makespan[row] = max(partial.makespan[row], finish)
    partial.lateness[row] += max(0.0, finish - shop.goal.soft_deadline[task])
    partial.overdue[row] += max(0.0, finish - shop.deadline[task])


@kernel
def _rank(shop: Shop, partial: Partial, overdue: FloatArray, dropped_value: FloatArray, objective: FloatArray) -> None:
    shop = by_reference(shop)
    partial = by_reference(partial)
    weights = shop.goal.weights
    for row in range(len(partial.placed)):
        makespan = partial.makespan[row]
        travel = partial.travel[row]
        overdue[row] = partial.overdue[row]
        for robot in range(len(shop.available)):
            last, home = partial.robot_place[row, robot], home_of(shop, robot)
            if last != home:
                done = arrival(shop, partial, row, home, robot)
                makespan = max(makespan, done)
                travel += travel_time(shop, robot, last, home)
                overdue[row] += max(0.0, done - shop.shift_end[robot])
        objective[row] = (
            weights.makespan * makespan + weights.travel * travel + weights.lateness * partial.lateness[row]
        )
        dropped_value[row] = 0.0
        for task in range(len(shop.site)):
            if partial.robot[row, shop.teams.first_seat[task]] == NOBODY:
                dropped_value[row] += shop.goal.value[task]
        if dropped_value[row] == np.inf:
            overdue[row] = np.inf
