"""Priority rules under ScheduleNet's own rollout, which show how much of a result is the network's."""

from collections.abc import Callable
from typing import get_args

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.learning.config import RobotPicker
from lightning_magnet.scheduling.learning.schedulenet.event_rollout import (
    SUPPORTED,
    Rollout,
    TaskChoice,
    rollout,
    shortest,
)
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

Rule = Callable[[TaskChoice], int]


def _by_urgency(decision: TaskChoice) -> list[int]:
    """The candidates by latest start. Of those that no deadline constrains, the robot's shortest comes first."""
    network, candidates = decision.network, decision.candidates
    latest = np.minimum(network.latest_start[candidates], network.problem.horizon)
    duration = network.problem.duration[candidates, decision.robot]
    return candidates[np.lexsort((duration, latest))].tolist()


def _is_safe(decision: TaskChoice, task: int) -> bool:
    """Whether the task would end in time for its own deadline, and for each unplaced task that it holds up."""
    network = decision.network
    finish = decision.now + network.problem.duration[task, decision.robot]
    others = np.flatnonzero(network.robot < 0)
    others = others[others != task]
    held_up = others[network.problem.near(task, others)]
    return bool(finish <= network.latest_start[held_up].min(initial=network.latest_finish[task]))


def most_urgent(decision: TaskChoice) -> int:
    return _by_urgency(decision)[0]


def most_urgent_safe(decision: TaskChoice) -> int:
    tasks = _by_urgency(decision)
    return next((task for task in tasks if _is_safe(decision, task)), tasks[0])


def _follow(rule: Rule, decisions: Rollout, deadline: Deadline) -> Outcome[Schedule]:
    try:
        decision = next(decisions)
        while not deadline.passed:
            decision = decisions.send(rule(decision))
    except StopIteration as stop:
        return stop.value
    return Outcome()


def _solver(rule: Rule) -> Solver[SchedulingProblem, Schedule]:
    """The best of a rollout for each robot picker."""

    def solve(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
        rollouts = (rollout(problem, picker) for picker in get_args(RobotPicker))
        return shortest(_follow(rule, decisions, options.deadline) for decisions in rollouts)

    return Solver(solve, supports=SUPPORTED)


MOST_URGENT = _solver(most_urgent)
MOST_URGENT_SAFE = _solver(most_urgent_safe)
