"""Simulating a day, and judging what came of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.solver import Outcome
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_for, family_of
from lightning_magnet.planning.result import Result
from lightning_magnet.scheduling.features import FLEET, GIVEN_COSTS, features
from lightning_magnet.scheduling.fields import Feature
from lightning_magnet.scheduling.history import DayRecord
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.policies.methods import AUTO, Method, method_name
from lightning_magnet.scheduling.online.simulator.day import Log, SimulatedWorld, robot_of
from lightning_magnet.scheduling.plan import Schedule, legs
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional
from lightning_magnet.scheduling.subset import subset
from lightning_magnet.scheduling.terms import totals

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

FleetT = TypeVar("FleetT", bound=Fleet)

_MOST_OVERRUN = 100.0
_MOST_NAMED = 10
_DISTURBANCES = 1  # sets their random numbers apart from those of a generated day


@dataclass(frozen=True, kw_only=True)
class Simulation(Result[SchedulingProblem, Schedule]):
    """A simulated day. It is a `Result`, whose plan is what the robots did and whose `problem` is the day as it went.

    If a required task was not done in time, the day is no plan of the problem. The status is then "unknown", the
    `notes` name the tasks, and only the figures below are there.

    Attributes:
        tasks_done: How many were finished.
        value_done: What the optional ones among them are worth.
        lateness: Summed over soft deadlines, and over the deadlines that a disturbance broke.
        travel: The robots' time on the legs between the tasks that they did.
        change_count: How often a planned task was moved, reordered or left out by the next plan.
        decision_seconds: The time of each decision for which the policy was asked.
        history: The robots' trips as they went, their failures, and the cause of each drop.
    """

    tasks_done: int = 0
    value_done: float = 0.0
    lateness: float = 0.0
    travel: float = 0.0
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
            "lateness": self.lateness,
            "travel": self.travel,
            "changes": self.change_count,
            "decisions": len(self.decision_seconds),
            "ms_per_decision": 1000 * float(np.mean(seconds)),
            "ms_per_decision_p99": 1000 * float(np.percentile(seconds, 99)),
        }


def simulate(
    problem: SchedulingProblem | str,
    method: Method = "auto",
    seed: int = 0,
    *,
    overrun: float = 0.0,
    failure_rate: float = 0.0,
    lost: Mapping[str | int, float | str] | None = None,
    do_what_fits: bool = False,
    model: "ModelSource | None" = None,
    device: str | None = None,
    samples: int = 1,
    time_limit: float | None = None,
) -> Simulation:
    """Play a scheduling problem through time, with a `Fleet` that learns of each task only at its release.

    Args:
        problem: A scheduling problem, or a kind to generate from the seed, such as "arrivals" or "arrivals:108x6".
        method: As for `Fleet`, like `model`, `device`, `samples` and `time_limit`.
        seed: Without a time limit, the same seed gives the same day. Every method meets the same disturbances.
        overrun: The mean share by which a task outlasts its duration. Each draws its own, exponentially.
        failure_rate: How often a robot fails for good, per unit of time.
        lost: The time at which each of these robots fails, as in `{"Rover": 40}` or `{"Rover": "09:30"}`.
        do_what_fits: Judge the day as if every task were optional, so that it is a plan whatever was not done.

    Returns:
        The whole day's plan, which has been checked, and its figures.

    Raises:
        InputError: If a setting is wrong, or the method does not support the problem or makes an infeasible plan.

    Example:
        >>> day = lm.simulate("arrivals:40x3", overrun=0.1)
        >>> lm.check(day.problem, day).feasible
        True
    """
    seed = as_count("seed", seed)
    problem = day_of(problem, seed)
    disturbances = Disturbances.checked(overrun, failure_rate, lost)
    fleet = fleet_for(Fleet, problem, method, seed, model=model, device=device, samples=samples, time_limit=time_limit)
    world = disturbances.world(problem, fleet, seed)
    began = clock.wall()
    log = world.play()
    return judged(problem, log, method_name(method), clock.wall() - began, do_what_fits)


class Disturbances(NamedTuple):
    """Those that `simulate` takes."""

    overrun: float
    failure_rate: float
    lost: Mapping[str | int, float | str]

    @classmethod
    def checked(
        cls, overrun: float, failure_rate: float, lost: Mapping[str | int, float | str] | None
    ) -> "Disturbances":
        if not isinstance(lost or {}, Mapping):
            raise InputError('lost must give the time at which each robot fails, as in {"Rover": 40}.')
        overrun = as_number("overrun", overrun, most=_MOST_OVERRUN)
        return cls(overrun, as_number("failure_rate", failure_rate), dict(lost or {}))

    def world(self, problem: SchedulingProblem, fleet: Fleet, seed: int) -> SimulatedWorld:
        rng = np.random.default_rng([seed, _DISTURBANCES, 0])
        losses = _losses(problem, self.failure_rate, self.lost, rng)
        return SimulatedWorld(problem, fleet, self.overrun, losses, rng)


def require_playable(problem: SchedulingProblem) -> None:
    used = {*features(problem), *[Feature.ANY_TEAMS] * bool(problem.takes_any_team.any())}
    if missing := sorted(used & (FLEET | GIVEN_COSTS)):
        raise InputError(
            f"a live fleet, and so a simulated day, does not support {' or '.join(missing)}. Use solve and replan."
        )


def fleet_for(kind: type[FleetT], problem: SchedulingProblem, method: Method, seed: int, **settings: Any) -> FleetT:
    """The problem's robots and site, and none of its tasks."""
    require_playable(problem)
    return kind(
        [robot_of(problem, robot) for robot in range(problem.shape[1])],
        method,
        seed,
        objective=problem.objective,
        distance=problem.distance,
        return_home=problem.return_home,
        time_unit=problem.time_unit,
        time_origin=problem.time_origin,
        remember=max(problem.shape),
        **settings,
    )


def judged(problem: SchedulingProblem, log: Log, method: str, seconds: float, do_what_fits: bool = False) -> Simulation:
    day = _judged(all_optional(problem) if do_what_fits else problem, log, method, seconds)
    values = problem.value[np.unique(log.plan.task)]
    return replace(day, value_done=float(values[values < np.inf].sum()))


def day_of(problem: SchedulingProblem | str, seed: int) -> SchedulingProblem:
    if isinstance(problem, str):
        from lightning_magnet.datasets.recipes import Recipe

        if problem.lower().endswith((".json", ".csv", ".xlsx")):
            raise InputError(f"{problem!r} is a file. Read it with lm.read, and simulate that.")
        return cast(SchedulingProblem, Recipe.parse(family_for(SchedulingProblem), problem).draw(seed))
    if not isinstance(problem, SchedulingProblem):
        raise InputError(f"{family_of(problem).name} problems have no times, and cannot be simulated.")
    return problem


def _losses(
    problem: SchedulingProblem, rate: float, lost: Mapping[str | int, float | str], rng: np.random.Generator
) -> dict[int, float]:
    """When each robot that fails does so."""
    lifetimes = rng.exponential(size=problem.shape[1])
    losses = dict(enumerate((problem.available + lifetimes / rate).tolist())) if rate else {}
    for name, time in lost.items():
        with located("lost"):
            robot = problem.robot_names.index(name)
            if isinstance(time, str):
                time = family_of(problem).formats.presentation.read_now(problem, time)
            losses[robot] = min(as_number(f"the time of {name!r}", time), losses.get(robot, math.inf))
    return losses


def _judged(problem: SchedulingProblem, log: Log, method: str, seconds: float) -> Simulation:
    plan = log.plan
    finish = np.full(problem.shape[0], np.inf)
    finish[plan.task] = plan.finish
    done = finish < np.inf
    # In a day that went as foreseen nothing is excused, so that the checker would catch a fault of ours.
    disturbed = bool(log.history.failures or (log.stretch != 1).any())
    late = disturbed & done & (finish > problem.deadline + problem.tolerance / 2)
    notes = [
        f"{problem.robot_names.describe(failure.robot)} failed at {problem.describe_time(failure.time)}"
        for failure in log.history.failures
    ]
    day = problem
    if disturbed:
        day, excuses = _as_it_went(problem, log, np.flatnonzero(late).tolist())
        notes += excuses
    missed = np.flatnonzero((problem.value == np.inf) & (late | ~done))
    if len(missed):
        notes.insert(0, f"required, but not done in time: {_listed(problem, missed.tolist())}")
    outcome = Outcome(None if len(missed) else plan, solver=AUTO if method == "auto" else "", notes=tuple(notes))
    terms = totals(day, plan)
    family = cast("Family[SchedulingProblem, Schedule]", family_of(day))
    result = cast(Simulation, Simulation.checked(family, day, outcome, method, seconds))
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


def _as_it_went(problem: SchedulingProblem, log: Log, late: list[int]) -> tuple[SchedulingProblem, list[str]]:
    """The problem with the true durations, the broken deadlines made soft and the broken shifts longer, and notes."""
    plan = log.plan
    trips = legs(problem, plan)
    ends = np.zeros(problem.shape[1])
    np.maximum.at(ends, trips.robot, trips.arrive)
    overtime = np.flatnonzero(ends > problem.shift_end + problem.tolerance / 2).tolist()
    stretch = np.where(np.isin(np.arange(problem.shape[0]), plan.task), log.stretch, 1.0)
    is_late = np.isin(np.arange(problem.shape[0]), late)
    day = subset(
        problem,
        duration=problem.duration * stretch[:, None],
        deadline=np.where(is_late, np.inf, problem.deadline),
        soft_deadline=np.minimum(problem.soft_deadline, np.where(is_late, problem.deadline, np.inf)),
        shift_end=np.where(np.isin(np.arange(len(ends)), overtime), ends, problem.shift_end),
    )
    notes = [f"held up past their deadlines, which count as soft ones: {_listed(problem, late)}"] if late else []
    notes += [
        f"{problem.describe_shift(at)}, but was held up until {problem.describe_time(ends[at])}" for at in overtime
    ]
    return day, notes


def _listed(problem: SchedulingProblem, tasks: list[int]) -> str:
    names = ", ".join(map(problem.task_names.describe, tasks[:_MOST_NAMED]))
    return names + (f" and {len(tasks) - _MOST_NAMED:,} more" if len(tasks) > _MOST_NAMED else "")
