"""The rows of numbers that a user may give each task, robot or agent. Solvers pass over them, and models read them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, Names, as_numbers, require_range

FeatureRows: TypeAlias = ArrayLike | Sequence[Sequence[float | None]]


def feature_rows(given: Any, owners: Names) -> FloatArray | None:
    """(owners, features) with NaN for a number that is not known, or None if there are no numbers at all."""
    if given is None:
        return None
    key = f"{owners.what}_features"
    if isinstance(given, list | tuple) and all(isinstance(row, list | tuple) for row in given):
        given = [[np.nan if cell is None else cell for cell in row] for row in given]
    rows = as_numbers(key, given, (owners.count, None), f"a row of numbers for each {owners.what}")
    require_range(
        np.where(np.isnan(rows), 0.0, rows),
        lambda owner, column: f"feature {column} of {owners.describe(owner)}",
        least=-limits.MAGNITUDE,
    )
    return rows if rows.size else None


def feature_names(given: Sequence[str] | None, rows: FloatArray | None, owners: Names) -> tuple[str, ...] | None:
    """A copy of a problem that leaves out the features leaves out their names with them."""
    if given is None or rows is None:
        return None
    return Names(f"{owners.what}_feature_name", given, rows.shape[1]).given


def rows_as_json(rows: FloatArray | None) -> list[list[float | None]] | None:
    return None if rows is None else np.where(np.isnan(rows), None, rows).tolist()  # type: ignore[call-overload]
