"""A picture of an assignment: who attempts what, each task's chance of success and each agent's load."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from lightning_magnet.assignment.plan import Assignment, effect_of
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.reports.style import COLOURS, LABELLED, name_ticks


def draw(problem: AssignmentProblem, plan: Assignment) -> Figure:
    (agents, tasks), effect = problem.shape, effect_of(problem, plan)
    width, height = np.clip(0.42 * tasks, 3.5, 16), np.clip(0.34 * agents, 1.6, 12)
    figure = Figure(figsize=(width + 3.6, height + 3.2))
    figure.suptitle(f"Expected reward {problem.worth @ effect.success:.5g} of {problem.worth.sum():.5g}")
    layout = figure.add_gridspec(2, 2, width_ratios=[width, 1.9], height_ratios=[1.3, height])
    grid = figure.add_subplot(layout[1, 0], xlim=(-0.6, tasks - 0.4), ylim=(agents - 0.4, -0.6))
    success, load = (figure.add_subplot(layout[0, 0], sharex=grid), figure.add_subplot(layout[1, 1], sharey=grid))

    cell = 72 * min(width / max(tasks, 1), height / max(agents, 1), 0.34)
    grid.scatter(plan.task, plan.agent, s=max(0.85 * cell, 1.5) ** 2, color=COLOURS[0], zorder=2)
    if max(agents, tasks) <= LABELLED:
        for agent, task, attempts in zip(*plan):
            grid.text(
                task, agent, str(attempts), color="white", ha="center", va="center_baseline", size=min(10, 0.55 * cell)
            )
    name_ticks(grid.xaxis, problem.task_names)
    name_ticks(grid.yaxis, problem.agent_names)
    grid.set(xlabel="task (each dot gives the attempts)", ylabel="agent")

    bars = success.bar(np.arange(tasks), 100 * effect.success, color=COLOURS[2])
    success.set(ylim=(0, 118), yticks=[0, 50, 100], ylabel="chance of\nsuccess (%)")
    success.tick_params(labelbottom=False)
    if tasks <= LABELLED:
        success.bar_label(bars, fmt="%.0f", size=8)

    used = 100 * effect.load / np.where(problem.capacity > 0, problem.capacity, 1)
    bars = load.barh(np.arange(agents), used, color=COLOURS[4], height=0.7)
    load.set(xlim=(0, 165), xticks=[0, 50, 100], xlabel="load (% of capacity)")
    load.tick_params(labelleft=False)
    if agents <= LABELLED:
        load.bar_label(bars, [f"{a:.3g} / {b:.3g}" for a, b in zip(effect.load, problem.capacity)], size=8, padding=3)
    keys: list[Line2D | Patch] = [Line2D([], [], marker="o", linestyle="", color=COLOURS[0], label="attempts")]
    keys += [Patch(color=COLOURS[2], label="chance of success"), Patch(color=COLOURS[4], label="load")]
    figure.legend(handles=keys, loc="outside lower center", ncols=3)
    return figure
