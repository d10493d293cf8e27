"""The unit-cost text format: `agents tasks capacity`, a reward a line, then `agent task probability` lines."""

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import Names, as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.text import NumberLines


def from_text(text: NumberLines) -> AssignmentProblem | None:
    """The problem, or None if the file is of another format."""
    lines = list(text.lines.items())
    if [len(values) for _, values in lines[:2]] != [3, 1]:
        return None
    (first, (agent_count, task_count, capacity)), *body = lines
    with located(f"line {first}"):
        agents = Names("agent", None, as_count("the number of agents", agent_count))
        tasks = Names("task", None, as_count("the number of tasks", task_count))
        limits.require_at_most(agents.count, limits.ASSIGNMENT_AGENTS, "agents")
    rewards, pairs = [], []
    for at, (number, values) in enumerate(body):
        with located(f"line {number}"):
            expected = "reward" if at < tasks.count else "agent task probability"
            if len(values) != len(expected.split()):
                raise InputError(f"expected '{expected}', but found {len(values)} numbers. Is the file cut off?")
            if at < tasks.count:
                rewards.append(as_number("the reward", values[0]))
            else:
                chance = as_number("the probability", values[2], most=1)
                pairs.append((agents.index(values[0]), tasks.index(values[1]), chance, 1.0))
    # Every pair is listed in this format, so a shorter list is a file that lost its end.
    if len(pairs) < agents.count * tasks.count or len(rewards) < tasks.count:
        raise InputError(
            f"line {lines[-1][0]}: the file ends after {len(pairs)} of {agents.count * tasks.count} "
            "probabilities. Is it cut off?"
        )
    return AssignmentProblem(np.full(agents.count, capacity), rewards, pairs=list(np.reshape(pairs, (-1, 4)).T))
