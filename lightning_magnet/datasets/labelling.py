"""Building a dataset once, in parallel, under a hash of all that determines it."""

import errno
import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import is_import_path, is_in_this_process_only
from lightning_magnet.core.problem import Problem
from lightning_magnet.core.processes import available_cores, file_lock, follow_parent, machine_cores
from lightning_magnet.core.solver import Outcome
from lightning_magnet.core.terminal import progress
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.example import UNLABELLED, Example
from lightning_magnet.datasets.identity import identity_of, is_stored_dataset, path_for, plug_ins
from lightning_magnet.datasets.own_files import own_problems, verdict_of
from lightning_magnet.datasets.public_sets import source_path
from lightning_magnet.datasets.recipes import Recipe, recipes_of
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import solver_named
from lightning_magnet.planning.result import Result, Status
from lightning_magnet.planning.solving import Budget, run

_MOST_DRAWS = 1000

Job = Callable[[], store.Record]


def split_positions(count: int, data: DataConfig) -> tuple[list[int], list[int], list[int]]:
    """Which of `count` problems are dealt to training, validation and test."""
    is_random = data.split_by == "random"
    order = np.random.default_rng(data.seed).permutation(count).tolist() if is_random else list(range(count))
    train, val, _ = data.split_sizes(count)
    return order[:train], order[train : train + val], order[train + val :]


def label(family: Family, data: DataConfig, training_labels: bool = True) -> Path:
    """The dataset's file, which is built, or finished after an interruption, if it is not there.

    Without `training_labels`, only the validation and test problems are solved, unless all already have been.
    """
    if is_stored_dataset(data):
        return Path(str(data.source))
    identity = identity_of(family, data)
    path = path_for(family, data, identity)
    if not (training_labels or path.exists() or not data.split[0]):
        identity |= {store.HELD_OUT: data.split} | ({} if data.split_by == "random" else {store.IN_ORDER: True})
        path = path_for(family, data, identity)
    if path.exists():
        return path
    if not is_import_path(data.solver):
        require_known("data.solver", data.solver, family.solvers())
    solver_named(family, data.solver)
    held_out_only = store.HELD_OUT in identity
    jobs = (_generated if data.source is None else _own)(family, data, held_out_only)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Other ranks and trials wait here, and then find the file.
    with file_lock(path.with_name(".lock")):
        if not path.exists():
            try:
                with store.Journal.open(path.parent) as journal:
                    _run(jobs, journal, _workers(family, data))
                    store.write(path, identity, journal.records())
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a write to an open file does not say which
                    error.filename = error.filename or str(path.parent)
                raise
    return path


def _workers(family: Family, data: DataConfig) -> int:
    if any(map(is_in_this_process_only, plug_ins(family, data))):
        return 1
    # torchrun gives each rank one thread, but the other ranks only wait while one labels.
    return data.workers or (machine_cores() if "TORCHELASTIC_RUN_ID" in os.environ else available_cores())


def _run(jobs: dict[int, Job], journal: store.Journal, workers: int) -> None:
    waiting = [job for index, job in jobs.items() if index not in journal]
    parallel = Parallel(
        max(1, min(workers, len(waiting) - 1)),
        return_as="generator_unordered",
        batch_size=1,
        initializer=follow_parent,
        initargs=(os.getpid(),),
    )
    with progress("Labelling", len(jobs), len(jobs) - len(waiting)) as advance:
        # The first is labelled here, so that the workers do not each compile the solver.
        for job in waiting[:1]:
            journal.add(job())
            advance()
        for record in parallel(delayed(job)() for job in waiting[1:]):
            journal.add(record)
            advance()


def _to_label(count: int, data: DataConfig, held_out_only: bool) -> Collection[int]:
    if not held_out_only:
        return range(count)
    _, val, test = split_positions(count, data)
    return {*val, *test}


def _generated(family: Family, data: DataConfig, held_out_only: bool) -> dict[int, Job]:
    recipes = recipes_of(family, data.problems)
    return {
        index: partial(_label_drawn, data, index, recipes[index % len(recipes)])
        for index in sorted(_to_label(data.size, data, held_out_only))
    }


def _own(family: Family, data: DataConfig, held_out_only: bool) -> dict[int, Job]:
    given = list(own_problems(family, source_path(data), data))
    if not given:
        raise InputError(f"{data.source}: no problems were found.")
    if held_out_only:
        given = list({Example(own.problem).digest: own for own in given}.values())
    to_label = _to_label(len(given), data, held_out_only)
    jobs: dict[int, Job] = {}
    for index, own in enumerate(given):
        problem, plan = own.problem, own.plan
        if plan is not None and not data.relabel:
            jobs[index] = partial(store.given_record, index, family, problem, plan, verdict_of(family, own, data))
        elif index in to_label:
            jobs[index] = partial(_label_given, family, data, index, problem)
        else:
            jobs[index] = partial(store.record_of, index, "own", Result.checked(family, problem, Outcome(), UNLABELLED))
    return jobs


def _solve(family: Family, data: DataConfig, problem: Problem) -> Result:
    return run(solver_named(family, data.solver), data.solver, problem, Budget(data.time_limit, data.seed))


def _label_given(family: Family, data: DataConfig, index: int, problem: Problem) -> store.Record:
    return store.record_of(index, "own", _solve(family, data, problem))


def _label_drawn(data: DataConfig, index: int, recipe: Recipe) -> store.Record:
    """A draw that is proved infeasible is replaced by the next."""
    for draw in range(_MOST_DRAWS):
        result = _solve(recipe.family, data, recipe.draw(data.seed, index, draw))
        if result.status is not Status.INFEASIBLE:
            return store.record_of(index, recipe.kind, result)
    raise InputError(f"{_MOST_DRAWS} problems in a row of kind '{recipe.kind}' were infeasible. Try another shape.")
