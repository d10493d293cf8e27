"""Building a dataset once, in parallel, under a hash of all that determines it."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from joblib import Parallel, delayed

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.family import Family
from lightning_magnet.core.processes import available_cores, follow_parent
from lightning_magnet.core.registry import family_named, family_of, solver_named
from lightning_magnet.core.result import Result, Status
from lightning_magnet.core.solver import Outcome
from lightning_magnet.core.solving import solve
from lightning_magnet.core.terminal import progress
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.own_files import fingerprint, own_problems
from lightning_magnet.datasets.sources import Recipe
from lightning_magnet.files.text import digest

_MOST_DRAWS = 1000

Job = Callable[[], store.Record]


def recipes_of(family: Family, data: DataConfig) -> list[Recipe]:
    return [Recipe.parse(family, text) for text in data.problems or [next(iter(family.generators))]]


def own_content(family: Family, data: DataConfig) -> dict[str, str]:
    """What a config cannot tell from the path in `data.source`: which problems are there now."""
    if data.source is None:
        return {}
    source = Path(data.source)
    if source.suffix == ".parquet":
        return {"content": digest([example.digest for example in store.load(source)[1]])}
    return {"content": fingerprint(family, source)}


def identity_of(family: Family, data: DataConfig) -> dict[str, Any]:
    identity = {"version": store.VERSION, "family": family.name, "seed": data.seed}
    identity |= {"solver": data.solver, "time_limit": data.time_limit}
    if data.source is not None:
        return identity | own_content(family, data) | {"relabel": data.relabel}
    recipes = [[recipe.kind, recipe.least, recipe.most] for recipe in recipes_of(family, data)]
    return identity | {"size": data.size, "problems": recipes}


def label(family: Family, data: DataConfig) -> Path:
    """The dataset's file, which is built, or finished after an interruption, if it is not there."""
    data.validate()
    if data.source is not None and Path(data.source).suffix == ".parquet":
        return Path(data.source)
    identity = identity_of(family, data)
    path = Path(data.root) / f"{family.name}-{digest(identity)}" / store.FILE_NAME
    if path.exists():
        return path
    require_known("data.solver", data.solver, family.solvers())
    solver_named(family, data.solver)
    jobs = _generated(family, data) if data.source is None else _own(family, data, Path(data.source))
    path.parent.mkdir(parents=True, exist_ok=True)
    # Other ranks and trials wait here, and then find the file.
    with FileLock(path.with_name(".lock")):
        if not path.exists():
            if data.source is None:
                _warm_up(family.name, data.solver)  # so that the workers do not each compile
            with store.Journal.open(path.parent) as journal:
                _run(jobs, journal, data.workers or available_cores())
                store.write(path, identity, journal.records())
    return path


def _run(jobs: list[Job], journal: store.Journal, workers: int) -> None:
    waiting = [job for index, job in enumerate(jobs) if index not in journal]
    parallel = Parallel(
        max(1, min(workers, len(waiting))),
        return_as="generator_unordered",
        batch_size=1,
        initializer=follow_parent,
        initargs=(os.getpid(),),
    )
    with progress("Labelling", len(jobs), len(jobs) - len(waiting)) as advance:
        for record in parallel(delayed(job)() for job in waiting):
            journal.add(record)
            advance()


def _generated(family: Family, data: DataConfig) -> list[Job]:
    recipes = recipes_of(family, data)
    return [
        partial(_label_drawn, family.name, data, index, recipes[index % len(recipes)]) for index in range(data.size)
    ]


def _own(family: Family, data: DataConfig, source: Path) -> list[Job]:
    jobs: list[Job] = []
    for index, (place, problem, plan) in enumerate(own_problems(family, source)):
        if plan is None or data.relabel:
            jobs.append(partial(_label_given, data, index, problem))
            continue
        for violation in family.rules.check(problem, plan).violations:
            raise InputError(f"{place}: the plan is infeasible: {violation}. Mend it, or set data.relabel=true.")
        # Nothing proves a given plan optimal, whatever its file calls it.
        jobs.append(
            partial(dict, store.record_of(index, "own", Result.checked(family, problem, Outcome(plan), "given", 0)))
        )
    if not jobs:
        raise InputError(f"{source}: no problems were found.")
    return jobs


@cache
def _warm_up(family_name: str, solver: str) -> None:
    """Keep compiling and loading the solver out of the first label's time and time limit."""
    family = family_named(family_name)
    solve(Recipe.parse(family, next(iter(family.generators))).draw(family, 0), solver, time_limit=0.3, threads=1)


def _solve(data: DataConfig, problem: Any) -> Result:
    _warm_up(family_of(problem).name, data.solver)
    return solve(problem, data.solver, data.time_limit, data.seed, threads=1)


def _label_given(data: DataConfig, index: int, problem: Any) -> store.Record:
    return store.record_of(index, "own", _solve(data, problem))


def _label_drawn(family_name: str, data: DataConfig, index: int, recipe: Recipe) -> store.Record:
    """A draw that is proved infeasible is replaced by the next."""
    for draw in range(_MOST_DRAWS):
        result = _solve(data, recipe.draw(family_named(family_name), data.seed, index, draw))
        if result.status is not Status.INFEASIBLE:
            return store.record_of(index, recipe.kind, result)
    raise InputError(f"{_MOST_DRAWS} problems in a row of kind '{recipe.kind}' were infeasible. Try another shape.")
