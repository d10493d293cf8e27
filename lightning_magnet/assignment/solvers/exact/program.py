"""A linear or mixed-integer program on HiGHS, which keeps to a deadline."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import highspy
import numpy as np
from scipy.sparse import csc_array, csr_array

from lightning_magnet.assignment.solvers.proof import SCALED_GAP
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline

_SETTINGS = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": SCALED_GAP,
    "mip_feasibility_tolerance": 1e-8,
}
NO_HEURISTICS = {
    "mip_heuristic_effort": 0.0,
    "mip_allow_restart": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
}
_BOUNDED = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
_POLL_SECONDS = 0.03


class Entries(NamedTuple):
    """Some coefficients of a matrix. Those at one place add up."""

    row: IntArray
    column: IntArray
    value: FloatArray


class LinearSolution(NamedTuple):
    values: FloatArray  # (columns,)
    duals: FloatArray  # (rows,)


class Program:
    """It maximises over variables that are 0 or more, under rows that have upper limits."""

    def __init__(self, seed: int) -> None:
        self._highs = highspy.Highs()
        self.configure(_SETTINGS | {"random_seed": seed % 2**31})
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)

    def configure(self, settings: Mapping[str, float | str]) -> None:
        for name, value in settings.items():
            self._highs.setOptionValue(name, value)

    def add_rows(self, upper: FloatArray, *entries: Entries, lower: FloatArray | None = None) -> None:
        """The entries' rows count from the first new one."""
        matrix = csr_array(_coordinates(entries), (len(upper), self._highs.getNumCol()))
        lower = np.full(len(upper), -np.inf) if lower is None else lower
        self._highs.addRows(len(upper), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def add_columns(self, gain: FloatArray, upper: FloatArray, *entries: Entries, integer: bool = False) -> None:
        """The entries' columns count from the first new one."""
        highs = self._highs
        count = len(gain)
        new = highs.getNumCol() + np.arange(count)
        matrix = csc_array(_coordinates(entries), (highs.getNumRow(), count))
        highs.addCols(count, gain, np.zeros(count), upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
        if integer:
            highs.changeColsIntegrality(count, new, np.ones(count, np.uint8))

    def solve_linear(self, deadline: Deadline) -> LinearSolution | None:
        """The optimum, from the last one's basis. After None, the program must not be used again."""
        highs = self._highs
        highs.setOptionValue("time_limit", highs.getRunTime() + deadline.remaining)
        ended = self._run_until(deadline, threading.Event())
        if not ended or highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        solution = highs.getSolution()
        return LinearSolution(values=np.asarray(solution.col_value), duals=np.asarray(solution.row_dual))

    def solve_integer(
        self,
        start: FloatArray,
        deadline: Deadline,
        found: Callable[[FloatArray], None],
        bounded: Callable[[float], None],
    ) -> None:
        """Report each better solution to `found`, and each bound to `bounded`."""
        highs = self._highs
        highs.setSolution(len(start), np.arange(len(start)), start)
        highs.setOptionValue("time_limit", deadline.remaining)
        stop = threading.Event()
        raised: list[BaseException] = []

        def on_solution(event: highspy.HighsCallbackEvent) -> None:
            try:
                if not stop.is_set():
                    found(np.asarray(event.data_out.mip_solution))
            except BaseException as error:  # from the user's progress callback; it must not unwind through HiGHS
                raised.append(error)

        def on_poll(event: highspy.HighsCallbackEvent) -> None:
            if not stop.is_set():
                bounded(event.data_out.mip_dual_bound)
            event.interrupt(stop.is_set())

        highs.clearCallbacks()
        highs.cbMipInterrupt.subscribe(on_poll)
        highs.cbMipImprovingSolution.subscribe(on_solution)
        ended = self._run_until(deadline, stop)
        if raised:
            raise raised[0]
        if not ended:
            return
        if highs.getSolution().value_valid:
            found(np.asarray(highs.getSolution().col_value))
        if highs.getModelStatus() in _BOUNDED:
            bounded(highs.getInfo().mip_dual_bound)

    def _run_until(self, deadline: Deadline, stop: threading.Event) -> bool:
        """Run HiGHS, set `stop` at the deadline or on Ctrl-C, and return whether HiGHS has ended.

        On a large model it can take seconds to notice. Its callbacks have reported all that it found, so it is then
        left to end by itself.
        """
        runner = threading.Thread(target=self._highs.run)
        runner.start()
        try:
            while runner.is_alive() and not deadline.passed:
                runner.join(_POLL_SECONDS)
        finally:
            stop.set()
        runner.join(_POLL_SECONDS)
        return not runner.is_alive()


def _coordinates(entries: tuple[Entries, ...]) -> tuple[FloatArray, tuple[IntArray, IntArray]]:
    nothing = Entries(row=np.empty(0, np.int64), column=np.empty(0, np.int64), value=np.empty(0))
    row, column, value = (np.concatenate(part) for part in zip(nothing, *entries))
    return value, (row, column)
