"""Checks that turn the arguments of a scheduling problem into frozen, valid values."""

import datetime
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, Names, as_count, as_number, as_numbers, require_range
from lightning_magnet.core.errors import InputError, located, require_keys, require_known

TIME_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days"}
ANY_TEAM = "any"  # in place of a team's size
MOST_NEEDS = 62  # different skills that one task may need


class Wait(NamedTuple):
    """start(task) >= finish(after) + delay."""

    task: int
    after: int
    delay: float


class TaskTime(NamedTuple):
    task: int
    time: float


class RobotTime(NamedTuple):
    robot: int
    time: float


class TaskValue(NamedTuple):
    task: int
    value: float


class Weights(NamedTuple):
    """A number for each term of the objective: its weight, or how much of it a schedule has."""

    makespan: float = 0.0
    travel: float = 0.0
    lateness: float = 0.0
    robots: float = 0.0
    response: float = 0.0
    pair_costs: float = 0.0
    leg_costs: float = 0.0
    dropped: float = 0.0

    def dot(self, other: "Weights") -> float:
        return sum(first * second for first, second in zip(self, other))

    def stated(self) -> dict[str, float]:
        """As files have them: the first three always, and any other that is not 0."""
        return {name: weight for at, (name, weight) in enumerate(self._asdict().items()) if at < 3 or weight}


MAKESPAN_ALONE = Weights(makespan=1.0)

# Objects as the JSON form has them, or the records that a problem holds.
Entries: TypeAlias = Sequence[Mapping[str, Any] | tuple[Any, ...]] | None


def read_only(array: FloatArray) -> FloatArray:
    array.setflags(write=False)
    return array


def is_list(given: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 0)


def count_robots(*per_robot: Any) -> int | None:
    """The length of the first argument that is a list."""
    return next((len(given) for given in per_robot if is_list(given)), None)


def durations(given: Any, named: int | None, counted: int | None) -> FloatArray:
    """Tasks by robots, infinite where the robot cannot.

    `named` is the number of the robots' names, and `counted` the number of robots that any argument implies.
    """
    if not is_list(given) or not len(given):
        return as_numbers("duration", given, (None, counted), "tasks by robots")
    limits.require_at_most(len(given), limits.SCHEDULING_TASKS, "tasks")
    if is_list(given[0]):
        if not isinstance(given, np.ndarray):
            given = [_with_infinity(row) if isinstance(row, list | tuple) else row for row in given]
        return as_numbers("duration", given, (None, named), "tasks by robots")
    per_task = as_numbers("duration", given, (None,), "one number per task")
    if counted is None:
        raise InputError("duration is one number per task, but the robots are not given. Add robots, speed or skills.")
    limits.require_at_most(counted, limits.SCHEDULING_ROBOTS, "robots")
    return read_only(np.repeat(per_task[:, None], counted, axis=1))


def _with_infinity(row: Iterable[Any]) -> list[Any]:
    return [np.inf if cell is None else cell for cell in row]


def points(key: str, given: Any, names: Names) -> FloatArray:
    """A point of two or three coordinates for each task or robot, and NaN where it has none."""
    if given is None or (isinstance(given, np.ndarray) and given.dtype.kind == "f" and np.isnan(given).all()):
        return read_only(np.full((names.count, 2), np.nan))
    absent = np.zeros(names.count, bool)
    axes = 2
    if (
        isinstance(given, np.ndarray)
        and given.dtype.kind == "f"
        and given.shape in ((names.count, 2), (names.count, 3))
    ):
        absent[:] = np.isnan(given).all(1)
        axes = given.shape[1]
        given = np.where(absent[:, None], 0, given)
    elif is_list(given) and len(given) == names.count:
        absent = np.array([_is_nowhere(point) for point in given], bool)
        if any(is_list(point) and len(point) == 3 for point in given):
            axes = 3
        if absent.any():
            given = [[0] * axes if nowhere else point for point, nowhere in zip(given, absent)]
    coordinates = as_numbers(
        key, given, (names.count, axes), f"an x and a y per {names.what}, and a height for all or none"
    )
    require_range(coordinates, lambda at, _: f"the {key} of {names.describe(at)}", -limits.MAGNITUDE)
    return read_only(np.where(absent[:, None], np.nan, coordinates))


def point(key: str, given: object) -> tuple[float, ...] | None:
    if given is None:
        return None
    if not is_list(given) or len(given) not in (2, 3):
        raise InputError(f"{key} is {given!r}, but must be an x and a y, with or without a height.")
    return tuple(as_number(key, coordinate, -limits.MAGNITUDE) for coordinate in given)


def _is_nowhere(point: object) -> bool:
    return point is None or (isinstance(point, np.ndarray) and point.dtype.kind == "f" and bool(np.isnan(point).all()))


def each(key: str, given: Any, names: Names, least: float = 0.0) -> FloatArray:
    """A number for each task or robot, where one number stands for all."""
    if isinstance(given, numbers.Real):
        return read_only(np.full(names.count, as_number(key, given, least)))
    values = as_numbers(key, given, (names.count,), f"one number per {names.what}")
    require_range(values, lambda at: f"the {key} of {names.describe(at)}", least)
    return values


def radius(given: Any, tasks: Names) -> float | FloatArray:
    if not is_list(given):
        return as_number("safety_radius", 0 if given is None else given)
    listed = (
        given if isinstance(given, np.ndarray) and given.dtype.kind == "f" else [0 if r is None else r for r in given]
    )
    radii = each("safety_radius", listed, tasks)
    return float(radii.max(initial=0)) if len(set(radii.tolist())) <= 1 else radii


def speeds(given: Any, robots: Names) -> FloatArray:
    speed = each("speed", given, robots)
    for robot in np.flatnonzero(speed < 1 / limits.MAGNITUDE):
        raise InputError(f"the speed of {robots.describe(robot)} is {speed[robot]:g}, but must be more than 0.")
    return speed


def describe_stop(tasks: Names, robots: Names, chargers: Names, stop: int) -> str:
    """Stops are numbered as in a matrix of distances: the tasks, then the homes, and then the chargers."""
    if stop < tasks.count:
        return tasks.describe(stop)
    if stop < tasks.count + robots.count:
        return f"the home of {robots.describe(stop - tasks.count)}"
    return chargers.describe(stop - tasks.count - robots.count)


def pair_costs(given: Any, tasks: Names, robots: Names) -> FloatArray:
    matrix = as_numbers("pair_costs", given, (tasks.count, robots.count), "tasks by robots")
    require_range(matrix, lambda task, robot: f"the cost of {tasks.describe(task)} on {robots.describe(robot)}")
    return matrix


def distances(given: Any, tasks: Names, robots: Names, chargers: Names, key: str = "distance") -> FloatArray:
    """The homes may be left out."""
    size = tasks.count + chargers.count
    homes = Names("robot", None, 0) if is_list(given) and len(given) == size else robots
    size += homes.count
    layout = "the tasks, the homes and then the chargers" if chargers.count else "the tasks and then the homes"
    matrix = as_numbers(key, given, (size, size), f"a square over {layout}")
    place = partial(describe_stop, tasks, homes, chargers)
    require_range(matrix, lambda origin, target: f"the {key} from {place(origin)} to {place(target)}")
    return matrix


def entries(key: str, given: Entries) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each object of the list, after its place in it."""
    if given is None:
        return
    if not isinstance(given, list | tuple):
        raise InputError(f"{key} must be a list of objects, each in braces.")
    for index, entry in enumerate(given):
        if isinstance(entry, tuple) and hasattr(entry, "_asdict"):
            yield f"{key}[{index}]", entry._asdict()
        elif isinstance(entry, Mapping):
            yield f"{key}[{index}]", entry
        else:
            raise InputError(f"{key} must be a list of objects, each in braces.")


def _is_valid(entry: Any, names: Names, record: type[Any]) -> bool:
    """Whether it is a record as a problem holds them, which needs no reading."""
    if not isinstance(entry, record) or type(entry[0]) is not int or not 0 <= entry[0] < names.count:
        return False
    return all(type(amount) is float and 0 <= amount <= limits.MAGNITUDE for amount in entry[1:])


def records(key: str, given: Entries, names: Names, record: type[Any]) -> tuple[Any, ...]:
    """Entries that each give one task or robot some numbers, of which those with defaults may be left out."""
    if isinstance(given, list | tuple) and all(_is_valid(entry, names, record) for entry in given):
        return tuple(given)
    what, *amounts = record._fields
    optional = tuple(record._field_defaults)
    required = tuple(name for name in record._fields if name not in optional)
    found = []
    for place, row in entries(key, given):
        with located(place):
            require_keys(row, required, optional)
            at = names.index(row[what])
            found.append(record(at, **{amount: as_number(amount, row[amount]) for amount in amounts if amount in row}))
    return tuple(found)


def strictest(given: Iterable[Sequence[Any]], count: int, absent: float) -> FloatArray:
    """One number per task or robot. Of several for the same one, the furthest from `absent` holds."""
    values = np.full(count, absent)
    choose = min if absent == np.inf else max
    for entry in given:
        values[entry[0]] = choose(values[entry[0]], entry[1])
    return read_only(values)


def waits(given: Entries, tasks: Names) -> tuple[Wait, ...]:
    if isinstance(given, list | tuple):
        limits.require_at_most(len(given), limits.SCHEDULING_WAITS, "waits")
    found = []
    for place, row in entries("waits", given):
        with located(place):
            require_keys(row, ("task", "after"), ("delay",))
            wait = Wait(tasks.index(row["task"]), tasks.index(row["after"]), as_number("delay", row.get("delay", 0)))
            if wait.task == wait.after:
                raise InputError(f"{tasks.describe(wait.task)} waits for itself.")
            found.append(wait)
    return tuple(found)


def _listed(key: str, given: Any, names: Names, holds: str) -> Iterator[tuple[str, Any]]:
    if not is_list(given) or len(given) != names.count:
        raise InputError(f"{key} must list {holds} for each of the {names.count} {names.what}s.")
    return ((f"the {key} of {names.describe(at)}", item) for at, item in enumerate(given))


def skills(given: Any, robots: Names) -> tuple[tuple[str, ...], ...]:
    found = []
    for place, held in _listed("skills", given, robots, "a list of names"):
        held = () if held is None else held
        if not isinstance(held, list | tuple | set | frozenset) or not all(isinstance(name, str) for name in held):
            raise InputError(f'{place} must be a list of names, such as ["camera", "lift"].')
        found.append(tuple(dict.fromkeys(held if isinstance(held, list | tuple) else sorted(held))))
    return tuple(found)


def needs(given: Any, tasks: Names) -> tuple[Mapping[str, int], ...]:
    found: list[Mapping[str, int]] = []
    for place, needed in _listed("needs", given, tasks, "an object"):
        if needed is None or (type(needed) is dict and not needed):
            found.append({})
            continue
        if not isinstance(needed, Mapping) or not all(isinstance(name, str) for name in needed):
            raise InputError(f'{place} must be an object, such as {{"lift": 2}}.')
        with located(place):
            counts = {skill: as_count(f"the count of {skill!r}", count) for skill, count in needed.items()}
            limits.require_at_most(len(counts), MOST_NEEDS, "skills")
        found.append({skill: count for skill, count in counts.items() if count})
    return tuple(found)


def team_sizes(given: Any, tasks: Names) -> tuple[int | str | None, ...]:
    """None where the size follows from the needs. "any" may stand for all tasks."""
    found: list[int | str | None] = []
    listed = [given] * tasks.count if isinstance(given, str) else given
    for place, size in _listed("team_size", listed, tasks, 'a whole number or "any"'):
        if isinstance(size, str) and size.strip().lower() != ANY_TEAM:
            raise InputError(f'{place} is {size!r}, but must be a whole number or "any".')
        if size is None or isinstance(size, str):
            found.append(size and ANY_TEAM)
        else:
            found.append(as_count(place, as_number(place, size, least=1)))
    return tuple(found)


def switches(key: str, given: Any, names: Names) -> tuple[bool, ...]:
    return tuple(switch(place, each) for place, each in _listed(key, given, names, "true or false"))


def places(given: Any, names: Names, key: str = "places") -> tuple[str | None, ...]:
    for place, name in _listed(key, given, names, "a name or null"):
        if name is not None and not isinstance(name, str):
            raise InputError(f"{place} is {name!r}, but must be a name in quotes, or null.")
    return tuple(str(name) if name else None for name in given)


def weights(given: Any) -> Weights:
    if given is None:
        return MAKESPAN_ALONE
    given = given._asdict() if isinstance(given, Weights) else given
    if not isinstance(given, Mapping) or not given:
        raise InputError('objective must be an object of weights, such as {"makespan": 1, "travel": 0.1}.')
    with located("objective"):
        require_keys(given, (), Weights._fields)
        return Weights(**{term: as_number(f"the weight of {term}", weight) for term, weight in given.items()})


def switch(key: str, given: object) -> bool:
    if given is not None and not isinstance(given, bool | np.bool_):
        raise InputError(f"{key} is {given!r}, but must be true or false.")
    return bool(given)


def time_unit(given: str | None) -> str | None:
    if given is not None:
        require_known("time_unit", given, TIME_UNITS)
    return given


def length_unit(given: object) -> str | None:
    if given is not None and not (isinstance(given, str) and given.strip()):
        raise InputError(f"length_unit is {given!r}, but must be a name such as 'm'.")
    return given


def time_origin(given: str | None) -> str | None:
    if given is None:
        return None
    for parse in (datetime.datetime.fromisoformat, datetime.time.fromisoformat):
        try:
            parse(given)
        except (TypeError, ValueError):
            continue
        return given
    raise InputError(f"time_origin is {given!r}, but must be written like 08:00:00 or 2027-03-01T08:00:00.")
