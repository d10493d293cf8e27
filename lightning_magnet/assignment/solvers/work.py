"""Keeping to a time limit: stopping kernels that are under way, and not starting what cannot be stopped."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.decorators import inlined
from lightning_magnet.core.processes import interruptibly

Answer = TypeVar("Answer")
UNLIMITED = 2**62
_CACHE_LINES = 32  # integers, which keep two threads' counts apart
_GRACE = 0.18  # seconds past a limit that a first plan may take
_SLACK = 0.05  # and that any later step may
_FIRST_PLAN_SECONDS_PER_PAIR = 1.2e-7  # to build the graph and fill it
_CHECK_SECONDS_PER_PAIR = 1.5e-8
_CHECK_SECONDS_PER_ENTRY = 1.2e-7  # for each pair that the plan uses
_CHECK_SECONDS_PER_NODE = 4e-8  # for each agent and task


class Work(NamedTuple):
    """Counts the steps that kernels take, a step being about one look at one pair. They end once none are left."""

    spent: IntArray  # (1,)
    allowed: IntArray  # (1,)

    @classmethod
    def unlimited(cls) -> "Work":
        return cls(spent=np.zeros(1, np.int64), allowed=np.array([UNLIMITED]))

    def branch(self) -> "Work":
        """A count for another thread, which is stopped along with this one."""
        return Work(spent=np.zeros(_CACHE_LINES, np.int64)[_CACHE_LINES // 2 :][:1], allowed=self.allowed)

    @property
    def done(self) -> int:
        return int(self.spent[0])

    @property
    def exhausted(self) -> bool:
        return self.done >= int(self.allowed[0])

    def run(self, job: Callable[[], Answer], deadline: Deadline, *, watched: bool, steps: int = UNLIMITED) -> Answer:
        """Run `job` with so many steps allowed.

        A kernel cannot read the clock, so a `watched` job runs on another thread, and this one takes its steps
        away at the deadline. A small job is over too soon to need that.
        """
        self.spent[0] = 0
        self.allowed[0] = steps
        return interruptibly(job, self._stop, deadline) if watched else job()

    def _stop(self) -> None:
        self.allowed[0] = 0


@inlined
def spend(work: Work, steps: int) -> None:
    work.spent[0] += steps


@inlined
def exhausted(work: Work) -> bool:
    return work.spent[0] >= work.allowed[0]


def affords(deadline: Deadline, seconds: float) -> bool:
    """Whether there is time for a step that takes so long and cannot be interrupted."""
    return not deadline.passed and seconds <= deadline.remaining + _SLACK


def sooner(deadline: Deadline, seconds: float) -> Deadline:
    """A deadline so many seconds before this one."""
    if not deadline.limited:
        return deadline
    return Deadline(max(0.0, deadline.seconds - deadline.elapsed - seconds), deadline.monitor)


def with_grace(deadline: Deadline) -> Deadline:
    """A slightly later deadline, so that even a limit of 0 gets a first plan."""
    return sooner(deadline, -_GRACE)


def time_to_solve(problem: AssignmentProblem, deadline: Deadline, extra_seconds: float = 0.0) -> Deadline:
    """The deadline, less the time that checking the plan will take.

    Raises:
        InputError: If the limit is too short for any plan, given a method that needs `extra_seconds` to start.
    """
    if not deadline.limited:
        return deadline
    pairs = len(problem.pairs.task)
    entries = min(pairs, float(problem.most_attempts.sum()))
    checking = (
        _CHECK_SECONDS_PER_PAIR * pairs
        + _CHECK_SECONDS_PER_ENTRY * entries
        + _CHECK_SECONDS_PER_NODE * sum(problem.shape)
    )
    needed = _FIRST_PLAN_SECONDS_PER_PAIR * pairs + extra_seconds + checking
    if needed > deadline.seconds + _GRACE:
        raise InputError(
            f"this method needs about {needed:.2g} s for a first plan of {pairs:,} pairs, which is more than the "
            f"time limit of {deadline.seconds:.3g} s. Give it {math.ceil(needed)} s or more, or no limit."
        )
    return sooner(deadline, checking)
