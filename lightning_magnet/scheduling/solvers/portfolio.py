"""`auto` and `exact`: the rule, the local search and CP-SAT in turn, until the bound is met or time is up."""

from dataclasses import replace

import numpy as np

from lightning_magnet.core.compiled import seed_kernels
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.bound import lower_bound
from lightning_magnet.scheduling.solvers.conflict import deadline_conflict, evident_conflict
from lightning_magnet.scheduling.solvers.rules import complete, outcome_of, randomised
from lightning_magnet.scheduling.solvers.search import improve
from lightning_magnet.scheduling.state import Partial, Solution, appended

_MOVES_PER_TASK = 600
_MOST_VISITS = 100_000_000  # moves times tasks, where there is no time limit
_CP_SAT_EFFORT = 0.2  # deterministic seconds, where there is no time limit
_CP_SAT_PAIRS = 1300  # of a task and a robot, that CP-SAT can do something with in a second
_CP_SAT_PAIRS_UNTIMED = 500
_STAGE_SECONDS = 1.6e-5  # per task squared: about 300 moves for each task


class _Run:
    """The best schedule and the best bound so far, and the steps that improve them."""

    def __init__(self, problem: SchedulingProblem, shop: Shop, options: Options[Schedule]) -> None:
        self.problem, self.shop, self.options = problem, shop, options
        self.best, self.bound = complete(shop, Partial.empty(shop)), lower_bound(shop)
        self.pairs, self.searches = int((shop.duration < np.inf).sum()), 0
        self.offer(self.best)

    @property
    def open(self) -> bool:
        unproved = self.best.lateness > 0 or self.best.makespan > self.bound + self._rounding
        return unproved and self.bound < np.inf and not self.options.deadline.passed

    @property
    def _rounding(self) -> float:
        return 0.0 if self.shop.whole else self.problem.tolerance * self.shop.ticks / self.shop.per

    def offer(self, solution: Solution) -> None:
        self.best = min(self.best, solution, key=lambda each: each.rank)
        if not self.best.lateness:
            self.options.monitor.found(float(self.shop.time(self.best.makespan)))

    def search(self, effort: float) -> None:
        """Make `effort` times the usual number of moves on one thread, in at most a quarter of the time left."""
        tasks = len(self.shop.site)
        self._improve(self.best, int(effort * min(_MOVES_PER_TASK * tasks, _MOST_VISITS / max(tasks, 1))), 0.25, 1)

    def search_for(self, share: float, start: Solution) -> None:
        """Search on all threads for `share` of the time left."""
        self._improve(start, None, share, self.options.threads)

    def _improve(self, start: Solution, moves: int | None, share: float, threads: int) -> None:
        seeds = [self.options.seed + 7919 * (self.searches + at) for at in range(threads)]
        self.searches += threads
        if self.open:
            stage = self.options.deadline.share(share)
            self.offer(improve(self.shop, start, self.bound + self._rounding, moves, stage, seeds))

    def meet_deadlines(self, effort: float | None) -> None:
        if self.open and self.best.lateness:
            from lightning_magnet.scheduling.solvers import cp_sat

            answer = cp_sat.meet_deadlines(
                self.shop, replace(self.options, deadline=self.options.deadline.share(0.7)), effort
            )
            if answer.order is not None:
                self.offer(complete(self.shop, appended(self.shop, answer.order, answer.robot)))
            elif answer.bound == np.inf:
                self.bound = np.inf

    def prove(self, deadline: Deadline, effort: float | None = None) -> None:
        if self.open:
            from lightning_magnet.scheduling.solvers import cp_sat

            known = None if self.best.lateness else self.best
            answer = cp_sat.minimise(self.shop, replace(self.options, deadline=deadline), self.bound, known, effort)
            self.bound = max(self.bound, min(answer.bound, np.inf if known is None else known.makespan))
            if answer.order is not None:
                self.offer(Solution.of(self.shop, answer.order, answer.robot))

    def outcome(self, solver: str) -> Outcome[Schedule]:
        if self.bound == np.inf:
            return Outcome(solver=solver, infeasible=True, conflict=deadline_conflict(self.problem, self.options))
        proved = not self.best.lateness and self.best.makespan <= self.bound + self._rounding
        bound = float(self.shop.time(self.best.makespan if proved else self.bound))
        return replace(outcome_of(self.shop, self.best), bound=bound, solver=solver)


def _begin(problem: SchedulingProblem, shop: Shop, options: Options[Schedule], effort: float | None) -> _Run:
    run = _Run(problem, shop, options)
    run.search(0.1)
    run.meet_deadlines(effort)
    return run


def auto(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    if (shop := Shop.of(problem)) is None:
        return Outcome(infeasible=True, conflict=evident_conflict(problem))
    deadline = options.deadline
    run = _begin(problem, shop, options, None if deadline.limited else 100 * _CP_SAT_EFFORT)
    if deadline.limited:
        _use_the_time(run)
    else:
        run.search(1.0)
        if run.pairs <= _CP_SAT_PAIRS_UNTIMED:
            run.prove(deadline, _CP_SAT_EFFORT)
    return run.outcome("")


def _use_the_time(run: _Run) -> None:
    """Search in stages, since one long walk can stay stuck on how it met the deadlines.

    Of the stages that gain nothing, every other one is followed by a fresh start, and the second by CP-SAT.
    """
    deadline, stalls, start = run.options.deadline, 0, None
    seconds = _STAGE_SECONDS * max(len(run.shop.site), 10) ** 2
    seed_kernels(run.options.seed % 2**32)
    while run.open and deadline.remaining > 1.5 * seconds:
        before = run.best.rank
        run.search_for(seconds / max(seconds, deadline.remaining), start or run.best)
        stalled, start = run.best.rank == before, None
        stalls += stalled
        if stalled and stalls % 2:
            start = randomised(run.shop, 1)
        elif stalled:
            seconds *= 1.5
            if stalls == 2 and run.pairs <= _CP_SAT_PAIRS * deadline.remaining**0.25:
                run.prove(deadline.share(0.7))
    run.search_for(0.98, run.best)


def exact(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """CP-SAT, started from the local search's schedule."""
    if (shop := Shop.of(problem)) is None:
        return Outcome(solver="cp-sat", infeasible=True, conflict=evident_conflict(problem))
    run = _begin(problem, shop, options, None)
    run.search(0.5)
    run.prove(options.deadline)
    return run.outcome("cp-sat")


def cp_sat_alone(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """The same model with no start and no bound from us: the general solver's way."""
    if (shop := Shop.of(problem)) is None:
        return Outcome(solver="cp-sat", infeasible=True, conflict=evident_conflict(problem))
    run = _Run(problem, shop, options)
    run.best, run.bound = run.best._replace(lateness=np.inf), 0.0
    options.monitor.incumbents.clear()
    run.prove(options.deadline)
    return run.outcome("cp-sat")
