"""The HDF5 datasets that the MAGNET authors' generator writes."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from lightning_magnet.assignment.plan import Assignment, effect_of
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import as_numbers, require_range
from lightning_magnet.core.errors import InputError, located

_FLOAT32_ROUNDING = 1e-6
_NEARLY_WHOLE = 1e-3


def read_dataset(path: Path) -> Iterator[tuple[str, AssignmentProblem, Assignment | None]]:
    """Each problem with its place in the file and its plan. Stored objectives are not trusted."""
    try:
        with h5py.File(path, "r") as file:
            for key in _array(file, "keys").ravel().tolist():
                name = key.decode() if isinstance(key, bytes) else f"{key:.0f}"
                with located(f"id {name}"):
                    example = _example(file, name)
                yield f"id {name}", *example
    except OSError:
        raise InputError("this is not a whole HDF5 file. Is it cut off?") from None


def _array(file: h5py.File, name: str) -> np.ndarray:
    if not isinstance(file.get(name), h5py.Dataset):
        raise InputError(f"'{name}' is missing.")
    limits.require_at_most(file[name].size, limits.ASSIGNMENT_PAIRS, f"values in '{name}'")
    return np.asarray(file[name][()])


def _example(file: h5py.File, name: str) -> tuple[AssignmentProblem, Assignment | None]:
    capacity, reward, probability, cost = (_array(file, f"data/{part}/{name}") for part in ("W", "V", "P_success", "C"))
    problem = AssignmentProblem(capacity.ravel(), reward.ravel(), probability, cost)
    if f"labels/optimal_point/{name}" not in file:
        return problem, None
    point = as_numbers("the plan", _array(file, f"labels/optimal_point/{name}"), problem.shape, "agents by tasks")
    require_range(point, "the plan's entry [{}][{}]".format, least=-_NEARLY_WHOLE)
    if np.abs(point - point.round()).max(initial=0) > _NEARLY_WHOLE:
        raise InputError("the plan has fractional attempts.")
    plan = Assignment.from_matrix(np.rint(point).astype(np.int64) * (problem.probability > 0))
    # A plan that filled a capacity exactly can pass it once the values are rounded to float32.
    load = effect_of(problem, plan).load
    capacity = np.clip(load, problem.capacity, problem.capacity * (1 + _FLOAT32_ROUNDING))
    return AssignmentProblem(capacity, problem.reward, pairs=problem.pairs), plan
