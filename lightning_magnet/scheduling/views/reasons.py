"""Why a task of a schedule is dropped or late, in a sentence."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.files.plans.presentation import rounded, shown
from lightning_magnet.scheduling.equipment import Shipment
from lightning_magnet.scheduling.history import Cause, Drop
from lightning_magnet.scheduling.jobs import job_name
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional
from lightning_magnet.scheduling.subset import subset
from lightning_magnet.scheduling.views.day import Day

_MOST_NAMED = 5
# By the robots that are left out, the tasks for which the others' payloads or batteries are not enough.
_EQUIPMENT: WeakKeyDictionary[SchedulingProblem, dict[tuple[int, ...], dict[int, str]]] = WeakKeyDictionary()
_SHIFTS = "it does not fit in the shifts of the robots that can do it"


def able_robots(day: Day, task: int) -> BoolArray:
    """The robots that could be on the task's team."""
    problem = day.problem
    able = problem.duration[task] < np.inf
    if problem.robots_needed[task] == 1:
        for skill in problem.needs_of(task):
            able = able & problem.holders(skill)
    return able


def pickup_of(problem: SchedulingProblem, task: int) -> int:
    """That of a drop-off, and -1 for any other task."""
    if problem.partner[task] < 0:
        return -1
    return next((each.pickup for each in problem.shipments if each.dropoff == task), -1)


def _pickup_ahead(day: Day, task: int) -> int:
    pickup = pickup_of(day.problem, task)
    return -1 if pickup in day.plan.past else pickup


def _finishes_alone(day: Day, task: int, among: BoolArray) -> FloatArray:
    """When each of these robots would finish the task by going straight there, by way of its pickup if it has one.

    It is infinite if the robot cannot.
    """
    problem = day.problem
    arrival = day.soonest_arrivals[:, task]
    if (pickup := _pickup_ahead(day, task)) >= 0:
        loaded = _finishes_alone(day, pickup, among) + problem.travel_time(np.arange(len(among)), pickup, task)
        arrival = np.maximum(arrival, loaded.min()) if problem.is_for_a_team[task] else loaded
    finish = np.maximum(arrival, problem.release[task]) + problem.duration[task]
    return np.where(able_robots(day, task) & among, finish, np.inf)


def _ruled_out(day: Day) -> BoolArray:
    """The robots that a re-plan had to do without."""
    return (day.lost < np.inf) & (day.plan.turn is not None)


def _soonest(day: Day, task: int, among: BoolArray) -> float:
    return float(np.sort(_finishes_alone(day, task, among))[day.problem.robots_needed[task] - 1])


def _shortage(day: Day, task: int, among: BoolArray) -> str | None:
    """Why these robots make up no team for the task, if their numbers show it."""
    problem = day.problem
    for skill, count in problem.needs_of(task).items():
        held = np.count_nonzero(among & problem.holders(skill) & (problem.duration[task] < np.inf))
        if held < count:
            return (
                f"it needs {count} with the skill {skill!r}, and {f'only {held}' if held else 'no robot'} can do that"
            )
    able = np.count_nonzero(among & able_robots(day, task))
    needed = problem.robots_needed[task]
    if able < needed:
        return "no robot can do it" if needed == 1 else f"it needs {needed} robots, and only {able} can do it"
    return None


def _names(day: Day, robots: Sequence[int]) -> str:
    names = [day.robot_name(robot) for robot in robots[:_MOST_NAMED]]
    if len(robots) > _MOST_NAMED:
        names.append(f"{len(robots) - _MOST_NAMED} more")
    return listed(names)


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _losses(day: Day, robots: Sequence[int]) -> str:
    """As in "Drone was lost at 40"."""
    if len(robots) > 1:
        return f"{_names(day, robots)} were lost"
    when = f" at {day.text(day.lost[robots[0]])}" if day.plan.simulated else ""
    return f"{_names(day, robots)} was lost{when}"


def _after_dropped(day: Day, awaited: int) -> str:
    fate = "cancelled" if day.is_cancelled(awaited) else "dropped"
    return f"it waits for {day.task_name(awaited)}, which is {fate}"


def _out_of_reach(day: Day, task: int, soonest: float, way: str = "there") -> str:
    due = day.text(day.problem.deadline[task])
    return f"it is due by {due}, but going straight {way} would finish it at {day.text(soonest)}"


def _lack_of_equipment(problem: SchedulingProblem, task: int, among: BoolArray) -> str | None:
    if not (problem.shipments or problem.deliveries or problem.batteries):
        return None
    with clock.loading():
        from lightning_magnet.scheduling.solvers.bounds.impossible import lacks_of_equipment

    known = _EQUIPMENT.setdefault(problem, {})
    left_out = tuple(np.flatnonzero(~among).tolist())
    if left_out not in known:
        left = subset(problem, duration=np.where(among, problem.duration, np.inf)) if left_out else problem
        known[left_out] = lacks_of_equipment(all_optional(left))
    return known[left_out].get(task)


def _limits(day: Day, task: int) -> str:
    """Those within which a task had to fit, after a space."""
    problem = day.problem
    partner = problem.partner[task]
    due = min(problem.deadline[task], problem.deadline[partner] if partner >= 0 else np.inf)
    has_load = partner >= 0 or problem.cells("delivery")[task] > 0
    equipment = ["payloads"] * (has_load and problem.payload is not None) + ["batteries"] * bool(problem.batteries)
    text = f" and {_other_end(problem, task)}" if partner >= 0 else ""
    if due < np.inf:
        text += " by their deadlines" if partner >= 0 else f" by {day.text(due)}"
    elif problem.shift_ends or not equipment:
        text += " before the shifts end"
    return text + f" within the {listed(equipment)}" * bool(equipment)


def why_dropped(day: Day, task: int) -> str:
    problem = day.problem
    if reason := _obstacle(day, task):
        return reason
    partner = int(problem.partner[task])
    waits_for_it = partner >= 0 and any(wait.after == task for wait in day.waits_of(partner))
    if partner >= 0 and not waits_for_it and np.isnan(day.start[partner]) and (reason := _obstacle(day, partner)):
        return f"{_other_end(problem, task)} is {'cancelled' if day.is_cancelled(partner) else f'dropped: {reason}'}"
    if problem.objective.dropped:
        prize = problem.objective.dropped * problem.value[task]
        return _with_losses(
            day, task, f"no room was found for it that costs less than its prize of {shown(rounded(prize))}"
        )
    return _with_losses(
        day, task, f"no room was found for it{_limits(day, task)} without dropping work of as much value"
    )


def _other_end(problem: SchedulingProblem, task: int) -> str:
    end = "its drop-off" if pickup_of(problem, task) < 0 else "its pickup"
    return end if job_name(problem, task) else f"{end} {problem.task_names[problem.partner[task]]}"


def telling_end(day: Day, dropped: Shipment) -> int:
    """The drop-off, whose reason covers the whole shipment, unless that only points to the pickup."""
    only_waits = _obstacle(day, dropped.dropoff) == _after_dropped(day, dropped.pickup)
    return dropped.pickup if only_waits else dropped.dropoff


def _lost_for(day: Day, task: int) -> list[int]:
    return np.flatnonzero(_ruled_out(day) & able_robots(day, task)).tolist()


def _with_losses(day: Day, task: int, reason: str) -> str:
    lost = _lost_for(day, task)
    return f"{_losses(day, lost)}; with the robots that are left, {reason}" if lost else reason


def _obstacle(day: Day, task: int) -> str | None:
    """What keeps the task out, if that is more than a want of room."""
    problem = day.problem
    if day.is_cancelled(task):
        return "it is no longer wanted"
    everyone, left = np.ones(problem.shape[1], bool), ~_ruled_out(day)
    if shortage := _shortage(day, task, everyone):
        return shortage
    if day.plan.turn is not None and (robot := day.plan.turn.undelivered.get(task)) is not None:
        fate = "was lost" if day.lost[robot] < np.inf else "cannot bring it"
        return f"its load is on {_names(day, [robot])}, which {fate}"
    if day.plan.history is not None:
        return _as_it_went(day, task, day.plan.history.drops[task])
    for wait in day.waits_of(task):
        if np.isnan(day.start[wait.after]):
            return _after_dropped(day, wait.after)
    if lack := _lack_of_equipment(problem, task, everyone):
        return lack
    robots = np.arange(problem.shape[1])
    if _shortage(day, task, left):
        return f"{_losses(day, _lost_for(day, task))}, and no other robot can take it over"
    if lack := _lack_of_equipment(problem, task, left):
        return _with_losses(day, task, lack)
    if (soonest := _soonest(day, task, left)) == np.inf:
        return None  # the robots that are left cannot do its pickup
    back = problem.travel_time(robots, task, problem.shape[0] + robots) if problem.return_home else 0
    finish = _finishes_alone(day, task, left)
    in_shift = (finish < np.inf) & (finish + back <= problem.shift_end + problem.tolerance)
    if soonest > (due := problem.deadline[task] + problem.tolerance):
        reason = _out_of_reach(day, task, soonest, "there" if _pickup_ahead(day, task) < 0 else "to its pickup and on")
        return reason if _soonest(day, task, everyone) > due else _with_losses(day, task, reason)
    return _with_losses(day, task, _SHIFTS) if np.count_nonzero(in_shift) < problem.robots_needed[task] else None


def _as_it_went(day: Day, task: int, drop: Drop) -> str:
    match drop:
        case Drop(Cause.PREDECESSOR, predecessor=int(awaited)):
            return _after_dropped(day, awaited)
        case Drop(Cause.OUT_OF_REACH, soonest=float(soonest)):
            return _out_of_reach(day, task, soonest)
        case Drop(Cause.SHIFTS):
            return _SHIFTS
        case Drop(Cause.ROBOTS_LOST):
            return f"{_losses(day, drop.robots)}, and no other robot could do it in time"
        case Drop(Cause.INTERRUPTED):
            return f"it was broken off when {_losses(day, drop.robots)}, and was not taken up again"
        case Drop(Cause.PASSED_OVER):
            return f"{_names(day, drop.robots)} could have set out in time, but the planner chose to send no robot"
        case Drop(Cause.BUSY):
            return f"the robots that could do it ({_names(day, drop.robots)}) had other work until it was too late"
    return "the robots make up no team for it"


def why_late(day: Day, task: int, due: float) -> str:
    """What the task's start waited for."""
    problem = day.problem
    if task in day.plan.past:
        return "it had started before the plan was changed"
    if lost := day.lost_on_the_way_to(task):
        return f"it was broken off when {_losses(day, lost)}, and starts again at {day.text(day.start[task])}"
    soonest = _soonest(day, task, ~_ruled_out(day))
    if soonest > due + problem.tolerance and soonest >= day.finish[task] - day.rounding:
        return f"it cannot be finished before {day.text(soonest)}"
    start = day.start[task] - day.rounding
    for wait in day.waits_of(task):
        if day.finish[wait.after] + wait.delay >= start:
            return f"it waits for {day.task_name(wait.after)}, which finishes at {day.text(day.finish[wait.after])}"
    for visit in day.visits_of(task):
        before = day.previous(visit)
        if before is not None and before.task is not None and before.task != task and day.wait(visit) <= day.rounding:
            return (
                f"{day.robot_name(visit.robot)} is busy with {day.task_name(before.task)} until {day.text(visit.leave)}"
            )
    ending = np.flatnonzero(np.abs(day.finish - day.start[task]) <= day.rounding)
    for other in ending[problem.near(task, ending) & (ending != task)]:
        return f"it may not overlap {day.task_name(other)}, which runs until {day.text(day.finish[other])}"
    team = " and ".join(day.robot_name(visit.robot) for visit in day.visits_of(task))
    duration = day.span(day.finish[task] - day.start[task])
    return f"{team} can start it at {day.text(day.start[task])}, and it takes {duration}"
