"""Why a robot stands still before a task or a stop, in words that follow "it waits"."""

from collections.abc import Iterator

import numpy as np

from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.visits import Visit

_UNEXPLAINED = 0.02  # the share of a wait that may be left over, as by a solver that rounds times up

Hold = tuple[float, str]  # until when something keeps a visit from starting, and what


def why_it_waits(day: Day, visit: Visit) -> str | None:
    """Between its arrival and its start. It is None if there is no such time."""
    length = visit.start - visit.arrive
    if length <= day.rounding:
        return None
    if visit.broken_off and visit.finish <= visit.start:
        if visit.charger is not None:
            return "for a free slot"
        return "until it is lost" if day.lost[visit.robot] <= visit.finish else "until it is given another order"
    until, reason = _last_hold(day, visit)
    if visit.start - until <= max(day.rounding, _UNEXPLAINED * length):
        return reason
    rest = "for the order to start" if day.plan.simulated else f"for its planned start at {day.text(visit.start)}"
    return f"{reason}, and then {rest}" if until > visit.arrive + day.rounding else rest


def why_it_is_idle(day: Day, visit: Visit) -> str:
    """Before it sets out, which only a live fleet or a re-plan puts off."""
    if day.plan.history is None:
        return "until it is re-planned"
    if visit.task is not None and day.known(visit.task) >= visit.leave - day.rounding:
        return "for a task to arrive"
    until, reason = _last_hold(day, visit)
    if not visit.broken_off and until >= visit.start - day.rounding:
        return reason
    return "for its next order"


def _last_hold(day: Day, visit: Visit) -> Hold:
    """Of several that end together, the first."""
    holds = [*(_at_a_charger(day, visit) if visit.task is None else _at_a_task(day, visit, visit.task))]
    if day.plan.turn is not None:
        holds.append((day.plan.turn.now, "until it is re-planned"))
    holds = [hold for hold in holds if hold[0] <= visit.start + day.rounding]
    last = max((until for until, _ in holds), default=-np.inf)
    return next((hold for hold in holds if hold[0] >= last - day.rounding), (last, ""))


def _at_a_task(day: Day, visit: Visit, task: int) -> Iterator[Hold]:
    problem = day.problem
    for wait in day.waits_of(task):
        delay = f", plus {day.span(wait.delay)}" if wait.delay else ""
        yield day.finish[wait.after] + wait.delay, f"after {day.task_name(wait.after)}{delay}"
    yield problem.release[task], f"for its earliest start at {day.text(problem.release[task])}"
    if problem.keeps_clear[task]:
        ending = np.flatnonzero((day.finish > visit.arrive) & (day.finish <= visit.start + day.rounding))
        for other in ending[problem.near(task, ending) & (ending != task)].tolist():
            is_same_place = problem.place[task] == problem.place[other] >= 0
            yield day.finish[other], f"for {day.task_name(other)} to end {'there' if is_same_place else 'nearby'}"
    for member in day.visits_of(task):
        # A live fleet sends a team so that its members arrive together. The one that had no time to spare decided when.
        if member.robot != visit.robot and not (day.plan.simulated and day.wait(member) > day.rounding):
            yield member.arrive, f"for {day.robot_name(member.robot)}"


def _at_a_charger(day: Day, visit: Visit) -> Iterator[Hold]:
    for other in day.visits_of(None):
        if visit.charger is not None and other.charger == visit.charger and other.robot != visit.robot:
            yield other.finish, f"for {day.robot_name(other.robot)} to leave"
