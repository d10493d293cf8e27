"""Solving, checking and re-planning, for any family."""

import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from lightning_magnet.arrays import as_count, as_number
from lightning_magnet.deadline import Deadline
from lightning_magnet.errors import InputError
from lightning_magnet.families import family_of
from lightning_magnet.family import Family, Options, Outcome, Problem, Verdict
from lightning_magnet.processes import available_cores
from lightning_magnet.reading import PlanSource, plan_rows
from lightning_magnet.result import Result, Status

if TYPE_CHECKING:
    from lightning_magnet.learning.model import Model

ModelSource: TypeAlias = "Model | str | PathLike[str] | None"


def solve(
    problem: Problem,
    method: str = "auto",
    time_limit: float | None = None,
    seed: int = 0,
    *,
    model: ModelSource = None,
    samples: int = 1,
    threads: int | None = None,
) -> Result:
    """Solve one problem. Without a time limit, the same seed gives the same answer.

    `model` (a run folder) and `samples` (plans to draw, of which the best is kept) are for "learned".
    """
    return solve_many([problem], method, time_limit, seed, model=model, samples=samples, threads=threads)[0]


def solve_many(
    problems: Iterable[Problem],
    method: str = "auto",
    time_limit: float | None = None,
    seed: int = 0,
    *,
    model: ModelSource = None,
    samples: int = 1,
    threads: int | None = None,
) -> list[Result]:
    """Solve each problem as `solve` would: in batches for "learned", and otherwise side by side on threads."""
    problems = list(problems)
    _require_valid(method, time_limit, seed, model, samples, threads)
    families, cores = [family_of(problem) for problem in problems], int(threads or available_cores())
    if method == "learned":
        results: dict[int, Result] = {}
        for family in {family.name: family for family in families}.values():
            members = [at for at, other in enumerate(families) if other is family]
            batch = [problems[at] for at in members]
            results.update(zip(members, _learned(family, batch, model, time_limit, int(seed), int(samples), cores)))
        return [results[at] for at in range(len(problems))]
    solvers = [family.solver(method) for family in families]

    def run(at: int) -> Result:
        started = time.perf_counter()
        options = Options(Deadline(time_limit), int(seed), int(samples), max(1, cores // len(problems)))
        outcome = solvers[at](problems[at], options)
        return Result.checked(families[at], problems[at], outcome, method, time.perf_counter() - started)

    if min(cores, len(problems)) <= 1:
        return [run(at) for at in range(len(problems))]
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(run, range(len(problems))))


def _require_valid(
    method: str, time_limit: float | None, seed: int, model: ModelSource, samples: int, threads: int | None
) -> None:
    as_count("seed", seed)
    if time_limit is not None:
        as_number("time_limit", time_limit)
    for name, count in (("samples", samples), ("threads", 1 if threads is None else threads)):
        as_count(name, as_number(name, count, least=1, most=100_000))
    if model is not None and method != "learned":
        raise InputError(f"a model is given, but the method is {method!r}. Use the method 'learned'.")


def _learned(
    family: Family,
    problems: Sequence[Problem],
    source: ModelSource,
    time_limit: float | None,
    seed: int,
    samples: int,
    threads: int,
) -> list[Result]:
    from lightning_magnet.learning.model import model_for

    model = model_for(family, source)
    started = time.perf_counter()
    deadline = Deadline(None if time_limit is None else time_limit * len(problems))
    outcomes = model.plan(problems, Options(deadline, seed, samples, threads))
    seconds = (time.perf_counter() - started) / len(problems)
    return [
        Result.checked(family, problem, outcome, "learned", seconds) for problem, outcome in zip(problems, outcomes)
    ]


def check(problem: Problem, plan: PlanSource) -> Verdict:
    """Score a plan (a result, a plan file or a list of rows) and name each constraint that it breaks."""
    family = family_of(problem)
    return family.check(problem, family.plan_from_rows(problem, plan_rows(family, plan)))


def replan(
    problem: Problem,
    plan: PlanSource,
    now: float | None = None,
    *,
    lost: Collection[str | int] = (),
    done: Collection[str | int] = (),
    **settings: Any,
) -> Result:
    """Keep what has happened of `plan`, and plan the rest of the changed `problem`.

    A schedule keeps the tasks that started before `now`. For an assignment, `plan` is the attempts
    already made and `done` the tasks that succeeded. `lost` names robots or agents that can do no more.
    `settings` are those of `solve`.
    """
    started, family = time.perf_counter(), family_of(problem)
    lost, done = ([names] if isinstance(names, str | int) else names for names in (lost, done))
    remainder = family.remainder(problem, plan_rows(family, plan), now, lost, done)
    rest = solve(remainder.problem, **settings)
    outcome = Outcome(rest.plan, rest.bound, rest.solver, rest.status is Status.INFEASIBLE, rest.conflict)
    return Result.checked(family, remainder.whole, remainder.join(outcome), rest.method, time.perf_counter() - started)
