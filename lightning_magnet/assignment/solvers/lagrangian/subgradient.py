"""What the two Lagrangian bounds share: their threads, and the schedule of their subgradient steps."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.knapsack import WATCHED_SIZE, Knapsack
from lightning_magnet.assignment.solvers.lagrangian.pareto import Labels
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.assignment.solvers.work import Answer, Work
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined

# Steps zigzag, so the mean of the last ones is usually better than any of them. This is the latest one's weight in it.
AVERAGING = 0.1
_PAIRS_PER_THREAD = 5000
_PAIRS_BETWEEN_CLOCKS = 20_000


class ThreadShare(NamedTuple):
    """One thread's part of the agents or tasks, and its scratch space."""

    part: int
    parts: int
    knapsack: Knapsack
    labels: Labels

    def at(self, prices: Prices) -> "ThreadShare":
        return self._replace(knapsack=self.knapsack._replace(prices=prices))


@inlined
def own_range(share: ThreadShare, count: int) -> range:
    return range(count * share.part // share.parts, count * (share.part + 1) // share.parts)


class Team:
    """Threads that split a graph's agents or tasks. What is found for each does not depend on the split."""

    def __init__(self, graph: PairGraph, threads: int) -> None:
        parts = max(1, min(threads, len(graph.task) // _PAIRS_PER_THREAD))
        self.work = Work.unlimited()
        self.shares = [
            ThreadShare(part, parts, Knapsack.sized(graph, self.work.branch()), Labels.empty()) for part in range(parts)
        ]
        self._watched = graph.larger_than(WATCHED_SIZE)
        self._pool: ThreadPoolExecutor | None = None

    @property
    def done(self) -> int:
        return sum(share.knapsack.work.done for share in self.shares)

    def run(self, job: Callable[[], Answer], deadline: Deadline) -> Answer:
        """Run a job, which may call `each`, and stop its kernels at the deadline."""
        for share in self.shares:
            share.knapsack.work.spent.fill(0)
        if len(self.shares) == 1:
            return self.work.run(job, deadline, watched=self._watched)
        with ThreadPoolExecutor(len(self.shares) - 1) as self._pool:
            return self.work.run(job, deadline, watched=True)

    def each(self, job: Callable[[ThreadShare], object]) -> None:
        others = [self._pool.submit(job, share) for share in self.shares[1:]] if self._pool else []
        job(self.shares[0])
        for other in others:
            other.result()


class StepSizes(NamedTuple):
    """Step sizes that fall geometrically."""

    number: int
    first: float
    last: float
    work: int  # of a step, on average. A problem that needs more gets fewer steps

    def size_at(self, progress: FloatArray) -> FloatArray:
        return self.first * (self.last / self.first) ** progress

    def part(self, index: int, parts: int) -> "StepSizes":
        first, last = self.size_at(np.array([index, index + 1]) / parts)
        return self._replace(number=max(1, self.number // parts), first=first, last=last)

    def take(self, graph: PairGraph, team: Team, step: Callable[[FloatArray], bool], deadline: Deadline) -> None:
        """Call `step` with a few sizes at a time until it returns True. The sizes fall faster if time is short."""
        size = len(graph.task) + len(graph.reward) + 5 * int(graph.most_attempts().sum())
        stride = 1 if len(team.shares) > 1 else 1 + _PAIRS_BETWEEN_CLOCKS // (size + 1)

        def descend() -> None:
            done = 0.0
            while done < self.number:
                numbers = np.arange(done, min(done + stride, self.number))
                if step(self.size_at(numbers / self.number)) or deadline.passed or team.work.exhausted:
                    break
                done = max(
                    done + stride, team.done / self.work, 1.05 * self.number * deadline.elapsed / deadline.seconds
                )

        team.run(descend, deadline)
