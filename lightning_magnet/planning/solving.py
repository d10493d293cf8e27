"""Solving, checking and re-planning, for any family."""

import threading
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from lightning_magnet.core.arrays import as_count, as_number
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.monitor import Monitor, ProgressCallback
from lightning_magnet.core.problem import PlanT, Problem, ProblemT, Verdict
from lightning_magnet.core.processes import available_cores
from lightning_magnet.core.replanning import Events, Remainder, Replanning
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.files.formats import PlanSource
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.networks import ModelSource
from lightning_magnet.planning.registry import family_of, solver_named
from lightning_magnet.planning.result import Result

_MOST_SAMPLES_OR_THREADS = 100_000
_JOINING_SHARE = 0.5


@dataclass(frozen=True)
class Budget:
    """What each solve may spend."""

    time_limit: float | None = None
    seed: int = 0
    samples: int = 1
    threads: int = 1

    @classmethod
    def of(cls, time_limit: float | None, seed: int, samples: int, threads: int | None) -> "Budget":
        def count(name: str, value: int) -> int:
            return as_count(name, as_number(name, value, least=1, most=_MOST_SAMPLES_OR_THREADS))

        return cls(
            time_limit=None if time_limit is None else as_number("time_limit", time_limit),
            seed=as_count("seed", seed),
            samples=count("samples", samples),
            threads=available_cores() if threads is None else count("threads", threads),
        )

    def options(self, monitor: Monitor | None = None) -> Options:
        """Starts the clock."""
        return Options(Deadline(self.time_limit, monitor), self.seed, self.samples, self.threads)


def solve(
    problem: ProblemT,
    method: str = "auto",
    time_limit: float | None = None,
    seed: int = 0,
    *,
    model: ModelSource | None = None,
    samples: int = 1,
    threads: int | None = None,
    device: str | None = None,
    start: PlanSource | None = None,
    progress: ProgressCallback | None = None,
    do_what_fits: bool = False,
) -> Result[ProblemT]:
    """Solve one problem.

    Args:
        problem: A problem of any family.
        method: A built-in method such as "auto", "exact" or "learned", or your own as "module:name".
        time_limit: Seconds to spend, not counting the first loading or compiling of our own code.
        seed: Without a time limit, the same seed gives the same answer.
        model: For "learned": a run folder, a checkpoint or a PlannerModule. By default the shipped model.
        samples: Plans that a sampling method draws, of which the best is kept.
        threads: The most cores to use. By default all.
        device: For "learned": "cpu", "cuda" or "cuda:N". By default a GPU if there is one that works.
        start: A feasible plan to improve on, as `check` takes it. The result is never worse.
        progress: Is given a `Progress` at each better plan and about ten times a second. If it returns True,
            the solve ends with its best plan so far.
        do_what_fits: Make every task of a schedule optional, so that too much work still gets a plan.

    Returns:
        The result, whose plan has been checked.

    Raises:
        InputError: If a setting is wrong, or the method does not support the problem.

    Example:
        >>> problem = lm.AssignmentProblem(capacity=[1], reward=[4, 6], probability=[[0.5, 0.5]])
        >>> lm.solve(problem).rows
        [{'agent': 0, 'task': 1, 'attempts': 1}]
    """
    budget = Budget.of(time_limit, seed, samples, threads)
    if do_what_fits:
        problem = _with_all_optional(problem)
    family = cast(Family, family_of(problem))
    first_plan = None if start is None else feasible_start(family, problem, start)
    solver = solver_named(family, method, model, device)
    return cast("Result[ProblemT]", run(solver, method, problem, budget, first_plan, progress))


def feasible_start(family: Family, problem: Problem, start: PlanSource) -> object:
    plan = family.formats.read_plan(problem, start)
    for violation in family.rules.check(problem, plan).violations:
        raise InputError(f"the plan to start from is infeasible: {violation}. Mend it, or use replan.")
    return plan


def require_support(solver: Solver, method: str, problem: Problem) -> None:
    if solver.supports is None:
        return
    missing = [feature for feature in family_of(problem).rules.features(problem) if feature not in solver.supports]
    if missing:
        raise InputError(
            f"the method {method!r} does not support {' or '.join(missing)}. Choose another method or model."
        )


def run(
    solver: Solver,
    method: str,
    problem: Problem,
    budget: Budget,
    start: object = None,
    progress: ProgressCallback | None = None,
) -> Result:
    """One timed and checked solve, by a solver that is already loaded."""
    family = family_of(problem)
    options = replace(budget.options(Monitor(family.rules.maximise, progress)), start=start)
    outcome = attempt(solver, method, problem, options)
    result = Result.checked(family, problem, outcome, method, options.monitor.seconds)
    monitor = options.monitor
    if result.bound is not None:
        monitor.bounded(result.bound)
    if result.objective is not None:
        monitor.found(result.objective, result.dropped_value or 0.0)
    return replace(result, incumbents=tuple(monitor.incumbents))


def attempt(solver: Solver, method: str, problem: Problem, options: Options) -> Outcome:
    """The solver's outcome, with the plan to start from in it unless the solver's own is better."""
    require_support(solver, method, problem)
    if options.start is None:
        return solver.solve(problem, options)
    rules = family_of(problem).rules
    to_beat = rules.check(problem, options.start)
    options.monitor.found(to_beat.objective, to_beat.dropped_value or 0.0)
    outcome = solver.solve(problem, options)
    if outcome.plan is not None and rules.beats(rules.check(problem, outcome.plan), to_beat):
        return outcome
    return replace(outcome, plan=options.start)


def _with_all_optional(problem: ProblemT) -> ProblemT:
    family = family_of(problem)
    if family.rules.all_optional is None:
        raise InputError(f"{family.name} problems have no tasks that could be dropped. Leave out do_what_fits.")
    return family.rules.all_optional(problem)


def solve_many(
    problems: Iterable[ProblemT],
    method: str = "auto",
    time_limit: float | None = None,
    seed: int = 0,
    *,
    model: ModelSource | None = None,
    samples: int = 1,
    threads: int | None = None,
    device: str | None = None,
) -> list[Result[ProblemT]]:
    """Solve each problem as `solve` would: in batches for a network, and otherwise side by side on threads.

    Args:
        problems: Problems of any mix of families and sizes.
        method: As for `solve`, like the other arguments. `time_limit` is for each problem, and `threads` for all.

    Returns:
        A result for each problem, in order.
    """
    budget = Budget.of(time_limit, seed, samples, threads)
    positions: dict[Family, list[int]] = {}
    listed: list[Problem] = list(problems)
    for at, problem in enumerate(listed):
        positions.setdefault(family_of(problem), []).append(at)
    results: dict[int, Result] = {}
    for family, members in positions.items():
        solver = solver_named(family, method, model, device)
        results.update(zip(members, run_many(solver, method, [listed[at] for at in members], budget)))
    return [cast("Result[ProblemT]", results[at]) for at in range(len(listed))]


def run_many(solver: Solver, method: str, problems: Sequence[Problem], budget: Budget) -> list[Result]:
    """Like `run`, for problems of one family."""
    if solver.solve_batch is None or len(problems) == 1:
        return _side_by_side(solver, method, problems, budget)
    for problem in problems:
        require_support(solver, method, problem)
    time_limit = None if budget.time_limit is None else budget.time_limit * len(problems)
    options = replace(budget, time_limit=time_limit).options()
    outcomes = solver.solve_batch(problems, options)
    seconds = options.monitor.seconds / len(problems)
    return [
        Result.checked(family_of(problem), problem, outcome, method, seconds)
        for problem, outcome in zip(problems, outcomes)
    ]


def _side_by_side(solver: Solver, method: str, problems: Sequence[Problem], budget: Budget) -> list[Result]:
    if min(budget.threads, len(problems)) <= 1:
        return [run(solver, method, problem, budget) for problem in problems]
    share = replace(budget, threads=max(1, budget.threads // len(problems)))
    abandoned = threading.Event()

    def run_one(problem: Problem) -> Result:
        return run(solver, method, problem, share, progress=lambda _: abandoned.is_set())

    with ThreadPoolExecutor(budget.threads) as pool:
        try:
            return list(pool.map(run_one, problems))
        finally:
            abandoned.set()  # so that Ctrl-C or an error does not wait for the problems that are running


def check(problem: Problem, plan: PlanSource, *, do_what_fits: bool = False) -> Verdict:
    """Score a plan, and name each constraint that it breaks.

    Args:
        problem: A problem of any family.
        plan: A result, the path of a plan file, or a list of rows such as `{"agent": 0, "task": 1}`.
        do_what_fits: Take every task of a schedule as optional, as `solve` does with it.

    Returns:
        The plan's objective and its violations.

    Raises:
        InputError: If the plan cannot be read, or names something that is not in the problem.
    """
    if do_what_fits:
        problem = _with_all_optional(problem)
    family = family_of(problem)
    placed = family.formats.placed_rows(plan, problem)
    read = family.formats.plan_from_rows(problem, placed.rows)
    verdict = family.rules.check(family.rules.amended(problem, placed.rows, placed.carryover), read)
    return replace(verdict, chances=None) if placed.carryover.done else verdict


def replan(
    problem: ProblemT,
    plan: PlanSource,
    now: float | str | None = None,
    *,
    lost: Collection[str | int] = (),
    back: Collection[str | int] = (),
    cancel: Collection[str | int] = (),
    done: Collection[str | int] = (),
    refill: Collection[str | int] | bool = (),
    pinned: Collection[str | int] = (),
    freeze: float | str = 0,
    fresh: bool = False,
    method: str = "auto",
    time_limit: float | None = None,
    seed: int = 0,
    model: ModelSource | None = None,
    samples: int = 1,
    threads: int | None = None,
    device: str | None = None,
    progress: ProgressCallback | None = None,
    do_what_fits: bool = False,
) -> Result[ProblemT]:
    """Keep what has happened of a plan, and plan the rest of the changed problem.

    A schedule is re-planned steadily: pending tasks keep their robots and their order unless a change really gains.

    Args:
        problem: The problem as it now stands.
        plan: The schedule that was being followed, or an assignment's attempts so far, as `check` takes them.
        now: For a schedule, the time, as a number or like "09:30". Tasks that started before it are kept.
        lost: Robots or agents that can do no more. The new plan records them, so they stay lost in later re-plans.
        back: Robots or agents that were lost, and can work again.
        cancel: Tasks that are no longer wanted. The new plan records them too.
        done: For an assignment, the tasks that succeeded. Likewise.
        refill: For an assignment, the agents that have their whole capacity again, or True for all.
        pinned: A schedule's tasks that must keep their robots, and may not be dropped.
        freeze: A length of time, as a number or like "10 min". Tasks due to start within it also keep their starts.
        fresh: Plan for the objective alone, however much changes. Assignments are always planned so.
        method: As for `solve`, like the other arguments.

    Returns:
        The new plan. Its `changes` list how it differs from the old one, and its `notes` what had already gone
        wrong, such as a missed deadline.
    """
    budget = Budget.of(time_limit, seed, samples, threads)
    family = family_of(problem)
    if family.rules.remainder is None:
        raise InputError(f"{family.name} problems cannot be re-planned.")
    solver = solver_named(cast(Family, family), method, model, device)
    options = budget.options(Monitor(family.rules.maximise, progress))
    if do_what_fits:
        problem = _with_all_optional(problem)
    if isinstance(now, str):
        now = family.formats.presentation.read_now(problem, now)
    if family.rules.revise is None and (_listed(pinned) or freeze):
        raise InputError(f"{family.name} plans cannot be pinned or frozen. Leave out 'pinned' and 'freeze'.")
    if isinstance(freeze, str):
        freeze = family.formats.presentation.read_span(problem, "freeze", freeze)
    followed = family.formats.placed_rows(plan, problem)
    events = Events(
        now,
        lost=_listed(lost),
        done=_listed(done),
        cancelled=_listed(cancel),
        back=_listed(back),
        refilled=refill if isinstance(refill, bool) else _listed(refill),
        earlier=followed.carryover,
    )
    remainder = family.rules.remainder(problem, followed.rows, events)
    request: Replanning[ProblemT, object] = Replanning(
        solve=partial(attempt, solver, method),
        quick=method == "auto" and time_limit is None,
        fresh=fresh or solver.has_own_costs,
        pinned=_listed(pinned),
        now=now,
        freeze=as_number("freeze", freeze),
    )
    # Joining the rest to the past and checking the whole takes a part of the time that posing the rest took.
    deadline = options.deadline
    options = replace(options, deadline=deadline.less(_JOINING_SHARE * deadline.elapsed))
    revise = family.rules.revise or _afresh
    outcome = revise(remainder, request, options)
    if outcome.plan is None and remainder.otherwise is not None:
        remainder = remainder.otherwise()
        outcome = revise(remainder, request, options)
    return Result.checked(family, remainder.whole, remainder.join(outcome), method, options.monitor.seconds)


def _afresh(
    remainder: Remainder[ProblemT, PlanT], request: Replanning[ProblemT, PlanT], options: Options[PlanT]
) -> Outcome[PlanT]:
    return request.solve(remainder.problem, options)


def _listed(names: Collection[str | int]) -> Collection[str | int]:
    return [names] if isinstance(names, str | int) else names
