"""Outer approximation on HiGHS: bound each task's concave reward by tangents, solve, add more, repeat."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.solvers.bound import Prices, credit, worth_at
from lightning_magnet.assignment.solvers.columns import Columns
from lightning_magnet.assignment.solvers.graph import BUDGET, ROOM, PairGraph
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.processes import interruptibly
from lightning_magnet.core.solver import Options

PROVED = 9e-5  # inside the relative 1e-4 that `optimal` stands for
MARGIN = PROVED / 2  # plans that are less than this much better than the start may be ruled out
_SETTINGS: dict[str, Any] = {"output_flag": False, "threads": 1, "mip_rel_gap": 2e-5, "mip_feasibility_tolerance": 1e-8}
_NO_HEURISTICS: dict[str, Any] = {"mip_heuristic_effort": 0.0, "mip_allow_restart": False} | {
    f"mip_heuristic_run_{name}": False for name in ("rins", "rens", "root_reduced_cost", "feasibility_jump")
}
_GRID = np.arange(0, 6, 0.15)
_NEARBY = np.array([-0.9, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.9])

Improved = Callable[[float], None]  # is told the value of each better plan


class Relaxation:
    """A MILP over the columns, each task's coverage, and a value per task that lies under its cuts."""

    def __init__(self, graph: PairGraph, columns: Columns, scale: float, seed: int) -> None:
        import highspy

        self.graph, self.columns, self.scale = graph, columns, scale
        self.count, self.tasks = len(columns.agent), len(graph.reward)
        entries = columns.attempts.tocoo()
        self._column, self._pair, self._attempts = (part.astype(np.int64) for part in (*entries.coords, entries.data))
        # Coverage is in units of each task's largest effort, since HiGHS drops coefficients under 1e-9.
        self._unit = np.zeros(self.tasks)
        np.maximum.at(self._unit, graph.task, graph.effort)
        self._unit[self._unit == 0] = 1
        self.highs = highs = highspy.Highs()
        for name, value in (_SETTINGS | {"random_seed": seed % 2**31}).items():
            highs.setOptionValue(name, value)
        upper = np.concatenate([columns.limit, np.full(self.tasks, np.inf), graph.reward / scale])
        highs.addVars(len(upper), np.zeros(len(upper)), upper)
        highs.changeColsIntegrality(self.count, np.arange(self.count), np.ones(self.count, np.uint8))
        task, ones = np.arange(self.tasks), np.ones(self.tasks)
        self._values = task, self.count + self.tasks + task, ones
        highs.changeColsCost(self.tasks, *self._values[1:])
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self._add_rows(np.full(graph.agents, ROOM), (columns.agent, np.arange(self.count), columns.cost))
        effort = self._attempts * (graph.effort / self._unit[graph.task])[self._pair]
        self._add_rows(0 * ones, (graph.task[self._pair], self._column, -effort), (task, self.count + task, ones))

    def _add_rows(self, upper: FloatArray, *entries: tuple[IntArray, IntArray, FloatArray]) -> None:
        row, column, value = (np.concatenate(part) for part in zip(*entries))
        matrix = csr_array((value, (row, column)), (len(upper), self.count + 2 * self.tasks))
        lower = np.full(len(upper), -np.inf)
        self.highs.addRows(len(upper), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def add_tangents(self, knee: FloatArray) -> None:
        """One tangent per task, at the coverage `knee`."""
        worth, task = worth_at(self.graph.reward / self.scale, knee), np.arange(self.tasks)
        self._add_rows(worth.toll, self._values, (task, self.count + task, -worth.slope * self._unit))

    def add_lifted_tangents(self, knee: FloatArray) -> None:
        """The same tangents, with attempts past the knee credited as the bound credits them."""
        worth = worth_at(self.graph.reward / self.scale, knee)
        credits = credit(self.graph, worth, self._pair, self._attempts)
        self._add_rows(worth.toll, self._values, (self.graph.task[self._pair], self._column, -credits))

    def solve(self, start: IntArray, deadline: Deadline, found: Callable[[IntArray], None]) -> float:
        """Report each integer solution to `found`, and return a bound on the true optimum."""
        import highspy

        highs, coverage = self.highs, self.graph.coverage(start)
        values = self.graph.reward / self.scale * -np.expm1(-coverage)
        point = np.concatenate([self.columns.encode(self.graph, start), coverage / self._unit, values], dtype=float)
        highs.setSolution(len(point), np.arange(len(point)), point)
        highs.setOptionValue("time_limit", deadline.remaining)

        def report(values: FloatArray) -> None:
            found(np.rint(values[: self.count]).astype(np.int64) @ self.columns.attempts)

        stop = threading.Event()
        highs.clearCallbacks()
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(stop.is_set()))
        highs.cbMipImprovingSolution.subscribe(lambda event: report(event.data_out.mip_solution))
        interruptibly(highs.run, stop.set, deadline)
        if highs.getSolution().value_valid:
            report(np.asarray(highs.getSolution().col_value))
        bounded = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
        return highs.getInfo().mip_dual_bound * self.scale if highs.getModelStatus() in bounded else np.inf


def outer_approximation(
    graph: PairGraph, start: IntArray, options: Options[Assignment], improved: Improved, prices: Prices | None = None
) -> tuple[IntArray, float]:
    """The best plan, and a bound on any that is `MARGIN` better than the start.

    Given the bound's `prices`, the cuts are lifted and placed near its knees, and the variables are bundles.
    """
    best, value, bound = start, graph.value(start), np.inf
    bundles = prices and Columns.of_bundles(graph, prices, value * (1 + MARGIN), start)
    relaxation = Relaxation(graph, bundles or Columns.of_pairs(graph), value / 100, options.seed)
    if prices is None:
        add_cuts = relaxation.add_tangents
        for point in _GRID:
            add_cuts(np.full(len(graph.reward), point))
    else:
        # The search has done what HiGHS's own heuristics would.
        for name, setting in _NO_HEURISTICS.items():
            relaxation.highs.setOptionValue(name, setting)
        add_cuts = relaxation.add_lifted_tangents
        for offset in _NEARBY:
            add_cuts(np.maximum(prices.worth.knee + offset, 0))
    seen, fresh = {start.tobytes()}, [start]

    def found(attempts: IntArray) -> None:
        nonlocal best, value
        if attempts.tobytes() not in seen:
            seen.add(attempts.tobytes())
            fresh.append(attempts)
        if graph.value(attempts) > value and graph.load(attempts).max() <= BUDGET:
            best, value = attempts, graph.value(attempts)
            improved(value)

    while fresh and bound > value * (1 + PROVED) and not options.deadline.passed:
        while fresh:
            add_cuts(graph.coverage(fresh.pop()))
        bound = min(bound, relaxation.solve(best, options.deadline, found))
    return best, bound
