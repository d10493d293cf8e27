"""What the benchmarks share. Each compares its contestants within one run."""

import os
import resource
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lightning_magnet.core import clock
from lightning_magnet.datasets.recipes import Recipe
from lightning_magnet.files.replacing import write_text
from lightning_magnet.planning.registry import families, family_named
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.tables import ResultTable

UNSEEN = 2027  # a seed that no model was trained on and no solver was tuned on


def problems(kind: str, shape: tuple[int, int], count: int) -> list[Any]:
    family = next(family for family in families() if kind in family.generators)
    return [family.generators[kind].draw(shape, np.random.default_rng([UNSEEN, *shape, at])) for at in range(count)]


def of_kind(kind: str, count: int, seed: int = UNSEEN) -> list[Any]:
    """Scheduling problems of a kind as `data.problems` names it, such as "arrivals:108x6"."""
    recipe = Recipe.parse(family_named("scheduling"), kind)
    return [recipe.draw(seed, at) for at in range(count)]


def median_seconds(*compared_methods: Callable[[], object], repeats: int = 5) -> list[float]:
    """Time the contestants in turn, after a warm-up, so that a busy moment falls on all alike."""
    times = []
    for _ in range(repeats + 1):
        times.append([])
        for compared_method in compared_methods:
            started = clock.now()
            compared_method()
            times[-1].append(clock.now() - started)
    return [statistics.median(column) for column in zip(*times[1:])]


def _with_peak(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return job(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def in_fresh_process(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The job's answer, and its whole process's peak memory in GB."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def show(title: str, rows: list[dict[str, Any]], name: str | None = None, spread_name: str = "sd") -> None:
    """Print a table. Under benchmarks/Makefile, one that has a name is also kept for the docs."""
    table = ResultTable("", title, pd.DataFrame(rows), spread_name=spread_name)
    Report("", [table]).print()
    if name and (folder := os.environ.get("MAGNET_RESULTS")):
        write_text(Path(folder) / f"{name}.csv", table.csv())
