"""What robots could do by going straight to a task, as if there were no other."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.scheduling.arguments import MOST_NEEDS
from lightning_magnet.scheduling.data.teams import first_team, teams_of
from lightning_magnet.scheduling.problem import SchedulingProblem


class Reach:
    """`duration` is the problem's, but infinite also where a robot lacks a skill that the whole team must hold."""

    def __init__(self, problem: SchedulingProblem) -> None:
        self.problem = problem
        self.duration = np.array(problem.duration, order="C")
        self._teams, _ = teams_of(problem, self.duration)

    def team(self, task: int, ranked: IntArray) -> IntArray | None:
        """The first that these robots make up."""
        picks, unmet = np.empty(len(ranked), np.int64), np.empty(MOST_NEEDS, np.int64)
        if not first_team(self._teams, task, np.ascontiguousarray(ranked), picks, unmet):
            return None
        return ranked[picks[: self.problem.robots_needed[task]]]

    def team_avoiding(self, task: int, ranked: IntArray, barred: Iterable[Iterable[str]]) -> IntArray | None:
        """One that holds no barred group whole. Of such a group, the robot that is ranked last is left out first."""
        number = {name: at for at, name in enumerate(self.problem.robot_names.labels())}
        groups = sorted(({number.get(name, -1) for name in group} for group in barred), key=len)
        choices: list[frozenset[int]] = [frozenset()]  # of robots to leave out
        seen = set(choices)
        while choices:
            left_out = choices.pop()
            team = self.team(task, ranked[~np.isin(ranked, list(left_out))])
            if team is None:
                continue
            group = next(filter(set(team.tolist()).issuperset, groups), None)
            if group is None:
                return team
            more = [left_out | {robot} for robot in team.tolist() if robot in group]
            choices += [choice for choice in more if choice not in seen]
            seen.update(more)
        return None

    def last_finish(self, task: IntArray | int, robot: IntArray) -> FloatArray:
        """That the deadline and the robot's shift allow."""
        problem = self.problem
        way_home = problem.travel_time(robot, task, problem.shape[0] + robot) * problem.return_home
        return np.minimum(problem.deadline[task], problem.shift_end[robot] - way_home) + problem.tolerance / 2

    @cached_property
    def leg(self) -> FloatArray:
        """(tasks, robots) from each robot's home."""
        tasks, robots = self.problem.shape
        task, robot = np.ogrid[:tasks, :robots]
        return self.problem.travel_time(robot, tasks + robot, task)

    @cached_property
    def last_departure(self) -> FloatArray:
        """(tasks, robots) from each robot's home. Minus infinity where it cannot do the task, or not in time."""
        problem = self.problem
        task, robot = np.ogrid[: problem.shape[0], : problem.shape[1]]
        able = self.duration < np.inf
        last_start = self.last_finish(task, robot) - np.where(able, self.duration, 0.0)
        first_start = np.maximum(problem.available + self.leg, problem.release[:, None])
        return np.where(able & (first_start <= last_start), last_start - self.leg, -np.inf)

    def first_departure(self, task: int) -> float:
        """Before which no robot that can do the task has a reason to leave for it."""
        able = self.last_departure[task] > -np.inf
        return float(self.problem.release[task] - self.leg[task].max(initial=0.0, where=able))

    def by_last_departure(self, task: int, robots: IntArray) -> IntArray:
        """Those of these robots that would be in time. The one that can wait longest is first."""
        departure = self.last_departure[task]
        robots = robots[departure[robots] > -np.inf]
        return robots[np.argsort(-departure[robots], kind="stable")]

    def last_chance(self, task: int, robots: IntArray) -> float:
        """When the team of these robots that can wait longest must leave. Minus infinity if none would be in time."""
        team = self.team(task, self.by_last_departure(task, robots))
        return -np.inf if team is None else float(self.last_departure[task, team].min())
