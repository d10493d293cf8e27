"""What the built-in network learns of its data before training: which columns there are, and their scales."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.costs.search import GivenFeatures, NamedColumns

_MOST_COLUMNS = 128
_FURTHEST = 8.0  # standard deviations from the mean, past which a new problem's number is cut off


def is_category(name: str) -> bool:
    """A column such as "Kind=linen" is 0 wherever it is missing."""
    return "=" in name


class ColumnScales(NamedTuple):
    """The columns that vary in the training problems, with their means and standard deviations."""

    names: list[str]
    mean: list[float]
    spread: list[float]

    @classmethod
    def of(cls, tables: Iterable[NamedColumns]) -> "ColumnScales":
        sums: dict[str, NDArray[np.float64]] = {}
        origins: dict[str, float] = {}  # sums are taken about a first value, or large ones would drown their spread
        uses: Counter[str] = Counter()
        rows = 0
        for table in tables:
            rows += max((column.size for column in table.values()), default=0)
            for name, column in table.items():
                if len(known := column[np.isfinite(column)].astype(np.float64)):
                    known -= origins.setdefault(name, 0.0 if is_category(name) else known[0])
                    sums[name] = sums.get(name, 0) + np.array([len(known), known.sum(), known @ known])
                    uses[name] += 1
        found = cls([], [], [])
        for name, _ in uses.most_common():
            count, total, squares = sums[name]
            count = rows if is_category(name) else count
            mean, spread = origins[name] + total / count, np.sqrt(max(0.0, squares / count - (total / count) ** 2))
            is_rare = is_category(name) and (uses[name] < 2 or len(found.names) >= _MOST_COLUMNS)
            if spread > 1e-9 * abs(mean) and not is_rare:
                found.names.append(name)
                found.mean.append(float(mean))
                found.spread.append(0.5 if is_category(name) else float(spread))
        return found

    def apply(self, table: NamedColumns, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """(*shape, columns) in standard deviations. A number that is not known is the mean."""
        found = np.zeros((*shape, len(self.names)), np.float32)
        for at, (name, mean, spread) in enumerate(zip(*self)):
            if name in table or is_category(name):
                found[..., at] = (table.get(name, 0.0) - mean) / spread
        return np.nan_to_num(found, copy=False, posinf=0.0, neginf=0.0).clip(-_FURTHEST, _FURTHEST)


def names_of(features: GivenFeatures) -> Sequence[str]:
    return features.names or [f"feature {at}" for at in range(features.rows.shape[1])]


def given_columns(features: GivenFeatures, expected: Sequence[str], what: str) -> NamedColumns:
    """Features are matched by name. Where either the problem's or the model's have none, they go by position."""
    names = names_of(features)
    was_unnamed = list(expected) == [f"feature {at}" for at in range(len(expected))]
    if len(features.rows) and expected and (features.names is None or was_unnamed):
        if len(names) != len(expected):
            raise InputError(
                f"the model learned from {len(expected)} features of each {what} ({', '.join(expected)}), "
                f"but this problem has {len(names)}. Give it the same, or name a table's with --features."
            )
        names = expected
    given, known = ({(name.partition("=")[0], is_category(name)) for name in each} for each in (names, expected))
    is_empty = {name: np.isnan(column).all() for name, column in zip(names, features.rows.T)}
    for name, in_words in sorted(known - given) if len(features.rows) else ():
        if (name, not in_words) not in given:
            raise InputError(f"the model learned from the feature {name!r} of each {what}, which this problem lacks.")
        if (name, not in_words) not in known and not is_empty.get(name):
            kinds = ("numbers", "words")
            raise InputError(
                f"the model learned the feature {name!r} of each {what} as {kinds[in_words]}, but this problem has "
                f"{kinds[not in_words]} there. Write it as in the past plans."
            )
    return {f"given {name}": column for name, column in zip(names, features.rows.T)}
