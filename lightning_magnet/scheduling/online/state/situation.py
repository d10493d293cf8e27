"""What a policy sees: the pending tasks and the robots as an ordinary scheduling problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling import fields
from lightning_magnet.scheduling.arguments import Wait, Weights
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, visits_of
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.online.prices.demand import Demand
from lightning_magnet.scheduling.online.records import Task
from lightning_magnet.scheduling.online.site import Spot, points_of
from lightning_magnet.scheduling.online.state.fleet_state import FleetState, is_later
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


@dataclass(frozen=True, kw_only=True)
class Situation:
    """All that is known when a live fleet decides.

    Attributes:
        problem: The tasks that no robot has been sent to, released no earlier than now. A robot's `home` is where
            its moves under way leave it, and it is `available` when they end. Where robots return home or follow
            a matrix, `distance` has the legs from there, and the legs back to their true homes. Robots that
            are stuck are left out, with the tasks that must wait for them.
        now: The time.
        followed: What is left of the policy's last plan.
        arrival_rate: The tasks that have lately arrived per unit of time. Those there from the outset do not count,
            and a first burst or a long lull only in part.
        demand: Gives the last hundred tasks to arrive, as a sample of those to come. Call it while deciding.
        least_load: Gives the work that arrives per unit of the robots' time, by a low estimate. Call it likewise.
        options: The decision's seed and budget.
        gives_up: Whether the required tasks have been made optional, because they cannot all be done.
    """

    problem: SchedulingProblem
    now: float
    followed: Schedule
    arrival_rate: float
    demand: Callable[[], Demand]
    least_load: Callable[[], float]
    options: Options[Schedule]
    gives_up: bool = False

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


def places_of(state: FleetState) -> list[Spot]:
    """Where the pending tasks are, and then the robots."""
    return [Spot.of(job.task) for job in state.pending.values()] + [at.spot for at in state.positions.values()]


def _objective(weights: Weights, tasks: Sequence[Task]) -> Weights:
    """Without a weight on lateness that nothing can incur, which would keep out the methods that know no other term."""
    can_be_late = any(task.soft_deadline is not None for task in tasks)
    return weights if can_be_late or not (weights.makespan or weights.travel) else weights._replace(lateness=0.0)


def remaining_problem(state: FleetState, finish: Mapping[str, float], now: float) -> SchedulingProblem:
    """The pending jobs and the robots of a `FleetState.part`, in its order, after the jobs that have these finishes."""
    site = state.site
    jobs = list(state.pending.values())
    tasks = [job.task for job in jobs]
    number = {name: at for at, name in enumerate(state.pending)}
    robots = [position.robot for position in state.positions.values()]
    spots = places_of(state)
    points = points_of(spots)
    travels = robots[0].speed is not None
    distance = None
    if travels and (site.distance is not None or site.return_home):
        distance = site.distances(spots, spots[: len(tasks)] + [Spot.of(robot) for robot in robots])
    columns = fields.columns_of("task", tasks) | fields.columns_of("robot", robots)
    columns["release"] = [max(now, state.earliest(job, finish)) for job in jobs]
    columns["available"] = [max(now, position.free) for position in state.positions.values()]
    columns["in_use"] = [name in state.in_use for name in state.positions]
    stated = fields.arguments_of(columns)
    stated.update(location=points[: len(tasks)], home=points[len(tasks) :])
    return SchedulingProblem(
        duration=np.array([[task.duration_on(robot.name) for robot in robots] for task in tasks]),
        waits=[
            Wait(at, number[name], delay)
            for at, job in enumerate(jobs)
            for name, delay in job.predecessors.items()
            if name in number
        ],
        tasks=list(number),
        robots=list(state.positions),
        return_home=travels and site.return_home,
        distance=distance,
        objective=_objective(site.objective, tasks),
        time_unit=site.time_unit,
        time_origin=site.time_origin,
        **stated,
    )
