"""Outer approximation on HiGHS: bound each task's concave reward by tangents, solve, add more, repeat."""

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.solvers.exact.program import NO_HEURISTICS, Entries, Program
from lightning_magnet.assignment.solvers.graph import ROOM, PairGraph
from lightning_magnet.assignment.solvers.proof import Incumbent, Proof, objective_unit, worth_finding
from lightning_magnet.assignment.solvers.tangents import Tangents, credit
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.solver import Options

_GRID = np.arange(0, 6, 0.15)
_NEARBY = np.array([-0.9, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.9])


class _Relaxation:
    """A MILP over the attempts, each task's coverage, and a value per task that lies under its cuts."""

    def __init__(self, graph: PairGraph, unit: float, seed: int) -> None:
        self.program = Program(seed)
        # The cuts' slopes span many orders of magnitude, and on such rows HiGHS's presolve can cut off the optimum.
        self.program.configure({"presolve": "off"})
        self._graph = graph
        self._reward = graph.reward / unit
        self._pair = np.arange(len(graph.task))
        tasks = len(graph.reward)
        self._task = np.arange(tasks)
        self._coverage = len(graph.task) + self._task
        self._values = Entries(row=self._task, column=self._coverage + tasks, value=np.ones(tasks))
        # Coverage is in units of each task's largest effort, since HiGHS drops coefficients under 1e-9.
        self._largest = np.zeros(tasks)
        np.maximum.at(self._largest, graph.task, graph.effort)
        self._largest[self._largest == 0] = 1
        self.program.add_columns(np.zeros(len(graph.task)), graph.limit.astype(np.float64), integer=True)
        self.program.add_columns(np.zeros(tasks), np.full(tasks, np.inf))
        self.program.add_columns(np.ones(tasks), self._reward)
        self.program.add_rows(
            np.full(graph.agents, ROOM), Entries(row=graph.agent, column=self._pair, value=graph.cost)
        )
        self.program.add_rows(
            np.zeros(tasks),
            Entries(row=graph.task, column=self._pair, value=-graph.effort / self._largest[graph.task]),
            Entries(row=self._task, column=self._coverage, value=np.ones(tasks)),
        )

    def add_tangents(self, point: FloatArray) -> None:
        """One tangent per task, at the coverage `point`."""
        tangents = Tangents.at(self._reward, point)
        slopes = Entries(row=self._task, column=self._coverage, value=-tangents.slope * self._largest)
        self.program.add_rows(tangents.intercept, self._values, slopes)

    def add_lifted_tangents(self, point: FloatArray) -> None:
        """The same tangents, with an attempt that passes the tangent point credited as the bound credits it."""
        tangents = Tangents.at(self._reward, point)
        credited = credit(self._graph, tangents, self._pair, np.ones_like(self._pair))
        slopes = Entries(row=self._graph.task, column=self._pair, value=-credited)
        self.program.add_rows(tangents.intercept, self._values, slopes)

    def solution_of(self, attempts: IntArray) -> FloatArray:
        coverage = self._graph.coverage(attempts)
        return np.concatenate([attempts, coverage / self._largest, self._reward * -np.expm1(-coverage)], dtype=float)


def outer_approximation(
    graph: PairGraph, start: IntArray, options: Options[Assignment], tangents: Tangents | None = None
) -> Proof:
    """The best plan, and a bound.

    Given the bound's `tangents`, the cuts are lifted and placed near them, and the graph may lack the pairs of plans
    that are not worth finding.
    """
    deadline = options.deadline
    best = Incumbent(graph, start, np.inf, deadline.monitor)
    left_out = 0.0 if tangents is None else worth_finding(graph, best.value)
    unit = objective_unit(graph, best.value)
    relaxation = _Relaxation(graph, unit, options.seed)
    if tangents is None:
        add_cuts = relaxation.add_tangents
        points = [np.broadcast_to(point, len(graph.reward)) for point in _GRID]
    else:
        relaxation.program.configure(NO_HEURISTICS)  # the search has done what they would
        add_cuts = relaxation.add_lifted_tangents
        points = [np.maximum(tangents.point + offset, 0) for offset in _NEARBY]
    points.append(graph.coverage(start))
    has_cuts = {start.tobytes()}

    def found(values: FloatArray) -> None:
        attempts = np.rint(values[: len(start)]).astype(np.int64)
        if attempts.tobytes() not in has_cuts:
            has_cuts.add(attempts.tobytes())
            points.append(graph.coverage(attempts))
            best.found(attempts)

    def bounded(objective: float) -> None:
        best.bounded(objective * unit, left_out)

    while points and not best.proved and not deadline.passed:
        add_cuts(points.pop(0))
        if not points and not deadline.passed:
            relaxation.program.solve_integer(relaxation.solution_of(best.attempts), deadline, found, bounded)
    return Proof(attempts=best.attempts, bound=best.bound)
