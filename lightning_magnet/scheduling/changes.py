"""What differs between two plans, in the terms that a crew notices: who does a task, and in which turn."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from lightning_magnet.core.problem import Change, ChangeKind, Name
from lightning_magnet.scheduling.plan import Schedule, named
from lightning_magnet.scheduling.problem import SchedulingProblem

Seats = Iterable[tuple[Name, Name]]  # a task and a robot for each entry of a plan, in order of start


def seats(problem: SchedulingProblem, plan: Schedule) -> list[tuple[Name, Name]]:
    return list(zip(*named(problem, plan.by_start())))


def changes_between(problem: SchedulingProblem, before: Schedule, after: Schedule) -> tuple[Change, ...]:
    return changes(seats(problem, before), seats(problem, after))


def changes(before: Seats, after: Seats) -> tuple[Change, ...]:
    """One for each task that differs. The reordered ones are the fewest that account for the new order of a route."""
    turns = {seat: turn for turn, seat in enumerate(before)}
    old_teams: defaultdict[Name, list[Name]] = defaultdict(list)
    for task, robot in turns:
        old_teams[task].append(robot)
    new_teams: defaultdict[Name, list[Name]] = defaultdict(list)
    stayed: defaultdict[Name, list[tuple[int, Name]]] = defaultdict(list)
    for task, robot in after:
        new_teams[task].append(robot)
        if (task, robot) in turns:
            stayed[robot].append((turns[task, robot], task))
    reordered = {task for route in stayed.values() for task in _out_of_turn(route)}
    found = []
    for task in new_teams | old_teams:
        old, new = tuple(old_teams.get(task, ())), tuple(new_teams.get(task, ()))
        if set(old) != set(new):
            kind = ChangeKind.MOVED if old and new else ChangeKind.ADDED if new else ChangeKind.DROPPED
            found.append(Change(task, kind, old, new))
        elif task in reordered:
            found.append(Change(task, ChangeKind.REORDERED, old, new))
    return tuple(found)


def disruptions(found: Iterable[Change]) -> int:
    """How many of the changes are to tasks that were planned already."""
    return sum(change.kind is not ChangeKind.ADDED for change in found)


def _out_of_turn(route: Sequence[tuple[int, Name]]) -> list[Name]:
    """The tasks outside a longest rising run of their old turns."""
    ends: list[int] = []
    lengths = []
    for turn, _ in route:
        length = bisect_left(ends, turn)
        ends[length : length + 1] = [turn]
        lengths.append(length)
    wanted = len(ends) - 1
    outside = []
    for (_, task), length in zip(reversed(route), reversed(lengths)):
        if length == wanted:
            wanted -= 1
        else:
            outside.append(task)
    return outside
