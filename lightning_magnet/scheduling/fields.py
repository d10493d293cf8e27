"""The one table of what a problem can say about each task and each robot.

A field is held in two shapes. A problem takes it as an *argument*, as in `deadlines=[{"task": 2, "time": 60}]`. As a
*column* it has a cell for each task or robot, as in `[None, None, 60]`, and each cell is what `Task` or `Robot` holds.
Validation, the JSON form, subsets, a live fleet's problems and the plain columns of a workbook all come from here.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lightning_magnet.core.arrays import FloatArray, Names, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.feature_rows import feature_rows, rows_as_json
from lightning_magnet.scheduling import arguments, equipment
from lightning_magnet.scheduling.arguments import RobotTime, TaskTime, TaskValue
from lightning_magnet.scheduling.equipment import Battery, Delivery

Owner: TypeAlias = Literal["task", "robot"]
Columns: TypeAlias = dict[str, Sequence[Any]]  # by the fields' names


class Feature(StrEnum):
    """The kinds of constraint that a problem may use, in the words that users see. A solver lists those it honours."""

    DEADLINES = "deadlines"
    RELEASES = "releases"
    WAITS = "waits"
    AVAILABILITY = "availability"
    SAFETY_RADIUS = "a safety radius"
    NAMED_PLACES = "named places"
    NO_SPEEDS = "places but no speeds (travel takes no time)"
    TRAVEL = "travel"
    SKILLS = "skills"
    TEAMS = "teams"
    ANY_TEAMS = "teams of any size"
    SHIPMENTS = "shipments"
    DELIVERIES = "deliveries"
    BATTERIES = "batteries"
    SHIFT_ENDS = "shift ends"
    SOFT_DEADLINES = "soft deadlines"
    NO_LATENESS_WEIGHT = "soft deadlines that cost nothing (the objective gives lateness no weight)"
    OPTIONAL_TASKS = "optional tasks"
    WEIGHTED_OBJECTIVE = "a weighted objective"
    TASK_COSTS = "a cost on when every task finishes"
    PAIR_COSTS = "a cost for each pair of task and robot"
    LEG_COSTS = "a cost for each leg"
    PRIZES = "dropped value as a term of the objective"
    ROUTE_COSTS = "a cost for each robot that is used"


class SoftDeadline(NamedTuple):
    task: int
    time: float
    weight: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Field:
    """A number for each task or robot, which all have or none. The subclasses are the other shapes of argument.

    Attributes:
        name: Of its column, and of the attribute of `Task` or `Robot`.
        key: Of the problem's argument and attribute, and in the JSON form.
        owner: Whom it is about.
        default: The cell of one about which nothing is said.
        check: From a given argument and the owners' names to the value that the problem holds.
        feature: What a solver must support, if any cell is not the default.
        unit: "moment" for a time on the clock, "number" for one with no unit, and "" for what takes more to read.
        heading: Of its column in a workbook. A "number" needs no more than this to be read and written.
        aliases: Other headings under which it is read, parted by spaces.
    """

    name: str
    key: str
    owner: Owner
    default: Any = None
    check: Callable[[Any, Names], Any] | None = None
    feature: Feature | None = None
    unit: Literal["moment", "number", ""] = ""
    heading: str = ""
    aliases: str = ""

    def held(self, given: Any, names: Names) -> Any:
        """The argument, checked and frozen."""
        assert self.check is not None
        return None if given is None and self.default is None else self.check(given, names)

    def cell(self, given: Any, names: Names) -> Any:
        """What a `Task` or a `Robot` was given, checked. `names` has only that one."""
        with located(names.describe(0)):
            return None if given is None and self.default is None else as_number(self.name, given)

    def cells(self, held: Any, count: int) -> list[Any]:
        return [self.default] * count if held is None else np.broadcast_to(held, count).tolist()

    def is_stated(self, held: Any) -> bool:
        """Whether any cell is not the default."""
        return held is not None and bool(np.any(held))

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = None if all(cell is None for cell in cells) else np.array(cells, np.float64)

    def add_json(self, found: dict[str, Any], held: Any, names: Names) -> None:
        found[self.key] = None if held is None else np.asarray(held).tolist()


@dataclass(frozen=True, kw_only=True)
class PointField(Field):
    """Two or three coordinates for each, or None. A problem holds an array, with NaN for none."""

    def held(self, given: Any, names: Names) -> FloatArray:
        return arguments.points(self.key, given, names)

    def cell(self, given: Any, names: Names) -> tuple[float, ...] | None:
        with located(names.describe(0)):
            return arguments.point(self.name, given)

    def cells(self, held: FloatArray, count: int) -> list[tuple[float, ...] | None]:
        return [None if nowhere else tuple(point) for point, nowhere in zip(held.tolist(), np.isnan(held[:, 0]))]

    def is_stated(self, held: FloatArray) -> bool:
        return not np.isnan(held).all()

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        nowhere = [np.nan] * max((len(point) for point in cells if point is not None), default=2)
        points = [nowhere if point is None else point for point in cells]
        found[self.key] = np.array(points, np.float64).reshape(len(cells), len(nowhere))

    def add_json(self, found: dict[str, Any], held: FloatArray, names: Names) -> None:
        if self.is_stated(held):
            found[self.key] = [point and list(point) for point in self.cells(held, names.count)]


@dataclass(frozen=True, kw_only=True)
class ListField(Field):
    """A list with an item for each, or None."""

    def held(self, given: Any, names: Names) -> Any:
        return None if given is None else super().held(given, names)

    def cell(self, given: Any, names: Names) -> Any:
        return self.held([given], names)[0]

    def cells(self, held: Sequence[Any] | None, count: int) -> list[Any]:
        return [self.default] * count if held is None else list(held)

    def is_stated(self, held: Sequence[Any] | None) -> bool:
        return any(held or ())

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = list(cells) if any(cells) else None

    def add_json(self, found: dict[str, Any], held: Sequence[Any] | None, names: Names) -> None:
        found[self.key] = [_plain(item) for item in held or ()]


def _plain(item: object) -> object:
    return dict(item) if isinstance(item, Mapping) else list(item) if isinstance(item, tuple) else item


@dataclass(frozen=True, kw_only=True)
class EntryField(Field):
    """Entries that each give one a number, as in `{"task": 0, "time": 60}`. A problem holds them as records.

    Attributes:
        record: A named tuple of the owner's index and the number. Any further fields have defaults.
        repeats: Whether several entries may give the same one different numbers. The strictest then holds.
    """

    record: type[Any]
    repeats: bool = True

    @property
    def absent(self) -> float:
        """The number of one that has no entry."""
        return np.inf if self.default is None else float(self.default)

    def held(self, given: Any, names: Names) -> Any:
        entries = self.check(given, names) if self.check else arguments.records(self.key, given, names, self.record)
        if not self.repeats:
            _require_one_each(self.key, ((entry[0], entry[1]) for entry in entries), names)
        return entries

    def numbers(self, held: Any, count: int) -> FloatArray:
        return arguments.strictest(held, count, self.absent)

    def cells(self, held: Any, count: int) -> list[float | None]:
        return [None if number == np.inf else number for number in self.numbers(held, count).tolist()]

    def is_stated(self, held: Any) -> bool:
        return any(entry[1] != self.absent for entry in held)

    def _stated(self, cells: Sequence[float | None]) -> list[tuple[int, float]]:
        absent = self.absent
        return [(at, float(cell)) for at, cell in enumerate(cells) if cell is not None and cell != absent]

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = [self.record(*entry) for entry in self._stated(cells)]

    def add_json(self, found: dict[str, Any], held: Any, names: Names) -> None:
        amount = self.record._fields[1]
        stated = self._stated(self.cells(held, names.count))
        found[self.key] = [{self.owner: names[at], amount: number} for at, number in stated]


@dataclass(frozen=True, kw_only=True)
class DenseEntryField(EntryField):
    """Such entries, or else an array with a number for each, which is what a problem holds."""

    def held(self, given: Any, names: Names) -> FloatArray:
        if isinstance(given, np.ndarray):
            return arguments.each(self.key, given if given.any() else 0.0, names)
        return super().numbers(super().held(given, names), names.count)

    def numbers(self, held: FloatArray, count: int) -> FloatArray:
        return held

    def is_stated(self, held: FloatArray) -> bool:
        return bool((held != self.absent).any())


@dataclass(frozen=True, kw_only=True)
class DetailField(Field):
    """A further number that the entries of an earlier field may have. It has that field's key.

    Attributes:
        detail: Its key in an entry, and its name in the record.
    """

    detail: str

    def held(self, given: Any, names: Names) -> Any:
        """`given` is what the earlier field has made of the argument."""
        details = ((entry[0], getattr(entry, self.detail)) for entry in given)
        _require_one_each(self.key, details, names, f"the {self.detail}s ")
        return given

    def cells(self, held: Any, count: int) -> list[float]:
        cells = [self.default] * count
        for entry in held:
            cells[entry[0]] = getattr(entry, self.detail)
        return cells

    def is_stated(self, held: Any) -> bool:
        return any(getattr(entry, self.detail) != self.default for entry in held)

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = [entry._replace(**{self.detail: float(cells[entry[0]])}) for entry in found[self.key]]

    def add_json(self, found: dict[str, Any], held: Any, names: Names) -> None:
        stated = {names[at]: cell for at, cell in enumerate(self.cells(held, names.count)) if cell != self.default}
        for entry in found[self.key]:
            if entry[self.owner] in stated:
                entry[self.detail] = stated[entry[self.owner]]


@dataclass(frozen=True, kw_only=True)
class LimitField(Field):
    """A number for each, or None for one that has no limit. A problem holds an array, with infinity for None."""

    def cells(self, held: FloatArray | None, count: int) -> list[float | None]:
        return [None if limit == np.inf else limit for limit in super().cells(held, count)]

    def is_stated(self, held: FloatArray | None) -> bool:
        return held is not None and bool((held < np.inf).any())

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = None if all(cell in (None, np.inf) for cell in cells) else list(cells)

    def add_json(self, found: dict[str, Any], held: FloatArray | None, names: Names) -> None:
        found[self.key] = self.cells(held, names.count) if self.is_stated(held) else None


@dataclass(frozen=True, kw_only=True)
class BatteryField(Field):
    """An entry for each robot that has a battery. A cell is that whole record, or None."""

    def held(self, given: Any, names: Names) -> tuple[Battery, ...]:
        return equipment.batteries(given, names)

    def cells(self, held: Sequence[Battery], count: int) -> list[Battery | None]:
        by_robot = {battery.robot: battery for battery in held}
        return [by_robot.get(robot) for robot in range(count)]

    def is_stated(self, held: Sequence[Battery]) -> bool:
        return bool(held)

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        found[self.key] = [battery._replace(robot=robot) for robot, battery in enumerate(cells) if battery is not None]

    def add_json(self, found: dict[str, Any], held: Sequence[Battery], names: Names) -> None:
        found[self.key] = [battery._asdict() | {"robot": names[battery.robot]} for battery in held]


@dataclass(frozen=True, kw_only=True)
class RowField(Field):
    """A row of numbers for each. A problem holds an array, with NaN for a number that is not known."""

    def held(self, given: Any, names: Names) -> FloatArray | None:
        return feature_rows(given, names)

    def cells(self, held: FloatArray | None, count: int) -> list[tuple[float | None, ...] | None]:
        rows = rows_as_json(held)
        return [None] * count if rows is None else list(map(tuple, rows))

    def is_stated(self, held: FloatArray | None) -> bool:
        return held is not None

    def add_argument(self, found: dict[str, Any], cells: Sequence[Any]) -> None:
        unknown = (None,) * max((len(row) for row in cells if row is not None), default=0)
        found[self.key] = [unknown if row is None else row for row in cells] if unknown else None

    def add_json(self, found: dict[str, Any], held: FloatArray | None, names: Names) -> None:
        found[self.key] = rows_as_json(held)


def _require_one_each(key: str, numbers: Iterable[tuple[int, float]], names: Names, what: str = "") -> None:
    first: dict[int, float] = {}
    for at, number in numbers:
        if first.setdefault(at, number) != number:
            raise InputError(f"{key} gives {names.describe(at)} both {what}{first[at]:g} and {number:g}. Keep one.")


# fmt: off
FIELDS: tuple[Field, ...] = (
    PointField(name="location", key="location", owner="task"),
    Field(
        name="safety_radius", key="safety_radius", owner="task", default=0.0, check=arguments.radius,
        feature=Feature.SAFETY_RADIUS,
    ),
    ListField(name="place", key="places", owner="task", check=arguments.places, feature=Feature.NAMED_PLACES),
    ListField(name="needs", key="needs", owner="task", default={}, check=arguments.needs, feature=Feature.SKILLS),
    ListField(name="team_size", key="team_size", owner="task", check=arguments.team_sizes),
    EntryField(
        name="release", key="releases", owner="task", default=0.0, record=TaskTime, feature=Feature.RELEASES,
        unit="moment", heading="Earliest start",
        aliases="earliest_start release_time release_date not_before window_start window_open window_opens "
        "time_window_start earliest ready_time ready_at available_from",
    ),
    EntryField(
        name="deadline", key="deadlines", owner="task", record=TaskTime, feature=Feature.DEADLINES,
        unit="moment", heading="Deadline",
        aliases="due due_date due_time due_by finish_by complete_by latest_finish latest_end window_end "
        "window_close window_closes time_window_end hard_deadline",
    ),
    EntryField(
        name="soft_deadline", key="soft_deadlines", owner="task", record=SoftDeadline,
        unit="moment", heading="Soft deadline", aliases="preferred_finish target_finish",
    ),
    DetailField(
        name="soft_deadline_weight", key="soft_deadlines", owner="task", default=1.0, detail="weight",
        unit="number", heading="Soft deadline weight", aliases="lateness_weight tardiness_weight",
    ),
    EntryField(name="request", key="requests", owner="task", record=TaskTime),
    EntryField(
        name="value", key="values", owner="task", record=TaskValue, repeats=False, feature=Feature.OPTIONAL_TASKS,
        unit="number", heading="Value", aliases="task_value value_if_done drop_penalty",
    ),
    EntryField(
        name="delivery", key="deliveries", owner="task", default=0.0, record=Delivery, check=equipment.deliveries,
        feature=Feature.DELIVERIES,
    ),
    Field(name="speed", key="speed", owner="robot", check=arguments.speeds),
    PointField(name="home", key="home", owner="robot"),
    ListField(name="skills", key="skills", owner="robot", default=(), check=arguments.skills),
    ListField(name="in_use", key="in_use", owner="robot", default=False, check=partial(arguments.switches, "in_use")),
    LimitField(name="payload", key="payload", owner="robot", check=equipment.payloads),
    BatteryField(name="battery", key="batteries", owner="robot", feature=Feature.BATTERIES),
    DenseEntryField(
        name="available", key="available", owner="robot", default=0.0, record=RobotTime, feature=Feature.AVAILABILITY,
        unit="moment", heading="Shift start",
        aliases="available_from available_at free_from ready_at shift_start start_time day_start start_of_shift "
        "start_of_day",
    ),
    EntryField(
        name="shift_end", key="shift_ends", owner="robot", record=RobotTime, feature=Feature.SHIFT_ENDS,
        unit="moment", heading="Shift end", aliases="available_until available_to end_time end_of_shift",
    ),
    RowField(name="task_features", key="task_features", owner="task"),
    RowField(name="robot_features", key="robot_features", owner="robot"),
)
# fmt: on
FIELD_NAMED = {field.name: field for field in FIELDS}


def fields_of(owner: Owner) -> list[Field]:
    return [field for field in FIELDS if field.owner == owner]


def columns_of(owner: Owner, records: Iterable[object]) -> Columns:
    """The columns of some `Task`s or `Robot`s."""
    records = list(records)
    return {field.name: [getattr(each, field.name, field.default) for each in records] for field in fields_of(owner)}


def arguments_of(columns: Mapping[str, Sequence[Any] | FloatArray]) -> dict[str, Any]:
    """The arguments of a problem that has these columns. A number that is not stated is None or infinite."""
    found: dict[str, Any] = {}
    for field in FIELDS:
        if field.name in columns:
            cells = columns[field.name]
            field.add_argument(found, cells.tolist() if isinstance(cells, np.ndarray) else cells)
    return found
