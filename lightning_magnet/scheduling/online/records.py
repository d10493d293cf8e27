"""What a live fleet is told of, and what it answers."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Literal

from lightning_magnet.core.arrays import Names, as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Change
from lightning_magnet.scheduling import arguments, equipment, fields


def _checked(record: "Task | Robot", owner: fields.Owner) -> Names:
    """Check and freeze the attributes that are fields of a problem, and return the record's name."""
    if not isinstance(record.name, str):
        raise InputError(f"a {owner}'s name is {record.name!r}, but must be text, such as {str(record.name)!r}.")
    names = Names(owner, [record.name], 1)
    for each in fields.fields_of(owner):
        if hasattr(record, each.name) and each.name != "battery":
            object.__setattr__(record, each.name, each.cell(getattr(record, each.name), names))
    return names


def checked_node(given: object) -> int | str | None:
    return given if given is None or isinstance(given, str) else as_count("node", given)


def _amounts(key: str, given: object, example: str) -> dict[str, float]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise InputError(f"{key} is {given!r}, but must be like {example}.")
    return {name: as_number(f"{key}[{name!r}]", amount) for name, amount in given.items()}


@dataclass(frozen=True)
class Task:
    """A task for a live fleet. Each attribute means what it does in a `SchedulingProblem`.

    Attributes:
        name: Its own among the tasks that have not ended.
        duration: One number for every robot, or a number by the name of each robot that can do it.
        location: Its x and y, with or without a height.
        node: Its row in the fleet's `distance` matrix, or its name on the fleet's `lanes`, by default its place.
        release: It starts no earlier.
        deadline: It finishes by then, or is given up.
        soft_deadline: Finishing later costs lateness.
        soft_deadline_weight: How many times its lateness counts.
        value: What dropping it loses. Without one it is required, and is given up only if no plan has room for it.
        needs: How many of its team must hold each skill, as in `{"lift": 2}`.
        team_size: By default the largest count in `needs`, or 1.
        after: The delay after each task that it waits for, as in `{"drain": 5}`.
        place: Tasks in one named place may not overlap.
        safety_radius: Nor may tasks at most this far apart.
    """

    name: str
    duration: float | Mapping[str, float]
    _: KW_ONLY
    location: Sequence[float] | None = None
    node: int | str | None = None
    release: float = 0.0
    deadline: float | None = None
    soft_deadline: float | None = None
    soft_deadline_weight: float = 1.0
    value: float | None = None
    needs: Mapping[str, int] = field(default_factory=dict)
    team_size: int | None = None
    after: Mapping[str, float] = field(default_factory=dict)
    place: str | None = None
    safety_radius: float = 0.0

    def __post_init__(self) -> None:
        set_field = partial(object.__setattr__, self)
        with located(_checked(self, "task").describe(0)):
            if isinstance(self.team_size, str):
                raise InputError(f"a live fleet does not support {fields.Feature.ANY_TEAMS}. Give team_size a number.")
            if isinstance(self.duration, Mapping):
                set_field("duration", _amounts("duration", self.duration, '{"Rover": 5}'))
            else:
                set_field("duration", as_number("duration", self.duration))
            set_field("node", checked_node(self.node))
            set_field("after", _amounts("after", self.after, '{"drain": 0}'))

    def duration_on(self, robot: str) -> float:
        """Infinite if the robot cannot do it."""
        return self.duration if isinstance(self.duration, (float, int)) else self.duration.get(robot, math.inf)

    @property
    def robots_needed(self) -> int:
        return self.team_size or max([1, *self.needs.values()])


@dataclass(frozen=True)
class Robot:
    """A robot of a live fleet. Each attribute means what it does in a `SchedulingProblem`.

    Attributes:
        name: Its own in the fleet.
        speed: All of a fleet's robots have one, or else travel takes no time.
        home: Where it is when it joins. One without a home starts at its first task.
        node: Its home's row in the fleet's `distance` matrix, or its name on the fleet's `lanes`.
        skills: The names of its skills.
        available: It neither works nor leaves home before then.
        shift_end: It is done by then.
        payload: The most that it carries at once. By default there is no limit.
        battery: Its `capacity`, and any of `charge`, `reserve`, `per_distance`, `per_time` and `charge_rate`.
    """

    name: str
    _: KW_ONLY
    speed: float | None = None
    home: Sequence[float] | None = None
    node: int | str | None = None
    skills: Sequence[str] | Set[str] = ()
    available: float = 0.0
    shift_end: float | None = None
    payload: float | None = None
    battery: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        names = _checked(self, "robot")
        with located(names.describe(0)):
            object.__setattr__(self, "node", checked_node(self.node))
        if self.speed is not None:
            arguments.speeds(self.speed, names)
        if self.battery is not None:
            with located(f"the battery of {names.describe(0)}"):
                object.__setattr__(self, "battery", _amounts("it", self.battery, '{"capacity": 100, "per_time": 1}'))
                if self.pack.per_distance and self.speed is None:
                    raise InputError("it has a per_distance, but the robot has no speed. Give it one.")

    @cached_property
    def pack(self) -> equipment.Battery:
        """Its battery with every default filled in. A robot that has none has one that never runs down."""
        if self.battery is None:
            return equipment.Battery(0, math.inf, math.inf)
        # Unlike a problem's, it may be under its reserve.
        reserve = self.battery.get("reserve", 0.0)
        charge = self.battery.get("charge", self.battery.get("capacity", 0.0))
        above = {**self.battery, "charge": max(charge, reserve)}
        return equipment.battery_of(above, 0, Names("robot", [self.name], 1))._replace(charge=charge)

    @cached_property
    def travel_use(self) -> float:
        """The charge that it uses per unit of time on a leg."""
        return self.pack.per_time + self.pack.per_distance * (self.speed or 0.0)


@dataclass(frozen=True)
class Move:
    """An order to one robot: go to a task and do it, or go to a charger and charge. The times are forecasts.

    Attributes:
        robot: Its name.
        task: The task's name, or None for the way home at the end of its shift. A stop at a charger has a name
            too, under which it is started and finished like a task.
        leave: When it sets out.
        start: When the task can start, with its whole team there.
        finish: When it ends.
        after: The tasks that must end before this one starts: its team's earlier ones, near ones and awaited ones.
        path: On lanes, the nodes that it passes, with both ends.
        charger: For a stop, the charger's name. The robot charges for `finish - start`, unless it is recalled.
    """

    robot: str
    task: str | None
    leave: float
    start: float
    finish: float
    after: tuple[str, ...] = ()
    path: tuple[str, ...] = field(default=(), repr=False)
    charger: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Reason:
    """Why a fleet did something.

    Attributes:
        kind: What it did: "drop" a task, "recall" a move, let a robot "wait", or send it to "charge".
        text: One sentence, which is also what `str` gives.
        task: The name of the task that it is about, if any.
        robot: Likewise.
    """

    kind: Literal["drop", "recall", "wait", "charge"]
    text: str
    task: str | None = None
    robot: str | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a fleet is to do now, and what has come about since its last decision.

    Attributes:
        moves: New orders.
        recalled: Earlier orders that are taken back. Act on these first. A robot that is on its way ends its leg
            and waits there, or stops where it is if it has reported its position on that leg.
        dropped: Tasks that are given up: their deadlines cannot be met, or they wait for one that will not be done.
        changes: How the plan of the pending tasks has changed.
        reasons: Why, for each drop, recall and stop at a charger, and for each robot that is left idle.
        next_time: When to ask again if nothing happens before then. That may be just after an event is due, to see
            whether it came. None if only an event can make a difference.
        replanned: Whether the policy was asked.
        seconds: The time taken, on the wall clock.
    """

    moves: tuple[Move, ...]
    recalled: tuple[Move, ...]
    dropped: tuple[str, ...]
    changes: tuple[Change, ...]
    reasons: tuple[Reason, ...] = ()
    next_time: float | None
    replanned: bool
    seconds: float
