"""Running a local search on each thread, and keeping the best schedule."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData


class LocalSearch(Protocol):
    """A sequence of moves from one schedule to the next, which remembers its best."""

    @property
    def work(self) -> int:
        """Done so far, in a measure of its own that does not depend on the machine."""

    def advance(self, progress: float, bound: float) -> None:
        """Move for a few milliseconds, or until the bound is met. `progress` runs from 0 to 1."""

    @property
    def found(self) -> tuple[float, float]:
        """The dropped value and the objective of its best feasible schedule. The objective is infinite without one."""

    def best(self) -> Solution: ...


@dataclass(frozen=True)
class Stage:
    """One spell of search. It ends at the deadline, after so much work on each thread, or at the target."""

    deadline: Deadline
    work: int | None
    seeds: list[int]  # one for each thread
    target: tuple[float, float]  # a dropped value and an objective that cannot be beaten


def improve(data: ProblemData, begin: Callable[[], LocalSearch], stage: Stage) -> Solution:
    """The best schedule of the searches."""
    closed = threading.Event()
    deadline = stage.deadline

    def search(seed: int) -> Solution:
        seed_kernels(seed % 2**32)
        searcher = begin()
        while not (closed.is_set() or deadline.passed):
            progress = searcher.work / stage.work if stage.work else 0.0
            if progress >= 1:
                break
            searcher.advance(max(progress, deadline.elapsed / deadline.seconds), stage.target[1])
            dropped_value, objective = searcher.found
            if objective < np.inf:
                deadline.monitor.found(float(data.scale.to_time(objective)), dropped_value)
                if dropped_value <= stage.target[0] and objective <= stage.target[1]:
                    closed.set()
        return searcher.best()

    if len(stage.seeds) == 1:
        return search(stage.seeds[0])
    with ThreadPoolExecutor(len(stage.seeds)) as pool:
        try:
            return min(pool.map(search, stage.seeds), key=lambda solution: solution.rank)
        finally:
            closed.set()
