"""Outer approximation on HiGHS: bound each task's concave reward by tangents, solve, add more, repeat."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import highspy
import numpy as np
from scipy.sparse import csr_array

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.solvers.bound import Prices
from lightning_magnet.assignment.solvers.columns import Columns
from lightning_magnet.assignment.solvers.graph import BUDGET, ROOM, PairGraph
from lightning_magnet.assignment.solvers.proof import MARGIN, Proof, is_proved
from lightning_magnet.assignment.solvers.tangents import Tangents, credit
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options

_SETTINGS = {"output_flag": False, "threads": 1, "mip_rel_gap": 2e-5, "mip_feasibility_tolerance": 1e-8}
_NO_HEURISTICS = {
    "mip_heuristic_effort": 0.0,
    "mip_allow_restart": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
}
_BOUNDED = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
_POLL_SECONDS = 0.03
_GRID = np.arange(0, 6, 0.15)
_NEARBY = np.array([-0.9, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.9])


class _Entries(NamedTuple):
    """Some coefficients of a block of rows."""

    row: IntArray
    column: IntArray
    value: FloatArray


class Relaxation:
    """A MILP over the columns, each task's coverage, and a value per task that lies under its cuts."""

    def __init__(self, graph: PairGraph, columns: Columns, scale: float, seed: int) -> None:
        self._graph = graph
        self._columns = columns
        self._scale = scale
        entries = columns.attempts.tocoo()
        self._column = entries.row.astype(np.int64)
        self._pair = entries.col.astype(np.int64)
        self._attempts = entries.data.astype(np.int64)
        self._integers = len(columns.agent)
        tasks = len(graph.reward)
        self._task = np.arange(tasks)
        self._coverage = self._integers + self._task
        self._values = _Entries(row=self._task, column=self._coverage + tasks, value=np.ones(tasks))
        # Coverage is in units of each task's largest effort, since HiGHS drops coefficients under 1e-9.
        self._unit = np.zeros(tasks)
        np.maximum.at(self._unit, graph.task, graph.effort)
        self._unit[self._unit == 0] = 1
        self._highs = highspy.Highs()
        self.configure(_SETTINGS | {"random_seed": seed % 2**31})
        self._add_variables()
        self._add_capacities_and_coverage()

    def configure(self, settings: Mapping[str, float]) -> None:
        for name, value in settings.items():
            self._highs.setOptionValue(name, value)

    def _add_variables(self) -> None:
        tasks = len(self._task)
        upper = np.concatenate([self._columns.limit, np.full(tasks, np.inf), self._graph.reward / self._scale])
        self._highs.addVars(len(upper), np.zeros(len(upper)), upper)
        self._highs.changeColsIntegrality(self._integers, np.arange(self._integers), np.ones(self._integers, np.uint8))
        self._highs.changeColsCost(tasks, self._values.column, self._values.value)
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)

    def _add_capacities_and_coverage(self) -> None:
        graph = self._graph
        costs = _Entries(row=self._columns.agent, column=np.arange(self._integers), value=self._columns.cost)
        self._add_rows(np.full(graph.agents, ROOM), costs)
        effort = self._attempts * (graph.effort / self._unit[graph.task])[self._pair]
        self._add_rows(
            np.zeros(len(self._task)),
            _Entries(row=graph.task[self._pair], column=self._column, value=-effort),
            _Entries(row=self._task, column=self._coverage, value=np.ones(len(self._task))),
        )

    def _add_rows(self, upper: FloatArray, *entries: _Entries) -> None:
        row, column, value = (np.concatenate(part) for part in zip(*entries))
        matrix = csr_array((value, (row, column)), (len(upper), self._highs.getNumCol()))
        lower = np.full(len(upper), -np.inf)
        self._highs.addRows(len(upper), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def add_tangents(self, point: FloatArray) -> None:
        """One tangent per task, at the coverage `point`."""
        tangents = Tangents.at(self._graph.reward / self._scale, point)
        slopes = _Entries(row=self._task, column=self._coverage, value=-tangents.slope * self._unit)
        self._add_rows(tangents.intercept, self._values, slopes)

    def add_lifted_tangents(self, point: FloatArray) -> None:
        """The same tangents, with attempts past the tangent point credited as the bound credits them."""
        tangents = Tangents.at(self._graph.reward / self._scale, point)
        credited = credit(self._graph, tangents, self._pair, self._attempts)
        slopes = _Entries(row=self._graph.task[self._pair], column=self._column, value=-credited)
        self._add_rows(tangents.intercept, self._values, slopes)

    def solve(
        self, start: IntArray, deadline: Deadline, found: Callable[[IntArray], None], bounded: Callable[[float], None]
    ) -> None:
        """Report each integer solution to `found`, and bounds on the true optimum to `bounded`."""
        highs = self._highs
        coverage = self._graph.coverage(start)
        values = self._graph.reward / self._scale * -np.expm1(-coverage)
        point = np.concatenate([self._columns.encode(self._graph, start), coverage / self._unit, values], dtype=float)
        highs.setSolution(len(point), np.arange(len(point)), point)
        highs.setOptionValue("time_limit", deadline.remaining)
        stop = threading.Event()
        raised: list[BaseException] = []

        def report(solution: FloatArray) -> None:
            found(np.rint(solution[: self._integers]).astype(np.int64) @ self._columns.attempts)

        def on_solution(event: highspy.HighsCallbackEvent) -> None:
            try:
                if not stop.is_set():
                    report(event.data_out.mip_solution)
            except BaseException as error:  # from the user's progress callback; it must not unwind through HiGHS
                raised.append(error)

        def on_poll(event: highspy.HighsCallbackEvent) -> None:
            if not stop.is_set():
                bounded(event.data_out.mip_dual_bound * self._scale)
            event.interrupt(stop.is_set())

        highs.clearCallbacks()
        highs.cbMipInterrupt.subscribe(on_poll)
        highs.cbMipImprovingSolution.subscribe(on_solution)
        ended = _run_until(deadline, highs, stop)
        if raised:
            raise raised[0]
        if not ended:
            return
        if highs.getSolution().value_valid:
            report(np.asarray(highs.getSolution().col_value))
        if highs.getModelStatus() in _BOUNDED:
            bounded(highs.getInfo().mip_dual_bound * self._scale)


def _run_until(deadline: Deadline, highs: highspy.Highs, stop: threading.Event) -> bool:
    """Run HiGHS, set `stop` at the deadline or on Ctrl-C, and return whether HiGHS has ended.

    On a large model it can take seconds to notice. Its callbacks have reported all that it found, so it is then
    left to end by itself.
    """
    runner = threading.Thread(target=highs.run)
    runner.start()
    try:
        while runner.is_alive() and not deadline.passed:
            runner.join(_POLL_SECONDS)
    finally:
        stop.set()
    runner.join(_POLL_SECONDS)
    return not runner.is_alive()


class _Incumbent:
    """The best plan and bound so far, and the solutions that have no cuts yet."""

    def __init__(self, graph: PairGraph, start: IntArray, least_bound: float, deadline: Deadline) -> None:
        self.attempts = start
        self.value = graph.value(start)
        self.bound = np.inf
        self.uncut = [start]
        self._graph = graph
        self._least_bound = least_bound
        self._monitor = deadline.monitor
        self._seen = {start.tobytes()}

    def found(self, attempts: IntArray) -> None:
        if attempts.tobytes() in self._seen:
            return
        self._seen.add(attempts.tobytes())
        self.uncut.append(attempts)
        value = self._graph.value(attempts)
        if value > self.value and self._graph.load(attempts).max() <= BUDGET:
            self.attempts = attempts
            self.value = value
            self._monitor.found(value)

    def bounded(self, bound: float) -> None:
        # Before HiGHS has a bound, it reports one that the plan in hand disproves.
        if self.value * (1 - MARGIN) <= bound < self.bound:
            self.bound = max(bound, self.value, self._least_bound)
            self._monitor.bounded(self.bound)


def outer_approximation(
    graph: PairGraph, start: IntArray, options: Options[Assignment], prices: Prices | None = None
) -> Proof:
    """The best plan, and a bound.

    Given the bound's `prices`, the cuts are lifted and placed near its tangent points, the variables are bundles,
    and plans that are less than `MARGIN` better than the start may be left out.
    """
    deadline = options.deadline
    value = graph.value(start)
    to_beat = 0.0 if prices is None else value * (1 + MARGIN)
    best = _Incumbent(graph, start, to_beat, deadline)
    bundles = None if prices is None else Columns.of_bundles(graph, prices, to_beat, start, deadline)
    relaxation = Relaxation(graph, bundles or Columns.of_pairs(graph), value / 100, options.seed)
    if prices is None:
        add_cuts = relaxation.add_tangents
        points = [np.broadcast_to(point, len(graph.reward)) for point in _GRID]
    else:
        relaxation.configure(_NO_HEURISTICS)  # the search has done what they would
        add_cuts = relaxation.add_lifted_tangents
        points = [np.maximum(prices.tangents.point + offset, 0) for offset in _NEARBY]
    while best.uncut and not is_proved(best.value, best.bound):
        while best.uncut:
            points.append(graph.coverage(best.uncut.pop()))
        while points and not deadline.passed:
            add_cuts(points.pop(0))
        if not deadline.passed:
            relaxation.solve(best.attempts, deadline, best.found, best.bounded)
    return Proof(attempts=best.attempts, bound=best.bound)
