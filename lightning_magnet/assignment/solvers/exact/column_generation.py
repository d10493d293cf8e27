"""Column generation over the tasks' bundles, and from its prices a proof.

The linear master and the tasks' search for bundles take turns until no bundle would improve the master. At the prices
that this ends with, a plan falls short of the bound by at least the reduced cost of each of its bundles. So an integer
master over the bundles whose reduced cost is under some slack finds every plan within that slack of the bound.
"""

from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.solvers.exact.columns import Columns
from lightning_magnet.assignment.solvers.exact.master import Master
from lightning_magnet.assignment.solvers.exact.program import NO_HEURISTICS
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.lagrangian.bound import Bound, improve_prices, price_steps
from lightning_magnet.assignment.solvers.lagrangian.decomposition import Subproblems, SubproblemSolutions
from lightning_magnet.assignment.solvers.lagrangian.opportunity import opportunity_costs
from lightning_magnet.assignment.solvers.lagrangian.subgradient import Team
from lightning_magnet.assignment.solvers.prices import Prices
from lightning_magnet.assignment.solvers.proof import Incumbent, objective_unit, worth_finding
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options

_FIRST_COLUMNS_PER_TASK = 6
_FIRST_SLACK = 20  # in tasks' shares of the gap
_LEAST_COLUMNS = 1000
_MORE_COLUMNS = 3  # times as many in each integer master as in the last
_MOST_COLUMNS = 400_000
_STEP_SCALE = 3.0  # times the usual number of steps on the prices
_COSTED_STEP_SCALE = 16.0  # where costs differ, and the master's rows say less of what an agent can do
# Past so many tasks an interior point method is quicker, unless only a few columns have joined a solved master.
_MOST_TASKS_FOR_SIMPLEX = 1000
_FEW_COLUMNS = 40
_NARROWING = 0.6
_MOST_NARROWINGS = 40
_WORTH_ADDING = 1e-5  # in the master's units
_WITHOUT_HELP = NO_HEURISTICS | {"presolve": "off"}  # where the plan in hand is most likely the best
_INTERIOR_POINT: dict[str, float | str] = {"solver": "ipx"}
# New columns keep a basis feasible.
_PRIMAL_SIMPLEX: dict[str, float | str] = {"solver": "simplex", "simplex_strategy": 4}


class ColumnGeneration:
    """Improves the plan and the bound of `best`, from a bound that has `prices`.

    Attributes:
        usage: How often each pair was sold or bought in its own steps on the prices, if it took any.
    """

    def __init__(
        self, graph: PairGraph, best: Incumbent, bound: Bound, prices: Prices, options: Options[Assignment]
    ) -> None:
        self.usage: FloatArray | None = None
        self._graph = graph
        self._best = best
        self._bound = bound
        self._options = options
        self._subproblems = Subproblems(graph, Team(graph, options.threads))
        self._solutions = self._subproblems.solve(prices, best.attempts, options.deadline)  # the one of least total
        self._unit = objective_unit(graph, best.value)

    def run(self) -> None:
        """Go on until the plan is proved, the deadline passes, or the bundles are too many."""
        deadline = self._options.deadline
        if self._solutions.total == np.inf:
            return
        self._solve_relaxation(deadline.share(0.7))
        # A good plan first, since the gap to it sets the size of the steps on the prices.
        room = _LEAST_COLUMNS + _FIRST_COLUMNS_PER_TASK * len(self._graph.reward)
        if not self._best.proved and not self._close_gap(room, deadline.share(0.7)):
            self._improve_prices(deadline.share(0.5))
            while room <= _MOST_COLUMNS and not self._close_gap(room, deadline):
                room *= _MORE_COLUMNS

    def _master(self, solutions: SubproblemSolutions) -> Master:
        return Master(self._graph, solutions.prices, solutions.income, self._unit, self._options.seed)

    def _solve_relaxation(self, deadline: Deadline) -> None:
        graph = self._graph
        best = self._best
        solutions = self._solutions
        master = self._master(solutions)
        master.add(Columns.of_plan(graph, best.attempts))
        core = np.union1d(self._bound.core, np.flatnonzero(best.attempts))
        known = Subproblems(graph.subset(core), self._subproblems.team)
        if first := self._first_columns(known, solutions.prices.select(core), best.attempts[core], deadline.share(0.4)):
            master.add(first._replace(pair=core[first.pair]))
        large = len(graph.reward) > _MOST_TASKS_FOR_SIMPLEX
        if large:
            master.program.configure(_INTERIOR_POINT)
        while not best.proved and (solution := master.program.solve_linear(deadline)):
            mixture = master.columns.mixture(graph, master.weights(solution.values))
            to_beat = master.profits(solution.duals) + _WORTH_ADDING * self._unit
            rounded = np.rint(mixture).astype(np.int64)
            solutions = known.solve(master.prices(solution.duals, core), rounded[core], deadline)
            columns = _better_columns(graph, graph.spread(core, solutions.bought), solutions, to_beat)
            if len(core) < len(graph.task) and not len(columns.task):
                solutions = self._subproblems.solve(master.prices(solution.duals), rounded, deadline)
                columns = _better_columns(graph, solutions.bought, solutions, to_beat)
                core = np.union1d(core, columns.pair)
                known = Subproblems(graph.subset(core), self._subproblems.team)
            if len(solutions.sold) == len(graph.task):
                self._keep_if_tighter(solutions)
            if not len(columns.task) or deadline.passed:
                break
            master.add(columns)
            master.program.configure(_INTERIOR_POINT if large and len(columns.task) > _FEW_COLUMNS else _PRIMAL_SIMPLEX)
        self._bound = replace(self._bound, core=core)

    def _first_columns(self, known: Subproblems, prices: Prices, start: IntArray, deadline: Deadline) -> Columns | None:
        """The best bundles at the bound's prices. A large master is solved far sooner if these are tuned first."""
        graph = known.graph
        tasks = len(graph.reward)
        if tasks > _MOST_TASKS_FOR_SIMPLEX:
            steps = price_steps(graph, prices, self._solutions.total, start, _STEP_SCALE)
            prices = known.descend(prices, start, steps, deadline.share(0.8)).prices
        solutions = known.solve(prices, start, deadline)
        slack = (solutions.total - self._best.value) * min(1, _FIRST_SLACK / tasks)
        listed = _widest_list(known, prices, solutions.profit, slack, _FIRST_COLUMNS_PER_TASK * tasks, deadline)
        return None if listed is None else listed[0]

    def _keep_if_tighter(self, solutions: SubproblemSolutions) -> None:
        if solutions.total < self._solutions.total:
            self._solutions = solutions
            self._best.bounded(solutions.total)

    def _improve_prices(self, deadline: Deadline) -> None:
        """The master's rows only outline what an agent can do, and steps on each attempt's price fill in the rest."""
        best = self._best
        if best.proved or deadline.passed:
            return
        prices = self._solutions.prices._replace(price=self._solutions.prices.price.copy())
        core = np.union1d(self._bound.core, np.flatnonzero(best.attempts))
        bound = replace(self._bound, value=self._solutions.total, core=core, prices=None)
        step_scale = _STEP_SCALE if self._graph.has_one_cost().all() else _COSTED_STEP_SCALE
        bound = improve_prices(self._subproblems, bound, prices, best.attempts, step_scale, deadline)
        best.bounded(bound.value)
        best.found(bound.attempts)
        if bound.prices is not None and bound.usage is not None:
            self.usage = np.zeros(len(self._graph.task))
            self.usage[bound.core] = bound.usage
            self._keep_if_tighter(self._subproblems.solve(bound.prices, best.attempts, self._options.deadline))

    def _close_gap(self, room: int, deadline: Deadline) -> bool:
        """Solve an integer master over the best bundles that there is room for. Returns whether more would not help."""
        graph = self._graph
        best = self._best
        solutions = self._solutions
        if best.proved or self._options.deadline.passed:
            return True
        # What an attempt displaces of its agent's best bundle is lost to the bound too, so tasks may be charged that.
        costs = opportunity_costs(
            graph, graph, self._subproblems.team, solutions.prices, solutions.prices.first, deadline
        )
        needed = solutions.total - worth_finding(graph, best.value)
        listed = _widest_list(
            self._subproblems, solutions.prices.raised_to(costs), solutions.profit, needed, room, deadline
        )
        if listed is None:
            return False
        columns, slack = listed
        is_last = slack == needed
        self._solve_integer(columns, solutions.total - slack, is_last, self._options.deadline if is_last else deadline)
        return best.proved or is_last

    def _solve_integer(self, columns: Columns, left_out: float, is_last: bool, deadline: Deadline) -> None:
        graph = self._graph
        best = self._best
        master = self._master(self._solutions)
        if len(graph.reward) > _MOST_TASKS_FOR_SIMPLEX:
            master.program.configure({"mip_lp_solver": "ipx"})
        if is_last:
            master.program.configure(_WITHOUT_HELP)
        held = Columns.of_plan(graph, best.attempts)
        master.add(held.joined(columns), integer=True)

        def found(values: FloatArray) -> None:
            best.found(master.columns.mixture(graph, np.rint(master.weights(values))).astype(np.int64))

        def bounded(objective: float) -> None:
            best.bounded(master.value_of(objective), left_out)

        master.program.solve_integer(master.solution_of(len(held.task)), deadline, found, bounded)


def _better_columns(graph: PairGraph, bought: IntArray, solutions: SubproblemSolutions, to_beat: FloatArray) -> Columns:
    columns = Columns.of_plan(graph, bought)
    return columns.select((solutions.surplus > to_beat)[columns.task])


def _widest_list(
    subproblems: Subproblems, prices: Prices, profit: FloatArray, slack: float, room: int, deadline: Deadline
) -> tuple[Columns, float] | None:
    """The bundles within `slack`, or within as much of it as there is room for, and that slack."""
    for _ in range(_MOST_NARROWINGS):
        if deadline.passed or slack <= 0:
            break
        if (columns := Columns.within(subproblems, prices, profit, slack, room, deadline)) is not None:
            return columns, slack
        slack *= _NARROWING
    return None
