"""Keeping what has started of a schedule, and posing the rest as a problem of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, Names, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Row
from lightning_magnet.core.replanning import Events, Remainder, recorded
from lightning_magnet.core.solver import Outcome
from lightning_magnet.files.plans.rows import read_column, require_layout
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE, read_only
from lightning_magnet.scheduling.constraints.checker import clashes
from lightning_magnet.scheduling.online.remaining import Snapshot
from lightning_magnet.scheduling.online.replanning.cancelling import amended, cancellations
from lightning_magnet.scheduling.online.replanning.changes import changes_between
from lightning_magnet.scheduling.online.replanning.courses import Courses, as_recorded, require_no_earlier
from lightning_magnet.scheduling.past import started
from lightning_magnet.scheduling.plan import PLAN_LAYOUT, Schedule, from_rows, stated_finishes
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import BLANK, parts_of, subset
from lightning_magnet.scheduling.terms import route_costs, totals
from lightning_magnet.scheduling.turn import RobotLegs, Turn, distances_between


def remainder(
    problem: SchedulingProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[SchedulingProblem, Schedule]:
    """A robot is lost if it is in `lost` or no longer in the problem. A task that it had not finished starts again."""
    if events.now is None or events.done:
        raise InputError("a schedule is re-planned from a time: give 'now', and no 'done'.")
    if events.refilled:
        raise InputError("a schedule's robots have no capacity to refill. Leave out 'refill'.")
    now = as_number("now", events.now)
    require_no_earlier(problem, now, events.earlier.replanned)
    require_layout(rows, PLAN_LAYOUT)
    deleted = read_column(rows, "task", problem.task_names.has_left)
    current = {place: row for (place, row), gone in zip(rows.items(), deleted) if not gone} if any(deleted) else rows
    if rows and not current:
        raise InputError("the plan has none of this problem's tasks. Is it the plan of another problem?")
    whole = _with_departed_robots(problem, current)
    carryover = events.carryover(whole.robot_names, whole.task_names)
    whole = amended(whole, rows, carryover)
    lost = np.arange(whole.shape[1]) >= problem.shape[1]
    lost[[whole.robot_names.index(robot) for robot in carryover.lost]] = True
    plan = _as_planned(whole, current)
    past = started(whole, plan, now, lost)
    kept, held_up, _ = past
    unstarted = np.bincount(kept.task, minlength=whole.shape[0]) == 0
    cancelled = cancellations(whole, carryover.cancelled, unstarted)
    wanted = unstarted & ~cancelled.left_out
    pending = np.flatnonzero(wanted)

    name = whole.task_names.describe
    notes = [f"kept as it happened: {clash}" for clash in clashes(whole, kept)]
    notes += [f"{name(task)} was held up by an overrun, and is planned again" for task in held_up if wanted[task]]
    notes += cancelled.notes
    notes += [
        f"{name(task)} had started by {whole.describe_time(now)}, so it stays although it is cancelled. "
        "If it was stopped, give it the duration that it had"
        for task in map(whole.task_names.index, events.cancelled)
        if not unstarted[task]
    ]
    missed = _missed(whole, pending, now)
    notes += [
        f"already missed: {whole.describe_deadline(task)}, but had not started by {whole.describe_time(now)}"
        for task in missed
    ]
    notes += _changed_finishes(whole, plan, kept)
    if missed:
        whole = replace(whole, deadlines=tuple(entry for entry in whole.deadlines if entry.task not in missed))

    unknown = _bound_for_deleted_tasks(whole, rows, current, kept, now, lost)
    parked = np.zeros(len(lost), bool)
    parked[list(recorded("lost", events.earlier.lost, whole.robot_names))] = True
    courses = Courses(whole, plan, past, now, events.earlier.replanned, lost=lost, parked=parked, unknown=unknown)
    rest = _Rest(whole, kept, pending, courses.legs, lost, now)
    for robot in np.flatnonzero(courses.astray & ~lost):
        notes.append(
            f"{whole.robot_names.describe(robot)} set out for a task that is no longer in the problem, and is given "
            "time to come back. To plan from where it is, keep the task and cancel it"
        )
    notes += [f"already missed: {whole.describe_shift(robot)}, but is too far away" for robot in rest.stranded]

    def join(outcome: Outcome[Schedule]) -> Outcome[Schedule]:
        conflict = tuple(line for line in outcome.conflict if line not in rest.anchor_deadlines)
        if outcome.infeasible:
            conflict += tuple(
                f"{whole.robot_names.describe(robot)} is lost" for robot in _missing(whole, pending, lost)
            )
        outcome = replace(outcome, conflict=conflict, notes=(*notes, *outcome.notes), carryover=carryover)
        outcome = replace(outcome, dropped_bound=outcome.dropped_bound + whole.value[cancelled.left_out].sum())
        if outcome.plan is None:
            return replace(outcome, bound=outcome.bound if whole.objective == MAKESPAN_ALONE else None)
        planned = outcome.plan.select(outcome.plan.task < len(pending))
        ahead = replace(planned, task=pending[planned.task])
        detours = courses.detours(ahead)
        carried = carryover._replace(replanned=as_recorded(whole, now, detours))
        joined = Schedule(
            task=np.concatenate([kept.task, ahead.task]),
            robot=np.concatenate([kept.robot, planned.robot]),
            start=np.concatenate([kept.start, planned.start]),
            finish=np.concatenate([kept.finish, planned.finish]),
            past=kept.past,
            turn=Turn(now, courses.legs, detours, courses.lost_since, cancelled.cancelled),
        )
        changed = changes_between(whole, plan.select(unstarted[plan.task]), ahead)
        if outcome.bound is None:
            return replace(outcome, plan=joined, changes=changed, carryover=carried)
        # What is left to gain on the whole is at most what is left to gain on the rest.
        to_gain = max(0.0, totals(rest.problem, outcome.plan).dot(whole.objective) - outcome.bound)
        to_gain += rest.paid_for_by_anchors(planned)
        spent = whole.objective.makespan * kept.finish.max(initial=0)
        bound = max(spent, totals(whole, joined).dot(whole.objective) - to_gain)
        return replace(outcome, plan=joined, changes=changed, carryover=carried, bound=bound)

    followed = rest.restated(plan.select(wanted[plan.task]))
    return Remainder(rest.problem, whole, join, followed, frozenset(np.flatnonzero(cancelled.left_out).tolist()))


def _as_planned(problem: SchedulingProblem, rows: Mapping[str, Row]) -> Schedule:
    """A finish that neither the plan nor the problem gives is NaN."""
    plan = from_rows(problem, rows)
    known = stated_finishes(rows) | (problem.duration[plan.task, plan.robot] < np.inf)
    return replace(plan, finish=np.where(known, plan.finish, np.nan))


def _with_departed_robots(problem: SchedulingProblem, rows: Mapping[str, Row]) -> SchedulingProblem:
    """The problem with a column for each robot that only the plan knows, so that its finished work counts."""
    has_left = read_column(rows, "robot", problem.robot_names.has_left)
    departed = list(dict.fromkeys(row["robot"] for row in compress(rows.values(), has_left)))
    if not departed:
        return problem
    added = len(departed)
    duration = np.pad(problem.duration, ((0, 0), (0, added)), constant_values=np.inf)
    skills = {robot: set[str]() for robot in departed}
    for place, row in rows.items():
        if row["robot"] in skills:
            with located(place):
                task = problem.task_names.index(row["task"])
                taken = as_number("finish", row.get("finish")) - as_number("start", row["start"])
            duration[task, problem.shape[1] + departed.index(row["robot"])] = taken
            skills[row["robot"]].update(problem.needs_of(task))
    return subset(
        problem,
        None,
        [*range(problem.shape[1]), *[BLANK] * added],
        duration=duration,
        robots=(*problem.robot_names.labels(), *departed),
        speed=None if problem.speed is None else np.pad(problem.speed, (0, added), mode="maximum"),
        skills=problem.skills and (*problem.skills, *map(sorted, skills.values())),
    )


def _missed(problem: SchedulingProblem, pending: IntArray, now: float) -> list[int]:
    """The required tasks that have not started, and whose deadlines have passed."""
    deadline = problem.deadline[pending]
    passed = (deadline < now) | ((deadline == now) & (problem.duration[pending].min(1, initial=np.inf) > 0))
    return pending[passed & (problem.value[pending] == np.inf)].tolist()


def _missing(problem: SchedulingProblem, pending: IntArray, lost: BoolArray) -> list[int]:
    """The lost robots that could do a required task which too few others can, or else any task that is left."""
    able = problem.duration[pending] < np.inf
    short = ((able & ~lost).sum(1) < problem.robots_needed[pending]) & (problem.value[pending] == np.inf)
    return np.flatnonzero(lost & (able[short] if short.any() else able).any(0)).tolist()


def _changed_finishes(problem: SchedulingProblem, plan: Schedule, kept: Schedule) -> list[str]:
    """Where the plan and the problem disagree on how long a started task takes, the problem decides."""
    planned = np.full(problem.shape[0], -np.inf)
    np.fmax.at(planned, plan.task, plan.finish)
    differs = np.isfinite(planned[kept.task]) & ~np.isclose(kept.finish, planned[kept.task], 1e-12, problem.tolerance)
    finishes = dict(zip(kept.task[differs].tolist(), kept.finish[differs].tolist(), strict=True))
    return [
        f"{problem.task_names.describe(task)} ends at {problem.describe_time(finish)} by its duration in the problem, "
        f"not at {problem.describe_time(planned[task])} as in the plan"
        for task, finish in finishes.items()
    ]


def _bound_for_deleted_tasks(
    problem: SchedulingProblem,
    rows: Mapping[str, Row],
    current: Mapping[str, Row],
    kept: Schedule,
    now: float,
    lost: BoolArray,
) -> BoolArray:
    """(robots,) which were to go next to a task whose place is no longer known. One that got there is refused."""
    unknown = np.zeros(problem.shape[1], bool)
    if not problem.travels or len(rows) == len(current):
        return unknown
    starts = read_column(rows, "start", partial(as_number, "start", least=-np.inf))
    robots = read_column(rows, "robot", partial(_index_if_present, problem.robot_names))
    tasks = read_column(rows, "task", partial(_index_if_present, problem.task_names))
    places = list(rows)
    next_row: dict[int, int] = {}
    for at in np.argsort(starts, kind="stable").tolist():
        if tasks[at] in kept.past:
            next_row.pop(robots[at], None)
        elif robots[at] >= 0:
            next_row.setdefault(robots[at], at)
    for robot, at in next_row.items():
        place = places[at]
        unknown[robot] = tasks[at] < 0
        if unknown[robot] and starts[at] < now and not lost[robot]:
            raise InputError(
                f"{place}: {problem.robot_names.describe(robot)} was last at task {rows[place]['task']!r}, which is no "
                "longer in the problem, so its place is unknown. Keep that task in the problem; it is not done twice."
            )
    return unknown


def _index_if_present(names: Names, reference: object) -> int:
    return -1 if names.has_left(reference) else names.index(reference)


class _Rest:
    """The pending tasks as a problem, in which each robot's home is where it is now.

    A robot whose end matters even if it is given no task gets an anchor: a task of no length, there and then.
    """

    def __init__(
        self,
        whole: SchedulingProblem,
        kept: Schedule,
        pending: IntArray,
        robots: RobotLegs,
        lost: BoolArray,
        now: float,
    ) -> None:
        home = whole.shape[0] + np.arange(whole.shape[1])
        anchored = (robots.free > now) & (robots.origin != home) & (whole.objective != MAKESPAN_ALONE)
        stranded = np.zeros(len(lost), bool)
        if whole.speed is not None:
            outward = robots.distances(whole)
            way_home = outward[np.arange(len(home)), home] * (whole.return_home & whole.has_home)
            stranded = (way_home > 0) & (robots.free + way_home / whole.speed > whole.shift_end) & ~lost
            for robot in np.flatnonzero(stranded & (whole.distance is not None)).tolist():
                back = robots.free[robot] + _quickest_way_home(whole, outward[robot], pending, robot)
                stranded[robot] = back > whole.shift_end[robot] + whole.tolerance
            anchored |= way_home > 0
        anchors = np.flatnonzero(anchored & ~lost & ~stranded & (robots.free <= whole.shift_end))
        self.stranded = np.flatnonzero(stranded).tolist()

        duration = np.full((len(pending) + len(anchors), len(home)), np.inf)
        duration[: len(pending)] = np.where(lost | stranded, np.inf, whole.duration[pending])
        duration[len(pending) + np.arange(len(anchors)), anchors] = 0
        self._pending = pending
        self._anchors = anchors

        labels = whole.task_names.labels()
        given = parts_of(
            whole,
            np.append(pending, np.full(len(anchors), BLANK)),
            np.arange(len(home)),
            tasks=[*(labels[task] for task in pending), *(f"\0{robot}" for robot in anchors)],
            duration=duration,
            # Where only anchors are left, the rest has no durations from which to tell its own tolerance.
            deadline=np.append(whole.deadline[pending], robots.free[anchors] + whole.tolerance),
            request=np.append(whole.request[pending], robots.free[anchors]),
            distance=None,
        )
        straight = whole.travels and whole.distance is None and not whole.return_home and not len(anchors)
        self.problem = Snapshot(
            now,
            given,
            earliest=np.append(_earliest(whole, kept, pending, now), robots.free[anchors]),
            free=robots.free,
            points=robots.points[:, : whole.location.shape[1]] if straight else [None] * len(home),
            in_use=(np.isin(np.arange(len(home)), kept.robot) | whole.cells("in_use")).tolist(),
            straight=straight,
            distances=lambda: _distances(whole, outward, pending, anchors, home),
        ).remaining_problem()
        self.anchor_deadlines = {self.problem.describe_deadline(task) for task in range(len(pending), len(duration))}

    def paid_for_by_anchors(self, planned: Schedule) -> float:
        """The costs of this plan's routes that no plan of this problem can save, but that a plan of the whole could."""
        return float(route_costs(self.problem)[np.intersect1d(self._anchors, planned.robot)].sum())

    def restated(self, plan: Schedule) -> Schedule:
        """Entries of pending tasks as a plan of this problem, with each anchor first on its route."""
        first = np.full(len(self._anchors), -np.inf)
        return Schedule(
            task=np.concatenate(
                [len(self._pending) + np.arange(len(first)), np.searchsorted(self._pending, plan.task)]
            ),
            robot=np.concatenate([self._anchors, plan.robot]),
            start=np.concatenate([first, plan.start]),
            finish=np.concatenate([first, plan.finish]),
        )


def _quickest_way_home(problem: SchedulingProblem, outward: FloatArray, pending: IntArray, robot: int) -> float:
    """In a matrix, the way through some tasks can be quicker than the direct one."""
    with clock.loading():
        from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
    assert problem.speed is not None
    places = np.append(pending, problem.shape[0] + robot)
    stay = np.append(problem.duration[pending, robot], 0)
    legs = distances_between(problem, places, places) / problem.speed[robot] + stay
    to_home = dijkstra(csgraph_from_dense(legs.T, null_value=np.inf), indices=len(pending))
    return float((outward[places] / problem.speed[robot] + stay + to_home).min())


def _distances(
    problem: SchedulingProblem, outward: FloatArray, pending: IntArray, anchors: IntArray, home: IntArray
) -> FloatArray:
    """Over the pending tasks, the anchors and the homes. Legs from a home begin where the robot is now."""
    places = np.concatenate([pending, home[anchors], home])
    distance = distances_between(problem, places, places)
    distance[len(pending) :] = outward[np.ix_(np.concatenate([anchors, np.arange(len(home))]), places)]
    anchor = len(pending) + np.arange(len(anchors))
    distance[: len(pending), anchor] = distance[anchor, : len(pending)].T
    distance[len(pending) + len(anchors) + anchors, anchor] = 0
    return read_only(distance)


def _earliest(problem: SchedulingProblem, kept: Schedule, pending: IntArray, now: float) -> FloatArray:
    """(pending,) the start that its release allows, and the kept tasks that it waits for or may not overlap."""
    release = problem.release.copy()
    finish = np.full(problem.shape[0], -np.inf)
    finish[kept.task] = kept.finish
    for running in np.flatnonzero(finish > now).tolist():
        near = pending[problem.near(running, pending)]
        release[near] = np.maximum(release[near], finish[running])
    task, after, delay = problem.wait_columns
    np.maximum.at(release, task, finish[after] + delay)
    return release[pending]
