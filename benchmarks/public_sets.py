"""Other people's scheduling problems, which are not part of the project, and what is known of them."""

import json
from collections import defaultdict
from pathlib import Path
from string import digits
from typing import Any

import numpy as np

import lightning_magnet as lm
from lightning_magnet.planning.reading import problem_from_dict

# The optimum, or for mk10, ta32 and ta42 the best known makespan, from github.com/ScheduleOpt/benchmarks.
KNOWN = {f"mk{at:02}": value for at, value in enumerate([40, 26, 204, 60, 172, 57, 139, 523, 307, 193], start=1)}
KNOWN |= {"k1": 11, "k2": 11, "k3": 7, "k4": 11}
KNOWN |= {"ta02": 1244, "ta12": 1367, "ta22": 1600, "ta32": 1783, "ta42": 1937}
_LIBRARY_SETS = {"la": "Lawrence", "orb": "Applegate and Cook", "abz": "Adams and others", "swv": "Storer and others"}


def team_problems(folder: Path) -> list[lm.SchedulingProblem]:
    return [problem_from_dict(json.loads(line)) for line in (folder / "problems.jsonl").read_text().splitlines()]


def job_shop_library(instances: dict[str, Any], largest: int) -> dict[str, list[tuple[lm.SchedulingProblem, float]]]:
    """JobShopLib's classic sets, each problem with its best known makespan, up to so many operations."""
    sets = defaultdict(list)
    for name, instance in instances.items():
        lengths, machines = np.array(instance["duration_matrix"]), np.array(instance["machines_matrix"])
        if name.rstrip(digits) in _LIBRARY_SETS and lengths.size <= largest:
            duration = np.full((lengths.size, machines.max() + 1), np.inf)
            duration[np.arange(lengths.size), machines.ravel()] = lengths.ravel()
            waits = [{"task": task, "after": task - 1} for task in range(lengths.size) if task % lengths.shape[1]]
            problem = lm.SchedulingProblem(duration, waits=waits)
            sets[_LIBRARY_SETS[name.rstrip(digits)]].append((problem, instance["metadata"]["upper_bound"]))
    return sets
