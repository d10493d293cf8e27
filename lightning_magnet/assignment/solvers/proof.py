"""What an attempt to prove a plan optimal gives, and when it has succeeded."""

from dataclasses import dataclass

from lightning_magnet.assignment.plan import tolerance_at
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.monitor import Monitor

# Solvers scale their objective so that the tolerance is 0.01, and stop at this absolute gap.
SCALED_GAP = 0.004


@dataclass(frozen=True, kw_only=True)
class Proof:
    attempts: IntArray  # (pairs,) the best plan
    bound: float  # infinite if there is none
    solver: str = ""  # what ran, where that is not what was asked for
    notes: tuple[str, ...] = ()
    usage: FloatArray | None = None  # (pairs,) how often each was sold or bought, if it took more steps on the prices


def _tolerance(graph: PairGraph, value: float) -> float:
    return tolerance_at(value, float(graph.reward.sum()))


def is_proved(graph: PairGraph, value: float, bound: float) -> bool:
    """It asks for a little more than `optimal` does, since the checker rounds differently."""
    return bound - value <= 0.9 * _tolerance(graph, value)


def worth_finding(graph: PairGraph, value: float) -> float:
    """A proof may rule out the plans that are worth no more than this, given one that is worth `value`."""
    return value + _tolerance(graph, value) / 2


def objective_unit(graph: PairGraph, value: float) -> float:
    """The reward that a MILP or conic solver should see as 1, given a plan that is worth `value`."""
    return 100 * _tolerance(graph, value)


class Incumbent:
    """The best plan and bound so far. It tells the monitor of both."""

    def __init__(self, graph: PairGraph, start: IntArray, bound: float, monitor: Monitor) -> None:
        self.attempts = start
        self.value = graph.value(start)
        self.bound = bound
        self._graph = graph
        self._monitor = monitor

    @property
    def proved(self) -> bool:
        return is_proved(self._graph, self.value, self.bound)

    def found(self, attempts: IntArray) -> None:
        """Take a plan if it is better and fits. A solver's tolerances allow some that do not."""
        value = self._graph.value(attempts)
        if value > self.value and self._graph.load(attempts).max() <= BUDGET:
            self.attempts = attempts
            self.value = value
            self._monitor.found(value)

    def bounded(self, bound: float, left_out: float = 0.0) -> None:
        """Take a solver's bound on the plans in its model. Those that it `left_out` are worth at most so much."""
        # Before HiGHS has a bound, it reports one that the plan in hand disproves.
        if bound >= self.value - _tolerance(self._graph, self.value):
            self.bound = min(self.bound, max(bound, self.value, left_out))
            self._monitor.bounded(self.bound)
