"""An assignment problem as the sheets of a clean workbook."""

import numpy as np

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.plans.presentation import ReportTable
from lightning_magnet.files.tables.feature_columns import feature_columns


def to_tables(problem: AssignmentProblem) -> list[ReportTable]:
    if not all(problem.shape):
        raise InputError("it has no agents or no tasks.")
    limits.require_at_most(4 * len(problem.pairs.agent), limits.WRITTEN_CELLS, "cells")
    agents, tasks = problem.agent_names.labels(), problem.task_names.labels()
    worth = {"Reward": problem.reward.tolist()}
    if problem.presence is not None:
        worth["Presence"] = problem.presence.tolist()
    worth |= feature_columns(problem.task_features, problem.task_feature_names)
    of_agents = {"Capacity": problem.capacity.tolist()} | feature_columns(
        problem.agent_features, problem.agent_feature_names
    )
    pairs = [
        (agents[agent], tasks[task], probability, cost)
        for agent, task, probability, cost in zip(*(column.tolist() for column in problem.pairs))
    ]
    # A name that is in no pair would pass for a slip, so it gets one that cannot succeed.
    pairs += [(agents[at], tasks[0], 0.0, 1.0) for at in np.setdiff1d(np.arange(len(agents)), problem.pairs.agent)]
    paired = {task for _, task, _, _ in pairs}
    pairs += [(agents[0], task, 0.0, 1.0) for task in tasks if task not in paired]
    return [
        ReportTable("Agents", ("Agent", *of_agents), list(zip(agents, *of_agents.values()))),
        ReportTable("Tasks", ("Task", *worth), list(zip(tasks, *worth.values()))),
        ReportTable("Pairs", ("Agent", "Task", "Probability", "Cost"), pairs),
    ]
