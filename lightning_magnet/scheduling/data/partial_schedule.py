"""When a task can start, and a schedule that grows by appending one task at a time as early as that.

The searches time their own moves with the rules at the top. Whatever they or CP-SAT find is an order and a team
for each task, and gets its times here.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.objective import finish_cost, route_cost
from lightning_magnet.scheduling.data.precedence import Links, push
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.travel import distance
from lightning_magnet.scheduling.plan import Schedule

NOBODY = -1  # the robot in a visit that is not filled


@inlined
def travel_time(data: ProblemData, robot: int, origin: int, target: int) -> float:
    return distance(data.travel, origin, target) * data.travel.pace[np.uint32(robot)]


@inlined
def home_of(data: ProblemData, robot: int) -> int:
    return len(data.site) + robot


@inlined
def occupy(data: ProblemData, site_free: FloatArray, task: int, until: float) -> None:
    """No task that conflicts with this one can start before `until`."""
    site = data.site[task]
    for at in range(data.sites.first_conflict[site], data.sites.first_conflict[site + 1]):
        conflicts = data.sites.conflicts[at]
        site_free[conflicts] = max(site_free[conflicts], until)


@inlined
def hold_back(links: Links, ready: FloatArray, task: int, until: float) -> None:
    """No task linked to this one can start before `until`, plus the link's delay."""
    for at in range(links.first[task], links.first[task + 1]):
        ready[links.task[at]] = max(ready[links.task[at]], until + links.delay[at])


@inlined
def free_to_start(data: ProblemData, ready: FloatArray, site_free: FloatArray, task: int) -> float:
    """When the task could start if its team were there."""
    return max(ready[task], site_free[data.site[task]])


class PartialSchedule(NamedTuple):
    """Several schedules of one problem, a row each."""

    robot: IntArray  # (rows, visits)
    start: FloatArray  # (rows, tasks) until placed, the earliest that its release and placed waits allow
    blockers: IntArray  # (rows, tasks) unplaced tasks that it waits for; negative once it is placed or dropped
    order: IntArray  # (rows, tasks) as placed
    robot_free: FloatArray  # (rows, robots)
    robot_place: IntArray  # (rows, robots) its last task, or its home
    site_free: FloatArray  # (rows, sites)
    clique_free: FloatArray  # (rows, cliques)
    clique_work: FloatArray  # (rows, cliques) still to place
    placed: IntArray  # (rows,)
    makespan: FloatArray  # (rows,) without the way home
    travel: FloatArray  # (rows,) likewise
    lateness: FloatArray  # (rows,) summed over soft deadlines, with no weights
    overdue: FloatArray  # (rows,) summed over deadlines

    @classmethod
    def empty(cls, data: ProblemData, rows: int = 1) -> "PartialSchedule":
        tasks, robots = data.duration.shape
        return cls(
            robot=np.full((rows, data.teams.first_visit[-1]), NOBODY),
            start=data.release[None].repeat(rows, 0),
            blockers=np.where(data.objective.possible, np.diff(data.predecessors.first), -1)[None].repeat(rows, 0),
            order=np.zeros((rows, tasks), np.int64),
            robot_free=data.available[None].repeat(rows, 0),
            robot_place=np.arange(tasks, tasks + robots)[None].repeat(rows, 0),
            site_free=np.zeros((rows, len(data.sites.first_conflict) - 1)),
            clique_free=np.zeros((rows, len(data.clique_work))),
            clique_work=data.clique_work[None].repeat(rows, 0),
            placed=np.zeros(rows, np.int64),
            makespan=np.zeros(rows),
            travel=np.zeros(rows),
            lateness=np.zeros(rows),
            overdue=np.zeros(rows),
        )

    def ranks(self, data: ProblemData) -> FloatArray:
        """(3, rows) as `Solution.rank`, once every robot has gone home and each task that is not placed is dropped."""
        overdue, dropped_value, objective = ranks = np.empty((3, len(self.placed)))
        _rank(data, self, overdue, dropped_value, objective)
        return ranks

    def best(self, data: ProblemData) -> "Solution":
        overdue, dropped_value, objective = ranks = self.ranks(data)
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
    """A schedule in ticks. It is feasible if nothing is overdue."""

    overdue: float  # summed over deadlines and shift ends; infinite if a required task is left out
    dropped_value: float
    objective: float
    order: IntArray  # the tasks that are done
    robot: IntArray  # (visits,)
    start: FloatArray  # (tasks,)

    @property
    def rank(self) -> tuple[float, float, float]:
        return self.overdue, self.dropped_value, self.objective

    @classmethod
    def of(cls, data: ProblemData, order: IntArray, robot: IntArray) -> "Solution":
        return appended(data, order, robot).best(data)

    @classmethod
    def of_schedule(cls, data: ProblemData, plan: Schedule) -> "Solution":
        """The same teams and order, with each task as early as it can be."""
        by_task = np.argsort(plan.task, kind="stable")
        tasks, first = np.unique(plan.task[by_task], return_index=True)
        robot = np.full(data.teams.first_visit[-1], NOBODY)
        robot[visits_of(data, tasks)] = plan.robot[by_task]
        entry = by_task[first]
        by_time = tasks[np.lexsort((entry, plan.finish[entry], plan.start[entry] + plan.finish[entry]))]
        return cls.of(data, respecting_waits(data, by_time), robot)

    def schedule(self, data: ProblemData) -> Schedule:
        # Only travel can make the order of tasks at one instant matter.
        tasks = self.order if data.travel.moves else np.sort(self.order)
        task = np.repeat(tasks, data.team_size[tasks])
        robot = self.robot[visits_of(data, tasks)]
        length = np.zeros(len(data.site))
        np.maximum.at(length, task, data.duration[task, robot])
        to_time = data.scale.to_time
        return Schedule(task, robot, to_time(self.start[task]), to_time((self.start + length)[task]))


def visits_of(data: ProblemData, tasks: IntArray) -> IntArray:
    """The visits of these tasks, one task after another."""
    size = data.team_size[tasks]
    return np.arange(size.sum()) + np.repeat(data.teams.first_visit[tasks] - (np.cumsum(size) - size), size)


def respecting_waits(data: ProblemData, order: IntArray) -> IntArray:
    """Nearly the same order, with no task before one that it waits for. Sorting by time can do that where times tie."""
    position = np.full(len(data.site), -np.inf)
    position[order] = np.arange(len(order))
    push(
        data.successors._replace(delay=0 * data.successors.delay),
        data.topological,
        np.full(len(position), 1e-6),
        position,
    )
    return order[np.argsort(position[order], kind="stable")]


def appended(data: ProblemData, order: IntArray, robot: IntArray) -> PartialSchedule:
    partial = PartialSchedule.empty(data)
    place_first(data, partial, order, robot, np.array([len(order)]))
    return partial


@kernel
def place_first(
    data: ProblemData, partial: PartialSchedule, order: IntArray, robot: IntArray, counts: IntArray
) -> None:
    """Append to each row as many of the tasks as its count says."""
    data = by_reference(data)
    partial = by_reference(partial)
    for row in range(len(partial.placed)):
        for task in order[: counts[row]]:
            place(data, partial, row, task, robot[data.teams.first_visit[task] : data.teams.first_visit[task + 1]])


@inlined
def is_open(partial: PartialSchedule, row: int, task: int) -> bool:
    return partial.blockers[row, task] == 0


@inlined
def is_left(partial: PartialSchedule, row: int, task: int) -> bool:
    """Whether the task is neither placed nor dropped."""
    return partial.blockers[row, task] >= 0


@inlined
def ready_time(data: ProblemData, partial: PartialSchedule, row: int, task: int) -> float:
    return free_to_start(data, partial.start[row], partial.site_free[row], task)


@inlined
def arrival(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int) -> float:
    return partial.robot_free[row, robot] + travel_time(data, robot, partial.robot_place[row, robot], task)


@inlined
def team_times(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> tuple[float, float]:
    """The task's start and finish. Its team starts together, and all stay for the slowest one's duration."""
    start = ready_time(data, partial, row, task)
    length = 0.0
    for robot in team:
        start = max(start, arrival(data, partial, row, task, robot))
        length = max(length, data.duration[task, robot])
    return start, start + length


@subroutine
def place(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> None:
    start, finish = team_times(data, partial, row, task, team)
    for visit, robot in enumerate(team):
        partial.robot[row, data.teams.first_visit[task] + visit] = robot
        partial.travel[row] += travel_time(data, robot, partial.robot_place[row, robot], task)
        partial.robot_free[row, robot] = finish
        partial.robot_place[row, robot] = task
    partial.start[row, task] = start
    partial.blockers[row, task] = -1
    occupy(data, partial.site_free[row], task, finish)
    hold_back(data.successors, partial.start[row], task, finish)
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        partial.blockers[row, data.successors.task[at]] -= 1
    cliques = data.sites.cliques
    for at in range(cliques.first[data.site[task]], cliques.first[data.site[task] + 1]):
        partial.clique_free[row, cliques.item[at]] = finish
        partial.clique_work[row, cliques.item[at]] -= data.shortest[task]
    partial.order[row, partial.placed[row]] = task
    partial.placed[row] += 1
    partial.makespan[row] = max(partial.makespan[row], finish)
    partial.lateness[row] += max(0.0, finish - data.objective.soft_deadline[task])
    partial.overdue[row] += max(0.0, finish - data.deadline[task])


@kernel
def _rank(
    data: ProblemData, partial: PartialSchedule, overdue: FloatArray, dropped_value: FloatArray, objective: FloatArray
) -> None:
    data = by_reference(data)
    partial = by_reference(partial)
    weights = data.objective.weights
    for row in range(len(partial.placed)):
        makespan = partial.makespan[row]
        travel = partial.travel[row]
        overdue[row] = partial.overdue[row]
        costs = 0.0  # of the routes and the tasks
        for robot in range(len(data.available)):
            last, home = partial.robot_place[row, robot], home_of(data, robot)
            if last != home:
                done = arrival(data, partial, row, home, robot)
                makespan = max(makespan, done)
                travel += travel_time(data, robot, last, home)
                overdue[row] += max(0.0, done - data.shift_end[robot])
                costs += route_cost(data.objective, robot)
        dropped_value[row] = 0.0
        for task in range(len(data.site)):
            if partial.robot[row, data.teams.first_visit[task]] == NOBODY:
                dropped_value[row] += data.objective.value[task]
            else:
                length = 0.0
                for visit in range(data.teams.first_visit[task], data.teams.first_visit[task + 1]):
                    length = max(length, data.duration[task, partial.robot[row, visit]])
                costs += finish_cost(data.objective, task, partial.start[row, task] + length)
        objective[row] = weights.makespan * makespan + weights.travel * travel + costs
        if dropped_value[row] == np.inf:
            overdue[row] = np.inf
