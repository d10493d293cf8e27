"""Ruin and recreate, for any problem: take some related tasks out of the routes, and put them back one at a time.

No deadline or shift is ever broken: a task that fits nowhere is left out.
"""

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.data.objective import TRAVEL
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, respecting_waits, visits_of
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.features import BASIC, COSTS, FLEET, GIVEN_COSTS, ROUTING
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import CandidatePositions
from lightning_magnet.scheduling.solvers.ruin_recreate.fewer_robots import without_a_route
from lightning_magnet.scheduling.solvers.ruin_recreate.iteration import iterate
from lightning_magnet.scheduling.solvers.ruin_recreate.labelling import Labelling
from lightning_magnet.scheduling.solvers.ruin_recreate.penalties import Penalties
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import Scratch
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import PLACED, Routes, lay_out
from lightning_magnet.scheduling.solvers.ruin_recreate.ruin import Ruin
from lightning_magnet.scheduling.solvers.ruin_recreate.score import BEST, CURRENT, Evaluations, copy_routes
from lightning_magnet.scheduling.solvers.ruin_recreate.script import UNSCRIPTED, Script
from lightning_magnet.scheduling.solvers.ruin_recreate.starts import Incomplete, slots_of, without_tasks
from lightning_magnet.scheduling.solvers.ruin_recreate.two_opt_star import robot_kinds
from lightning_magnet.scheduling.solvers.ruin_recreate.workspace import Workspace

SUPPORTED = BASIC | ROUTING | COSTS | FLEET | GIVEN_COSTS

_WORK_UNITS_PER_STEP = 50_000
_MOST_WORK_UNITS_PER_STEP = 400_000
_WORK_UNITS_PER_SCRIPTED_STEP = 2_000_000
_VISITS_REMOVED = 15  # at most, in an iteration
_FEWEST_REMOVED = 5
_COOLING = 0.06  # the last temperature over the first, for robots that work alone
_ROUTING_HEAT, _ROUTING_COOLING = 1.5, 0.03  # where routes are not tied to each other, and only their lengths count
# Where any team will do for most of many tasks, each insertion is dear and moves much, so iterations are small and hot.
_FEW_COALITIONS = 50
_COALITIONS_REMOVED = 3
_MOST_COALITION_HEAT = 6.0
_LARGEST_TEAM = 3.0  # teams want a cooler start and a warmer end, up to this mean size
_VALUE_TEMPERATURE = 0.3  # at first, as a share of the mean value
_FOLLOWER_HEAT = 1.5  # times the rates of a route's tasks, for what it costs to hold that route up
# Where robots have a cost, the search tries to do without some between these shares of its work.
_FEWER_ROBOTS_FROM, _FEWER_ROBOTS_UNTIL = 0.03, 0.6
# It gives up on a robot after this share with no gain, over the square of the jobs that are still left out.
_PATIENCE = 0.4
# For each iteration that a required task has been left out, as a share of the temperature; and the count that all begin
# with, so that a first schedule is not given up for one that lacks more. To spare a robot, only absences count.
_ABSENCE_COST, _ABSENCE_COST_FOR_FEWER = 0.02, 1e9
_FIRST_ABSENCES = 100
_TIE_BREAK, _ROUNDING = 1e-7, 1e-12
_MOST_ROBOTS_TRIED = 3  # in vain, one after another


def _follows_routes(data: ProblemData) -> bool:
    """A task's slack tells what a delay costs only if every ramp starts at a soft deadline, and all are as steep."""
    ramps = data.objective.ramps
    rates = ramps["amount"][ramps["due"] < np.inf]
    return bool((ramps["due"] != data.objective.soft_deadline[:, None]).any() or (rates != rates[:1]).any())


def solution_of(data: ProblemData, start: FloatArray, robot: IntArray, stops: Records) -> Solution:
    """The schedule of some routes, as `copy_schedule` gives it."""
    done = np.flatnonzero(robot[data.teams.first_visit[:-1]] != NOBODY)
    order = done[np.argsort(start[done], kind="stable")]
    if len(stops):
        stops = stops[stops["robot"] != NOBODY]
        stops = stops[np.argsort(stops["start"], kind="stable")]
        stops["turn"] = np.searchsorted(start[order], stops["start"])
    return Solution.of(data, respecting_waits(data, order), robot, stops)


class RuinAndRecreate:
    """Simulated annealing with that move. A work unit is about one look at a task or a position."""

    def __init__(
        self, data: ProblemData, neighbours: IntArray, start: Solution, penalties: Penalties | None = None
    ) -> None:
        self._data = data
        self._neighbours = neighbours
        self._penalties = penalties or Penalties.none(data)
        self._most_removed = max(_FEWEST_REMOVED, round(_VISITS_REMOVED / data.team_size.mean()))
        self._heat = 1.0
        if (data.visit_count > data.team_size).mean() > 0.5 and len(data.site) > _FEW_COALITIONS:
            self._most_removed = _COALITIONS_REMOVED
            self._heat = min(len(data.site) / _FEW_COALITIONS, _MOST_COALITION_HEAT)
        values = data.objective.value[~data.required]
        self._value_temperature = _VALUE_TEMPERATURE * float(values.mean()) if len(values) else 0.0
        self._team = min(float(data.team_size.mean()), _LARGEST_TEAM)
        self._spares_robots = bool(data.objective.route_costs().any())
        self._tried: set[int] = set()  # the robots that it has tried to do without, since it last could
        self._least_robots: dict[bytes, int] = {}
        self._with_fewer: RuinAndRecreate | None = None  # the search that is trying
        self._since = 0.0  # the progress at which that began, or after the last of them the cooling
        self._fewest_missing = 0, 0.0  # that search's, and the progress at which it got there
        self._earlier_work = 0
        self._absence_cost = _ABSENCE_COST
        self.temperature = 0.0  # at first
        self._begin(start)
        self._cooling = _COOLING * self._team
        if not self._work.routes.has_tails:
            self._heat, self._cooling = _ROUTING_HEAT, _ROUTING_COOLING

    def _begin(self, start: Solution) -> None:
        data = self._data
        self._start = start
        routes = Routes.empty(data, len(start.stops))
        if self._penalties.apply:  # those put a price on time
            routes = routes._replace(has_tails=True)
        self._work = Workspace(
            routes=routes,
            evaluations=Evaluations.of_nothing(data, routes, self._penalties),
            ruin=Ruin.sized(data),
            candidates=CandidatePositions.sized(data, routes, self._neighbours),
            scratch=Scratch.sized(data, routes),
            labelling=Labelling.sized(data),
            kinds=robot_kinds(data),
            stack=np.zeros(len(data.site), np.int64),
            mean_team=float(data.team_size.mean()),
            finish_rate=float(data.objective.usual_rates().sum()),
            follows_routes=_follows_routes(data),
        )
        self._work.evaluations.absences[:] = _FIRST_ABSENCES
        # A start that misses deadlines is of no use, so the routes are then built from nothing.
        is_useless = start.overdue and not isinstance(start, Incomplete)
        order, stops = (start.order[:0], start.stops[:0]) if is_useless else (start.order, start.stops)
        stops = stops[np.isin(stops["robot"], start.robot[visits_of(data, order)])] if len(stops) else stops
        placed = np.zeros(len(data.site), bool)
        placed[order] = True
        pending = data.topological[(data.required & ~placed)[data.topological]]
        lay_out(data, routes, np.concatenate([order, pending]), start.robot, placed, stops, slots_of(data, stops))
        urgent_first = np.lexsort((-data.head, data.latest, -data.objective.value))
        unbuilt = respecting_waits(data, urgent_first[(data.objective.possible & ~placed)[urgent_first]])
        self._unbuilt = unbuilt[~data.loads.of["is_dropoff"][unbuilt]]
        self.run(0, self._most_removed, 0.0)
        if len(order) and (flat := data.batteries.of["limits"] & ~routes.states["is_charged"]).any():
            self._begin(without_tasks(data, start, np.flatnonzero(flat)))
            self._start = start

    @property
    def room_for_stops(self) -> int:
        return len(self._work.evaluations.best_stops)

    @property
    def work(self) -> int:
        return self._earlier_work + int(self._work.routes.counts["work_units"][0])

    @property
    def iterations(self) -> int:
        return int(self._work.routes.counts["iterations"][0])

    def run(self, work_units: int, most_removed: int, cooling: float, script: Script = UNSCRIPTED) -> None:
        """Work at that share of the first temperature. Until it is `built`, only insert what the start lacked."""
        temperatures = self.temperature * cooling, self._value_temperature * cooling
        costs = *temperatures, self._absence_cost * self.temperature * cooling
        built = iterate(self._data, self._work, script, self._unbuilt, work_units, most_removed, *costs)
        self._unbuilt = self._unbuilt[built:]

    def follow(self, script: Script, cooling: float) -> None:
        """Do the script's iterations, in steps between which Python can hear of an interrupt."""
        self.temperature = self.temperature or self.first_temperature()
        while self.iterations < script.end:
            self.run(_WORK_UNITS_PER_SCRIPTED_STEP, self._most_removed, cooling, script)

    def build(self) -> None:
        """Insert all that the start lacked."""
        while not self.built:
            self.run(_WORK_UNITS_PER_SCRIPTED_STEP, self._most_removed, 0.0)

    def forgo_building(self) -> None:
        """Leave what the start lacked to the iterations."""
        self._unbuilt = self._unbuilt[:0]

    def cooling_at(self, progress: float) -> float:
        return float(self._cooling**progress)

    @property
    def built(self) -> bool:
        return not len(self._unbuilt)

    def first_temperature(self) -> float:
        """About what a move that matters does to the energy.

        The fixed costs of routes are no part of it: nearly all moves leave them as they are, and at their heat the
        other terms would not settle.
        """
        data = self._data
        weights = data.objective.weights
        filled = self._work.routes.visits["robot"][: data.teams.first_visit[-1]] != NOBODY
        visits = max(1, filled.sum())
        leg = self._work.evaluations.of["terms"][CURRENT, TRAVEL] / visits
        length = np.repeat(data.shortest, data.visit_count)[filled].sum() / visits
        step = (leg + 0.3 * length) or data.unit
        robots = min(len(data.available), visits) * self._team**0.55
        rate = self._work.finish_rate
        if self._work.follows_routes:
            # A move holds up the later tasks of a route, and each of those that is past its due time costs.
            nodes = self._work.routes.nodes[: len(data.site)]
            running = (nodes["start"] + nodes["length"])[:, None] > data.objective.ramps["due"]
            rates = data.objective.weighted(data.objective.ramps)[running & (nodes["status"] == PLACED)[:, None]]
            rate = max(rate, _FOLLOWER_HEAT * rates.sum() / robots)
        of_times = 2.5 * weights.makespan * step / robots + 0.5 * weights.travel * leg + 0.2 * rate * step
        given = data.objective.given
        # The best legs into a task may all come from homes at one depot, and then differ by nothing.
        between_tasks = given._replace(legs=given.legs[: len(data.site), : len(data.site)])
        of_costs = 0.5 * max(given.usual_gain(weights), between_tasks.usual_gain(weights)) if given.apply else 0.0
        of_prizes = (
            0.1 * weights.dropped * given.prizes.mean() if len(given.prizes) and not of_times + of_costs else 0.0
        )
        return self._heat * float(of_times + of_costs + of_prizes)

    def advance(self, progress: float, bound: float) -> None:
        if not self.built:
            self.run(4 * _WORK_UNITS_PER_STEP, self._most_removed, 0.0)
        elif self._spares_robots and progress >= _FEWER_ROBOTS_FROM and self.found[1] < np.inf:
            self._spare_a_robot(progress)
        else:
            self._anneal((progress - self._since) / (1 - self._since))

    def _anneal(self, progress: float) -> None:
        self.temperature = self.temperature or self.first_temperature()
        # Calling the kernel takes as long as a tenth of a short step, so the steps of a long search grow.
        longer = min(self.work // 200, _MOST_WORK_UNITS_PER_STEP)
        work_units = max(min(_WORK_UNITS_PER_STEP, 100 * len(self._data.site) ** 2), longer)
        self.run(work_units, self._most_removed, self.cooling_at(progress))

    def _spare_a_robot(self, progress: float) -> None:
        """Take a step towards the best schedule's tasks on one robot fewer, and go on from there if that is better."""
        if self._with_fewer is None:
            self._since = min(progress, _FEWER_ROBOTS_UNTIL)
            may_try = progress < _FEWER_ROBOTS_UNTIL and len(self._tried) < _MOST_ROBOTS_TRIED
            smaller = without_a_route(self._data, self.best(), self._tried, self._least_robots) if may_try else None
            if smaller is None:
                self._spares_robots = False
                return
            self._with_fewer = RuinAndRecreate(smaller[0], self._neighbours, smaller[1])
            self._with_fewer._absence_cost = _ABSENCE_COST_FOR_FEWER
            self._with_fewer._work.evaluations.absences[:] = 1
            self._fewest_missing = len(self._data.site) + 1, progress
        search = self._with_fewer
        before = search.work
        if search.built:
            search._anneal(0.0)
        else:
            search.run(_WORK_UNITS_PER_STEP, self._most_removed, 0.0)
        self._earlier_work += search.work - before
        if search.found[1] < self.found[1] and not (better := search.best(self._data)).overdue:
            self._earlier_work = self.work
            self._tried.clear()
            self._with_fewer = None
            self.temperature = 0.0
            self._begin(better)
            return
        missing = int(search._work.evaluations.of["missing"][BEST])
        if missing < self._fewest_missing[0]:
            self._fewest_missing = missing, progress
        jobs = max(1.0, missing * (1 - self._data.loads.of["is_dropoff"].mean())) if missing else 2.0
        if progress > min(self._fewest_missing[1] + _PATIENCE / jobs**2, _FEWER_ROBOTS_UNTIL):
            self._with_fewer = None

    @property
    def found(self) -> tuple[float, float]:
        best = self._work.evaluations.of[BEST]
        return float(f"{best['dropped_value']:.12g}"), np.inf if best["missing"] else float(best["objective"])

    def best(self, scored_by: ProblemData | None = None) -> Solution:
        data = scored_by or self._data
        evaluations = self._work.evaluations
        missing = int(evaluations.of["missing"][BEST])
        if missing and not self._start.overdue:
            return self._start
        best = solution_of(data, evaluations.best_start, evaluations.best_robot, evaluations.best_stops)
        return Incomplete(**vars(best), missing=missing) if missing else best

    def current(self) -> Solution:
        evaluations = self._work.evaluations
        copies = evaluations.best_start.copy(), evaluations.best_robot.copy(), evaluations.best_stops.copy()
        copy_routes(self._data, self._work.routes, *copies)
        return solution_of(self._data, *copies)

    @property
    def placed(self) -> BoolArray:
        """(tasks,) which are on the current routes."""
        return np.equal(self._work.routes.nodes["status"][: len(self._data.site)], PLACED)


def no_schedule(data: ProblemData) -> Solution:
    return Solution(np.inf, np.inf, np.inf, data.topological, data.topological, data.head)


def by_insertion(data: ProblemData) -> Solution:
    """Each task in order of urgency at its cheapest position, by weights that are drawn at random."""
    search = RuinAndRecreate(data, np.arange(len(data.site))[:, None].copy(), no_schedule(data))
    search.build()
    return search.best()


def with_less_travel(
    data: ProblemData, neighbours: IntArray, best: Solution, work: int, deadline: Deadline
) -> Solution:
    """Where travel costs nothing: a schedule that is as good, with any needless legs and stops taken out."""
    weight = _TIE_BREAK * data.objective.usual_cost(data.unit) / data.unit or 1.0
    objective = data.objective._replace(weights=data.objective.weights._replace(travel=weight))
    search = RuinAndRecreate(data._replace(objective=objective), neighbours, best)
    search.forgo_building()
    search.temperature = 0.1 * weight * data.unit
    while search.work < work and not deadline.passed:
        search.run(min(work, _WORK_UNITS_PER_STEP), _FEWEST_REMOVED, 1 - search.work / work)
    shorter = search.best(data)
    return shorter if shorter.rank <= (*best.rank[:2], best.objective * (1 + _ROUNDING)) else best
