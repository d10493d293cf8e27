"""Generated days on which tasks keep arriving, each with a value and a window in which it must start."""

from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.generator import Shape
from lightning_magnet.scheduling.arguments import TaskTime, TaskValue
from lightning_magnet.scheduling.problem import SchedulingProblem

DAY = 120.0  # the time over which tasks arrive
_SKILLS = "abc"
_USUAL_SKILLS = ("a", "ab", "bc", "ac", "abc", "a")
_UNLIKE_DURATIONS, _SAFETY_RADIUS = 0.7, 0.15  # the shares of diverse days that have them


@dataclass(frozen=True)
class _Site:
    """What stays the same through a day, in the unit square."""

    speed: FloatArray  # (robots,)
    skills: list[str]  # (robots,) a letter for each
    demand: tuple[float, ...] = (0.5, 0.3, 0.2)  # the probability that a task needs each skill
    hot_spots: int = 3
    hot_share: float = 0.6  # of the tasks, which lie around a hot spot
    hot_deviation: float = 0.07
    duration: tuple[float, float] = (1.0, 6.0)
    window: tuple[float, float] = (6.0, 20.0)  # from a task's release to its last start
    value_deviation: float = 0.8  # of its logarithm


def usual_day(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    tasks, robots = shape
    skills = [_USUAL_SKILLS[robot % len(_USUAL_SKILLS)] for robot in range(robots)]
    return _day(tasks, _Site(rng.choice([0.1, 0.15, 0.3], robots), skills), rng)


def varied_day(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Each day draws its own site, from ranges around the usual one."""
    tasks, robots = shape
    return _day(tasks, _varied_site(robots, rng), rng)


def diverse_day(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """A varied day, on which values may also be very uneven, durations differ by robot, or near tasks not overlap."""
    tasks, robots = shape
    site = replace(_varied_site(robots, rng), value_deviation=rng.uniform(0.1, 2.0))
    day = _day(tasks, site, rng)
    if rng.random() < _UNLIKE_DURATIONS:
        of_robots = rng.uniform(0, 0.4) * rng.standard_normal(robots)
        of_pairs = rng.uniform(0, 0.6) * rng.standard_normal(shape)
        day = replace(day, duration=day.duration * np.exp(rng.uniform(0, 0.3) + of_robots + of_pairs))
    if rng.random() < _SAFETY_RADIUS:
        day = replace(day, safety_radius=rng.uniform(0.01, 0.08))
    return day


def _varied_site(robots: int, rng: np.random.Generator) -> _Site:
    def factor(most: float) -> float:
        return float(most ** rng.uniform(-1, 1))

    holds = rng.random((robots, len(_SKILLS))) < rng.uniform(0.4, 0.8)
    holds[np.arange(robots), rng.integers(len(_SKILLS), size=robots)] |= ~holds.any(1)
    holds[rng.integers(robots, size=len(_SKILLS)), np.arange(len(_SKILLS))] |= ~holds.any(0)
    length, patience = factor(1.5), factor(1.7)
    return _Site(
        speed=factor(1.5) * 0.17 * 1.9 ** rng.uniform(-1, 1, robots),
        skills=["".join(skill for skill, held in zip(_SKILLS, row) if held) for row in holds],
        demand=tuple(rng.dirichlet([5, 3, 2])),
        hot_spots=int(rng.integers(1, 6)),
        hot_share=rng.uniform(0.2, 0.9),
        hot_deviation=0.07 * factor(2),
        duration=(length * rng.uniform(0.5, 2), length * 6),
        window=(patience * rng.uniform(3, 9), patience * 20),
        value_deviation=rng.uniform(0.4, 1.2),
    )


def _day(tasks: int, site: _Site, rng: np.random.Generator) -> SchedulingProblem:
    """Given their number, the times of a Poisson process are uniform."""
    release = np.sort(rng.uniform(0, DAY, tasks))
    duration = rng.uniform(*site.duration, tasks)
    deadline = release + rng.uniform(*site.window, tasks) + duration
    value = rng.lognormal(0, site.value_deviation, tasks)
    return SchedulingProblem(
        duration=duration,
        location=_places(tasks, site, rng),
        releases=[TaskTime(*entry) for entry in enumerate(release.tolist())],
        deadlines=[TaskTime(*entry) for entry in enumerate(deadline.tolist())],
        values=[TaskValue(*entry) for entry in enumerate(value.tolist())],
        speed=site.speed,
        home=rng.random((len(site.speed), 2)),
        skills=[list(held) for held in site.skills],
        needs=[{_SKILLS[skill]: 1} for skill in rng.choice(len(_SKILLS), tasks, p=site.demand)],
        objective={"travel": 1},
    )


def _places(tasks: int, site: _Site, rng: np.random.Generator) -> FloatArray:
    centres = rng.random((site.hot_spots, 2))
    around = rng.normal(centres[rng.integers(site.hot_spots, size=tasks)], site.hot_deviation)
    # Reflected at the edges: clipping would put tasks on one spot, where they could not overlap.
    inside = 1 - np.abs(1 - np.abs(around))
    return np.where(rng.random((tasks, 1)) < site.hot_share, inside, rng.random((tasks, 2)))
