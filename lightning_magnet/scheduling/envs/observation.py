"""What a policy sees: the problems, which are fixed, and the state of their schedules, which each step changes.

Every number is finite and of the order of 1. Times are divided by the problem's `span`. Smaller problems are padded
with zeros to the batch's tasks and robots. Places are numbered as in a problem: the tasks, and then the homes.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

ArrayT = TypeVar("ArrayT")
Arrays = TypeVar("Arrays", bound=tuple[Any, ...])
Array = NDArray[Any]
NO_TASK = -1

# Stored weights depend on these orders, so a new column goes last.
TASK_COLUMNS = (
    "shortest_duration",
    "mean_duration",
    "able_robots",
    "team_size",
    "release",
    "head",
    "tail",
    "has_deadline",
    "deadline",
    "has_soft_deadline",
    "soft_deadline",
    "finish_rate",
    "optional",
    "value",
    "home_distance",
    "any_team",
    "is_pickup",
    "is_dropoff",
    "shipment",
    "delivery",
    "charger_distance",
)
ROBOT_COLUMNS = (
    "available",
    "has_shift_end",
    "shift_end",
    "pace",
    "has_home",
    "able_tasks",
    "work",
    "fixed_cost",
    "has_payload",
    "payload",
    "has_battery",
    "travel_range",
    "work_range",
    "fill_time",
)
OVERALL_COLUMNS = (
    "usual_task",
    "log_tasks",
    "log_robots",
    "makespan_weight",
    "travel_weight",
    "travels",
    "returns",
    "log_chargers",
    "slots",
)


class Problems(NamedTuple, Generic[ArrayT]):
    """A batch of scheduling problems as arrays or tensors. Each shape is that of one problem, after the batch's axis.

    Attributes:
        is_task: (tasks,) False for padding.
        is_robot: (robots,) False for padding.
        tasks: (tasks, 21) A row of features, named by `lm.TASK_COLUMNS`.
        robots: (robots, 14) Likewise, by `lm.ROBOT_COLUMNS`.
        overall: (9,) Likewise, by `lm.OVERALL_COLUMNS`.
        location: (places, 3) About the tasks' centre, in units of their spread. It is 0 where there is none.
        distance: (places, places) From row to column. A leg takes its distance times the robot's `pace`.
        pace: (robots,) Time per distance, and 0 without travel.
        able: (robots, tasks) Whether the robot can be in the task's team.
        duration: (robots, tasks) 0 where it cannot.
        skills: (robots, tasks) The share of the task's needed skills that the robot holds.
        team_size: (tasks,) How many robots the task takes, or where any team will do, a size that none is under.
        waits: (tasks, tasks) Whether the row's task waits for the column's.
        delay: (tasks, tasks) The least time between the two.
        conflicts: (tasks, tasks) Whether the two may not overlap.
        span: (1,) A rough length of the schedule, in the problem's own unit. All times are divided by it.
        usual_cost: (1,) A rough cost of the schedule, in the objective's own unit. The state's costs are divided by it.
        partner: (tasks,) The other end of the task's shipment, or else its own number.
        charger_distance: (places,) To the nearest charger, or 0 if there is none.
    """

    is_task: ArrayT
    is_robot: ArrayT
    tasks: ArrayT
    robots: ArrayT
    overall: ArrayT
    location: ArrayT
    distance: ArrayT
    pace: ArrayT
    able: ArrayT
    duration: ArrayT
    skills: ArrayT
    team_size: ArrayT
    waits: ArrayT
    delay: ArrayT
    conflicts: ArrayT
    span: ArrayT
    usual_cost: ArrayT
    partner: ArrayT
    charger_distance: ArrayT


class State(NamedTuple, Generic[ArrayT]):
    """Partial schedules as arrays or tensors. Each shape is that of one schedule, after the batch's axes.

    Attributes:
        mask: (robots * tasks + 1,) Which actions are legal.
        left: (tasks,) Whether the task is still to be placed.
        ready: (tasks,) Its earliest start by its release, the placed tasks and its team so far; or its start.
        free: (robots,) When the robot finishes its last task.
        place: (robots,) Where it then is.
        in_team: (robots,) Whether it has joined the team that is being built.
        forming: (1,) That team's task, or -1.
        last_task: (1,) The one that was placed last, or -1.
        makespan: (1,) If every robot went home now.
        reward: (1,) Of the step that led here, divided by `usual_cost`.
        done: (1,) Whether the schedule is finished.
        load: (robots,) Of the shipments that it has on board, over the problem's largest load.
        charge: (robots,) Over its reserve, as a share of what it has when full. It is 0 without a battery.
    """

    mask: ArrayT
    left: ArrayT
    ready: ArrayT
    free: ArrayT
    place: ArrayT
    in_team: ArrayT
    forming: ArrayT
    last_task: ArrayT
    makespan: ArrayT
    reward: ArrayT
    done: ArrayT
    load: ArrayT
    charge: ArrayT


def mapped(function: Callable[[Any], Any], arrays: Arrays) -> Arrays:
    """The same kind of named tuple, with the function applied to each field."""
    return type(arrays)(*map(function, arrays))


def blank_problems(count: int, tasks: int, robots: int) -> Problems[Array]:
    def zeros(*shape: int, dtype: type = np.float32) -> Array:
        return np.zeros((count, *shape), dtype)

    return Problems(
        is_task=zeros(tasks, dtype=bool),
        is_robot=zeros(robots, dtype=bool),
        tasks=zeros(tasks, len(TASK_COLUMNS)),
        robots=zeros(robots, len(ROBOT_COLUMNS)),
        overall=zeros(len(OVERALL_COLUMNS)),
        location=zeros(tasks + robots, 3),
        distance=zeros(tasks + robots, tasks + robots),
        pace=zeros(robots),
        able=zeros(robots, tasks, dtype=bool),
        duration=zeros(robots, tasks),
        skills=zeros(robots, tasks),
        team_size=zeros(tasks, dtype=np.int64),
        waits=zeros(tasks, tasks, dtype=bool),
        delay=zeros(tasks, tasks),
        conflicts=zeros(tasks, tasks, dtype=bool),
        span=zeros(1),
        usual_cost=zeros(1),
        partner=zeros(tasks, dtype=np.int64),
        charger_distance=zeros(tasks + robots),
    )


class Slot(NamedTuple):
    """Where one field of a `State` lies in the bytes that hold them all, so that one copy moves it."""

    begin: int
    end: int
    dtype: np.dtype[Any]
    shape: tuple[int, int]


@functools.lru_cache(maxsize=64)
def state_slots(rows: int, tasks: int, robots: int) -> State[Slot]:
    kinds: State[tuple[int, type]] = State(
        mask=(robots * tasks + 1, bool),
        left=(tasks, bool),
        ready=(tasks, np.float32),
        free=(robots, np.float32),
        place=(robots, np.int64),
        in_team=(robots, bool),
        forming=(1, np.int64),
        last_task=(1, np.int64),
        makespan=(1, np.float32),
        reward=(1, np.float32),
        done=(1, bool),
        load=(robots, np.float32),
        charge=(robots, np.float32),
    )
    slots, begin = [], 0
    for width, kind in kinds:
        end = begin + rows * width * np.dtype(kind).itemsize
        slots.append(Slot(begin, end, np.dtype(kind), (rows, width)))
        begin = 8 * math.ceil(end / 8)
    return State(*slots)


def state_in(buffer: NDArray[np.uint8], slots: State[Slot]) -> State[Array]:
    return State(*[np.ndarray(slot.shape, slot.dtype, buffer, slot.begin) for slot in slots])
