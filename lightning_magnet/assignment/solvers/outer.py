"""Outer approximation on HiGHS: bound each task's concave reward by tangents, solve, add more, repeat."""

from collections.abc import Callable

import highspy
import numpy as np
import scipy.sparse

from lightning_magnet.arrays import FloatArray, IntArray
from lightning_magnet.assignment.problem import TOLERANCE
from lightning_magnet.assignment.solvers.bound import credit, worth_at
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.family import Options

PROVED = 9e-5  # inside the relative 1e-4 that `optimal` stands for
_GRID = np.arange(0, 6, 0.15)
_NEARBY = np.array([-0.9, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.9])

Improved = Callable[[float], None]  # is told the value of each better plan


class Relaxation:
    """A MILP over the attempts, each task's coverage, and a value per task that lies under its cuts."""

    def __init__(self, graph: PairGraph, scale: float, seed: int) -> None:
        self.graph, self.scale = graph, scale
        self.pairs, self.tasks = len(graph.task), len(graph.reward)
        # Coverage is in units of each task's largest effort, since HiGHS drops coefficients under 1e-9.
        self._unit = np.zeros(self.tasks)
        np.maximum.at(self._unit, graph.task, graph.effort)
        self._unit[self._unit == 0] = 1
        self.highs = highs = highspy.Highs()
        settings = {"output_flag": False, "threads": 1, "mip_rel_gap": 2e-5, "random_seed": seed % 2**31}
        for name, value in (settings | {"mip_feasibility_tolerance": 1e-8}).items():
            highs.setOptionValue(name, value)
        upper = np.concatenate([graph.limit, np.full(self.tasks, np.inf), graph.reward / scale])
        highs.addVars(len(upper), np.zeros(len(upper)), upper)
        highs.changeColsIntegrality(self.pairs, np.arange(self.pairs), np.ones(self.pairs, np.uint8))
        self._value_column = self.pairs + self.tasks + np.arange(self.tasks)
        highs.changeColsCost(self.tasks, self._value_column, np.ones(self.tasks))
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        pair, task = np.arange(self.pairs), np.arange(self.tasks)
        self._add_rows(np.full(graph.agents, 1 + TOLERANCE), (graph.agent, pair, graph.cost))
        self._add_rows(
            np.zeros(self.tasks),
            (graph.task, pair, -graph.effort / self._unit[graph.task]),
            (task, self.pairs + task, np.ones(self.tasks)),
        )

    def _add_rows(self, upper: FloatArray, *entries: tuple[IntArray, IntArray, FloatArray]) -> None:
        row, column, value = (np.concatenate(part) for part in zip(*entries))
        matrix = scipy.sparse.csr_array((value, (row, column)), (len(upper), self.pairs + 2 * self.tasks))
        lower = np.full(len(upper), -np.inf)
        self.highs.addRows(len(upper), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def add_tangents(self, knee: FloatArray) -> None:
        """One tangent per task, at the coverage `knee`."""
        worth, task = worth_at(self.graph.reward / self.scale, knee), np.arange(self.tasks)
        values = (task, self._value_column, np.ones(self.tasks))
        self._add_rows(worth.toll, values, (task, self.pairs + task, -worth.slope * self._unit))

    def add_lifted_tangents(self, knee: FloatArray) -> None:
        """The same tangents, with attempts past the knee credited as the bound credits them."""
        worth, task = worth_at(self.graph.reward / self.scale, knee), np.arange(self.tasks)
        credits = (self.graph.task, np.arange(self.pairs), -credit(self.graph, worth))
        self._add_rows(worth.toll, (task, self._value_column, np.ones(self.tasks)), credits)

    def solve(self, start: IntArray, seconds: float, found: Callable[[IntArray], None]) -> float:
        """Report each integer solution to `found`, and return a bound on the true optimum."""
        highs, coverage = self.highs, self.graph.coverage(start)
        values = self.graph.reward / self.scale * -np.expm1(-coverage)
        point = np.concatenate([start, coverage / self._unit, values], dtype=np.float64)
        highs.setSolution(len(point), np.arange(len(point)), point)
        highs.setOptionValue("time_limit", seconds)

        def report(values: FloatArray) -> None:
            found(np.rint(values[: self.pairs]).astype(np.int64))

        highs.cbMipImprovingSolution.clear()
        highs.cbMipImprovingSolution.subscribe(lambda event: report(event.data_out.mip_solution))
        highs.run()
        if highs.getSolution().value_valid:
            report(np.asarray(highs.getSolution().col_value))
        bounded = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
        return highs.getInfo().mip_dual_bound * self.scale if highs.getModelStatus() in bounded else np.inf


def outer_approximation(
    graph: PairGraph, start: IntArray, options: Options, improved: Improved, knee: FloatArray | None = None
) -> tuple[IntArray, float]:
    """The best plan and an upper bound. Given the bound's `knee`s, cuts are lifted and placed near them."""
    best, value, bound = start, graph.value(start), np.inf
    relaxation = Relaxation(graph, value / 100, options.seed)
    if knee is None:
        for point in _GRID:
            relaxation.add_tangents(np.full(len(graph.reward), point))
        add_cuts = relaxation.add_tangents
    else:
        add_cuts = relaxation.add_lifted_tangents
        add_cuts(knee)
        for offset in _NEARBY:
            add_cuts(np.maximum(knee + offset, 0))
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
        bound = min(bound, relaxation.solve(best, options.deadline.remaining, found))
    return best, bound
