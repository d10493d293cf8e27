"""Distances for bounds. In a matrix, the way through other tasks or chargers may be shorter than the direct one."""

import numpy as np
from scipy.spatial.distance import cdist

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.travel import Travel

_ROWS_AT_ONCE = 128


def direct_distances(travel: Travel, ends: IntArray, inward: bool = False) -> FloatArray:
    """(ends, places) from each of these places, or to each."""
    here, there = (travel.reaches, travel.leaves) if inward else (travel.leaves, travel.reaches)
    if len(travel.matrix):
        rows = (travel.matrix.T if inward else travel.matrix)[ends]
    else:
        rows = cdist(travel.points[ends], travel.points)
    rows[np.arange(len(ends)), ends] = 0.0
    return np.where(here[ends, None] & there, rows, 0.0)


def by_any_way(travel: Travel, rows: FloatArray, deadline: Deadline, inward: bool = False) -> FloatArray:
    """What no way undercuts, for rows of `direct_distances`. When time is up, that is 0."""
    if travel.straight:
        return rows
    matrix = travel.matrix.T if inward else travel.matrix
    may_pass = np.ones(len(matrix), bool)
    may_pass[travel.tasks : travel.tasks + len(travel.pace)] = False
    known: dict[bytes, FloatArray] = {}
    for row in rows:
        if (key := row.tobytes()) not in known:
            known[key] = np.zeros(len(row)) if deadline.passed else _shortened(row.copy(), matrix, may_pass)
    return np.array([known[row.tobytes()] for row in rows]).reshape(rows.shape)


def _shortened(row: FloatArray, matrix: FloatArray, may_pass: np.ndarray) -> FloatArray:
    """Bellman and Ford's algorithm, which takes one round where the matrix has no short cuts."""
    changed = np.flatnonzero(may_pass)
    while len(changed):
        before = row.copy()
        for through in np.array_split(changed, 1 + len(changed) // _ROWS_AT_ONCE):
            np.minimum(row, (row[through, None] + matrix[through]).min(0), out=row)
        changed = np.flatnonzero(may_pass & (row < before * (1 - 1e-14)))
    return row
