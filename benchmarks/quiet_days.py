"""Kinds of day at about half the usual load. Most are `arrivals:108x6` with one thing changed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import lightning_magnet as lm
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.arguments import RobotTime, TaskTime, TaskValue
from lightning_magnet.scheduling.arrivals import DAY, usual_day, varied_day

Rng = np.random.Generator
SHAPE = (108, 6)


def with_values(day: lm.SchedulingProblem, values: FloatArray) -> lm.SchedulingProblem:
    return replace(day, values=[TaskValue(*entry) for entry in enumerate(values.tolist())])


def with_times(day: lm.SchedulingProblem, release: FloatArray, deadline: FloatArray) -> lm.SchedulingProblem:
    releases, deadlines = ([TaskTime(*entry) for entry in enumerate(times.tolist())] for times in (release, deadline))
    return replace(day, releases=releases, deadlines=deadlines)


def uneven_values(rng: Rng) -> lm.SchedulingProblem:
    return with_values(usual_day(SHAPE, rng), rng.lognormal(0, 2.5, SHAPE[0]))


def two_values(rng: Rng) -> lm.SchedulingProblem:
    """One task in five is worth a hundred of the others."""
    return with_values(usual_day(SHAPE, rng), np.where(rng.random(SHAPE[0]) < 0.2, 100.0, 1.0))


def patient_burst(rng: Rng) -> lm.SchedulingProblem:
    """All tasks come within 10 minutes, and can wait for 40 to 80."""
    day = usual_day((54, 6), rng)
    release = day.release * 10 / DAY
    return with_times(day, release, release + rng.uniform(40, 80, len(release)))


def burst_in_a_shift(rng: Rng) -> lm.SchedulingProblem:
    """All tasks come within 5 minutes and have no deadlines, but the shifts end after 45."""
    day = with_values(usual_day((40, 6), rng), rng.lognormal(0, 1.5, 40))
    day = with_times(day, day.release * 5 / DAY, day.deadline)
    return replace(day, deadlines=(), shift_ends=[RobotTime(robot, 45.0) for robot in range(6)])


def waves(rng: Rng) -> lm.SchedulingProblem:
    """Tasks are held back until the next half hour, and have half an hour."""
    day = usual_day(SHAPE, rng)
    release = 30 * np.ceil(day.release / 30)
    return with_times(day, release, release + 30)


def tight_windows(rng: Rng) -> lm.SchedulingProblem:
    day = usual_day(SHAPE, rng)
    return with_times(day, day.release, day.release + day.duration[:, 0] + rng.uniform(3, 8, SHAPE[0]))


def durations_by_robot(rng: Rng) -> lm.SchedulingProblem:
    day = usual_day(SHAPE, rng)
    return replace(day, duration=day.duration * 3 ** rng.uniform(-0.5, 1, SHAPE))


def teams(rng: Rng) -> lm.SchedulingProblem:
    """A quarter of the tasks need two robots."""
    day = usual_day((86, 6), rng)
    return replace(day, team_size=np.where(rng.random(86) < 0.25, 2, 1).tolist())


def shared_places(rng: Rng) -> lm.SchedulingProblem:
    return replace(usual_day(SHAPE, rng), safety_radius=0.08)


def no_travel(rng: Rng) -> lm.SchedulingProblem:
    """Tasks are longer by the usual way there."""
    day = usual_day(SHAPE, rng)
    return replace(day, duration=1.4 * day.duration, speed=None, home=None, objective=None)


KINDS: dict[str, Callable[[Rng], lm.SchedulingProblem]] = {
    "arrivals": partial(usual_day, SHAPE),
    "varied-arrivals": partial(varied_day, SHAPE),
    "three-robots": partial(usual_day, (54, 3)),
    "uneven-values": uneven_values,
    "two-values": two_values,
    "patient-burst": patient_burst,
    "burst-in-a-shift": burst_in_a_shift,
    "waves": waves,
    "tight-windows": tight_windows,
    "durations-by-robot": durations_by_robot,
    "teams": teams,
    "shared-places": shared_places,
    "no-travel": no_travel,
}
