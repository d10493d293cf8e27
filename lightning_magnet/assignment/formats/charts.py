"""An assignment's charts: what each agent attempts and how full it is, each task's chance, and the two as a grid."""

from collections.abc import Sequence

from lightning_magnet.assignment.plan import Assignment, effect_of
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.files.plans.presentation import BarChart, Charts, ReportTable, ShareBar, first_few, rounded, shown

_MOST_IN_A_GRID = 40  # agents or tasks
_MOST_NAMED = 30  # under one bar


def charts(problem: AssignmentProblem, plan: Assignment) -> Charts:
    effect = effect_of(problem, plan)
    tasks_of: list[list[str]] = [[] for _ in range(problem.shape[0])]
    agents_of: list[list[str]] = [[] for _ in range(problem.shape[1])]
    counts = plan.counts()
    for ((agent, task), count), pair in zip(counts.items(), problem.find_pairs(plan.agent, plan.task)):
        times = f" x{count}" if count > 1 else ""
        chance = f"{100 * problem.pairs.probability[pair]:.3g}%{' each' if count > 1 else ''}"
        tasks_of[agent].append(f"{problem.task_names[task]}{times}")
        agents_of[task].append(f"{problem.agent_names[agent]}{times} ({chance})")
    loads = [
        ShareBar(name, load / (capacity or 1), f"{shown(rounded(load))} of {shown(rounded(capacity))}", _listed(tasks))
        for name, load, capacity, tasks in zip(problem.agent_names.labels(), effect.load, problem.capacity, tasks_of)
    ]
    chances = [
        ShareBar(name, chance, f"{chance:.1%}", _listed(agents))
        for name, chance, agents in zip(problem.task_names.labels(), effect.success, agents_of)
    ]
    of_agents = "A bar is the share of the agent's capacity that the plan uses. x2 means two attempts."
    of_tasks = "A bar is the chance that any of the attempts succeeds."
    if problem.presence is not None:
        of_tasks = "A bar is the chance of a find in that sector, if the thing searched for is there."
    bars = [BarChart("What each agent attempts", of_agents, loads), BarChart("Each task's chance", of_tasks, chances)]
    if max(problem.shape) > _MOST_IN_A_GRID:
        return Charts(bars=bars)
    rows = [
        [name, *(counts.get((agent, task)) for agent in range(problem.shape[0]))]
        for task, name in enumerate(problem.task_names.labels())
    ]
    headings = ["Task", *map(str, problem.agent_names.labels())]
    return Charts(bars=bars, grid=ReportTable("Attempts by task and agent", headings, rows))


def _listed(attempts: Sequence[str]) -> str:
    return first_few(attempts, _MOST_NAMED) or "no attempt"
