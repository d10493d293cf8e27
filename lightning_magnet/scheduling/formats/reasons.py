"""Why a task of a schedule is dropped or late, in a sentence."""

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.scheduling.formats.day import Day


def _able(day: Day, task: int) -> BoolArray:
    """The robots that could be on the task's team."""
    problem = day.problem
    able = problem.duration[task] < np.inf
    if problem.robots_needed[task] == 1:
        for skill in problem.needs_of(task):
            able = able & problem.holders(skill)
    return able


def _finishes_alone(day: Day, task: int) -> FloatArray:
    """For each robot, when it would finish the task by going straight there. It is infinite if the robot cannot."""
    problem = day.problem
    robots = np.arange(problem.shape[1])
    arrival = problem.available + problem.travel_time(robots, problem.shape[0] + robots, task)
    return np.where(_able(day, task), np.maximum(arrival, problem.release[task]) + problem.duration[task], np.inf)


def _soonest(day: Day, task: int) -> float:
    return float(np.sort(_finishes_alone(day, task))[day.problem.robots_needed[task] - 1])


def why_dropped(day: Day, task: int) -> str:
    problem = day.problem
    able = _able(day, task)
    needed = problem.robots_needed[task]
    for skill, count in problem.needs_of(task).items():
        held = np.count_nonzero(problem.holders(skill) & (problem.duration[task] < np.inf))
        if held < count:
            return (
                f"it needs {count} with the skill {skill!r}, and {f'only {held}' if held else 'no robot'} can do that"
            )
    if able.sum() < needed:
        return "no robot can do it" if needed == 1 else f"it needs {needed} robots, and only {able.sum()} can do it"
    for wait in day.waits_of(task):
        if np.isnan(day.start[wait.after]):
            return f"it waits for {problem.task_names[wait.after]}, which is dropped"
    if (soonest := _soonest(day, task)) > problem.deadline[task] + problem.tolerance:
        due = day.text(problem.deadline[task])
        return f"it is due by {due}, but going straight there would finish it at {day.text(soonest)}"
    robots = np.arange(problem.shape[1])
    back = problem.travel_time(robots, task, problem.shape[0] + robots) if problem.return_home else 0
    if np.count_nonzero(able & (_finishes_alone(day, task) + back <= problem.shift_end + problem.tolerance)) < needed:
        return "it does not fit in the shifts of the robots that can do it"
    if day.plan.simulated:
        return "no robot was sent to it in time"
    limit = "before the shifts end" if problem.deadline[task] == np.inf else f"by {day.text(problem.deadline[task])}"
    return f"no room was found for it {limit} without dropping work of as much value"


def why_late(day: Day, task: int, due: float) -> str:
    """What the task's start waited for."""
    problem = day.problem
    if task in day.plan.past:
        return "it had started before the plan was changed"
    if (soonest := _soonest(day, task)) > due + problem.tolerance and soonest >= day.finish[task] - day.rounding:
        return f"it cannot be finished before {day.text(soonest)}"
    start = day.start[task] - day.rounding
    for wait in day.waits_of(task):
        if day.finish[wait.after] + wait.delay >= start:
            return (
                f"it waits for {problem.task_names[wait.after]}, which finishes at {day.text(day.finish[wait.after])}"
            )
    for visit in day.visits_of(task):
        if visit.arrive >= start and visit.origin is not None:
            robot = problem.robot_names[visit.robot]
            return f"{robot} is busy with {problem.task_names[visit.origin]} until {day.text(visit.leave)}"
    ending = np.flatnonzero(np.abs(day.finish - day.start[task]) <= day.rounding)
    for other in ending[problem.near(task, ending) & (ending != task)]:
        return f"it may not overlap {problem.task_names[other]}, which runs until {day.text(day.finish[other])}"
    team = " and ".join(str(problem.robot_names[visit.robot]) for visit in day.visits_of(task))
    duration = day.span(day.finish[task] - day.start[task])
    return f"{team} can start it at {day.text(day.start[task])}, and it takes {duration}"
