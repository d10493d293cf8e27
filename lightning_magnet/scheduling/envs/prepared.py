"""One problem, made ready for an environment: what limits its moves, what its plans cost, and what a policy sees."""

from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData, least_home_legs
from lightning_magnet.scheduling.envs.description import describe
from lightning_magnet.scheduling.envs.moves import MOST_SKILLS, MoveRules, keep_team_members
from lightning_magnet.scheduling.features import BASIC, COSTS, ROUTING, features
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional

SUPPORTED = BASIC | ROUTING | COSTS
_DROP = 2.0  # usual costs of a whole schedule, for dropping a task of the mean value
_MOST_SHARED_BYTES = 4096
_KNOWN_ARRAYS: WeakValueDictionary[object, np.ndarray] = WeakValueDictionary()


class PreparedProblem:
    """It never changes, so copies of an environment share it.

    Attributes:
        problem: As it was given.
        rules: What the kernels read.
        empty: Its schedule before the first move.
        description: What a policy sees, as a batch of one with no padding.
    """

    def __init__(self, problem: SchedulingProblem) -> None:
        require_supported(problem)
        self.problem = problem
        # Where a required task is impossible, the others are still played, and every episode ends with no plan.
        data = ProblemData.of(problem) or ProblemData.of(all_optional(problem))
        assert data is not None
        required = data.required | (problem.value == np.inf)
        self.rules: MoveRules = _shared(rules_of(data.without_lone_sites(), required))
        self.empty = PartialSchedule.empty(self.rules.data)
        self.description = describe(problem, self.rules)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> tuple[dict[str, Any], list[bool]]:
        """A pickle does not keep which arrays are read-only, and the kernels are compiled for just that."""
        return vars(self), [array.flags.writeable for array in _arrays(self.rules)]

    def __setstate__(self, state: tuple[dict[str, Any], list[bool]]) -> None:
        vars(self).update(state[0])
        for array, writeable in zip(_arrays(self.rules), state[1]):
            if not writeable:  # NumPy refuses to set the flag of a large unpickled array, though it is set already
                array.flags.writeable = False


def _arrays(part: object) -> list[np.ndarray]:
    if isinstance(part, tuple):
        return [array for each in part for array in _arrays(each)]
    return [part] if isinstance(part, np.ndarray) else []


def require_supported(problem: SchedulingProblem) -> None:
    if not isinstance(problem, SchedulingProblem):
        raise InputError(f"a scheduling environment takes SchedulingProblems, but got a {type(problem).__name__}.")
    for feature in features(problem):
        if feature not in SUPPORTED:
            raise InputError(f"the scheduling environments do not support {feature}.")


def _shared(part: Any) -> Any:
    """The same record, with any small array that another problem has too replaced by that one.

    Problems of a kind have most of their arrays in common, and a batch's step is as slow as the memory that it reads.
    """
    if isinstance(part, tuple):
        return type(part)(*map(_shared, part))
    if isinstance(part, np.ndarray) and part.nbytes <= _MOST_SHARED_BYTES:
        return _KNOWN_ARRAYS.setdefault((part.dtype, part.shape, part.flags.writeable, part.tobytes()), part)
    return part


def rules_of(data: ProblemData, required: BoolArray) -> MoveRules:
    able = data.duration < np.inf
    has_teams = bool((data.team_size > 1).any())
    if data.teams.most_held.any():
        keep_team_members(data.teams, able, np.zeros((3, max(MOST_SKILLS, able.shape[1])), np.int64))
    latest_finish = np.minimum(data.deadline[:, None], data.shift_end - _least_ways_home(data))
    limited = bool((latest_finish < np.inf).any())
    span, usual_cost = _scales(data)
    # An optional task weighs its value over the mean value, and a required task 1 more than all of those.
    value = np.where(required, 0.0, data.objective.value)
    valued = np.count_nonzero(value)
    failure_cost = _DROP * usual_cost * (1 + valued)
    return MoveRules(
        data=data,
        latest_finish=np.where(able, latest_finish, -np.inf),
        required=required,
        drop_cost=np.where(required, failure_cost, _DROP * usual_cost * valued * value / (value.sum() or 1.0)),
        failure_cost=float(failure_cost),
        span=span,
        usual_cost=usual_cost,
        limited=limited,
        local=not (limited or has_teams or data.has_conflicts),
    )


def _least_ways_home(data: ProblemData) -> FloatArray:
    """(tasks, robots) the least time home, if the shift ends. In a matrix, that may be past other tasks."""
    tasks, robots = data.duration.shape
    ways = np.zeros((tasks, robots))
    ending = np.flatnonzero(data.shift_end < np.inf)
    if not (len(ending) and tasks and data.travel.moves):
        return ways
    if data.travel.straight:
        return least_home_legs(data.travel, (tasks, robots))[1]
    distance = data.travel.table()
    for robot in ending:
        way = distance[:tasks, tasks + robot]
        while ((shorter := (distance[:tasks, :tasks] + way).min(1)) < way).any():
            way = shorter
        ways[:, robot] = way * data.travel.pace[robot]
    return ways


def _scales(data: ProblemData) -> tuple[float, float]:
    """A rough length of a schedule, and a rough cost."""
    usual_task = USUAL_DURATION * data.unit
    work = usual_task * data.teams.first_visit[-1] / max(1, len(data.available))
    span = float(max(usual_task, work, (data.head + data.shortest + data.tail).max(initial=0)))
    weights, (tasks, robots) = data.objective.weights, data.duration.shape
    per_time = weights.makespan + weights.travel * robots + data.objective.usual_rates().sum() * np.sqrt(tasks)
    return span, float(span * per_time + data.objective.route_costs().sum()) or span
