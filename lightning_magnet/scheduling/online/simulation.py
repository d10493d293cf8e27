"""Simulating a day."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from lightning_magnet.core import clock, limits
from lightning_magnet.core.arrays import as_count
from lightning_magnet.core.errors import InputError
from lightning_magnet.planning.registry import family_for, family_of
from lightning_magnet.scheduling.features import GIVEN_COSTS, features
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.policies.methods import Method, method_name
from lightning_magnet.scheduling.online.simulator.day import SimulatedWorld
from lightning_magnet.scheduling.online.simulator.disturbances import Disturbances
from lightning_magnet.scheduling.online.simulator.judging import Simulation, judged
from lightning_magnet.scheduling.online.simulator.records import robot_of, site_of
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

FleetT = TypeVar("FleetT", bound=Fleet)


def simulate(
    problem: SchedulingProblem | str,
    method: Method = "auto",
    seed: int = 0,
    *,
    noise: float = 0.0,
    long_overruns: float = 0.0,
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
        noise: The standard deviation of the logarithm of each leg's and each task's true time over its stated one.
        long_overruns: The share of the tasks that take four times as long.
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
    disturbances = Disturbances.checked(overrun, failure_rate, lost, noise, long_overruns)
    fleet = fleet_for(Fleet, problem, method, seed, model=model, device=device, samples=samples, time_limit=time_limit)
    world = SimulatedWorld(problem, fleet, disturbances, seed)
    began = clock.wall()
    log = world.play()
    return judged(problem, log, method_name(method), clock.wall() - began, do_what_fits)


def require_playable(problem: SchedulingProblem) -> None:
    missing = [str(feature) for feature in features(problem) if feature in GIVEN_COSTS]
    for task, load in problem.deliveries:
        if load:
            missing.append(f"deliveries from home, such as {problem.task_names.describe(task)}")
            break
    if missing:
        raise InputError(
            f"a live fleet, and so a simulated day, does not support {' or '.join(missing)}. Use solve and replan."
        )


def fleet_for(kind: type[FleetT], problem: SchedulingProblem, method: Method, seed: int, **settings: Any) -> FleetT:
    """The problem's robots and site, and none of its tasks."""
    require_playable(problem)
    robots = [robot_of(problem, robot) for robot in range(problem.shape[1])]
    return kind(robots, method, seed, remember=int(limits.MAGNITUDE), **site_of(problem), **settings)


def day_of(problem: SchedulingProblem | str, seed: int) -> SchedulingProblem:
    if isinstance(problem, str):
        from lightning_magnet.datasets.recipes import Recipe

        if problem.lower().endswith((".json", ".csv", ".xlsx")):
            raise InputError(f"{problem!r} is a file. Read it with lm.read, and simulate that.")
        return cast(SchedulingProblem, Recipe.parse(family_for(SchedulingProblem), problem).draw(seed))
    if not isinstance(problem, SchedulingProblem):
        raise InputError(f"{family_of(problem).name} problems have no times, and cannot be simulated.")
    return problem
