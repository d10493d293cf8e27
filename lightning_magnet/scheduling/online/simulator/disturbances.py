"""What a simulated day draws: how long legs and tasks really take, and when robots fail."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.planning.registry import family_of
from lightning_magnet.scheduling.problem import SchedulingProblem

_MOST_OVERRUN = 100.0
_MOST_NOISE = 2.0
_LONG_OVERRUN = 4.0  # times the duration
_DISTURBANCES = 1  # sets their random numbers apart from those of a generated day


class Disturbances(NamedTuple):
    """Those that `simulate` takes."""

    overrun: float = 0.0
    failure_rate: float = 0.0
    lost: Mapping[str | int, float | str] = {}
    noise: float = 0.0
    long_overruns: float = 0.0

    @classmethod
    def checked(
        cls,
        overrun: float,
        failure_rate: float,
        lost: Mapping[str | int, float | str] | None,
        noise: float = 0.0,
        long_overruns: float = 0.0,
    ) -> "Disturbances":
        if not isinstance(lost or {}, Mapping):
            raise InputError('lost must give the time at which each robot fails, as in {"Rover": 40}.')
        return cls(
            overrun=as_number("overrun", overrun, most=_MOST_OVERRUN),
            failure_rate=as_number("failure_rate", failure_rate),
            lost=dict(lost or {}),
            noise=as_number("noise", noise, most=_MOST_NOISE),
            long_overruns=as_number("long_overruns", long_overruns, most=1),
        )

    def leg_stretches(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> FloatArray:
        """True times over stated ones."""
        return np.exp(self.noise * rng.standard_normal(size))

    def work_stretches(self, rngs: list[np.random.Generator], size: int | tuple[int, ...]) -> FloatArray:
        """Likewise. Each of three causes has its own generator, so that a draw does not depend on how many follow."""
        overruns = 1 + rngs[0].exponential(self.overrun, size)
        long = np.where(rngs[1].random(size) < self.long_overruns, _LONG_OVERRUN, 1.0)
        return np.asarray(overruns * long * self.leg_stretches(rngs[2], size))

    def losses(self, problem: SchedulingProblem, rng: np.random.Generator) -> dict[int, float]:
        """When each robot that fails does so."""
        lifetimes = rng.exponential(size=problem.shape[1])
        rate = self.failure_rate
        losses = dict(enumerate((problem.available + lifetimes / rate).tolist())) if rate else {}
        for name, time in self.lost.items():
            with located("lost"):
                robot = problem.robot_names.index(name)
                if isinstance(time, str):
                    time = family_of(problem).formats.presentation.read_now(problem, time)
                losses[robot] = min(as_number(f"the time of {name!r}", time), losses.get(robot, math.inf))
        return losses


def generators(seed: int, count: int) -> list[np.random.Generator]:
    return [np.random.default_rng([seed, _DISTURBANCES, stream]) for stream in range(count)]
