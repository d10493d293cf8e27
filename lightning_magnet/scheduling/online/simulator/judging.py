"""A day as it went, as a checked result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.solver import Outcome
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result
from lightning_magnet.scheduling.energy import charges
from lightning_magnet.scheduling.history import DayRecord, Ending
from lightning_magnet.scheduling.online.policies.methods import AUTO
from lightning_magnet.scheduling.online.simulator.day import Log
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem, all_optional
from lightning_magnet.scheduling.subset import subset
from lightning_magnet.scheduling.terms import totals

_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Simulation(Result[SchedulingProblem, Schedule]):
    """A simulated day. It is a `Result`, whose plan is what the robots did and whose `problem` is the day as it went.

    If a required task was not done in time, or a robot ran flat, the day is no plan of the problem. The status is
    then "unknown", the `notes` say why, and only the figures below are there.

    Attributes:
        tasks_done: How many were finished.
        value_done: What the optional ones among them are worth.
        not_on_time: The tasks that were not done, or that finished after a deadline or a soft one. A shipment is
            listed once, by its drop-off.
        lateness: Summed over soft deadlines, and over the deadlines that a disturbance broke.
        travel: The robots' time on the legs between the tasks that they did.
        lowest_charge: The least that any battery held, or None if there are none.
        change_count: How often a planned task was moved, reordered or left out by the next plan.
        decision_seconds: The time of each decision for which the policy was asked.
        history: The robots' trips as they went, their failures, and the cause of each drop.
    """

    tasks_done: int = 0
    value_done: float = 0.0
    not_on_time: tuple[str | int, ...] = field(default=(), repr=False)
    lateness: float = 0.0
    travel: float = 0.0
    lowest_charge: float | None = None
    change_count: int = 0
    decision_seconds: tuple[float, ...] = field(default=(), repr=False)
    history: DayRecord = field(default=DayRecord((), (), {}), repr=False, compare=False)

    @property
    def figures(self) -> Mapping[str, float]:
        """Those figures by name, with the mean and the 99th percentile of the time per decision."""
        seconds = self.decision_seconds or (0.0,)
        return {
            "tasks_done": self.tasks_done,
            "value_done": self.value_done,
            "not_on_time": len(self.not_on_time),
            "lateness": self.lateness,
            "travel": self.travel,
            **({} if self.lowest_charge is None else {"lowest_charge": self.lowest_charge}),
            "changes": self.change_count,
            "decisions": len(self.decision_seconds),
            "ms_per_decision": 1000 * float(np.mean(seconds)),
            "ms_per_decision_p99": 1000 * float(np.percentile(seconds, 99)),
        }


def judged(problem: SchedulingProblem, log: Log, method: str, seconds: float, do_what_fits: bool = False) -> Simulation:
    finish = np.full(problem.shape[0], np.inf)
    finish[log.plan.task] = log.plan.finish
    is_missed = finish > np.minimum(problem.deadline, problem.soft_deadline) + problem.tolerance / 2
    is_missed |= finish == np.inf
    for pickup, dropoff, _ in problem.shipments:
        is_missed[pickup], is_missed[dropoff] = False, is_missed[pickup] or is_missed[dropoff]
    log = _without_half_shipments(problem, log, finish)
    day = _judged(all_optional(problem) if do_what_fits else problem, log, method, seconds)
    values = problem.value[np.unique(log.plan.task)]
    return replace(
        day,
        value_done=float(values[values < np.inf].sum()),
        not_on_time=tuple(problem.task_names[task] for task in np.flatnonzero(is_missed)),
        lowest_charge=min(log.lowest_charges.values(), default=None),
    )


def _without_half_shipments(problem: SchedulingProblem, log: Log, finish: FloatArray) -> Log:
    """A load that was never delivered was fetched in vain, and its pickup is no part of the plan."""
    in_vain = [pickup for pickup, dropoff, _ in problem.shipments if finish[pickup] < np.inf == finish[dropoff]]
    if not in_vain:
        return log
    trips = tuple(
        tuple(
            replace(trip, ending=Ending.RECALLED) if trip.task in in_vain and trip.ending is Ending.DONE else trip
            for trip in own
        )
        for own in log.history.trips
    )
    drops = {pickup: log.history.drops[int(problem.partner[pickup])] for pickup in in_vain} | dict(log.history.drops)
    history = replace(log.history, trips=trips, drops=drops)
    plan = replace(log.plan.select(~np.isin(log.plan.task, in_vain)), history=history)
    return log._replace(history=history, plan=plan)


def _judged(problem: SchedulingProblem, log: Log, method: str, seconds: float) -> Simulation:
    plan = log.plan
    finish = np.full(problem.shape[0], np.inf)
    finish[plan.task] = plan.finish
    done = finish < np.inf
    # In a day that went as foreseen nothing is excused, so that the checker would catch a fault of ours. But a load
    # that a stop held up is still delivered.
    disturbed = bool(log.history.failures or (log.stretch != 1).any() or not log.has_exact_legs)
    late = (disturbed | (problem.partner >= 0)) & done & (finish > problem.deadline + problem.tolerance / 2)
    notes = [
        f"{problem.robot_names.describe(failure.robot)} failed at {problem.describe_time(failure.time)}"
        for failure in log.history.failures
    ]
    day = problem
    if disturbed or problem.shipments:
        day, excuses = _as_it_went(problem, log, late)
        notes += excuses
    faults = []
    if len(missed := np.flatnonzero((problem.value == np.inf) & (late | ~done))):
        faults.append(f"required, but not done in time: {_listed(problem, missed.tolist())}")
    for robot, lowest in log.lowest_charges.items():
        if lowest < -TOLERANCE * problem.cells("battery")[robot].capacity:
            faults.append(f"{problem.robot_names.describe(robot)} ran flat")
    if disturbed and not faults:
        day, excuses = _with_reserves_kept(day, log)
        notes += excuses
    outcome = Outcome(None if faults else plan, solver=AUTO if method == "auto" else "", notes=(*faults, *notes))
    terms = totals(day, plan)
    family = cast("Family[SchedulingProblem, Schedule]", family_of(day))
    result = cast(Simulation, Simulation.checked(family, day, outcome, method, seconds))
    if not log.has_exact_legs:  # the checker sees each leg at its robot's quickest pace
        trips = [trip for own in log.history.trips for trip in own if trip.ending is Ending.DONE or trip.task is None]
        ends = [trip.end for trip in trips if trip.ending is Ending.DONE]
        travel = float(sum(trip.arrive - trip.leave for trip in trips))
        terms = terms._replace(travel=travel, makespan=max([terms.makespan, *ends]))
        if result.plan is not None:
            true_terms = {name: getattr(terms, name) for name in result.terms}
            result = replace(result, objective=terms.dot(day.objective), terms=true_terms)
    return replace(
        result,
        notes=result.notes if problem.soft_deadlines else outcome.notes,  # no advice on soft deadlines of our making
        tasks_done=int(done.sum()),
        lateness=terms.lateness,
        travel=terms.travel,
        change_count=log.changes,
        decision_seconds=tuple(log.seconds),
        history=log.history,
    )


def _as_it_went(problem: SchedulingProblem, log: Log, is_late: BoolArray) -> tuple[SchedulingProblem, list[str]]:
    """The problem with the true durations, the broken deadlines made soft and the broken shifts longer, and notes."""
    plan = log.plan
    if not log.has_exact_legs:
        problem = _at_quickest_pace(problem, log)
    trips = legs(problem, plan)
    ends = np.zeros(problem.shape[1])
    np.maximum.at(ends, trips.robot, trips.arrive)
    overtime = np.flatnonzero(ends > problem.shift_end + problem.tolerance / 2).tolist()
    stretch = np.where(np.isin(np.arange(problem.shape[0]), plan.task), log.stretch, 1.0)
    day = subset(
        problem,
        duration=problem.duration * stretch[:, None],
        deadline=np.where(is_late, np.inf, problem.deadline),
        soft_deadline=np.minimum(problem.soft_deadline, np.where(is_late, problem.deadline, np.inf)),
        shift_end=np.where(np.isin(np.arange(len(ends)), overtime), ends, problem.shift_end),
    )
    late = np.flatnonzero(is_late).tolist()
    notes = [f"held up past their deadlines, which count as soft ones: {_listed(problem, late)}"] if late else []
    notes += [
        f"{problem.describe_shift(at)}, but was held up until {problem.describe_time(ends[at])}" for at in overtime
    ]
    return day, notes


def _at_quickest_pace(problem: SchedulingProblem, log: Log) -> SchedulingProblem:
    """A problem has one speed for each robot. This gives it the least at which all its legs fit."""
    if problem.speed is None:
        return problem
    trips = legs(problem, replace(log.plan, history=None))
    has_time = trips.due > trips.leave
    quicker = np.ones(problem.shape[1])
    np.maximum.at(
        quicker, trips.robot[has_time], (trips.time / np.where(has_time, trips.due - trips.leave, 1))[has_time]
    )
    batteries = [each._replace(per_distance=each.per_distance / quicker[each.robot]) for each in problem.batteries]
    return replace(problem, speed=problem.speed * quicker, batteries=tuple(batteries))


def _with_reserves_kept(day: SchedulingProblem, log: Log) -> tuple[SchedulingProblem, list[str]]:
    """The problem in which a reserve that a robot drew on is as low as its charge fell, and notes.

    The plan has a way home that a failed robot never made. Where the battery would not last for that, it is larger.
    """
    trips = legs(day, log.plan)
    lowest = dict(log.lowest_charges)
    for charge in charges(day, trips) if day.batteries else ():
        robot = int(trips.robot[charge.leg])
        lowest[robot] = min(lowest[robot], charge.on_arrival, charge.when_done)
    batteries, notes = [], []
    for battery in day.batteries:
        least, true = battery.reserve - TOLERANCE * battery.capacity / 2, log.lowest_charges[battery.robot]
        if true < least:
            notes.append(f"{day.robot_names.describe(battery.robot)} drew on its reserve, down to {true:.4g}")
        if (low := lowest[battery.robot]) < least:
            more = max(0.0, -low)
            battery = battery._replace(capacity=battery.capacity + more, charge=battery.charge + more)
            battery = battery._replace(reserve=low + more)
        batteries.append(battery)
    return day if tuple(batteries) == day.batteries else replace(day, batteries=tuple(batteries)), notes


def _listed(problem: SchedulingProblem, tasks: list[int]) -> str:
    names = ", ".join(map(problem.task_names.describe, tasks[:_MOST_NAMED]))
    return names + (f" and {len(tasks) - _MOST_NAMED:,} more" if len(tasks) > _MOST_NAMED else "")
