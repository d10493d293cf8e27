"""Further kinds of problem, named in a config as `kinds:waves:108x6`. Most are `arrivals` with one thing changed."""

from dataclasses import replace

import numpy as np

import lightning_magnet as lm
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.generator import Shape
from lightning_magnet.scheduling.arguments import RobotTime, TaskTime, TaskValue
from lightning_magnet.scheduling.arrivals import DAY, usual_day

Rng = np.random.Generator


def with_values(day: lm.SchedulingProblem, values: FloatArray) -> lm.SchedulingProblem:
    return replace(day, values=[TaskValue(*entry) for entry in enumerate(values.tolist())])


def with_times(day: lm.SchedulingProblem, release: FloatArray, deadline: FloatArray) -> lm.SchedulingProblem:
    releases, deadlines = ([TaskTime(*entry) for entry in enumerate(times.tolist())] for times in (release, deadline))
    return replace(day, releases=releases, deadlines=deadlines)


def uneven_values(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    return with_values(usual_day(shape, rng), rng.lognormal(0, 2.5, shape[0]))


def two_values(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """One task in five is worth a hundred of the others."""
    return with_values(usual_day(shape, rng), np.where(rng.random(shape[0]) < 0.2, 100.0, 1.0))


def patient_burst(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """All tasks come within 10 minutes, and can wait for 40 to 80."""
    day = usual_day(shape, rng)
    release = day.release * 10 / DAY
    return with_times(day, release, release + rng.uniform(40, 80, len(release)))


def burst_in_a_shift(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """All tasks come within 5 minutes and have no deadlines, but the shifts end after 45."""
    day = with_values(usual_day(shape, rng), rng.lognormal(0, 1.5, shape[0]))
    day = with_times(day, day.release * 5 / DAY, day.deadline)
    return replace(day, deadlines=(), shift_ends=[RobotTime(robot, 45.0) for robot in range(shape[1])])


def waves(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """Tasks are held back until the next half hour, and have half an hour."""
    day = usual_day(shape, rng)
    release = 30 * np.ceil(day.release / 30)
    return with_times(day, release, release + 30)


def tight_windows(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    day = usual_day(shape, rng)
    return with_times(day, day.release, day.release + day.duration[:, 0] + rng.uniform(3, 8, shape[0]))


def durations_by_robot(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    day = usual_day(shape, rng)
    return replace(day, duration=day.duration * 3 ** rng.uniform(-0.5, 1, shape))


def teams(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """A quarter of the tasks need two robots."""
    day = usual_day(shape, rng)
    return replace(day, team_size=np.where(rng.random(shape[0]) < 0.25, 2, 1).tolist())


def shared_places(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    return replace(usual_day(shape, rng), safety_radius=0.08)


def no_travel(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """Tasks are longer by the usual way there."""
    day = usual_day(shape, rng)
    return replace(day, duration=1.4 * day.duration, speed=None, home=None, objective=None)


def aisles(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """Robots keep to a grid, in a hall that is nine times as long as it is wide."""
    day = usual_day(shape, rng)
    points = day.points[:, :2] * [1.8, 0.2]
    return replace(day, distance=np.abs(points[:, None] - points).sum(2), location=None, home=None)


def rush_hours(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """Twice in the day, tasks come at four times the rate of its quietest hours."""
    day = usual_day(shape, rng)
    release = day.release + 0.6 * DAY / (4 * np.pi) * np.sin(4 * np.pi * day.release / DAY)
    return with_times(day, release, day.deadline + release - day.release)


def crews(shape: Shape, rng: Rng) -> lm.SchedulingProblem:
    """Teams of one or two, waits, and travel on a grid of aisles. Each task can be done by four of the robots."""
    tasks, robots = shape
    able = rng.permuted(np.tile(np.arange(robots) < 4, (tasks, 1)), axis=1)
    points = rng.integers(0, 20, (tasks, 2))
    return lm.SchedulingProblem(
        duration=np.where(able, rng.integers(5, 30, (tasks, 1)) + rng.integers(0, 6, (tasks, robots)), np.inf),
        waits=[
            {"task": task, "after": int(rng.integers(task)), "delay": int(rng.integers(10))}
            for task in range(1, tasks)
            if rng.random() < 0.3
        ],
        speed=1,
        distance=np.abs(points[:, None] - points).sum(2),
        team_size=1 + (rng.random(tasks) < 0.3),
    )
