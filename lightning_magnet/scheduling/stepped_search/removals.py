"""A user's batch of removals, checked and laid out for the kernel."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import IntArray, Names
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.jit.ragged_lists import RaggedList, offsets

Removals: TypeAlias = Iterable[Iterable[int | str]] | ArrayLike


def as_removals(given: Removals, names: Names) -> RaggedList:
    """Rows of indices take no loop in Python, unless one is wrong."""
    rows = np.asarray(given) if hasattr(given, "__array__") else given
    if isinstance(rows, np.ndarray) and _are_indices(rows, names.count):
        removals = RaggedList(rows.shape[1] * np.arange(len(rows) + 1), rows.astype(np.int64).ravel())
    else:
        lists = [_removal(at, row, names) for at, row in enumerate(_items("removals", rows, "lists of tasks"))]
        tasks = np.array([task for tasks in lists for task in tasks], np.int64)
        removals = RaggedList(offsets(np.array(list(map(len, lists)), np.int64)), tasks)
    _refuse_repeats(removals, names)
    return removals


def _are_indices(rows: IntArray, tasks: int) -> bool:
    return rows.ndim == 2 and rows.dtype.kind in "iu" and rows.size > 0 and bool(0 <= rows.min() <= rows.max() < tasks)


def _items(name: str, given: object, what: str) -> list[object]:
    given = np.asarray(given).tolist() if hasattr(given, "__array__") else given
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} is {given!r}, but must hold {what}. A batch of two removals is [[0, 3], [1]].")
    # A set of names has another order in each process.
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)


def _removal(at: int, row: object, names: Names) -> list[int]:
    tasks = _items(f"removal {at}", row, "tasks")
    with located(f"removal {at}"):
        if not tasks:
            raise InputError("it is empty. Name a task to take out.")
        if isinstance(tasks[0], bool | np.bool_):
            raise InputError("it holds truth values, but must list tasks. Give np.flatnonzero of a mask.")
        return [names.index(task) for task in tasks]


def _refuse_repeats(removals: RaggedList, names: Names) -> None:
    pairs = np.sort(removals.keys() * names.count + removals.item)
    for pair in pairs[1:][pairs[1:] == pairs[:-1]].tolist():
        at, task = divmod(pair, names.count)
        raise InputError(f"removal {at}: it names {names.describe(task)} more than once. Keep one.")
