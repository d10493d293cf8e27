"""A schedule, its one objective and its one feasibility check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice
from typing import NamedTuple, cast

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, as_number
from lightning_magnet.core.problem import Row, Verdict
from lightning_magnet.files.plans.rows import read_column, require_layout
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE, Weights
from lightning_magnet.scheduling.history import DayRecord
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem
from lightning_magnet.scheduling.turn import Turn

PLAN_LAYOUT = Layout(required=("task", "robot", "start"), optional=("finish",), text=("task", "robot"))
_MOST_VIOLATIONS = 1000
_MOST_NAMED = 10
_PAIRS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Schedule:
    """An entry for each task and each robot of its team. Entries with the same times run in the order listed."""

    task: IntArray  # (entries,)
    robot: IntArray  # (entries,)
    start: FloatArray  # (entries,)
    finish: FloatArray  # (entries,)
    past: frozenset[int] = frozenset()  # the tasks that a re-plan kept, which no constraint can undo
    history: DayRecord | None = None  # of a simulated day
    turn: Turn | None = None  # of a re-plan

    @property
    def simulated(self) -> bool:
        """If so, tasks were unknown beforehand, and robots left for them only just in time."""
        return self.history is not None

    def select(self, entries: IntArray | BoolArray) -> "Schedule":
        columns = self.task[entries], self.robot[entries], self.start[entries], self.finish[entries]
        return Schedule(*columns, self.past, self.history, self.turn)

    def by_start(self) -> "Schedule":
        return self.select(np.lexsort((self.finish, self.start)))

    def entries(self) -> Iterator[tuple[int, int, float, float]]:
        """Each entry's task, robot, start and finish."""
        return zip(self.task.tolist(), self.robot.tolist(), self.start.tolist(), self.finish.tolist())


class Legs(NamedTuple):
    """The trips of a schedule, robot by robot in order. Places are the tasks, and then the homes."""

    robot: IntArray  # (legs,)
    origin: IntArray  # (legs,)
    target: IntArray  # (legs,)
    leave: FloatArray  # (legs,) as soon as the robot is free, unless the schedule was simulated
    time: FloatArray  # (legs,)
    due: FloatArray  # (legs,) when the task at the target starts; infinite on the way home

    @property
    def arrive(self) -> FloatArray:
        return self.leave + self.time


class Totals(NamedTuple):
    """The terms of the objective."""

    makespan: float
    travel: float
    lateness: float

    def weighted(self, weights: Weights) -> float:
        return sum(weight * term for weight, term in zip(weights, self))


def legs(problem: SchedulingProblem, plan: Schedule) -> Legs:
    """A leg to each entry, and one after each robot's last. That one takes no time unless robots return home."""
    plan = plan.select(np.lexsort((plan.finish, plan.start, plan.robot)))
    home = problem.shape[0] + plan.robot
    before = np.arange(len(home)) - 1
    first = (plan.robot != plan.robot[before]) | (before < 0)
    last = np.sort(before[first] % max(1, len(home)))
    origin = np.where(first, home, plan.task[before])
    leave = np.where(first, problem.available[plan.robot], plan.finish[before])
    end = home[last] if problem.return_home else plan.task[last]
    order = np.argsort(np.append(np.arange(len(home)), last), kind="stable")
    robot = np.append(plan.robot, plan.robot[last])[order]
    origin = np.append(origin, plan.task[last])[order]
    target = np.append(plan.task, end)[order]
    leave = np.append(leave, plan.finish[last])[order]
    time = problem.travel_time(robot, origin, target)
    due = np.append(plan.start, np.full(len(last), np.inf))[order]
    if plan.simulated:
        leave = np.where(due < np.inf, np.maximum(leave, due - time), leave)
    return Legs(robot=robot, origin=origin, target=target, leave=leave, time=time, due=due)


def totals(problem: SchedulingProblem, plan: Schedule) -> Totals:
    makespan = plan.finish.max(initial=0)
    travel = 0.0
    if problem.travels:
        trips = legs(problem, plan)
        makespan = max(makespan, trips.arrive[trips.due == np.inf].max(initial=0))
        travel = trips.time.sum()
    lateness = np.maximum(0, _per_task(problem, plan, plan.finish, np.maximum) - problem.soft_deadline)
    return Totals(float(makespan), float(travel), float(lateness.sum()))


def _per_task(problem: SchedulingProblem, plan: Schedule, times: FloatArray, extreme: np.ufunc) -> FloatArray:
    """The earliest or the latest of each task's entries. A task with none gets the opposite infinity."""
    found = np.full(problem.shape[0], -np.inf if extreme is np.maximum else np.inf)
    extreme.at(found, plan.task, times)
    return found


def _team_durations(problem: SchedulingProblem, plan: Schedule) -> FloatArray:
    """For each entry, the duration of the slowest robot of its team that can do the task."""
    own = np.nan_to_num(problem.duration[plan.task, plan.robot], posinf=0)
    slowest = _per_task(problem, plan, own, np.maximum)
    return np.where(problem.robots_needed[plan.task] > 1, slowest[plan.task], own)


def check(problem: SchedulingProblem, plan: Schedule) -> Verdict:
    """The objective, what is dropped, and every constraint that the schedule breaks."""
    terms = totals(problem, plan)
    absent = np.bincount(plan.task, minlength=problem.shape[0]) == 0
    dropped = np.flatnonzero(absent & (problem.value < np.inf))
    checker = _Checker(problem, plan)
    missing = (f"{checker.task(task)} is not scheduled" for task in np.flatnonzero(absent & (problem.value == np.inf)))
    return Verdict(
        objective=terms.weighted(problem.objective),
        violations=_the_first(chain(missing, checker.after_dropped(dropped), checker.violations())),
        dropped=tuple(problem.task_names[task] for task in dropped),
        dropped_value=float(problem.value[dropped].sum()) if problem.values else None,
        terms={} if problem.objective == MAKESPAN_ALONE else terms._asdict(),
        notes=tuple(checker.unweighted_lateness()),
    )


def clashes(problem: SchedulingProblem, part: Schedule) -> tuple[str, ...]:
    """What the entries of part of a schedule break by themselves, whatever follows them."""
    return _the_first(_Checker(problem, replace(part, past=frozenset()), complete=False).violations())


def _the_first(found: Iterator[str]) -> tuple[str, ...]:
    violations = list(islice(found, _MOST_VIOLATIONS + 1))
    if len(violations) > _MOST_VIOLATIONS:
        violations[-1] = "and more"
    return tuple(dict.fromkeys(violations))


class _Checker:
    """Each method yields a sentence for each broken constraint of one kind."""

    def __init__(self, problem: SchedulingProblem, plan: Schedule, complete: bool = True) -> None:
        self.problem = problem
        self.plan = plan.by_start()
        self.complete = complete
        self.slack = problem.tolerance + TIME_ROUNDING * plan.finish.max(initial=0)
        self.task = problem.task_names.describe
        self.robot = problem.robot_names.describe
        self.time = problem.describe_time
        self.start = _per_task(problem, plan, plan.start, np.minimum)
        self.finish = _per_task(problem, plan, plan.finish, np.maximum)
        # By place: the tasks that are scheduled and not past, and no home.
        self.judged = np.zeros(sum(problem.shape), bool)
        self.judged[plan.task] = True
        self.judged[list(plan.past)] = False

    def violations(self) -> Iterator[str]:
        yield from self.teams()
        yield from self.timing()
        yield from self.waits()
        yield from self.routes()
        yield from self.safety()

    def unweighted_lateness(self) -> Iterator[str]:
        late = np.flatnonzero(self.finish > self.problem.soft_deadline + self.slack)
        if len(late) and not self.problem.objective.lateness:
            names = ", ".join(map(self.task, late[:_MOST_NAMED])) + ", ..." * (len(late) > _MOST_NAMED)
            yield f'soft deadlines are missed at no cost: {names}. Give "lateness" a weight in `objective`'

    def after_dropped(self, dropped: IntArray) -> Iterator[str]:
        waits = self.problem.wait_columns
        for at in np.flatnonzero(np.isin(waits.after, dropped) & self.judged[waits.task]):
            awaited = self.task(waits.after[at])
            yield f"{self.task(waits.task[at])} is scheduled, but waits for {awaited}, which is dropped"

    def teams(self) -> Iterator[str]:
        problem, plan = self.problem, self.plan
        judged = self.judged[: problem.shape[0]]
        counts = np.bincount(plan.task, minlength=problem.shape[0])
        for task in np.flatnonzero(judged & (counts != problem.robots_needed)).tolist():
            if problem.robots_needed[task] == 1:
                yield f"{self.task(task)} is scheduled {counts[task]} times"
            else:
                yield f"{problem.describe_team(task)}, but has {counts[task]}"
        if not problem.needs and (problem.robots_needed == 1).all():
            return
        member = np.zeros(problem.shape, bool)
        member[plan.task, plan.robot] = True
        teamed = judged & (problem.robots_needed > 1)
        for task in np.flatnonzero(teamed & (member.sum(1) < counts)).tolist():
            yield f"{self.task(task)} has the same robot twice in its team"
        last_start = _per_task(problem, plan, plan.start, np.maximum)
        for task in np.flatnonzero(teamed & (last_start > self.start + self.slack)).tolist():
            times = f"{self.time(self.start[task])} and {self.time(last_start[task])}"
            yield f"the team of {self.task(task)} must start together, but starts at {times}"
        for task in np.flatnonzero(judged).tolist():
            for skill, needed in problem.needs_of(task).items():
                held = np.count_nonzero(member[task] & problem.holders(skill))
                if held < needed:
                    yield f"{self.task(task)} needs {needed} with the skill {skill!r}, but has {held}"

    def timing(self) -> Iterator[str]:
        problem = self.problem
        plan = self.plan.select(self.judged[self.plan.task])
        unable = problem.duration[plan.task, plan.robot] == np.inf
        needed = _team_durations(problem, plan)
        mistimed = np.abs(plan.finish - plan.start - needed) > self.slack
        earliest = np.maximum(problem.release[plan.task], problem.available[plan.robot])
        early = plan.start < earliest - self.slack
        late = plan.finish > problem.deadline[plan.task] + self.slack
        for at in np.flatnonzero(unable | mistimed | early | late):
            task, robot = plan.task[at], plan.robot[at]
            what, who = self.task(task), self.robot(robot)
            if unable[at]:
                yield f"{who} cannot do {what}"
            elif mistimed[at]:
                yield f"{what} takes {needed[at]:.12g} on {who}, but is given {plan.finish[at] - plan.start[at]:.12g}"
            if early[at]:
                start = self.time(plan.start[at])
                yield f"{what} cannot start on {who} before {self.time(earliest[at])}, but starts at {start}"
            if late[at]:
                yield f"{problem.describe_deadline(task)} (its deadline), but finishes at {self.time(plan.finish[at])}"

    def waits(self) -> Iterator[str]:
        waits = self.problem.wait_columns
        earliest = self.finish[waits.after] + waits.delay
        start = self.start[waits.task]
        for at in np.flatnonzero(self.judged[waits.task] & (start < earliest - self.slack)):
            wait = self.problem.describe_wait(self.problem.waits[at])
            yield f"{wait} (a wait until {self.time(earliest[at])}), not at {self.time(start[at])}"
        if not self.complete:
            for at in np.flatnonzero(self.judged[waits.task] & (earliest == -np.inf)):
                wait = self.problem.describe_wait(self.problem.waits[at])
                yield f"{wait}, but started before it, at {self.time(start[at])}"

    def routes(self) -> Iterator[str]:
        problem = self.problem
        trips = legs(problem, self.plan)
        arrive = trips.arrive
        judged = self.judged[trips.target] & (trips.due < np.inf)
        for at in np.flatnonzero(judged & (arrive > trips.due + self.slack) & (trips.time > 0)):
            origin = "home" if trips.origin[at] >= problem.shape[0] else self.task(trips.origin[at])
            trip = f"{self.robot(trips.robot[at])} cannot travel from {origin} to {self.task(trips.target[at])}"
            yield f"{trip} before {self.time(arrive[at])}, but starts it at {self.time(trips.due[at])}"
        ends = (trips.due == np.inf) & self.judged[trips.origin]
        done = arrive if self.complete else trips.leave
        for at in np.flatnonzero(ends & (done > problem.shift_end[trips.robot] + self.slack)):
            yield f"{problem.describe_shift(trips.robot[at])} (its shift's end), but is not until {self.time(done[at])}"
        plan = self.plan
        # Only a robot that starts some task before its last one ends can have an overlap.
        for robot in np.unique(trips.robot[(trips.due < trips.leave - self.slack)]):
            for task, other in self._overlapping(plan.select(plan.robot == robot)):
                for first, second in zip(task, other):
                    yield f"{self.task(first)} and {self.task(second)} overlap on {self.robot(robot)}"

    def safety(self) -> Iterator[str]:
        problem = self.problem
        somewhere = ~np.isnan(problem.location[:, 0]) | (problem.place >= 0)
        once = np.sort(np.unique(self.plan.task, return_index=True)[1])
        for task, other in self._overlapping(self.plan.select(once[somewhere[self.plan.task[once]]])):
            near = problem.near(task, other)
            for first, second in zip(task[near], other[near]):
                if problem.places and problem.place[first] == problem.place[second] >= 0:
                    where = f"in the place {problem.places[first]!r}"
                else:
                    where = f"within the safety radius of {problem.radius[[first, second]].max():.12g}"
                yield f"{self.task(first)} and {self.task(second)} overlap {where}"

    def _overlapping(self, plan: Schedule) -> Iterator[tuple[IntArray, IntArray]]:
        """The pairs of tasks that run at once, some at a time. `plan` is in order of start."""
        entries = np.arange(len(plan.task))
        later = np.maximum(0, np.searchsorted(plan.start, plan.finish - self.slack) - entries - 1)
        if not later.any():
            return
        for block in np.array_split(entries, 1 + later.sum() // _PAIRS_AT_ONCE):
            counts = later[block]
            first = np.repeat(block, counts)
            second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
            task, other = plan.task[first], plan.task[second]
            counted = (plan.finish[second] > plan.start[first] + self.slack) & (self.judged[task] | self.judged[other])
            yield task[counted], other[counted]


def to_rows(problem: SchedulingProblem, plan: Schedule) -> list[Row]:
    plan = plan.by_start()
    tasks = problem.tasks or range(problem.shape[0])
    robots = problem.robots or range(problem.shape[1])
    return [
        {"task": tasks[task], "robot": robots[robot], "start": start, "finish": finish}
        for task, robot, start, finish in zip(
            plan.task.tolist(), plan.robot.tolist(), _plain(plan.start), _plain(plan.finish)
        )
    ]


def _plain(times: FloatArray) -> list[float]:
    cells = times.astype(object)
    whole = np.flatnonzero(times == np.floor(times))
    cells[whole] = list(map(int, cells[whole]))
    return cast(list[float], cells.tolist())


def from_rows(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Schedule:
    """`rows` is keyed by where each row stands. A finish that is left out follows from the duration."""
    require_layout(rows, PLAN_LAYOUT)
    plan = Schedule(
        task=np.array(read_column(rows, "task", problem.task_names.index), np.int64),
        robot=np.array(read_column(rows, "robot", problem.robot_names.index), np.int64),
        start=np.array(read_column(rows, "start", partial(as_number, "start", least=-limits.MAGNITUDE))),
        finish=np.empty(len(rows)),
    )
    finish = plan.start + _team_durations(problem, plan)
    stated = stated_finishes(rows)
    finishing = rows if stated.all() else dict(compress(rows.items(), stated))
    finish[stated] = read_column(finishing, "finish", partial(as_number, "finish", least=-limits.MAGNITUDE))
    return replace(plan, finish=finish)


def stated_finishes(rows: Mapping[str, Row]) -> BoolArray:
    return np.array(["finish" in row for row in rows.values()], bool)
