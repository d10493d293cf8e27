"""The unit-cost text format: `agents tasks capacity`, a reward a line, then `agent task probability` lines."""

from itertools import islice

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.arrays import Names, as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.number_lines import NumberLines


def from_text(text: NumberLines) -> AssignmentProblem | None:
    """The problem, or None if the file is of another format."""
    top = list(islice(text, 2))
    if [len(values) for _, values in top] != [3, 1]:
        return None
    last, (agent_count, task_count, capacity) = top[0]
    with located(f"line {last}"):
        agents = Names("agent", None, as_count("the number of agents", agent_count))
        tasks = Names("task", None, as_count("the number of tasks", task_count))
        limits.require_at_most(agents.count, limits.ASSIGNMENT_AGENTS, "agents")
        limits.require_at_most(tasks.count, limits.ASSIGNMENT_TASKS, "tasks")
        limits.require_at_most(agents.count * tasks.count, limits.ASSIGNMENT_PAIRS, "pairs")
    rewards: list[float] = []
    pairs = []
    for last, values in islice(text, 1, None):
        with located(f"line {last}"):
            expected = ("reward",) if len(rewards) < tasks.count else ("agent", "task", "probability")
            if len(values) != len(expected):
                cut_off = " Is the file cut off?" if len(values) < len(expected) and last == max(text.lines) else ""
                raise InputError(f"expected '{' '.join(expected)}', but found {len(values)} numbers.{cut_off}")
            if len(rewards) < tasks.count:
                rewards.append(as_number("the reward", values[0]))
            else:
                probability = as_number("the probability", values[2], most=1)
                pairs.append((agents.index(values[0]), tasks.index(values[1]), probability, 1.0))
    # Every pair is listed in this format, so a shorter list is a file that lost its end.
    if len(pairs) < agents.count * tasks.count or len(rewards) < tasks.count:
        raise InputError(
            f"line {last}: the file ends after {len(pairs)} of {agents.count * tasks.count} probabilities. "
            "Is it cut off?"
        )
    return AssignmentProblem(np.full(agents.count, capacity), rewards, pairs=list(np.reshape(pairs, (-1, 4)).T))
