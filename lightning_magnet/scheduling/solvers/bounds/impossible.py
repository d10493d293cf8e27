"""Why a task cannot be done by any robots, whatever else they do."""

from collections import deque

import numpy as np

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.constraints.battery import describe_battery
from lightning_magnet.scheduling.data import precedence
from lightning_magnet.scheduling.data.loads import Loads, waits_with_shipments
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import teams_of
from lightning_magnet.scheduling.equipment import Shipment
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.reach import ChargeReach, reach_of

_MOST_NAMED = 10


def impossible_task(problem: SchedulingProblem) -> tuple[str, ...]:
    """Why `ProblemData.of` gave None: a required task, or one that it needs, lacks robots or is in a cycle of waits."""
    duration = problem.duration.copy()
    staffed = teams_of(problem, duration)[1]
    carried = np.asarray(Loads.of_problem(problem).could_carry(duration).any(1))
    needed_by = _needed_by(problem)
    for lacking in (~staffed, ~carried):
        for task in (task for task in needed_by if lacking[task]):
            conflict = [_uncarried(problem, task, duration < np.inf) if staffed[task] else _understaffed(problem, task)]
            others = _likewise(problem, task, lacking & staffed & (problem.value == np.inf), "cannot be carried either")
            while (link := needed_by[task]) is not None:
                conflict.append(_describe_link(problem, link[1]))
                task = link[0]
            return (*conflict, *others)
    needed = np.isin(np.arange(len(staffed)), list(needed_by))
    return tuple(_describe_link(problem, at) for at in precedence.cycle(waits_with_shipments(problem), needed))


def _likewise(problem: SchedulingProblem, task: int, blocked: BoolArray, fault: str) -> tuple[str, ...]:
    """A line on the other tasks that have the same fault, if any do. A shipment goes by its pickup."""
    others = blocked.copy()
    for pickup, dropoff, _ in problem.shipments:
        others[pickup] = blocked[[pickup, dropoff]].any() and task not in (pickup, dropoff)
        others[dropoff] = False
    others[task] = False
    names = [problem.task_names.describe(other) for other in np.flatnonzero(others)]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    return (f"{listed} {fault}",) if names else ()


def _needed_by(problem: SchedulingProblem) -> dict[int, tuple[int, int] | None]:
    """The required tasks, and then each that they need with the task that needs it and the wait or shipment between."""
    waits = waits_with_shipments(problem)
    needs: dict[int, list[tuple[int, int]]] = {}
    for at, (task, after) in enumerate(zip(waits.task.tolist(), waits.after.tolist())):
        needs.setdefault(task, []).append((after, at))
        if at >= len(problem.waits):
            needs.setdefault(after, []).append((task, at))
    found: dict[int, tuple[int, int] | None] = dict.fromkeys(np.flatnonzero(problem.value == np.inf).tolist())
    queue = deque(found)
    while queue:
        task = queue.popleft()
        for other, at in needs.get(task, ()):
            if other not in found:
                found[other] = task, at
                queue.append(other)
    return found


def _describe_link(problem: SchedulingProblem, at: int) -> str:
    if at < len(problem.waits):
        return problem.describe_wait(problem.waits[at])
    return problem.describe_shipment(problem.shipments[at - len(problem.waits)])


def _shipment_of(problem: SchedulingProblem, task: int) -> Shipment | None:
    return next((each for each in problem.shipments if task in each[:2]), None)


def _understaffed(problem: SchedulingProblem, task: int) -> str:
    able = problem.duration[task] < np.inf
    if not able.any():
        return f"no robot can do {problem.task_names.describe(task)}"
    for skill, count in problem.needs_of(task).items():
        held = np.count_nonzero(able & problem.holders(skill))
        if held < count:
            having = f"only {held} {'have' if held > 1 else 'has'}" if held else "none has"
            return f"{problem.describe_team(task)}, but of the robots that can do it {having} {skill!r}"
    if able.sum() < problem.robots_needed[task]:
        return f"{problem.describe_team(task)}, but only {able.sum()} can do it"
    return f"{problem.describe_team(task)}, but no team of that size holds them all"


def _uncarried(problem: SchedulingProblem, task: int, able: BoolArray) -> str:
    name, delivered = problem.task_names.describe, problem.cells("delivery")
    if (shipment := _shipment_of(problem, task)) is None:
        robots = able[task]
        load = f"{delivered[task]:.12g} to {name(task)}"
    else:
        pickup, dropoff, amount = shipment
        robots = able[pickup] & able[dropoff]
        if not robots.any():
            return f"{problem.describe_shipment(shipment)}, but no robot can do both"
        load = f"{amount + delivered[dropoff]:.12g} from {name(pickup)} to {name(dropoff)}"
        if delivered[pickup] > amount + delivered[dropoff]:
            load = f"{delivered[pickup]:.12g} to {name(pickup)}"
    whose = "" if robots.all() else " of those that can do it"
    largest = problem.numbers("payload")[robots].max()
    return f"no robot can carry the load of {load}: the largest payload{whose} is {largest:.12g}"


def lacks_of_equipment(problem: SchedulingProblem) -> dict[int, str]:
    """The optional tasks for which no payload or battery is enough, each with a sentence that says so."""
    duration = problem.duration.copy()
    staffed = teams_of(problem, duration)[1]
    loads = Loads.of_problem(problem)
    uncarried = ~loads.could_carry(duration).any(1) & ~loads.with_both_ends(~staffed)
    lacks = {task: _uncarried(problem, task, duration < np.inf) for task in np.flatnonzero(uncarried).tolist()}
    if problem.batteries and (data := ProblemData.of(problem)) is not None:
        reach = reach_of(data, Deadline())
        lacks |= {task: describe_reach(problem, data, reach, task)[0] for task in np.flatnonzero(reach.beyond).tolist()}
    return lacks


def out_of_reach(problem: SchedulingProblem, data: ProblemData, deadline: Deadline) -> tuple[str, ...]:
    """A conflict, if a required task is beyond the batteries' reach. Otherwise empty."""
    if not data.batteries.apply:
        return ()
    reach = reach_of(data, deadline)
    beyond = reach.beyond & data.required
    for task in np.flatnonzero(beyond).tolist():
        others = _likewise(problem, task, beyond, "cannot be done on one charge either")
        return (*describe_reach(problem, data, reach, task), *others)
    return ()


def describe_reach(problem: SchedulingProblem, data: ProblemData, reach: ChargeReach, task: int) -> tuple[str, ...]:
    """Of a task that is beyond it, by the robot that comes closest."""
    shipment = _shipment_of(problem, task)
    ends = [task] if shipment is None else list(shipment[:2])
    spare = np.where(data.duration[ends] < np.inf, reach.spare[ends], np.inf)
    lacking = np.flatnonzero(spare.min(0) < 0)
    robot = int(lacking[spare.min(0)[lacking].argmax()])
    task = ends[spare[:, robot].argmin()]
    name = problem.task_names.describe
    what = f"{'reach' if problem.travels else 'do'} {name(task)}"
    is_alone = data.visit_count[task] == 1
    if shipment is not None and task == shipment.pickup and is_alone and not data.batteries.of["charges"][robot]:
        what = f"take the load from {name(task)} to {name(shipment.dropoff)}"
    if data.travel.reaches[len(data.site) + robot]:
        what += " and get back"
    needed = reach.needed[task, robot]
    has = round(needed + reach.spare[task, robot], 6)
    over = " over its reserve" * bool(problem.cells("battery")[robot].reserve)
    first = f"{problem.robot_names.describe(robot)} cannot {what} on one charge"
    conflict = [f"{first}: that takes {needed:.6g}, and it has {has:.6g}{over}", describe_battery(problem, robot)]
    if len(lacking) > 1:
        conflict.append(
            "one other robot lacks the charge too"
            if len(lacking) == 2
            else f"{len(lacking) - 1} other robots lack the charge too"
        )
    if problem.is_for_a_team[task] or problem.needs_of(task):
        conflict.append(problem.describe_team(task))
    if shipment is not None:
        conflict.append(problem.describe_shipment(shipment))
    return tuple(conflict)
