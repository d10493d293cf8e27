"""A move for any problem: take some related tasks out of the routes, and put them back one at a time.

No deadline or shift is ever broken: a task that fits nowhere is left out.
"""

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.candidates import Candidates
from lightning_magnet.scheduling.solvers.charges import Charges
from lightning_magnet.scheduling.solvers.crossing import robot_kinds
from lightning_magnet.scheduling.solvers.gaps import Scratch
from lightning_magnet.scheduling.solvers.rounds import Workspace, run_rounds
from lightning_magnet.scheduling.solvers.routes import Routes, lay_out
from lightning_magnet.scheduling.solvers.ruin import Ruin
from lightning_magnet.scheduling.solvers.score import BEST, CURRENT, Scores
from lightning_magnet.scheduling.state import NOBODY, Solution, respecting_waits

_VISITS_PER_STEP = 50_000
_SEATS_REMOVED = 15  # at most, in a round
_FEWEST_REMOVED = 5
_COOLING = 0.06  # the last temperature over the first, for robots that work alone
_LARGEST_TEAM = 3.0  # teams want a cooler start and a warmer end, up to this mean size
_VALUE_TEMPERATURE = 0.3  # at first, as a share of the mean value


class Rebuilds:
    """Simulated annealing with that move. Its work is counted in visits to tasks and gaps."""

    def __init__(self, shop: Shop, neighbours: IntArray, start: Solution, charges: Charges | None = None) -> None:
        self._shop = shop
        self._start = start
        routes = Routes.empty(shop)
        self._work = Workspace(
            routes=routes,
            scores=Scores.of_nothing(shop, routes, charges or Charges.none(shop)),
            ruin=Ruin.sized(shop),
            candidates=Candidates.sized(shop, routes, neighbours),
            scratch=Scratch.sized(shop),
            kinds=robot_kinds(shop),
            stack=np.zeros(len(shop.site), np.int64),
            mean_team=float(shop.team_size.mean()),
        )
        # A start that misses deadlines is of no use, so the routes are then built from nothing.
        order = start.order[:0] if start.overdue else start.order
        placed = np.zeros(len(shop.site), bool)
        placed[order] = True
        pending = shop.topological[(shop.required & ~placed)[shop.topological]]
        lay_out(shop, routes, np.concatenate([order, pending]), start.robot, placed, self._work.scratch.near)
        urgent_first = np.lexsort((-shop.head, shop.latest, -shop.goal.value))
        self._unbuilt = respecting_waits(shop, urgent_first[(shop.goal.possible & ~placed)[urgent_first]])
        self._most_removed = max(_FEWEST_REMOVED, round(_SEATS_REMOVED / self._work.mean_team))
        values = shop.goal.value[~shop.required]
        self._value_temperature = _VALUE_TEMPERATURE * float(values.mean()) if len(values) else 0.0
        self._team = min(self._work.mean_team, _LARGEST_TEAM)
        self.temperature = 0.0  # at first
        self.run(0, self._most_removed, 0.0)

    @property
    def work(self) -> int:
        return int(self._work.routes.counts["visits"][0])

    @property
    def rounds(self) -> int:
        return int(self._work.routes.counts["rounds"][0])

    def run(self, visits: int, most_removed: int, cooling: float) -> None:
        """Work at that share of the first temperature. Until it is `built`, only insert what the start lacked."""
        temperatures = self.temperature * cooling, self._value_temperature * cooling
        built = run_rounds(self._shop, self._work, self._unbuilt, visits, most_removed, *temperatures)
        self._unbuilt = self._unbuilt[built:]

    @property
    def built(self) -> bool:
        return not len(self._unbuilt)

    def first_temperature(self) -> float:
        """About what a move that matters does to the energy."""
        shop = self._shop
        weights = shop.goal.weights
        filled = self._work.routes.seats["robot"][: shop.teams.first_seat[-1]] != NOBODY
        seats = max(1, filled.sum())
        leg = self._work.scores.of["travel"][CURRENT] / seats
        length = np.repeat(shop.shortest, shop.team_size)[filled].sum() / seats
        step = (leg + 0.3 * length) or shop.unit
        robots = min(len(shop.available), seats) * self._team**0.55
        return float(
            2.5 * weights.makespan * step / robots + 0.5 * weights.travel * leg + 0.2 * weights.lateness * step
        )

    def advance(self, progress: float, bound: float) -> None:
        if not self.built:
            self.run(4 * _VISITS_PER_STEP, self._most_removed, 0.0)
            return
        self.temperature = self.temperature or self.first_temperature()
        visits = min(_VISITS_PER_STEP, 100 * len(self._shop.site) ** 2)
        self.run(visits, self._most_removed, (_COOLING * self._team) ** progress)

    @property
    def found(self) -> tuple[float, float]:
        best = self._work.scores.of[BEST]
        return float(f"{best['dropped_value']:.12g}"), np.inf if best["missing"] else float(best["objective"])

    def best(self, scored_by: Shop | None = None) -> Solution:
        shop = scored_by or self._shop
        scores = self._work.scores
        if scores.of["missing"][BEST]:
            return self._start
        done = np.flatnonzero(scores.best_robot[shop.teams.first_seat[:-1]] != NOBODY)
        order = done[np.argsort(scores.best_start[done], kind="stable")]
        return Solution.of(shop, respecting_waits(shop, order), scores.best_robot)
