"""The multi-robot scheduling problem."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, Names, as_number, as_numbers, require_range
from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.files.text import as_rows

TOLERANCE = 1e-9  # as a share of the median task, and of the safety radius

Entries = Sequence[Mapping[str, Any]] | None


class Wait(NamedTuple):
    """start(task) >= finish(after) + delay."""

    task: int
    after: int
    delay: float


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SchedulingProblem:
    """Each task runs once, unbroken, on one robot. Tasks within the safety radius may not overlap."""

    duration: FloatArray  # (tasks, robots) infinite where the robot cannot
    location: FloatArray  # (tasks, 2) NaN where a task has none
    safety_radius: float
    deadline: FloatArray  # (tasks,) the latest finish, infinite where there is none
    release: FloatArray  # (tasks,) the earliest start
    available: FloatArray  # (robots,) when each is first free
    waits: tuple[Wait, ...]
    task_names: Names
    robot_names: Names

    def __init__(
        self,
        duration: Any,
        location: Any = None,
        safety_radius: float | None = None,
        deadlines: Entries = None,
        waits: Entries = None,
        tasks: Sequence[str] | None = None,
        robots: Sequence[str] | None = None,
        releases: Entries = None,
        available: Entries = None,
    ) -> None:
        """The arguments are the keys of the JSON form. None or infinity in `duration` means "cannot"."""
        fields = self.__dict__
        columns = len(robots) if isinstance(robots, list | tuple) else None
        fields["duration"] = as_numbers("duration", _fill(duration, np.inf), (None, columns), "tasks by robots")
        limits.require_at_most(self.shape[0], limits.SCHEDULING_TASKS, "tasks")
        limits.require_at_most(self.shape[1], limits.SCHEDULING_ROBOTS, "robots")
        fields["task_names"], fields["robot_names"] = (
            Names("task", tasks, self.shape[0]),
            Names("robot", robots, self.shape[1]),
        )
        require_range(
            np.where(self.duration == np.inf, 0, self.duration),
            lambda task, robot: (
                f"the duration of {self.task_names.describe(task)} on {self.robot_names.describe(robot)}"
            ),
        )
        fields["location"] = self._locations(location)
        fields["safety_radius"] = as_number("safety_radius", 0 if safety_radius is None else safety_radius)
        fields["deadline"] = _times("deadlines", deadlines, self.task_names, np.inf)
        fields["release"] = _times("releases", releases, self.task_names, 0)
        fields["available"] = _times("available", available, self.robot_names, 0)
        fields["waits"] = self._waits(waits)

    def _locations(self, given: Any) -> FloatArray:
        given = [None] * self.shape[0] if given is None else given
        absent = [point is None for point in given] if isinstance(given, list | tuple) else False
        if absent:
            given = [(0, 0) if point is None else point for point in given]
        points = as_numbers("location", given, (self.shape[0], 2), "an x and a y per task")
        require_range(points, lambda task, _: f"the location of {self.task_names.describe(task)}", -limits.MAGNITUDE)
        points = np.where(np.reshape(absent, (-1, 1)), np.nan, points)
        points.setflags(write=False)
        return points

    def _waits(self, given: Entries) -> tuple[Wait, ...]:
        waits = []
        for place, row in as_rows("waits", [] if given is None else given).items():
            with located(place):
                require_keys(row, ("task", "after"), ("delay",))
                task, after = self.task_names.index(row["task"]), self.task_names.index(row["after"])
                if task == after:
                    raise InputError(f"{self.task_names.describe(task)} waits for itself.")
                waits.append(Wait(task, after, as_number("delay", row.get("delay", 0))))
        limits.require_at_most(len(waits), limits.SCHEDULING_WAITS, "waits")
        return tuple(waits)

    @property
    def shape(self) -> tuple[int, int]:
        return self.duration.shape[0], self.duration.shape[1]

    @property
    def tasks(self) -> tuple[str, ...] | None:
        return self.task_names.given

    @property
    def robots(self) -> tuple[str, ...] | None:
        return self.robot_names.given

    @cached_property
    def tolerance(self) -> float:
        """How far a time may be out through rounding alone."""
        shortest = self.duration.min(1, initial=np.inf)
        usual = shortest[(shortest > 0) & (shortest < np.inf)]
        return TOLERANCE * float(np.percentile(usual, 50, method="lower")) if len(usual) else 0.0

    def near(self, task: int, others: IntArray) -> BoolArray:
        """Which of `others` are within the safety radius of `task`."""
        offset = self.location[others] - self.location[task]
        return np.hypot(offset[:, 0], offset[:, 1]) <= self.safety_radius * (1 + TOLERANCE)

    def altered(self, **fields: Any) -> "SchedulingProblem":
        """A copy with other values in some fields, which are not validated again."""
        other = copy.copy(self)
        other.__dict__.update(fields)
        return other

    def describe_deadline(self, task: int) -> str:
        return f"{self.task_names.describe(task)} must finish by {self.deadline[task]:.12g}"

    def describe_wait(self, wait: Wait) -> str:
        delay = f"at least {wait.delay:.12g} " if wait.delay else ""
        name = self.task_names.describe
        return f"{name(wait.task)} must start {delay}after {name(wait.after)} finishes"

    def to_dict(self) -> dict[str, Any]:
        """The problem's JSON form."""
        task = self.task_names
        points = [None if np.isnan(x) else [x, y] for x, y in self.location.tolist()]
        optional = {
            "location": points if any(points) else None,
            "safety_radius": self.safety_radius,
            "deadlines": timed_entries(task, self.deadline, np.inf),
            "waits": [{"task": task[w.task], "after": task[w.after], "delay": w.delay} for w in self.waits],
            "releases": timed_entries(task, self.release, 0),
            "available": timed_entries(self.robot_names, self.available, 0),
            "tasks": list(self.tasks or ()),
            "robots": list(self.robots or ()),
        }
        duration = [[None if time == np.inf else time for time in row] for row in self.duration.tolist()]
        return {"version": 1, "duration": duration} | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        return "SchedulingProblem({} tasks, {} robots)".format(*self.shape)


def timed_entries(names: Names, times: FloatArray, absent: float) -> list[dict[str, Any]]:
    return [{names.what: names[at], "time": time} for at, time in enumerate(times.tolist()) if time != absent]


def _fill(rows: Any, value: float) -> Any:
    if not isinstance(rows, list | tuple):
        return rows
    return [[value if cell is None else cell for cell in row] if isinstance(row, list | tuple) else row for row in rows]


def _times(key: str, given: Entries, names: Names, absent: float) -> FloatArray:
    """One time per task or robot. Of several for the same one, the strictest holds."""
    times, strictest = np.full(names.count, float(absent)), min if absent else max
    for place, row in as_rows(key, [] if given is None else given).items():
        with located(place):
            require_keys(row, (names.what, "time"))
            at = names.index(row[names.what])
            times[at] = strictest(times[at], as_number("time", row["time"]))
    times.setflags(write=False)
    return times
