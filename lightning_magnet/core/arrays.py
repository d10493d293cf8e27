"""Array types, and the checks that turn what users pass into frozen, valid arrays and names."""

import numbers
import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, require_known

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def as_numbers(name: str, values: object, shape: tuple[int | None, ...], layout: str) -> FloatArray:
    """Copy `values` into a read-only array of `shape`, in which None stands for any length."""
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths, but must be {layout}.") from None
    if given.dtype.kind not in "iuf" or _holds_truth_values(values):
        for index, value in np.ndenumerate(np.asarray(values, dtype=object)):
            with_index = name + "".join(f"[{i}]" for i in index)
            as_number(with_index, value, least=-limits.MAGNITUDE)
    if given.dtype == np.float32:
        # Widening 0.1 bit for bit gives 0.10000000149, of which three no longer fit in 0.3.
        given = given.astype(str)
    is_frozen = given.flags.owndata and not given.flags.writeable  # as another problem's array is
    array = given.astype(np.float64, copy=not is_frozen)
    if array.shape == (0,) and len(shape) == 2 and not shape[0]:
        array = array.reshape(0, shape[1] or 0)
    if array.ndim != len(shape) or any(want not in (None, have) for want, have in zip(shape, array.shape)):
        wanted = " x ".join("any" if length is None else str(length) for length in shape)
        found = " x ".join(map(str, array.shape)) or "a single number"
        raise InputError(f"{name} must be {layout} ({wanted}), but is {found}.")
    array.setflags(write=False)
    return array


def _holds_truth_values(values: object) -> bool:
    """NumPy would turn a true among numbers into 1."""
    if not isinstance(values, list):
        return False
    kinds = set(map(type, values))
    return bool in kinds or (list in kinds and any(map(_holds_truth_values, values)))


def as_number(name: str, value: object, least: float = 0.0, most: float = limits.MAGNITUDE) -> float:
    # The test of an abstract class is slow, and a problem may hold thousands of plain numbers.
    if type(value) not in (float, int) and (isinstance(value, bool) or not isinstance(value, numbers.Real)):
        raise InputError(f"{name} is {'empty' if value is None else repr(value)}, but must be a number.")
    number = cast(float, value)
    if not least <= number <= most:
        rule = "not be negative" if number < least == 0 else f"lie between {least:g} and {most:g}"
        raise InputError(f"{name} is {value}, but must {rule}.")
    return float(number)


def as_count(name: str, value: object, least: int = 0) -> int:
    if type(value) is int and least <= value <= limits.MAGNITUDE:
        return value
    if not as_number(name, value, least).is_integer():
        raise InputError(f"{name} is {value}, but must be a whole number.")
    return int(cast(float, value))


def require_range(
    array: FloatArray, describe: Callable[..., str], least: float = 0.0, most: float = limits.MAGNITUDE
) -> None:
    """Refuse the first entry out of range (NaN too). `describe` words the place from its index."""
    outside = ~((array >= least) & (array <= most))
    if outside.any():
        index = np.unravel_index(outside.argmax(), array.shape)
        as_number(describe(*index), float(array[index]), least, most)


def machine_names(count: int) -> tuple[str, ...]:
    """The names of machines that a file numbers from 1."""
    return tuple(f"M{number}" for number in range(1, count + 1))


def _trimmed(name: str) -> str:
    return name.strip().replace("\xa0", " ")


def _spellings(reference: str) -> tuple[str, str]:
    """A name from a plan, and the same less a unit: a stored plan may call a robot by its heading, "Drone (min)"."""
    name = _trimmed(reference)
    return name, re.sub(r"(?i)\s*[(\[](ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?)[)\]]$", "", name)


class Names:
    """How the agents, tasks or robots of a problem are referred to: by name if given, else by index."""

    def __init__(self, what: str, names: Sequence[str] | None, count: int) -> None:
        self.what = what
        self.count = count
        self.given = None if names is None else self._validated(names)
        self._index = {name: index for index, name in enumerate(self.given or ())}

    def _validated(self, names: object) -> tuple[str, ...]:
        if not isinstance(names, list | tuple | np.ndarray) or not all(isinstance(name, str) for name in names):
            raise InputError(f"{self.what}s must be a list of names, each in quotes.")
        if len(names) != self.count:
            raise InputError(f"{self.what}s lists {len(names)} names, but there are {self.count}.")
        if len(set(names)) < len(names):
            name, uses = Counter(names).most_common(1)[0]
            raise InputError(f"{self.what}s lists {name!r} {uses} times. Give each its own name.")
        return tuple(map(str, names))

    def __getitem__(self, index: SupportsIndex) -> str | int:
        return operator.index(index) if self.given is None else self.given[index]

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        """What else a plan in a table may call each one: its name less outer spaces, or a machine's index."""
        uses = Counter(map(_trimmed, self._index))
        spellings = {_trimmed(name): index for name, index in self._index.items() if uses[_trimmed(name)] == 1}
        if self.given == machine_names(self.count):
            spellings |= {str(index): index for index in range(self.count)}
        return spellings

    @cached_property
    def _folded(self) -> set[str]:
        return {_trimmed(name).casefold() for name in (*self._index, *self._other_spellings)}

    def has_left(self, reference: object) -> bool:
        """Whether an earlier plan's name is no longer here. One that differs only in case is a slip, not a change."""
        if self.given is None or not isinstance(reference, str):
            return False
        return self._folded.isdisjoint(spelling.casefold() for spelling in _spellings(reference))

    def describe(self, index: SupportsIndex) -> str:
        return f"{self.what} {self[index]!r}"

    def labels(self) -> list[str]:
        return [str(self[index]) for index in range(self.count)]

    def index(self, reference: object) -> int:
        """The index of the one that a name, or an index from 0, refers to."""
        if self.given is not None and isinstance(reference, str):
            if reference not in self._index:
                for spelling in _spellings(reference):
                    if spelling in self._other_spellings:
                        return self._other_spellings[spelling]
            require_known(self.what, reference, self._index)
            return self._index[reference]
        if isinstance(reference, str) and reference.strip().isdecimal():
            reference = int(reference)
        index = as_count(self.what, reference)
        if index >= self.count:
            raise InputError(f"there is no {self.what} {index}: there are {self.count}, numbered from 0.")
        return index
