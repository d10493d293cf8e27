"""Going on from attempts that were already made."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment, check, effect_of, from_rows, to_rows
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Events, Remainder, Row


def remainder(
    problem: AssignmentProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[AssignmentProblem, Assignment]:
    """`rows` are the attempts made, `done` the tasks that succeeded and `lost` the agents that can do no more.

    The made attempts have used up capacity, and those at open tasks have failed: such a task is worth
    its whole reward again. So the result's plan is the further attempts, checked against what is left,
    and the attempts made stand beside it as `kept`.
    """
    lost, done = events.lost, events.done
    if events.now is not None:
        raise InputError(
            "an assignment has no times, so it takes no 'now'. Give the attempts already made as the plan."
        )
    # An agent that has left the problem takes its spent capacity with it.
    rows = {place: row for place, row in rows.items() if not problem.agent_names.has_left(row.get("agent"))}
    made = from_rows(problem, rows)
    for violation in check(problem, made).violations:
        raise InputError(f"the attempts already made do not fit the problem: {violation}.")
    left = problem.capacity * (1 + TOLERANCE / 1000) - effect_of(problem, made).load
    capacity, reward = np.clip(left, 0, problem.capacity), problem.reward.copy()
    gone = [problem.agent_names.index(agent) for agent in lost]
    capacity[gone] = 0
    reward[[problem.task_names.index(task) for task in done]] = 0
    pairs = [column[~np.isin(problem.pairs.agent, gone)] for column in problem.pairs]
    rest = AssignmentProblem(capacity, reward, agents=problem.agents, tasks=problem.tasks, pairs=pairs)
    return Remainder(rest, rest, lambda outcome: replace(outcome, kept=tuple(to_rows(problem, made))))
