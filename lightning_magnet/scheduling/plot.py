"""A Gantt chart with deadlines and waits."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lightning_magnet.reports.style import COLOURS, name_ticks, shortened
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_DETAILED = 150  # tasks, past which names, deadlines and waits would cover the bars
_BAR = 0.56
_PLAIN, _DUE, _RED = "#BBD7EA", "#F6D9A8", COLOURS[1]
_CHARACTER_INCHES = 0.068


def draw(problem: SchedulingProblem, plan: Schedule) -> Figure:
    (tasks, robots), plan = problem.shape, plan.select(np.argsort(plan.task))
    makespan, width = float(plan.finish.max(initial=0)), float(np.clip(0.45 * tasks, 9, 20))
    figure = Figure(figsize=(width + 1.5, min(0.85 * robots, 14) + 1.8))
    axes, due = figure.subplots(), problem.deadline < np.inf
    first = float(plan.start.min(initial=makespan)) if tasks else 0.0
    left = first if first > makespan - first else 0.0
    span = (makespan - left) or 1.0
    colours = np.where(due, _DUE, _PLAIN).tolist() or _PLAIN
    axes.barh(plan.robot, plan.finish - plan.start, _BAR, plan.start, color=colours, edgecolor="#333333", linewidth=0.6)
    axes.set(
        xlim=(left, left + 1.04 * span),
        ylim=(robots - 0.4, -0.7),
        xlabel="time",
        ylabel="robot",
        title=f"Makespan {makespan:.6g}",
    )
    axes.grid(axis="y", visible=False)
    name_ticks(axes.yaxis, problem.robot_names)
    if tasks > _DETAILED:
        return figure
    for task, robot, start, finish in zip(*plan):
        room = int((finish - start) / span * width / _CHARACTER_INCHES)
        name = shortened(str(problem.task_names[task]), 40)
        upright = max(map(len, name.split()), default=0) > max(room, 2)
        label = shortened(name, 11) if upright else textwrap.fill(name, max(room, 2), max_lines=3, placeholder="…")
        placing = {"ha": "center", "va": "center", "size": 6 if upright else 8, "rotation": 90 * upright}
        axes.annotate(label, ((start + finish) / 2, robot), **placing)  # type: ignore[arg-type]
        if due[task]:
            shown, above = (
                min(problem.deadline[task], left + 1.03 * span),
                robot - _BAR / 2 - 0.05 - 0.07 * (task % 3),
            )
            axes.plot(
                [finish, finish, shown], [robot - _BAR / 2, above, above], color=_RED, linewidth=0.8, linestyle=":"
            )
            axes.plot(shown, above, marker="v" if shown == problem.deadline[task] else ">", color=_RED, markersize=6)
    for wait in problem.waits:
        ends = (
            (plan.start[wait.task], plan.robot[wait.task] + 0.2),
            (plan.finish[wait.after], plan.robot[wait.after] + 0.2),
        )
        axes.annotate(
            "", *ends, arrowprops={"arrowstyle": "->", "color": COLOURS[8], "linewidth": 1, "shrinkA": 0, "shrinkB": 0}
        )
    keys = [Line2D([], [], marker="v", color=_RED, linestyle=":", label="deadline")] * bool(due.any())
    keys += [Line2D([], [], marker="4", color=COLOURS[8], label="wait")] * bool(problem.waits)
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure
