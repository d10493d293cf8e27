"""`auto` and `exact`: the rule, the local search and CP-SAT in turn, until the bound is met or time is up."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.core.jit.interpreter import compiled_only, quick_when_small
from lightning_magnet.core.problem import VALUE_ROUNDING
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.constraints.grid import first_start
from lightning_magnet.scheduling.constraints.ways import Slots
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, PartialSchedule, Solution, appended
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import TIME_ROUNDING, SchedulingProblem
from lightning_magnet.scheduling.solvers import dispatch as dispatch_rules
from lightning_magnet.scheduling.solvers.bounds.impossible import impossible_task
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import bounds_of, least_dropped
from lightning_magnet.scheduling.solvers.bounds.overload import overload
from lightning_magnet.scheduling.solvers.bounds.robots import Need, robots_implied
from lightning_magnet.scheduling.solvers.cp_sat import queries as cp_sat
from lightning_magnet.scheduling.solvers.cp_sat.infeasibility import smallest_conflict
from lightning_magnet.scheduling.solvers.local_search import LocalSearch, Stage, improve
from lightning_magnet.scheduling.solvers.relocate import RelocateSearch, work_units_per_move
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate, no_schedule, with_less_travel
from lightning_magnet.scheduling.solvers.ruin_recreate.starts import Incomplete
from lightning_magnet.scheduling.solvers.tabu import search as tabu

# The usual amount of search, where no clock decides it.
_RELOCATIONS_PER_TASK = 600
_MOST_RELOCATE_WORK_UNITS = 100_000_000
_BLOCK_MOVES_PER_TASK = 2000
_MOST_BLOCK_WORK_UNITS = 1_000_000_000
_RECREATE_WORK_UNITS_PER_TASK_SQUARED = 20_000
_MOST_RECREATE_WORK_UNITS = 200_000_000
_SHORTENING_WORK_UNITS_PER_TASK_SQUARED = 1000
_MOST_SHORTENING_WORK_UNITS = 20_000_000
_SHORT_SEARCH = 0.1  # of the usual one
_FEW_TASKS = 10
# CP-SAT's share there, in its deterministic seconds, and the largest models that it is given.
_PROOF_EFFORT = 0.2
_PROOF_SIZE = 700
_DEADLINE_EFFORT_PER_TASK = 0.02
_MOST_DEADLINE_EFFORT = 3.0
_DEADLINE_SIZE = 30_000
_EFFORT_PER_QUESTION = 0.01  # for building a model again
_PROOF_SIZE_IN_A_SECOND = 1500  # of a model that CP-SAT can do something with
_ROUTING_PROOF_SIZE_IN_A_SECOND = 500
_STAGE_SECONDS = 1.6e-5  # per task squared: about 300 relocations for each task
_COOLING_SECONDS = 4e-4  # per task squared
_MOST_COOLINGS = 6
_SETUP_SECONDS, _SETUP_SECONDS_PER_PAIR = 3e-4, 2e-8  # of one search
_RELATIVE_PROOF = 1e-6


class _Run:
    """The best schedule and the best bounds so far, and the steps that improve them."""

    def __init__(self, problem: SchedulingProblem, data: ProblemData, options: Options[Schedule]) -> None:
        self.problem = problem
        self.data = data
        self.options = options
        self.best = no_schedule(data)
        self.least_dropped = 0.0
        self.infeasible = False
        self.conflict: tuple[str, ...] = ()
        self.notes: tuple[str, ...] = ()
        self._bounds: dict[float, float] = {}  # on the objective of the schedules that drop at most so much
        self._needs: dict[float, Need] = {}  # likewise on their robots
        self._searches = 0
        self.suits_tabu = tabu.suits(data)
        self.has_few_tasks = len(data.site) <= _FEW_TASKS
        if options.start is not None:
            self.offer(Solution.of_schedule(problem, data, options.start))

    def offer(self, solution: Solution) -> None:
        is_first_start = (
            isinstance(solution, Incomplete) and self.best.overdue and not isinstance(self.best, Incomplete)
        )
        if solution.rank < self.best.rank or self.best.objective == np.inf or is_first_start:
            self.best = solution
            dispatch_rules.report(self.data, solution, self.options.deadline)

    @property
    def bound(self) -> float:
        """On the objective of any schedule that drops no more than the best one."""
        dropped = np.inf if self.best.overdue else self.best.dropped_value
        return max((bound for most, bound in self._bounds.items() if most >= dropped), default=0.0)

    def _raise_bound(self, most_dropped: float, bound: float) -> None:
        most_dropped = np.inf if self.data.required.all() else most_dropped
        self._bounds[most_dropped] = max(bound, self._bounds.get(most_dropped, 0.0))
        if most_dropped == np.inf or self.best.dropped_value <= most_dropped <= self.least_dropped:
            self.options.monitor.bounded(float(self.data.scale.to_time(self.bound)))

    def find_bounds(self, searches: bool = True) -> None:
        """If no search follows, only the bound that holds for the best schedule is of use."""
        data = self.data
        deadline = self.options.deadline.share(0.3) if len(data.site) > 300 else Deadline()
        self.least_dropped = least_dropped(data, deadline)
        may_drop_nothing = not data.required.all() and not self.least_dropped
        if searches or not may_drop_nothing or self.best.dropped_value:
            self._bound_for(np.inf, data.required, deadline)
        if may_drop_nothing and (searches or not self.best.dropped_value):
            self._bound_for(0.0, data.objective.value > 0, deadline)

    def _bound_for(self, most_dropped: float, done: BoolArray, deadline: Deadline) -> None:
        objective, robots = bounds_of(self.problem, self.data, done, deadline)
        self._raise_bound(most_dropped, objective)
        if robots is not None:
            self._needs[most_dropped] = robots

    def _note_on_robots(self) -> tuple[str, ...]:
        """Where every robot has a cost, how many any schedule needs that drops no more than the best one.

        In a re-plan those that have worked cost nothing, and the tasks that are left tell nothing of the day's need.
        """
        costs = self.data.objective.route_costs()
        if self.best.overdue or not (len(costs) and costs.all()):
            return ()
        needs = [need for most, need in self._needs.items() if most >= self.best.dropped_value]
        need = max([*needs, robots_implied(self.data, self.bound)], key=lambda need: need.robots)
        used = len(set(self.best.robot.tolist()) - {NOBODY})
        if need.robots <= 1:
            return (f"at least 1 robot is needed, and this plan uses {used}",) if need.robots else ()
        return (f"at least {need.robots} robots are needed, since {need.reason(self.problem)}. This plan uses {used}",)

    def tolerance(self, objective: float) -> float:
        """How far a bound may lie under an objective and still prove it."""
        data = self.data
        if data.basic:
            return 0.0 if data.scale.whole else self.problem.tolerance + TIME_ROUNDING * objective
        weights = data.objective.weights
        least = data.objective.usual_cost(data.unit) - data.objective.usual_cost(0.0)  # no fixed cost need be paid
        size = max(objective - weights.makespan * first_start(data), least)
        return _RELATIVE_PROOF * size + TIME_ROUNDING * objective

    @property
    def drops_least(self) -> bool:
        return not self.best.overdue and self.best.dropped_value <= self.least_dropped * (1 + VALUE_ROUNDING)

    @property
    def meets_bound(self) -> bool:
        return not self.best.overdue and self.best.objective <= self.bound + self.tolerance(self.bound)

    @property
    def open(self) -> bool:
        return not (self.infeasible or (self.drops_least and self.meets_bound) or self.options.deadline.passed)

    @cached_property
    def model_size(self) -> int:
        return cp_sat.model_size(self.data, self.data.objective.possible)

    @cached_property
    def _neighbours(self) -> IntArray:
        return neighbours_of(self.data, self.options.deadline.share(0.5))

    def search(self, effort: float, share: float = 0.25) -> None:
        """Do `effort` times the usual work on one thread, in at most that share of the time left."""
        tasks = len(self.data.site)
        if self.suits_tabu:
            usual = min(_BLOCK_MOVES_PER_TASK * tasks, _MOST_BLOCK_WORK_UNITS / tabu.work_units_per_move(self.data))
        elif self.data.basic:
            usual = min(_RELOCATIONS_PER_TASK * tasks, _MOST_RELOCATE_WORK_UNITS / work_units_per_move(self.data))
        else:
            usual = min(_RECREATE_WORK_UNITS_PER_TASK_SQUARED * tasks**2, _MOST_RECREATE_WORK_UNITS)
        self._improve(self.best, 1 + int(effort * usual), share, threads=1)

    def search_for(self, share: float, start: Solution) -> None:
        """Search on all threads for `share` of the time left."""
        # The threads set up one after another, which must not take up much of a short stage.
        setup = _SETUP_SECONDS + _SETUP_SECONDS_PER_PAIR * self.data.duration.size
        room = 2 + int(share * self.options.deadline.remaining / (10 * setup))
        self._improve(start, None, share, min(self.options.threads, room))

    def _improve(self, start: Solution, work: int | None, share: float, threads: int) -> None:
        if not self.open:
            return
        seeds = [self.options.seed + 7919 * (self._searches + at) for at in range(threads)]
        self._searches += threads
        begin: Callable[[], LocalSearch]
        if self.suits_tabu:
            begin = partial(tabu.TabuSearch, self.data, start)
        elif self.data.basic:
            begin = partial(RelocateSearch, self.data, start)
        else:
            begin = partial(RuinAndRecreate, self.data, self._neighbours, start)
        bound = max(bound for most, bound in self._bounds.items() if most >= self.least_dropped)
        target = self.least_dropped * (1 + VALUE_ROUNDING), bound + self.tolerance(bound)
        self.offer(improve(self.data, begin, Stage(self.options.deadline.share(share), work, seeds, target)))

    @property
    def may_wander(self) -> bool:
        """Whether robots that carry or charge could make legs and stops that cost nothing."""
        data = self.data
        return (data.loads.apply or data.batteries.apply) and data.travel.moves and not data.objective.weights.travel

    def shorten_routes(self) -> None:
        if self.may_wander and not self.best.overdue and len(self.best.order) and not self.options.deadline.passed:
            seed_kernels(self.options.seed % 2**32)
            work = min(_SHORTENING_WORK_UNITS_PER_TASK_SQUARED * len(self.data.site) ** 2, _MOST_SHORTENING_WORK_UNITS)
            self.best = with_less_travel(self.data, self._neighbours, self.best, work, self.options.deadline.share(0.8))

    def weigh_the_load(self, most_loads: int | None = None) -> None:
        if self.best.overdue and not self.infeasible:
            self.conflict = overload(self.problem, self.data, self.options.deadline, most_loads)
            self.infeasible = bool(self.conflict)

    def meet_deadlines(self, share: float, effort: float | None = None) -> None:
        data = self.data
        options = replace(self.options, deadline=self.options.deadline.share(share))
        for slots in cp_sat.views_of_slots(data):
            if not (self.open and self.best.overdue):
                return
            if effort is not None and cp_sat.model_size(data, cp_sat.deadline_tasks(data), slots) > _DEADLINE_SIZE:
                return
            answer = cp_sat.meet_deadlines(data, options, effort, slots)
            self.infeasible = answer.bound == np.inf
            if answer.order is not None:
                begun = appended(data, answer.order, answer.robot, answer.stops)
                self.offer(
                    dispatch_rules.complete(data, begun, self.options.deadline) if data.basic else begun.best(data)
                )

    def prove(self, deadline: Deadline, effort: float | None = None) -> None:
        """Ask CP-SAT for the least dropped value, and then for the best objective."""
        options = replace(self.options, deadline=deadline)
        for for_value in (True, False):
            for slots in cp_sat.views_of_slots(self.data):
                while self.open and (effort is None or effort > 0) and for_value == self._may_drop_less:
                    before = self.best
                    answer = (self._drop_less if for_value else self._minimise)(options, effort, slots)
                    if effort is not None:
                        effort -= answer.effort + _EFFORT_PER_QUESTION
                    if not answer.crept or self.best is before or self.best.overdue:
                        break

    @property
    def _may_drop_less(self) -> bool:
        return not (self.drops_least or self.data.required.all())

    def _drop_less(self, options: Options[Schedule], effort: float | None, slots: Slots) -> cp_sat.Answer:
        known = None if self.best.overdue else self.best
        answer = cp_sat.drop_less(self.data, options, known, effort, slots)
        self._take(answer, known)
        self.least_dropped = max(self.least_dropped, min(answer.bound, self.best.dropped_value))
        return answer

    def _minimise(self, options: Options[Schedule], effort: float | None, slots: Slots) -> cp_sat.Answer:
        known = None if self.best.overdue else self.best
        most_dropped = np.inf if known is None else known.dropped_value
        answer = cp_sat.minimise(
            self.data,
            options,
            dropped_value=most_dropped,
            least=self.bound,
            known=known,
            tolerance=0.0 if known is None else self.tolerance(known.objective),
            effort=effort,
            slots=slots,
        )
        self._take(answer, known)
        if not self.infeasible:
            self._raise_bound(most_dropped, answer.bound if known is None else min(answer.bound, known.objective))
        return answer

    def _take(self, answer: cp_sat.Answer, known: Solution | None) -> None:
        self.infeasible = known is None and answer.bound == np.inf
        if answer.order is not None:
            self.offer(Solution.of(self.data, answer.order, answer.robot, answer.stops))

    def outcome(self, solver: str) -> Outcome[Schedule]:
        if self.infeasible:
            conflict = self.conflict or smallest_conflict(self.problem, self.options)
            return Outcome(solver=solver, infeasible=True, conflict=conflict)
        return replace(
            dispatch_rules.outcome_of(self.data, self.best),
            bound=float(self.data.scale.to_time(self.best.objective if self.meets_bound else self.bound)),
            dropped_bound=self.best.dropped_value if self.drops_least else self.least_dropped,
            solver=solver,
            notes=(*self.notes, *self._note_on_robots()),
        )


def _begin(problem: SchedulingProblem, data: ProblemData, options: Options[Schedule]) -> _Run:
    """A first schedule and bound, and the quick ways to meet the deadlines or to show that nothing can."""
    run = _Run(problem, data, options)
    run.offer(dispatch_rules.first_schedule(data, options.deadline.share(0.4)))
    run.weigh_the_load(most_loads=1)
    if run.infeasible:
        return run
    run.find_bounds()
    if data.basic or run.best.overdue:
        run.search(_SHORT_SEARCH)
    run.weigh_the_load()
    if run.best.overdue:
        run.search(1.0)
    return run


@quick_when_small
def auto(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    if (data := ProblemData.of(problem)) is None:
        return Outcome(infeasible=True, conflict=impossible_task(problem))
    run = _begin(problem, data, options)
    if not options.deadline.limited:
        run.meet_deadlines(1.0, min(_DEADLINE_EFFORT_PER_TASK * len(data.site), _MOST_DEADLINE_EFFORT))
        _search_and_prove(run)
    elif run.suits_tabu:
        _search_by_tabu(run)
    elif data.basic:
        run.meet_deadlines(0.5)
        _search_in_stages(run)
    else:
        run.meet_deadlines(0.3)
        _ruin_and_recreate(run)
    run.shorten_routes()
    return run.outcome("")


def _search_and_prove(run: _Run) -> None:
    """With no time limit. CP-SAT nearly always proves a few tasks, and so goes before their full search."""
    deadline = run.options.deadline
    tried = None
    if run.has_few_tasks and run.open and run.model_size <= _PROOF_SIZE:
        run.search(_SHORT_SEARCH)
        run.prove(deadline, _PROOF_EFFORT)
        tried = run.best
    with compiled_only():
        run.search(1.0)
    if run.best is not tried and run.open and run.model_size <= _PROOF_SIZE:
        run.prove(deadline, _PROOF_EFFORT)


def bounded(
    problem: SchedulingProblem, data: ProblemData, solution: Solution, options: Options[Schedule], solver: str
) -> Outcome[Schedule]:
    """A schedule that was found another way, with the quick bounds."""
    run = _Run(problem, data, options)
    run.offer(solution)
    run.find_bounds(searches=False)
    return run.outcome(solver)


def _worth_proving(run: _Run) -> bool:
    seconds = run.options.deadline.remaining
    if run.data.travel.moves:
        return run.model_size <= _ROUTING_PROOF_SIZE_IN_A_SECOND * seconds**0.5
    return run.model_size <= _PROOF_SIZE_IN_A_SECOND * seconds**0.25


def _search_in_stages(run: _Run) -> None:
    """One long search of relocations can stay stuck on how it met the deadlines.

    Of the stages that gain nothing, every other one is followed by a fresh start, and the second by CP-SAT.
    """
    deadline = run.options.deadline
    seconds = _STAGE_SECONDS * max(len(run.data.site), 10) ** 2
    stalls = 0
    start = None
    while run.open and deadline.remaining > 1.5 * seconds:
        before = run.best.rank
        run.search_for(seconds / max(seconds, deadline.remaining), start or run.best)
        stalled = run.best.rank == before
        stalls += stalled
        start = None
        if stalled and stalls % 2:
            seed_kernels((run.options.seed + stalls) % 2**32)
            start = dispatch_rules.randomised(run.data, 1, deadline)
        elif stalled:
            seconds *= 1.5
            if stalls == 2 and _worth_proving(run):
                run.prove(deadline.share(0.7))
    run.search_for(0.98, run.best)


def _search_by_tabu(run: _Run) -> None:
    """The threads go on from their best schedule between stages. CP-SAT gets a turn if one gains nothing."""
    may_prove = True
    for share in (0.05, 0.2, 0.3, 0.5, 0.98):
        before = run.best.rank
        run.search_for(share, run.best)
        if may_prove and run.best.rank == before and run.open and _worth_proving(run):
            may_prove = False
            run.prove(run.options.deadline.share(0.3))


def _ruin_and_recreate(run: _Run) -> None:
    """Ruin and recreate gains most from slow cooling, so it starts hot again only where there is ample time.

    A small problem gets a short search and CP-SAT first.
    """
    if run.open and _worth_proving(run):
        run.search(1.0)
        run.prove(run.options.deadline.share(0.4))
    ample = run.options.deadline.remaining / (_COOLING_SECONDS * max(len(run.data.site), 1) ** 2)
    for left in range(int(np.clip(ample, 1, _MOST_COOLINGS)), 0, -1):
        run.search_for((0.93 if run.may_wander else 0.98) / left, run.best)


@quick_when_small
def exact(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """CP-SAT, started from the local search's schedule."""
    if (data := ProblemData.of(problem)) is None:
        return Outcome(solver="cp-sat", infeasible=True, conflict=impossible_task(problem))
    run = _begin(problem, data, options)
    run.meet_deadlines(0.7)
    run.search(_SHORT_SEARCH if run.has_few_tasks else 0.5)
    _prove_if_it_fits(run)
    if options.deadline.limited:
        run.search_for(0.98, run.best)
    run.shorten_routes()
    return run.outcome("cp-sat")


@quick_when_small
def cp_sat_alone(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """The same model with no start and no bound from us: the general solver's way."""
    if (data := ProblemData.of(problem)) is None:
        return Outcome(solver="cp-sat", infeasible=True, conflict=impossible_task(problem))
    run = _Run(problem, data, options)
    if not data.objective.possible.any():
        run.least_dropped = least_dropped(data)
        run.offer(PartialSchedule.empty(data).best(data))
    _prove_if_it_fits(run)
    return run.outcome("cp-sat")


def _prove_if_it_fits(run: _Run) -> None:
    if not run.open:
        return
    if cp_sat.fits(run.data, run.data.objective.possible, run.options):
        run.prove(run.options.deadline)
    else:
        reason = "for this time limit" if run.options.deadline.limited else "to hold"
        run.notes = (f"CP-SAT did not run: a model of about {run.model_size:,} parts is too large {reason}",)
