"""Infeasibility that takes no search to prove: a task that is late anyway or out of reach, or too much work."""

import math
from itertools import islice

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.arguments import Wait
from lightning_magnet.scheduling.constraints.battery import describe_battery
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.distances import by_any_way, direct_distances
from lightning_magnet.scheduling.solvers.bounds.impossible import out_of_reach
from lightning_magnet.scheduling.solvers.bounds.loads import Load, loads, shortest_legs
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import least_travel
from lightning_magnet.scheduling.solvers.bounds.robots import least_robots

_MOST_BEGINNINGS = 8  # of the spans of time in which a load is weighed
_ALL_DECIMALS = 10  # of a time that must not be rounded up
_MOST_NAMED = 6
_ROUNDING = 1e-12


def overload(
    problem: SchedulingProblem, data: ProblemData, deadline: Deadline, most_loads: int | None = None
) -> tuple[str, ...]:
    """A conflict, if a required task is late or out of reach by itself, or some are too much work. Otherwise empty."""
    if conflict := _carried_too_late(problem, data, deadline):
        return conflict
    late = np.flatnonzero(data.required & (data.head + data.shortest > data.deadline))
    if len(late):
        return _late_anyway(problem, data, int(late[data.deadline[late].argmin()]))
    if conflict := out_of_reach(problem, data, deadline) or _too_heavy(problem, data):
        return conflict
    # Rounding deadlines down to whole ticks proves more, but the user's own times explain it better.
    unrounded = data.scale._replace(whole=False)
    as_given = data._replace(
        deadline=unrounded.latest_tick(problem.deadline, problem.tolerance),
        shift_end=unrounded.latest_tick(problem.shift_end, problem.tolerance),
    )
    latest = data.looking_back(data.required)[1]
    inward = np.zeros(len(latest)) if deadline.passed else shortest_legs(data)[0]
    for load in islice(loads(problem, data, data.required), most_loads):
        if conflict := _too_much(problem, data, load, latest, inward):
            tick = problem.describe_span(float(data.scale.to_time(1.0)), _ALL_DECIMALS)
            rounded = (*conflict, f"every duration and delay is a multiple of {tick}")
            return _too_much(problem, as_given, load, as_given.looking_back(data.required)[1], inward) or rounded
        if deadline.passed:
            break
    return _too_few_robots(problem, data, deadline) if most_loads is None else ()


def _too_heavy(problem: SchedulingProblem, data: ProblemData) -> tuple[str, ...]:
    """All deliveries are on board as the robots leave home."""
    tasks = np.flatnonzero(data.required & (data.loads.of["delivered"] > 0))
    robots = np.flatnonzero((data.duration[tasks] < np.inf).any(0))
    total = data.loads.of["delivered"][tasks].sum()
    if total <= data.loads.payload[robots].sum():
        return ()
    who = f"the payloads of the {len(robots)} robots{' that can do them' * (len(robots) < problem.shape[1])} add up to"
    room = (
        f"{who} {problem.numbers('payload')[robots].sum():.12g}"
        if len(robots) > 1
        else problem.describe_payload(robots[0])
    )
    return (f"the {len(tasks):,} deliveries are on board from home and add up to {total:.12g}, but {room}",)


def _too_few_robots(problem: SchedulingProblem, data: ProblemData, deadline: Deadline) -> tuple[str, ...]:
    """Only with loads or batteries. Without them, CP-SAT's conflict names more of what could be changed."""
    if not (data.loads.apply or data.batteries.apply) or not data.required.any():
        return ()
    need = least_robots(data, data.required, least_travel(data, data.required, deadline), deadline)
    if need.robots <= problem.shape[1]:
        return ()
    there_are = "there is only one" if problem.shape[1] == 1 else f"there are only {problem.shape[1]}"
    conflict = [f"at least {need.robots} robots are needed, since {need.reason(problem)}, but {there_are}"]
    if need.tasks is not None:
        conflict += _deadlines(
            problem, np.flatnonzero(data.loads.with_both_ends(np.isin(np.arange(len(data.site)), need.tasks)))
        )
    robots = range(min(problem.shape[1], _MOST_NAMED // 2))
    conflict += [problem.describe_payload(robot) for robot in robots if data.loads.payload[robot] < np.inf]
    conflict += [describe_battery(problem, robot) for robot in robots if data.batteries.of["limits"][robot]]
    return (*conflict, *(problem.describe_shift(robot) for robot in robots if problem.shift_end[robot] < np.inf))


def _carried_too_late(problem: SchedulingProblem, data: ProblemData, deadline: Deadline) -> tuple[str, ...]:
    """A conflict, if the quickest robot would bring a load too late although it did nothing else."""
    shipments = [each for each in problem.shipments if data.required[each.dropoff]]
    if not shipments:
        return ()
    pickups, dropoffs = np.array([each[:2] for each in shipments]).T
    able = (data.duration[pickups] < np.inf) & (data.duration[dropoffs] < np.inf)
    quickest = np.where(able, data.travel.pace, np.inf).argmin(1)
    without_the_way = data.head[pickups] + data.shortest[pickups] + data.shortest[dropoffs]
    direct = problem.travel_time(quickest, pickups, dropoffs)
    for at in np.flatnonzero(without_the_way + direct > data.deadline[dropoffs]).tolist():
        pickup, dropoff, _ = shipments[at]
        finish = without_the_way[at]
        if direct[at]:
            lengths = by_any_way(data.travel, direct_distances(data.travel, pickups[at : at + 1]), deadline)
            finish += lengths[0, dropoff] * data.travel.pace[quickest[at]]
        if finish > data.deadline[dropoff] * (1 + _ROUNDING):
            since, until = data.scale.to_time(np.array([data.release[pickup], finish])).tolist()
            needed = problem.describe_span(_short_of(until - since, until - problem.deadline[dropoff]), _ALL_DECIMALS)
            travel = ", with the travel" * problem.travels
            return (
                problem.describe_deadline(dropoff),
                problem.describe_shipment(shipments[at]),
                f"that needs at least {needed} from {problem.describe_time(since)}{travel}",
                *_held_up(problem, data, pickup)[0],
            )
    return ()


def _short_of(span: float, excess: float) -> float:
    """Rounded down, to digits that still show the `excess`."""
    digits = max(2, 1 - math.floor(math.log10(excess)))
    return math.floor(round(span * 10**digits, 3)) / 10**digits


def _late_anyway(problem: SchedulingProblem, data: ProblemData, late: int) -> tuple[str, ...]:
    causes, first = _held_up(problem, data, late)
    if causes and first == late:
        shortest = problem.describe_span(float(data.scale.to_time(data.shortest[late])))
        causes.append(f"{problem.task_names.describe(late)} takes at least {shortest}")
    return (problem.describe_deadline(late), *causes)


def _held_up(problem: SchedulingProblem, data: ProblemData, task: int) -> tuple[list[str], int]:
    """The chain of waits that leads to the task, and what holds up the chain's first task; and that task."""
    chain = []
    while True:
        links = slice(*data.predecessors.first[task : task + 2])
        before = data.predecessors.task[links]
        binding = np.flatnonzero(
            data.head[before] + data.shortest[before] + data.predecessors.delay[links] >= data.head[task]
        )
        if not len(binding):
            break
        delay = float(data.scale.to_time(data.predecessors.delay[links][binding[0]]))
        wait = Wait(task, int(before[binding[0]]), delay)
        shipments = [each for each in problem.shipments if each[:2] == (wait.after, task) and not delay]
        chain.append(problem.describe_shipment(shipments[0]) if shipments else problem.describe_wait(wait))
        task = int(before[binding[0]])
    name = problem.task_names.describe(task)
    head = float(data.scale.to_time(data.head[task]))
    conflict = chain[::-1]
    if data.head[task] > data.release[task]:
        who = "robot" if problem.robots_needed[task] == 1 else "team"
        conflict.append(
            f"no {who} can {'reach' if problem.travels else 'start'} {name} before {problem.describe_time(head)}"
        )
    elif head:
        conflict.append(problem.describe_release(task))
    return conflict, task


def _too_much(
    problem: SchedulingProblem, data: ProblemData, load: Load, latest: FloatArray, inward: FloatArray
) -> tuple[str, ...]:
    """Weigh the work that must fall between two times against the time that there is for it."""
    begins = np.zeros(1) if load.robots is None else data.available[load.robots]
    ends = np.full(1, np.inf) if load.robots is None else data.shift_end[load.robots]
    due = np.minimum(latest[load.tasks], ends.max())
    order = np.argsort(due)[: np.count_nonzero(due < np.inf)]
    tasks, demand, due = load.tasks[order], load.demand[order], due[order]
    if not len(tasks):
        return ()
    heads = np.unique(data.head[tasks])
    for begin in [0.0, *heads[:: 1 + len(heads) // _MOST_BEGINNINGS]]:
        # The way to a task may come before its earliest start.
        with_travel = begin == 0 and load.robots is not None and data.travel.moves
        way = inward[tasks] * data.travel.pace[load.robots].min() if with_travel else 0.0
        inside = data.head[tasks] >= begin
        work = np.cumsum(demand * (data.shortest[tasks] + way) * inside)
        opens = np.maximum(begins, begin)
        room = _time_since(opens, due, begin) - _time_since(np.maximum(ends, opens), due, begin)
        excess = work - room
        last = int(excess.argmax())
        if excess[last] > _ROUNDING * (work[last] + due[last] * (not data.scale.whole)):
            counted = tasks[inside & (due <= due[last])]
            spans = data.scale.to_time(np.array([begin, due[last], work[last], room[last]]))
            return _explained(problem, load, counted, spans, with_travel)
    return ()


def _time_since(moments: FloatArray, until: FloatArray, origin: float) -> FloatArray:
    """For each of `until`, the sum of the times since those moments that came before it."""
    moments = np.sort(moments) - origin
    count = np.searchsorted(moments, until - origin)
    return count * (until - origin) - np.concatenate([[0], np.cumsum(moments)])[count]


def _explained(
    problem: SchedulingProblem, load: Load, tasks: IntArray, spans: FloatArray, with_travel: bool
) -> tuple[str, ...]:
    begin, end, work, room = spans.tolist()
    digits = 2 - int(np.log10(work - room))  # which shows the excess, and leaves out the allowance for rounding
    needed, had, excess = (problem.describe_span(span, digits) for span in (work, room, work - room))
    end = round(end, 6)
    last = problem.describe_time(end)
    when = f"between {problem.describe_time(begin)} and {last}" if begin else f"by {last}"
    which = problem.task_names.describe(tasks[0]) if len(tasks) == 1 else f"the {len(tasks):,} tasks"
    if load.robots is None:
        conflicts = problem.task_names.describe(tasks[0])
        what = f"{which} around {conflicts} that must be done {when} may not overlap, and take at least {needed} in all"
        return (f"{what}, but there is only {had}: that is {excess} too much", *_deadlines(problem, tasks))
    if len(load.robots) == 1:
        who = f"{problem.robot_names.describe(load.robots[0])} has"
    elif load.skill is not None:
        who = f"the {len(load.robots)} robots with {load.skill!r} have"
    else:
        who = f"the {len(load.robots)} robots{' that can do it' * (len(load.robots) < problem.shape[1])} have"
    what = (
        f"the {'work and travel' if with_travel else 'work'} of {which} that must be done {when} is at least {needed}"
    )
    shifts = [problem.describe_shift(robot) for robot in load.robots if problem.shift_end[robot] < np.inf]
    return (
        f"{what}, but {who} only {had}: that is {excess} too much",
        *_deadlines(problem, tasks),
        *shifts[:_MOST_NAMED],
    )


def _deadlines(problem: SchedulingProblem, tasks: IntArray) -> list[str]:
    if len(tasks) > _MOST_NAMED:
        return []
    return [problem.describe_deadline(task) for task in np.sort(tasks) if problem.deadline[task] < np.inf]
