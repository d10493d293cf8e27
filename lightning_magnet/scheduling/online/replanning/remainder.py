"""Keeping what has started of a schedule, and posing the rest as a problem of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray, as_number
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Row
from lightning_magnet.core.replanning import Events, Remainder, recorded
from lightning_magnet.core.solver import Outcome
from lightning_magnet.files.plans.rows import read_column, require_layout
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.constraints.checker import clashes
from lightning_magnet.scheduling.jobs import with_ends_for_jobs
from lightning_magnet.scheduling.online.replanning.cancelling import (
    cancellations,
    with_cancelled,
    with_optional,
    without_stuck,
)
from lightning_magnet.scheduling.online.replanning.changes import changes_between
from lightning_magnet.scheduling.online.replanning.charge import charge_left, joined_stops
from lightning_magnet.scheduling.online.replanning.courses import Courses, as_recorded, require_no_earlier
from lightning_magnet.scheduling.online.replanning.deleted import (
    bound_for_deleted_chargers,
    bound_for_deleted_tasks,
    usable_stops,
    with_departed_robots,
)
from lightning_magnet.scheduling.online.replanning.on_board import (
    Cargo,
    loads_on_board,
    notes_on_loads_at_home,
    notes_on_undelivered,
    with_room_for,
)
from lightning_magnet.scheduling.online.replanning.rest import Rest, stranded_robots
from lightning_magnet.scheduling.past import started
from lightning_magnet.scheduling.plan import CHARGING_LAYOUT, PLAN_LAYOUT, Schedule, from_rows, stated_finishes
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import totals
from lightning_magnet.scheduling.turn import Turn
from lightning_magnet.scheduling.visits import visits_by_robot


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
    stops = {place: row for place, row in rows.items() if "charger" in row}
    rows = {place: row for place, row in rows.items() if place not in stops} if stops else rows
    require_layout(rows, PLAN_LAYOUT)
    require_layout(stops, CHARGING_LAYOUT)
    deleted = read_column(rows, "task", problem.task_names.has_left)
    current = {place: row for (place, row), gone in zip(rows.items(), deleted) if not gone} if any(deleted) else rows
    if rows and not current:
        raise InputError("the plan has none of this problem's tasks. Is it the plan of another problem?")
    whole = with_departed_robots(problem, current)
    events = replace(events, cancelled=with_ends_for_jobs(whole, events.cancelled))
    carryover = events.carryover(whole.robot_names, whole.task_names)
    whole = with_cancelled(whole, carryover)
    lost = np.arange(whole.shape[1]) >= problem.shape[1]
    lost[[whole.robot_names.index(robot) for robot in carryover.lost]] = True
    usable = usable_stops(problem, stops, now)
    plan = _as_planned(whole, current, usable)
    past = started(whole, plan, now, lost)
    kept, held_up = past.kept, past.held_up
    notes = [f"kept as it happened: {clash}" for clash in clashes(whole, kept)]
    if backwards := [each for each in whole.shipments if each.dropoff in kept.past and each.pickup not in kept.past]:
        whole = replace(whole, shipments=tuple(each for each in whole.shipments if each not in backwards))

    unusable = {place: row for place, row in stops.items() if place not in usable}
    for_a_charger = bound_for_deleted_chargers(whole, plan, kept, unusable, now)
    unknown = for_a_charger | bound_for_deleted_tasks(whole, rows, current, kept, now, lost)
    parked = np.zeros(len(lost), bool)
    parked[list(recorded("lost", events.earlier.lost, whole.robot_names))] = True
    courses = Courses(whole, plan, past, now, events.earlier.replanned, lost=lost, parked=parked, unknown=unknown)
    until_now = Turn(now, courses.legs, courses.stretches, np.full(len(lost), now), np.zeros(whole.shape[0], bool), {})
    so_far = replace(kept, turn=until_now)
    is_equipped = whole.shipments or whole.deliveries or whole.batteries
    visits = visits_by_robot(whole, so_far) if is_equipped else [[] for _ in lost]
    has_left = np.array(list(map(bool, visits)), bool) | courses.astray
    has_left[problem.shape[1] :] = now > 0
    on_board = loads_on_board(whole, plan, kept, has_left, events.earlier.replanned)
    whole, overloaded = with_room_for(whole, kept, on_board)
    whole, batteries, robots, flat, run_down = charge_left(whole, so_far, visits, lost, past.stops_ahead)

    unstarted = np.bincount(kept.task, minlength=whole.shape[0]) == 0
    cancelled = cancellations(whole, carryover.cancelled, unstarted, on_board)
    stranded = stranded_robots(whole, robots, np.flatnonzero(unstarted & ~cancelled.left_out), lost)
    idle = lost | stranded | flat
    stuck = [
        task
        for task, robot in on_board.items()
        if idle[robot] or robots.free[robot] > whole.shift_end[robot] or whole.duration[task, robot] == np.inf
    ]
    cancelled = without_stuck(whole, cancelled, unstarted, stuck)
    whole = with_optional(whole, cancelled.left_out)
    wanted = unstarted & ~cancelled.left_out
    pending = np.flatnonzero(wanted)

    name = whole.task_names.describe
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

    for robot in np.flatnonzero(courses.astray & ~lost):
        if for_a_charger[robot]:
            notes.append(f"{whole.robot_names.describe(robot)} set out for a stop that it cannot make, and comes back")
            continue
        notes.append(
            f"{whole.robot_names.describe(robot)} set out for a task that is no longer in the problem, and is given "
            "time to come back. To plan from where it is, keep the task and cancel it"
        )
    notes += [
        f"already missed: {whole.describe_shift(robot)}, but is too far away"
        for robot in np.flatnonzero(stranded).tolist()
    ]
    notes += [*overloaded, *run_down]
    notes += notes_on_loads_at_home(whole, [task for task in pending.tolist() if task not in on_board], has_left | idle)

    def join(rest: Rest, is_exact: bool, outcome: Outcome[Schedule]) -> Outcome[Schedule]:
        if not is_exact:
            outcome = replace(outcome, bound=None, dropped_bound=0.0)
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
        undelivered = {task: robot for task, robot in on_board.items() if task not in ahead.task}
        carried = carryover._replace(replanned=as_recorded(whole, now, detours, undelivered))
        joined = Schedule(
            task=np.concatenate([kept.task, ahead.task]),
            robot=np.concatenate([kept.robot, planned.robot]),
            start=np.concatenate([kept.start, planned.start]),
            finish=np.concatenate([kept.finish, planned.finish]),
            past=kept.past,
            turn=Turn(now, robots, detours, courses.lost_since, cancelled.cancelled, undelivered),
            charging=joined_stops(kept.charging, ahead.charging, now),
        )
        changed = changes_between(whole, plan.select(unstarted[plan.task]), ahead)
        said = (*outcome.notes, *notes_on_undelivered(whole, undelivered, lost))
        if outcome.bound is None:
            return replace(outcome, plan=joined, changes=changed, carryover=carried, notes=said)
        # What is left to gain on the whole is at most what is left to gain on the rest.
        to_gain = max(0.0, totals(rest.problem, outcome.plan).dot(whole.objective) - outcome.bound)
        to_gain += rest.paid_for_by_anchors(planned)
        spent = whole.objective.makespan * kept.finish.max(initial=0)
        bound = max(spent, totals(whole, joined).dot(whole.objective) - to_gain)
        return replace(outcome, plan=joined, changes=changed, carryover=carried, notes=said, bound=bound)

    def posed(insists: bool) -> Remainder[SchedulingProblem, Schedule]:
        """An optional load that is on board is brought if all such loads can be."""
        cargo = Cargo.of(whole, plan, kept, wanted, on_board, has_left, insists)
        rest = Rest(whole, kept, pending, robots, idle, now, cargo, batteries)
        followed = rest.restated(replace(plan.select(wanted[plan.task]), charging=past.stops_ahead))
        left_out = frozenset(np.flatnonzero(cancelled.left_out).tolist())
        has_a_choice = insists and any(wanted[task] and whole.value[task] < np.inf for task in on_board)
        otherwise = partial(posed, insists=False) if has_a_choice else None
        return Remainder(rest.problem, whole, partial(join, rest, insists), followed, left_out, otherwise)

    return posed(insists=True)


def _as_planned(problem: SchedulingProblem, rows: Mapping[str, Row], stops: Mapping[str, Row]) -> Schedule:
    """A finish that neither the plan nor the problem gives is NaN."""
    plan = from_rows(problem, {**rows, **stops} if stops else rows)
    known = stated_finishes(rows) | (problem.duration[plan.task, plan.robot] < np.inf)
    return replace(plan, finish=np.where(known, plan.finish, np.nan))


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
