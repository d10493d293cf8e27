"""The multi-robot scheduling problem."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray, Names, require_range
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.feature_rows import FeatureRows, feature_names
from lightning_magnet.files.plans.presentation import with_decimals
from lightning_magnet.scheduling import arguments, equipment, fields, stops
from lightning_magnet.scheduling.arguments import (
    ANY_TEAM,
    MAKESPAN_ALONE,
    TIME_UNITS,
    Entries,
    RobotTime,
    TaskTime,
    TaskValue,
    Wait,
    Weights,
    read_only,
)
from lightning_magnet.scheduling.clock import Clock
from lightning_magnet.scheduling.equipment import Battery, Charger, Delivery, Shipment
from lightning_magnet.scheduling.fields import SoftDeadline
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes, Node, NodeEntries

TOLERANCE = 1e-9  # as a share of the median task, and of the safety radius
TIME_ROUNDING = 1e-14  # the share of its own size by which a sum of times may be out

Points = ArrayLike | Sequence[Sequence[float] | FloatArray | None]


class WaitColumns(NamedTuple):
    task: IntArray  # (waits,)
    after: IntArray  # (waits,)
    delay: FloatArray  # (waits,)

    def select(self, which: BoolArray) -> "WaitColumns":
        return WaitColumns(self.task[which], self.after[which], self.delay[which])


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SchedulingProblem:
    """Each task runs once, unbroken, on one robot or one team. Tasks that are near each other may not overlap.

    The arguments are the keys of the JSON form, and all but `duration` are optional. Entries refer to tasks and
    robots by name or by index. `dataclasses.replace` takes any of the arguments, and validates the new problem.

    Args:
        duration: Tasks by robots, with None or infinity for "cannot"; or one number per task.
        location: Each task's x and y, with or without a height, or None.
        safety_radius: Tasks at most this far apart may not overlap. With one per task, the larger of two holds.
        deadlines: `{"task": 0, "time": 60}`: the task finishes by then.
        waits: `{"task": 1, "after": 0, "delay": 5}`: the task starts at least 5 after the other finishes.
        tasks: The tasks' names.
        robots: The robots' names.
        releases: `{"task": 0, "time": 10}`: the task starts no earlier.
        available: `{"robot": 0, "time": 10}`: the robot neither works nor leaves home before then.
        speed: Each robot's speed. A leg takes distance / speed. Without speeds, travel takes no time.
        home: Where each robot starts. One without a home starts at its first task.
        return_home: Whether the way back counts in the makespan, the travel and the shift.
        distance: A matrix over the tasks, the homes and the chargers, from row to column. By default straight lines.
        lanes: `{"from": "Dock", "to": "Ward", "distance": 25}`, perhaps with `"one_way": true`; or an `lm.Lanes`.
            Robots take the shortest paths along them, whose lengths the problem then holds as its `distance`.
        nodes: `{"name": "Dock", "location": [0, 0]}`: where the lanes' ends are, for drawing.
        task_nodes: The end of a lane at which each task is. By default its place, or else its own name.
        home_nodes: Likewise for each robot's home, or None. By default the robots' own names, if lanes have them.
        skills: Each robot's skills.
        needs: For each task, how many of its team must hold each skill, as in `{"lift": 2}`.
        team_size: How many robots each task takes. By default the largest count in its needs, or 1.
            With "any", for all tasks or for one, any team will do that covers the needs.
        shift_ends: `{"robot": 0, "time": 480}`: the robot is done by then.
        soft_deadlines: `{"task": 0, "time": 60}`: finishing later costs lateness, times any `"weight"` of its own.
        values: `{"task": 2, "value": 5}`: the task may be dropped, and with it those that wait for it.
            The least value is dropped, unless the objective has a weight on "dropped", which trades it as a prize.
        objective: Weights on the terms, as in `{"robots": 1000, "travel": 1}`. By default the makespan alone.
        places: A name for each task's place, or None. Tasks in one named place may not overlap.
        time_unit: What the times are in: "s", "min", "h" or "d". It is only for showing them.
        time_origin: What time 0 is, such as "08:00:00" or "2027-03-01T08:00:00". Likewise.
        length_unit: What the lengths are in, such as "m". It is only for showing them, and is stored only with lanes.
        requests: `{"task": 0, "time": 5}`: when the task was asked for, if not at its release.
        in_use: For each robot, whether it has had a task already, so that using it adds no robot.
        payload: The most that each robot carries at once, or None for no limit.
        shipments: `{"pickup": 0, "dropoff": 1, "load": 2}`: one robot does both in turn, or nobody does either.
        deliveries: `{"task": 2, "load": 1}`: the load is on board from home until the task.
        batteries: `{"robot": 0, "capacity": 100, "charge": 80, "reserve": 10, "per_distance": 0.2, "per_time": 0.1,
            "charge_rate": 4}`. `per_time` is used while the robot travels or works, and waiting is free.
        chargers: `{"name": "Dock", "location": [0, 0], "slots": 1}`, or on lanes with a `"node"`.
        share_locations: Whether tasks at one location may overlap. Those in one named place still may not.
        pair_costs: Tasks by robots: what it costs to have that robot in that task's team. A term of the objective.
        leg_costs: A matrix like `distance`: what it costs any robot to make that leg. Likewise.
        task_features: A row of numbers for each task, with None where one is not known. Only models read them.
        robot_features: Likewise for each robot.
        task_feature_names: What the numbers of a row are called, by which a model matches them and reports them.
        robot_feature_names: Likewise.

    Raises:
        InputError: If a value is out of range, the sizes disagree, or the problem is past a limit.

    Example:
        >>> problem = lm.SchedulingProblem([5, 5], location=[[0, 3], [4, 3]], speed=[1], home=[[0, 0]])
        >>> lm.solve(problem).objective
        17.0
        >>> lm.solve(dataclasses.replace(problem, return_home=True)).objective
        22.0
    """

    duration: FloatArray  # (tasks, robots) infinite where the robot cannot
    location: FloatArray  # (tasks, 2 or 3) NaN where a task has none
    safety_radius: float | FloatArray  # (tasks,) where they differ
    deadlines: tuple[TaskTime, ...]
    waits: tuple[Wait, ...]
    tasks: tuple[str, ...] | None
    robots: tuple[str, ...] | None
    releases: tuple[TaskTime, ...]
    available: FloatArray  # (robots,)
    speed: FloatArray | None  # (robots,)
    home: FloatArray  # (robots, 2 or 3) NaN where a robot has none
    return_home: bool
    distance: FloatArray | None  # the tasks, then any homes, and then the chargers
    lanes: Lanes | None
    nodes: tuple[Node, ...] | None
    task_nodes: tuple[str, ...] | None
    home_nodes: tuple[str | None, ...] | None
    skills: tuple[tuple[str, ...], ...] | None
    needs: tuple[Mapping[str, int], ...] | None
    team_size: tuple[int | str | None, ...] | None
    shift_ends: tuple[RobotTime, ...]
    soft_deadlines: tuple[SoftDeadline, ...]
    values: tuple[TaskValue, ...]
    objective: Weights
    places: tuple[str | None, ...] | None
    time_unit: str | None
    time_origin: str | None
    length_unit: str | None
    requests: tuple[TaskTime, ...]
    in_use: tuple[bool, ...] | None
    payload: FloatArray | None  # (robots,) infinite where there is no limit
    shipments: tuple[Shipment, ...]
    deliveries: tuple[Delivery, ...]
    batteries: tuple[Battery, ...]
    chargers: tuple[Charger, ...]
    share_locations: bool
    pair_costs: FloatArray | None  # (tasks, robots)
    leg_costs: FloatArray | None  # as `distance`
    task_features: FloatArray | None  # (tasks, features) NaN where one is not known
    robot_features: FloatArray | None  # (robots, features)
    task_feature_names: tuple[str, ...] | None
    robot_feature_names: tuple[str, ...] | None
    task_names: Names = field(init=False)
    robot_names: Names = field(init=False)
    charger_names: Names = field(init=False)
    wait_columns: WaitColumns = field(init=False)

    # The arguments take looser types than the fields hold, which a generated __init__ cannot express.
    def __init__(
        self,
        duration: ArrayLike | Sequence[Sequence[float | None]],
        location: Points | None = None,
        safety_radius: ArrayLike | Sequence[float | None] | None = None,
        deadlines: Entries = None,
        waits: Entries = None,
        tasks: Sequence[str] | None = None,
        robots: Sequence[str] | None = None,
        releases: Entries = None,
        available: Entries | FloatArray = None,
        *,
        speed: ArrayLike | None = None,
        home: Points | None = None,
        return_home: bool = False,
        distance: ArrayLike | None = None,
        lanes: "LaneEntries | None" = None,
        nodes: NodeEntries | None = None,
        task_nodes: Sequence[str | None] | None = None,
        home_nodes: Sequence[str | None] | None = None,
        skills: Sequence[Collection[str]] | None = None,
        needs: Sequence[Mapping[str, int]] | None = None,
        team_size: ArrayLike | Sequence[int | str | None] | None = None,
        shift_ends: Entries = None,
        soft_deadlines: Entries = None,
        values: Entries = None,
        objective: Mapping[str, float] | Weights | None = None,
        places: Sequence[str | None] | None = None,
        time_unit: str | None = None,
        time_origin: str | None = None,
        length_unit: str | None = None,
        requests: Entries = None,
        in_use: Sequence[bool] | None = None,
        payload: ArrayLike | Sequence[float | None] | None = None,
        shipments: Entries = None,
        deliveries: Entries = None,
        batteries: Entries = None,
        chargers: Entries = None,
        share_locations: bool = False,
        pair_costs: ArrayLike | None = None,
        leg_costs: ArrayLike | None = None,
        task_features: FeatureRows | None = None,
        robot_features: FeatureRows | None = None,
        task_feature_names: Sequence[str] | None = None,
        robot_feature_names: Sequence[str] | None = None,
    ) -> None:
        given = dict(locals())
        set_field = partial(object.__setattr__, self)
        set_field("chargers", equipment.chargers(chargers))
        charger = equipment.charger_names(self.chargers)
        counted = arguments.count_robots(robots, speed, skills, home, home_nodes, payload)
        if counted is None and (size := arguments.count_robots(distance)):
            counted = max(0, size - charger.count - (arguments.count_robots(duration) or 0)) or None
        set_field("duration", arguments.durations(duration, arguments.count_robots(robots), counted))
        limits.require_at_most(self.shape[1], limits.SCHEDULING_ROBOTS, "robots")
        task = Names("task", tasks, self.shape[0])
        robot = Names("robot", robots, self.shape[1])
        require_range(
            np.where(self.duration == np.inf, 0, self.duration),
            lambda row, column: f"the duration of {task.describe(row)} on {robot.describe(column)}",
        )
        set_field("task_names", task)
        set_field("robot_names", robot)
        set_field("charger_names", charger)
        set_field("tasks", task.given)
        set_field("robots", robot.given)
        for each in fields.FIELDS:
            given[each.key] = each.held(given[each.key], self._owners(each))
            set_field(each.key, given[each.key])
        set_field("task_feature_names", feature_names(task_feature_names, self.task_features, task))
        set_field("robot_feature_names", feature_names(robot_feature_names, self.robot_features, robot))
        set_field("waits", arguments.waits(waits, task))
        set_field("wait_columns", _columns(self.waits))
        set_field("shipments", equipment.shipments(shipments, task))
        if self.chargers:
            equipment.require_charge_rates(batteries)
        set_field("share_locations", arguments.switch("share_locations", share_locations))
        if self.share_locations and self.states("safety_radius"):
            raise InputError("share_locations lets tasks overlap, and a safety_radius forbids it. Keep one.")
        set_field("return_home", arguments.switch("return_home", return_home))
        set_field("objective", arguments.weights(objective))
        set_field("time_unit", arguments.time_unit(time_unit))
        set_field("time_origin", arguments.time_origin(time_origin))
        set_field("length_unit", arguments.length_unit(length_unit))
        network = stops.network(lanes, nodes, task_nodes, home_nodes, self.chargers)
        set_field("lanes", network)
        if network is None:
            for key in ("nodes", "task_nodes", "home_nodes"):
                set_field(key, None)
            set_field("distance", None if distance is None else arguments.distances(distance, task, robot, charger))
        else:
            at_tasks = stops.task_nodes(network, task_nodes, task, self.places)
            at_homes = stops.home_nodes(network, home_nodes, robot, self.home)
            set_field("nodes", network.nodes)
            set_field("task_nodes", at_tasks)
            set_field("home_nodes", at_homes)
            at_stops = at_tasks, at_homes, stops.charger_nodes(network, self.chargers, charger)
            set_field("distance", stops.distances(network, at_stops, (task, robot, charger), self.return_home))
            stops.refuse_other_distances(distance, self.distance)
        self._require_a_map()
        self._require_ways_to_charge()
        set_field("pair_costs", None if pair_costs is None else arguments.pair_costs(pair_costs, task, robot))
        set_field(
            "leg_costs",
            None if leg_costs is None else arguments.distances(leg_costs, task, robot, charger, "leg_costs"),
        )
        self._require_weighted_costs()

    def _require_a_map(self) -> None:
        """Every leg that a robot might make must have a length."""
        given_homes = ~np.isnan(self.home[:, 0])
        if self.distance is not None:
            if given_homes.any() and not self.has_home.any():
                raise InputError("distance has no homes. Add a row and a column for each robot's home.")
        elif self.speed is not None:
            for task in np.flatnonzero(np.isnan(self.location[:, 0])):
                name = self.task_names.describe(task)
                raise InputError(f"robots have speeds, but {name} has no location. Give it one, or give distances.")
        if given_homes.any() and not np.isnan(self.location).all() and self.home.shape[1] != self.location.shape[1]:
            raise InputError("one of location and home has heights, and the other has none. Give both or neither.")
        if self.return_home and self.travels and not self.has_home.any():
            raise InputError("return_home is true, but no robot has a home. Add home.")

    def _require_weighted_costs(self) -> None:
        for key in ("pair_costs", "leg_costs"):
            is_given, weight = getattr(self, key) is not None, getattr(self.objective, key)
            if is_given and not weight:
                raise InputError(f'{key} is given, but would count for nothing. Add "{key}": 1 to objective.')
            if weight and not is_given:
                raise InputError(f"objective has a weight on {key}, but there are none. Add {key}.")
        if self.leg_costs is not None and not self.travels:
            raise InputError("leg_costs is given, but the robots have no speeds, and so make no legs. Add speed.")
        if self.leg_costs is not None and self.has_home.any() and len(self.leg_costs) < len(self.points):
            raise InputError("leg_costs has no homes. Add a row and a column for each robot's home.")

    def _require_ways_to_charge(self) -> None:
        for battery in self.batteries:
            if battery.per_distance and not self.travels:
                name = self.robot_names.describe(battery.robot)
                raise InputError(f"the battery of {name} has a per_distance, but the robots have no speeds. Add speed.")
        mapped = [points.shape[1] for points in (self.location, self.home) if not np.isnan(points).all()]
        for number, charger in enumerate(self.chargers):
            name = self.charger_names.describe(number)
            if charger.location is None and self.travels and self.distance is None:
                raise InputError(f"robots have speeds, but {name} has no location. Give it one, or give distances.")
            if charger.location is not None and mapped and len(charger.location) != mapped[0]:
                raise InputError(
                    f"{name} has {len(charger.location)} coordinates, but the other places have {mapped[0]}."
                )

    @property
    def shape(self) -> tuple[int, int]:
        return self.duration.shape[0], self.duration.shape[1]

    def _owners(self, of: fields.Field) -> Names:
        return self.task_names if of.owner == "task" else self.robot_names

    def _column(self, name: str) -> list[Any]:
        of = fields.FIELD_NAMED[name]
        return of.cells(getattr(self, of.key), self._owners(of).count)

    @cached_property
    def _known_cells(self) -> dict[str, tuple[Any, ...]]:
        return {}

    def cells(self, name: str) -> tuple[Any, ...]:
        """The column of a field: for each task or robot, what `Task` or `Robot` has under this name."""
        if name not in self._known_cells:
            self._known_cells[name] = tuple(self._column(name))
        return self._known_cells[name]

    def numbers(self, name: str) -> FloatArray:
        """The column of a field of numbers, infinite where a cell is None."""
        return read_only(np.array([np.inf if cell is None else cell for cell in self._column(name)], np.float64))

    def states(self, name: str) -> bool:
        """Whether any task or robot has other than the default in this field."""
        of = fields.FIELD_NAMED[name]
        return of.is_stated(getattr(self, of.key))

    @cached_property
    def deadline(self) -> FloatArray:
        """(tasks,) the latest finish, infinite where there is none."""
        return self.numbers("deadline")

    @cached_property
    def soft_deadline(self) -> FloatArray:
        """(tasks,) infinite where there is none."""
        return self.numbers("soft_deadline")

    @cached_property
    def release(self) -> FloatArray:
        """(tasks,) the earliest start."""
        return self.numbers("release")

    @cached_property
    def request(self) -> FloatArray:
        """(tasks,) when each was asked for, which by default is its release."""
        stated = self.numbers("request")
        return read_only(np.where(stated < np.inf, stated, self.release))

    @cached_property
    def shift_end(self) -> FloatArray:
        """(robots,) infinite where there is none."""
        return self.numbers("shift_end")

    @cached_property
    def value(self) -> FloatArray:
        """(tasks,) what dropping the task loses, infinite where it may not be dropped."""
        return self.numbers("value")

    @cached_property
    def radius(self) -> FloatArray:
        """(tasks,) the safety radius."""
        return read_only(np.zeros(self.shape[0]) + self.safety_radius)

    @cached_property
    def place(self) -> IntArray:
        """(tasks,) a number for each named place, and -1 for none."""
        numbers: dict[str, int] = {}
        names = self.places or [None] * self.shape[0]
        return np.array([-1 if name is None else numbers.setdefault(name, len(numbers)) for name in names], np.int64)

    @cached_property
    def robots_needed(self) -> IntArray:
        """(tasks,) the size of the task's team, stated or not. Where any team will do, none is smaller."""
        stated = [None if size == ANY_TEAM else size for size in self.cells("team_size")]
        return np.array(
            [size or max(self.needs_of(task).values(), default=1) for task, size in enumerate(stated)], np.int64
        )

    @cached_property
    def takes_any_team(self) -> BoolArray:
        """(tasks,)"""
        return np.array([size == ANY_TEAM for size in self.cells("team_size")], bool)

    @cached_property
    def is_for_a_team(self) -> BoolArray:
        """(tasks,) which may have more than one robot."""
        return (self.robots_needed > 1) | self.takes_any_team

    @cached_property
    def most_robots(self) -> IntArray:
        """(tasks,) a size past which a team gains nothing.

        That is a robot for each need and one to carry a load. In a matrix of distances or of costs, any robot may gain
        by way of a task.
        """
        most = self.robots_needed.copy()
        is_on_a_matrix = self.travels and self.distance is not None and self.lanes is None
        has_short_cuts = is_on_a_matrix or self.leg_costs is not None
        for task in np.flatnonzero(self.takes_any_team).tolist():
            carries = self.partner[task] >= 0 or self.cells("delivery")[task] > 0
            useful = self.shape[1] if has_short_cuts else sum(self.needs_of(task).values()) + carries
            most[task] = max(most[task], min(useful, self.shape[1]))
        return most

    @cached_property
    def partner(self) -> IntArray:
        """(tasks,) the other end of the task's shipment, or -1."""
        partner = np.full(self.shape[0], -1)
        for pickup, dropoff, _ in self.shipments:
            partner[pickup], partner[dropoff] = dropoff, pickup
        return partner

    @cached_property
    def shipment_change(self) -> FloatArray:
        """(tasks,) a shipment's load at its pickup, and minus that at its drop-off."""
        change = np.zeros(self.shape[0])
        for pickup, dropoff, load in self.shipments:
            change[pickup], change[dropoff] = load, -load
        return read_only(change)

    def needs_of(self, task: int) -> Mapping[str, int]:
        return self.needs[task] if self.needs else {}

    @cached_property
    def _holders(self) -> dict[str, BoolArray]:
        holders: dict[str, BoolArray] = {}
        for robot, held in enumerate(self.skills or ()):
            for skill in held:
                holders.setdefault(skill, np.zeros(self.shape[1], bool))[robot] = True
        return holders

    def holders(self, skill: str) -> BoolArray:
        """(robots,) which hold the skill."""
        return self._holders[skill] if skill in self._holders else np.zeros(self.shape[1], bool)

    @property
    def travels(self) -> bool:
        """Whether moving between tasks takes time."""
        return self.speed is not None

    @cached_property
    def has_home(self) -> BoolArray:
        """(robots,)"""
        if self.distance is None:
            return ~np.isnan(self.home[:, 0])
        if self.home_nodes is not None:
            return np.array([node is not None for node in self.home_nodes], bool)
        return np.full(self.shape[1], len(self.distance) > self.shape[0] + len(self.chargers))

    @cached_property
    def points(self) -> FloatArray:
        """(places, 3) where the tasks, the homes and the chargers are. A height that is not given is 0."""
        first_charger = sum(self.shape)
        points = np.zeros((first_charger + len(self.chargers), 3))
        points[: self.shape[0], : self.location.shape[1]] = self.location
        points[self.shape[0] : first_charger, : self.home.shape[1]] = self.home
        for place, charger in enumerate(self.chargers, first_charger):
            location = charger.location or (np.nan, np.nan)
            points[place, : len(location)] = location
        return read_only(points)

    @cached_property
    def place_distance(self) -> FloatArray | None:
        """`distance`, with the chargers' rows where `points` has them even if the robots have no homes."""
        return self.distance if self.distance is None or not self.chargers else self._with_homes(self.distance)

    @cached_property
    def place_leg_costs(self) -> FloatArray | None:
        """(places, places) `leg_costs`, with 0 for the legs that no robot makes."""
        if self.leg_costs is None:
            return None
        is_reached = self.is_placed.copy()
        is_reached[self.shape[0] : sum(self.shape)] &= self.return_home
        costs = self._with_homes(self.leg_costs) * self.is_placed[:, None] * is_reached
        np.fill_diagonal(costs, 0.0)
        return read_only(costs)

    def _with_homes(self, matrix: FloatArray) -> FloatArray:
        if len(matrix) == len(self.points):
            return matrix
        homes = [self.shape[0]] * self.shape[1]
        return read_only(np.insert(np.insert(matrix, homes, 0.0, axis=0), homes, 0.0, axis=1))

    @cached_property
    def is_placed(self) -> BoolArray:
        """(places,) false for the homes that robots do not have."""
        return np.concatenate([np.ones(self.shape[0], bool), self.has_home, np.ones(len(self.chargers), bool)])

    @cached_property
    def keeps_clear(self) -> BoolArray:
        """(tasks,) which have a location or a named place that others must keep clear of."""
        return (~np.isnan(self.location[:, 0]) & (not self.share_locations)) | (self.place >= 0)

    def travel_time(self, robot: IntArray | int, origin: IntArray | int, target: IntArray | int) -> FloatArray:
        """How long legs take. Places are numbered as in `points`."""
        robot, origin, target = np.broadcast_arrays(robot, origin, target)
        if self.speed is None:
            return np.zeros(robot.shape)
        moves = self.is_placed[origin] & self.is_placed[target] & (origin != target)
        if self.place_distance is None:
            length = np.linalg.norm(self.points[origin] - self.points[target], axis=-1)
        else:
            length = self.place_distance[origin * moves, target * moves]
        return np.where(moves, length, 0.0) / self.speed[robot]

    def near(self, task: IntArray | int, others: IntArray) -> BoolArray:
        """Which of `others` may not overlap `task`: those within the safety radius, or in the same named place."""
        offset = self.points[others] - self.points[task]
        apart = np.sqrt(np.einsum("...i,...i", offset, offset))
        close = apart <= np.maximum(self.radius[others], self.radius[task]) * (1 + TOLERANCE)
        return (close & (not self.share_locations)) | (
            (self.place[others] == self.place[task]) & (self.place[others] >= 0)
        )

    @cached_property
    def tolerance(self) -> float:
        """How far a time may be out through rounding alone."""
        shortest = self.duration.min(1, initial=np.inf)
        usual = shortest[(shortest > 0) & (shortest < np.inf)]
        return TOLERANCE * float(np.sort(usual)[(len(usual) - 1) // 2]) if len(usual) else 0.0

    @cached_property
    def time_decimals(self) -> int:
        """How many decimals of a time people are shown: two, or enough for three digits of the median task."""
        median = self.tolerance / TOLERANCE
        return max(2, 2 - math.floor(math.log10(median) + TOLERANCE)) if median else 2

    @cached_property
    def longest_leg(self) -> float:
        """A time that no leg exceeds."""
        if self.speed is None or not all(self.shape):
            return 0.0
        if self.distance is not None:
            return float(self.distance.max() / self.speed.min())
        extent = np.ptp(self.points[~np.isnan(self.points[:, 0])], axis=0)
        return float(np.linalg.norm(extent) / self.speed.min())

    @cached_property
    def horizon(self) -> float:
        """A time by which every schedule is over, if it starts each task as early as its order allows."""
        longest = self.duration.max(1, initial=0, where=self.duration < np.inf)
        begin = self.release.max(initial=0) + self.available.max(initial=0)
        travel = (self.shape[0] + 1) * self.longest_leg
        # On one leg, no robot needs the same charger twice.
        fills = [each.capacity / each.charge_rate for each in self.batteries if each.charge_rate]
        stops = len(self.chargers) * (int(self.most_robots.sum()) + self.shape[1]) if fills else 0
        charging = stops * (self.longest_leg + max(fills, default=0.0))
        return float(longest.sum() + self.wait_columns.delay.sum() + begin + travel + charging)

    @cached_property
    def clock(self) -> Clock | None:
        """Puts times on the clock, if the problem has a `time_origin` and a `time_unit`."""
        if self.time_origin is None or self.time_unit is None:
            return None
        times = np.concatenate([self.shift_end, self.deadline, self.release, self.available])
        return Clock.of(self.time_origin, self.time_unit, float(times[np.isfinite(times)].max(initial=0)))

    def describe_time(self, time: float) -> str:
        """A moment."""
        if self.clock is None or not np.isfinite(time):
            return with_decimals(time, self.time_decimals)
        return self.clock.text(time)

    def describe_span(self, span: float, decimals: int = 0) -> str:
        """A length of time, with its unit if the problem has one. `decimals` asks for more than the usual."""
        number = with_decimals(span, max(decimals, self.time_decimals), grouped=True)
        if self.time_unit is None:
            return number
        unit = TIME_UNITS[self.time_unit]
        return f"{number} {unit[:-1] if number == '1' else unit}"

    def describe_release(self, task: int) -> str:
        return f"{self.task_names.describe(task)} cannot start before {self.describe_time(self.release[task])}"

    def describe_deadline(self, task: int) -> str:
        return f"{self.task_names.describe(task)} must finish by {self.describe_time(self.deadline[task])}"

    def describe_shift(self, robot: int) -> str:
        state = "home" if self.return_home and self.travels and self.has_home[robot] else "done"
        return f"{self.robot_names.describe(robot)} must be {state} by {self.describe_time(self.shift_end[robot])}"

    def describe_wait(self, wait: Wait) -> str:
        delay = f"at least {with_decimals(wait.delay, self.time_decimals)} " if wait.delay else ""
        name = self.task_names.describe
        return f"{name(wait.task)} must start {delay}after {name(wait.after)} finishes"

    def describe_place(self, place: int) -> str:
        """Places are numbered as in `points`."""
        is_home = self.shape[0] <= place < sum(self.shape)
        return (
            "home" if is_home else arguments.describe_stop(self.task_names, self.robot_names, self.charger_names, place)
        )

    def describe_shipment(self, shipment: Shipment) -> str:
        name = self.task_names.describe
        return f"one robot must carry {shipment.load:.12g} from {name(shipment.pickup)} to {name(shipment.dropoff)}"

    def describe_payload(self, robot: int) -> str:
        return f"{self.robot_names.describe(robot)} carries at most {self.cells('payload')[robot]:.12g}"

    def describe_slots(self, charger: int) -> str:
        slots = self.chargers[charger].slots
        return (
            f"{self.charger_names.describe(charger)} takes {'one robot' if slots == 1 else f'{slots} robots'} at a time"
        )

    def describe_team(self, task: int) -> str:
        size = self.robots_needed[task]
        team = "a team" if self.takes_any_team[task] else "one robot" if size == 1 else f"a team of {size}"
        skills = ", ".join(
            repr(skill) if size == count == 1 else f"{count} x {skill!r}"
            for skill, count in self.needs_of(task).items()
        )
        return f"{self.task_names.describe(task)} needs {team}" + (f" with {skills}" if skills else "")

    def to_dict(self) -> dict[str, Any]:
        """The problem's JSON form."""
        task = self.task_names
        optional: dict[str, Any] = {"tasks": list(self.tasks or ()), "robots": list(self.robots or ())}
        for each in fields.FIELDS:
            each.add_json(optional, getattr(self, each.key), self._owners(each))
        optional |= {
            "waits": [{"task": task[w.task], "after": task[w.after], "delay": w.delay} for w in self.waits],
            "shipments": [
                {"pickup": task[each.pickup], "dropoff": task[each.dropoff], "load": each.load}
                for each in self.shipments
            ],
            "chargers": list(map(_charger_entry, self.chargers)),
            "share_locations": self.share_locations,
            "pair_costs": None if self.pair_costs is None else self.pair_costs.tolist(),
            "leg_costs": None if self.leg_costs is None else self.leg_costs.tolist(),
            "return_home": self.return_home,
            **self._ways(),
            "objective": None if self.objective == MAKESPAN_ALONE else self.objective.stated(),
            "time_unit": self.time_unit,
            "time_origin": self.time_origin,
            "task_feature_names": list(self.task_feature_names or ()),
            "robot_feature_names": list(self.robot_feature_names or ()),
        }
        duration: list[Any]
        counts_robots = optional["speed"] or optional["skills"]
        if counts_robots and (self.duration == self.duration[:, :1]).all() and np.isfinite(self.duration).all():
            duration = self.duration[:, 0].tolist()
        else:
            duration = [[None if time == np.inf else time for time in row] for row in self.duration.tolist()]
        return {"version": 1, "duration": duration} | {key: value for key, value in optional.items() if value}

    def _ways(self) -> dict[str, Any]:
        if self.lanes is None:
            return {"distance": None if self.distance is None else self.distance.tolist()}
        return {
            "lanes": self.lanes.to_rows(),
            "nodes": [{"name": name, "location": point and list(point)} for name, point in self.lanes.nodes],
            "task_nodes": list(self.task_nodes or ()),
            "home_nodes": list(self.home_nodes or ()),
            "length_unit": self.length_unit,
        }

    def __repr__(self) -> str:
        return "SchedulingProblem({} tasks, {} robots)".format(*self.shape)


def all_optional(problem: SchedulingProblem) -> SchedulingProblem:
    """The problem in which every task may be dropped.

    A task that had no value is worth 1 more than all the others' values together, so that it is dropped last.
    """
    required = problem.value == np.inf
    worth = 1 + float(problem.value[~required].sum())
    added = [TaskValue(task, worth) for task in np.flatnonzero(required).tolist()]
    return replace(problem, values=(*problem.values, *added)) if added else problem


def _charger_entry(charger: Charger) -> dict[str, Any]:
    entry = charger._asdict() | {"location": charger.location and list(charger.location)}
    return {key: value for key, value in entry.items() if value is not None}


def _columns(waits: Sequence[Wait]) -> WaitColumns:
    task, after, delay = np.fromiter(chain.from_iterable(waits), np.float64).reshape(-1, 3).T
    return WaitColumns(task.astype(np.int64), after.astype(np.int64), delay.copy())
