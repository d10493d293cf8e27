"""An assignment problem as the sheets of a clean workbook."""

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core import limits
from lightning_magnet.files.presentation import ReportTable


def to_tables(problem: AssignmentProblem) -> list[ReportTable]:
    limits.require_at_most(4 * len(problem.pairs.agent), limits.WRITTEN_CELLS, "cells")
    agents, tasks = problem.agent_names.labels(), problem.task_names.labels()
    worth = {"Reward": problem.reward.tolist()}
    if problem.presence is not None:
        worth["Presence"] = problem.presence.tolist()
    pairs = [
        (agents[agent], tasks[task], probability, cost)
        for agent, task, probability, cost in zip(*(column.tolist() for column in problem.pairs))
    ]
    return [
        ReportTable("Agents", ("Agent", "Capacity"), list(zip(agents, problem.capacity.tolist()))),
        ReportTable("Tasks", ("Task", *worth), list(zip(tasks, *worth.values()))),
        ReportTable("Pairs", ("Agent", "Task", "Probability", "Cost"), pairs),
    ]
