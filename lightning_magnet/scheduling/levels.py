"""Each robot's charge and load through its day, with the detours that re-plans have caused."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.scheduling.cargo import carriers, on_board
from lightning_magnet.scheduling.energy import Charge, charges
from lightning_magnet.scheduling.plan import Legs, Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.turn import Doing
from lightning_magnet.scheduling.visits import Visit


class Level(NamedTuple):
    """An amount that moves evenly from each time to the next, and stays as it is before and after them."""

    times: list[float]
    amounts: list[float]
    after: dict[Visit, float]

    def reach(self, time: float, amount: float) -> None:
        self.times.append(max(time, self.times[-1]))
        self.amounts.append(amount)


def charge_levels(problem: SchedulingProblem, plan: Schedule, visits: Sequence[Sequence[Visit]]) -> dict[int, Level]:
    """Of each robot that has a battery."""
    levels = {
        each.robot: Level([float(problem.available[each.robot])], [each.charge], {}) for each in problem.batteries
    }
    lived = [visit for robot in levels for visit in _with_time_astray(problem, plan, robot, visits[robot])]
    for charge in charges(problem, _legs_of(problem, lived)):
        visit = lived[charge.leg]
        _follow(problem, levels[visit.robot], visit, charge)
    return levels


def _with_time_astray(problem: SchedulingProblem, plan: Schedule, robot: int, visits: Sequence[Visit]) -> list[Visit]:
    """A robot may have travelled for all of that time. In a matrix, its way back is a part of its next trip."""
    astray = [] if plan.turn is None else [each for each in plan.turn.detours[robot] if each.doing is Doing.ASTRAY]
    trips = [
        Visit(robot, None, since, until, until, until, unseen=(until - since) * (problem.distance is None))
        for _, since, until, *_ in astray
    ]
    return sorted([*trips, *visits], key=lambda visit: visit.leave) if trips else list(visits)


def _legs_of(problem: SchedulingProblem, visits: Sequence[Visit]) -> Legs:
    robot, target = np.reshape([(each.robot, each.place(problem)) for each in visits], (-1, 2)).astype(np.int64).T
    times = [(each.leave, each.arrive - each.leave + each.unseen, each.start, each.finish) for each in visits]
    leave, time, start, finish = np.reshape(times, (-1, 4)).T
    origin = np.where(np.diff(robot, prepend=-1) > 0, problem.shape[0] + robot, np.roll(target, 1))
    return Legs(robot=robot, origin=origin, target=target, leave=leave, time=time, due=start, stay=finish - start)


def _follow(problem: SchedulingProblem, level: Level, visit: Visit, charge: Charge) -> None:
    level.reach(visit.leave, charge.on_leaving)
    level.reach(visit.arrive, charge.on_arrival)
    level.reach(visit.start, charge.on_arrival)
    if (gained := charge.when_done - charge.on_arrival) > 0:  # it may be full before it leaves
        level.reach(visit.start + gained / problem.cells("battery")[visit.robot].charge_rate, charge.when_done)
    level.reach(visit.finish, charge.when_done)
    level.after[visit] = charge.when_done


def load_levels(problem: SchedulingProblem, plan: Schedule, visits: Sequence[Sequence[Visit]]) -> dict[int, Level]:
    """Of every robot, if there are loads. A load comes on board or leaves it when its task finishes."""
    if not (problem.shipments or problem.deliveries):
        return {}
    carrier = carriers(problem, plan)
    delivery = problem.numbers("delivery")
    at_first = np.zeros(problem.shape[1])
    for task, robot in () if plan.turn is None else plan.turn.undelivered.items():
        at_first[robot] += delivery[task]
        if problem.partner[task] >= 0:
            carrier[problem.partner[task]] = robot
    loads = on_board(problem, plan, carrier)
    first = np.unique(loads.entries.robot, return_index=True)[1]
    entries = list(zip(loads.entries.task.tolist(), loads.entries.robot.tolist()))
    after = dict(zip(entries, (loads.after + at_first[loads.entries.robot]).tolist()))
    at_first[loads.entries.robot[first]] += loads.before[first]
    levels = {}
    for robot, own in enumerate(visits):
        levels[robot] = level = Level([float(problem.available[robot])], [float(at_first[robot])], {})
        for visit in own:
            if visit.task is not None and not visit.broken_off:
                level.reach(visit.finish, level.amounts[-1])
                level.reach(visit.finish, round(after[visit.task, robot], 9) + 0.0)
            level.after[visit] = level.amounts[-1]
    return levels
