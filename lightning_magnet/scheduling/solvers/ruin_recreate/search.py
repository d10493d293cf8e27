"""Ruin and recreate, for any problem: take some related tasks out of the routes, and put them back one at a time.

No deadline or shift is ever broken: a task that fits nowhere is left out.
"""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, respecting_waits
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import CandidatePositions
from lightning_magnet.scheduling.solvers.ruin_recreate.iteration import Workspace, iterate
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import Scratch
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes, lay_out
from lightning_magnet.scheduling.solvers.ruin_recreate.ruin import Ruin
from lightning_magnet.scheduling.solvers.ruin_recreate.score import BEST, CURRENT, Evaluations
from lightning_magnet.scheduling.solvers.ruin_recreate.two_opt_star import robot_kinds

_WORK_UNITS_PER_STEP = 50_000
_VISITS_REMOVED = 15  # at most, in an iteration
_FEWEST_REMOVED = 5
_COOLING = 0.06  # the last temperature over the first, for robots that work alone
_LARGEST_TEAM = 3.0  # teams want a cooler start and a warmer end, up to this mean size
_VALUE_TEMPERATURE = 0.3  # at first, as a share of the mean value


class RuinAndRecreate:
    """Simulated annealing with that move. Its work is counted in work units to tasks and positions."""

    def __init__(
        self, data: ProblemData, neighbours: IntArray, start: Solution, penalties: Penalties | None = None
    ) -> None:
        self._data = data
        self._start = start
        routes = Routes.empty(data)
        self._work = Workspace(
            routes=routes,
            evaluations=Evaluations.of_nothing(data, routes, penalties or Penalties.none(data)),
            ruin=Ruin.sized(data),
            candidates=CandidatePositions.sized(data, routes, neighbours),
            scratch=Scratch.sized(data),
            kinds=robot_kinds(data),
            stack=np.zeros(len(data.site), np.int64),
            mean_team=float(data.team_size.mean()),
        )
        # A start that misses deadlines is of no use, so the routes are then built from nothing.
        order = start.order[:0] if start.overdue else start.order
        placed = np.zeros(len(data.site), bool)
        placed[order] = True
        pending = data.topological[(data.required & ~placed)[data.topological]]
        lay_out(data, routes, np.concatenate([order, pending]), start.robot, placed, self._work.scratch.conflicts)
        urgent_first = np.lexsort((-data.head, data.latest, -data.objective.value))
        self._unbuilt = respecting_waits(data, urgent_first[(data.objective.possible & ~placed)[urgent_first]])
        self._most_removed = max(_FEWEST_REMOVED, round(_VISITS_REMOVED / self._work.mean_team))
        values = data.objective.value[~data.required]
        self._value_temperature = _VALUE_TEMPERATURE * float(values.mean()) if len(values) else 0.0
        self._team = min(self._work.mean_team, _LARGEST_TEAM)
        self.temperature = 0.0  # at first
        self.run(0, self._most_removed, 0.0)

    @property
    def work(self) -> int:
        return int(self._work.routes.counts["work_units"][0])

    @property
    def iterations(self) -> int:
        return int(self._work.routes.counts["iterations"][0])

    def run(self, work_units: int, most_removed: int, cooling: float) -> None:
        """Work at that share of the first temperature. Until it is `built`, only insert what the start lacked."""
        temperatures = self.temperature * cooling, self._value_temperature * cooling
        built = iterate(self._data, self._work, self._unbuilt, work_units, most_removed, *temperatures)
        self._unbuilt = self._unbuilt[built:]

    @property
    def built(self) -> bool:
        return not len(self._unbuilt)

    def first_temperature(self) -> float:
        """About what a move that matters does to the energy."""
        data = self._data
        weights = data.objective.weights
        filled = self._work.routes.visits["robot"][: data.teams.first_visit[-1]] != NOBODY
        visits = max(1, filled.sum())
        leg = self._work.evaluations.of["travel"][CURRENT] / visits
        length = np.repeat(data.shortest, data.team_size)[filled].sum() / visits
        step = (leg + 0.3 * length) or data.unit
        robots = min(len(data.available), visits) * self._team**0.55
        return float(
            2.5 * weights.makespan * step / robots + 0.5 * weights.travel * leg + 0.2 * weights.lateness * step
        )

    def advance(self, progress: float, bound: float) -> None:
        if not self.built:
            self.run(4 * _WORK_UNITS_PER_STEP, self._most_removed, 0.0)
            return
        self.temperature = self.temperature or self.first_temperature()
        work_units = min(_WORK_UNITS_PER_STEP, 100 * len(self._data.site) ** 2)
        self.run(work_units, self._most_removed, (_COOLING * self._team) ** progress)

    @property
    def found(self) -> tuple[float, float]:
        best = self._work.evaluations.of[BEST]
        return float(f"{best['dropped_value']:.12g}"), np.inf if best["missing"] else float(best["objective"])

    def best(self, scored_by: ProblemData | None = None) -> Solution:
        data = scored_by or self._data
        evaluations = self._work.evaluations
        if evaluations.of["missing"][BEST]:
            return self._start
        done = np.flatnonzero(evaluations.best_robot[data.teams.first_visit[:-1]] != NOBODY)
        order = done[np.argsort(evaluations.best_start[done], kind="stable")]
        return Solution.of(data, respecting_waits(data, order), evaluations.best_robot)
