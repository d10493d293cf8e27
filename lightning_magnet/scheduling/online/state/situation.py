"""What a policy sees: the pending tasks and the robots as an ordinary scheduling problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, visits_of
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.prices.demand import Demand
from lightning_magnet.scheduling.online.state.jobs import is_later
from lightning_magnet.scheduling.online.state.noise import SiteNoise
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


@dataclass(frozen=True, kw_only=True)
class Situation:
    """All that is known when a live fleet decides.

    Attributes:
        problem: The tasks that no robot has been sent to, released no earlier than now. A robot's `home` is where
            its moves under way leave it, and it is `available` when they end. Where robots return home or follow
            a matrix, `distance` has the legs from there, and the legs back to their true homes. Robots that
            are stuck or paused are left out, with the tasks that must wait for them. Times are scaled by any
            lasting bias that the fleet has seen. A load on board is a required delivery that only its robot can
            make, and a robot cannot do a task for which it has too little charge.
        now: The time.
        followed: What is left of the policy's last plan.
        arrival_rate: The tasks that have lately arrived per unit of time. Those there from the outset do not count,
            and a first burst or a long lull only in part.
        demand: Gives the last hundred tasks to arrive, as a sample of those to come. Call it while deciding.
        least_load: Gives the work that arrives per unit of the robots' time, by a low estimate. Call it likewise.
        options: The decision's seed and budget.
        gives_up: Whether the required tasks have been made optional, because they cannot all be done.
        noise: For `legs` and for `work`, the `pace`, `deviation` and `longest` of true times over stated ones.
        on_board: By the index of each task whose load is on board, what its shipment is worth.
        is_part: Whether the problem is only the most pressing part of a large backlog.
    """

    problem: SchedulingProblem
    now: float
    followed: Schedule
    arrival_rate: float
    demand: Callable[[], Demand]
    least_load: Callable[[], float]
    options: Options[Schedule]
    gives_up: bool = False
    noise: SiteNoise = field(default_factory=SiteNoise)
    on_board: Mapping[int, float] = field(default_factory=dict)
    is_part: bool = False

    @property
    def idle(self) -> BoolArray:
        """For each robot, whether it could set out at once."""
        return np.array([not is_later(free, self.now) for free in self.problem.available], bool)

    @cached_property
    def data(self) -> ProblemData | None:
        return ProblemData.of(self.problem)

    def in_ticks(self) -> tuple[ProblemData, float, Demand]:
        """The problem, the time and the demand as kernels take them. No idle robot comes free after that time."""
        data = self.data
        assert data is not None
        now = data.available[self.idle].max(initial=float(data.scale.to_ticks(np.array(self.now))))
        return data, float(now), self.demand().in_ticks(data.scale)

    def plan_of(self, moves: Iterable[tuple[int, Sequence[int]]]) -> Schedule:
        """The plan of some moves, each a task's index and those of its team, in order and as early as can be."""
        teams = dict(moves)
        data = self.data
        assert data is not None
        for task, team in teams.items():
            if not 0 <= task < len(data.site) or not all(0 <= robot < len(data.available) for robot in team):
                raise InputError(f"the move {task, list(team)} is not in a problem of {self.problem.shape}.")
            if len(team) != data.team_size[task] or (data.duration[task, list(team)] == np.inf).any():
                robots = " and ".join(self.problem.robot_names.describe(robot) for robot in team)
                raise InputError(f"{self.problem.describe_team(task)}, and cannot be done by {robots or 'none'}.")
        order = np.array(list(teams), np.int64)
        robot = np.full(data.teams.first_visit[-1], NOBODY)
        robot[visits_of(data, order)] = [member for team in teams.values() for member in team]
        return Solution.of(data, order, robot).schedule(data)
