"""One decision of a fleet, made an action at a time: the first moves of a schedule of the pending tasks.

It reads nothing but a `Situation`. So it cannot show a task before its release, and a live fleet can use it too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.travel import home_legs
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.description import describe
from lightning_magnet.scheduling.envs.fleet_observation import FleetFields
from lightning_magnet.scheduling.envs.observation import NO_TASK, Array
from lightning_magnet.scheduling.envs.prepared import PreparedProblem, rules_of
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import subset

Observation = dict[str, Array]


def _counted_from(data: ProblemData, zero: float) -> ProblemData:
    """The same problem on a clock that reads 0 at this tick."""
    ramps = data.objective.ramps.copy()
    ramps["due"] -= zero
    return data._replace(
        release=data.release - zero,
        deadline=data.deadline - zero,
        available=data.available - zero,
        shift_end=data.shift_end - zero,
        head=data.head - zero,
        latest=data.latest - zero,
        objective=data.objective._replace(ramps=ramps, soft_deadline=data.objective.soft_deadline - zero),
        horizon=data.horizon - zero,
    )


class PendingProblem(PreparedProblem):
    """The pending tasks, with times counted from now, which is when an idle robot is available.

    A robot must be able to go straight home from each task, since the decision may end there.
    """

    def __init__(self, problem: SchedulingProblem, data: ProblemData) -> None:
        data = _counted_from(data.without_lone_sites(), float(data.available.min()))
        rules = rules_of(data, data.required)
        if not data.travel.straight and (data.shift_end < np.inf).any():
            outward, homeward = np.zeros((2, *problem.shape))
            home_legs(data.travel, outward, homeward)
            rules = rules._replace(latest_finish=np.minimum(rules.latest_finish, data.shift_end - homeward))
        self.problem = problem
        self.rules = rules
        self.empty = PartialSchedule.empty(data)
        self.description = describe(problem, rules)


def _first_in_line(situation: Situation, data: ProblemData, slots: int) -> IntArray:
    """The oldest tasks that an idle robot could begin, then the other open ones, and then those that wait for them."""
    in_reach = (Reach(situation.problem).last_departure[:, situation.idle] > -np.inf).any(1)
    is_open = np.diff(data.predecessors.first) == 0
    turn = np.argsort(~(is_open & in_reach)[data.topological], kind="stable")
    return data.topological[turn[:slots]] if len(turn) else np.zeros(1, np.int64)


class SteppedDecision:
    """It is over once the policy waits, or no idle robot is left that could be given anything.

    Attributes:
        mask: (robots * tasks + 1,) The legal actions. The last waits.
    """

    def __init__(self, situation: Situation, shape: tuple[int, int]) -> None:
        problem, data = situation.problem, situation.data
        assert data is not None
        if problem.shape[1] > shape[1]:
            raise InputError(f"the fleet has {problem.shape[1]} robots, but the policy has slots for {shape[1]}.")
        self._situation = situation
        self._shown = np.arange(problem.shape[0])
        if problem.shape[0] > shape[0]:
            self._shown = _first_in_line(situation, data, shape[0])
            problem = subset(problem, self._shown)
            data = ProblemData.of(problem)
            assert data is not None
        self._fields = FleetFields.of(situation, problem, shape)
        self._batch = ScheduleBatch([PendingProblem(problem, data)], shape=shape)
        # Otherwise nothing is lost by asking about a robot only when it comes free.
        are_linked = bool(len(data.successors.task) or data.team_size.max() > 1 or data.has_conflicts)
        self._plans_ahead = problem.travels and are_linked
        self._offer()

    def _offer(self) -> None:
        (tasks, robots), state = self._batch.shape, self._batch.rows.state
        self.mask: BoolArray = state.mask[0].copy()
        moves = self.mask[:-1].reshape(robots, tasks)
        if state.forming[0, 0] == NO_TASK:
            waiting = self._fields.idle & (state.place[0] >= tasks)
            if not self._plans_ahead:
                moves &= waiting[:, None]
            elif not (self._batch.problems.able[0, waiting] & state.left[0]).any():
                moves[:] = False
            self.mask[-1] = True
        self.is_over = not moves.any()

    def step(self, action: int) -> None:
        """Take a legal action."""
        if action == len(self.mask) - 1:
            self.is_over = True
        else:
            self._batch.step(action)
            self._offer()

    def observation(self) -> Observation:
        seen = self._batch.observation() | {name: field.copy() for name, field in self._fields._asdict().items()}
        return seen | {"mask": self.mask.copy()}

    def plan(self) -> Schedule:
        """Of the situation's problem, with the moves whose teams are whole."""
        partial, first = self._batch.rows.partial, self._batch.prepared[0].rules.data.teams.first_visit
        tasks = partial.order[0, : partial.placed[0]].tolist()
        moves = [(int(self._shown[task]), partial.robot[0, first[task] : first[task + 1]].tolist()) for task in tasks]
        return self._situation.plan_of(moves)


def as_action(given: object, count: int) -> int:
    action = np.asarray(given)
    if action.dtype.kind not in "iu" or action.size != 1 or not 0 <= action.item() < count:
        raise InputError(f"the action is {given!r}, but must be a whole number between 0 and {count - 1}.")
    return int(action.item())


@dataclass(frozen=True)
class Acting:
    """A policy's `decide`, from a function that is given each observation and answers with an action."""

    act: Callable[[Observation], object]
    shape: tuple[int, int]

    @property
    def __name__(self) -> str:
        return getattr(self.act, "__name__", type(self.act).__name__)

    def __call__(self, situation: Situation) -> Schedule:
        decision = SteppedDecision(situation, self.shape)
        while not decision.is_over:
            action = as_action(self.act(decision.observation()), len(decision.mask))
            if not decision.mask[action]:
                time = situation.problem.describe_time(situation.now)
                raise InputError(f"at {time} the policy chose action {action}, which is not legal. Heed the 'mask'.")
            decision.step(action)
        return decision.plan()
