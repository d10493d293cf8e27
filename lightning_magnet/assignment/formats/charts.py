"""An assignment's interactive charts: who attempts what, each task's chance, and each agent's load."""

import numpy as np

from lightning_magnet.assignment.plan import Assignment, effect_of
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import FloatArray, Names
from lightning_magnet.files.plans.presentation import Charts, Percentage, rounded
from lightning_magnet.reports.plans.page import COLOURS, LAYOUT, hover_text, name_axis

_MOST_MARKS = 5000  # in one chart


def charts(problem: AssignmentProblem, plan: Assignment) -> Charts:
    effect = effect_of(problem, plan)
    used = effect.load / np.where(problem.capacity > 0, problem.capacity, 1)
    tasks = {"chance of success": effect.success, "worth": problem.worth}
    agents = {"used": used, "load": effect.load, "capacity": problem.capacity}
    return Charts(
        {
            "attempts": _attempts(problem, plan),
            "chances": _shares("Each task's chance of success", problem.task_names, tasks, COLOURS[2]),
            "loads": _shares("Each agent's load, as a share of its capacity", problem.agent_names, agents, COLOURS[1]),
        }
    )


def _title(text: str, count: int) -> dict[str, str]:
    return {"text": text + (f" (the first {_MOST_MARKS:,} of {count:,})" if count > _MOST_MARKS else "")}


def _attempts(problem: AssignmentProblem, plan: Assignment) -> dict[str, object]:
    agents, tasks, counts = (column[:_MOST_MARKS] for column in (plan.agent, plan.task, plan.attempts))
    details = [
        hover_text(
            problem.task_names[task],
            [
                ("agent", problem.agent_names[agent]),
                ("attempts", int(count)),
                ("chance of each", Percentage(problem.pairs.probability[pair])),
                ("cost of each", rounded(problem.pairs.cost[pair])),
            ],
        )
        for agent, task, count, pair in zip(agents, tasks, counts, problem.find_pairs(agents, tasks))
    ]
    is_roomy = max(problem.shape) <= 40
    dots = {
        "type": "scatter",
        "mode": "markers+text" if is_roomy else "markers",
        "x": tasks.tolist(),
        "y": agents.tolist(),
        "text": counts.tolist(),
        "textfont": {"color": "white"},
        "marker": {"color": COLOURS[0], "size": 22 if is_roomy else 6},
        "hovertext": details,
        "hoverinfo": "text",
    }
    layout = {
        "title": _title("Each agent's attempts at each task", len(plan.task)),
        "height": int(np.clip(130 + 30 * problem.shape[0], 260, 800)),
        "xaxis": name_axis(problem.task_names),
        "yaxis": name_axis(problem.agent_names, downwards=True),
    }
    return {"data": [dots], "layout": LAYOUT | layout}


def _shares(title: str, names: Names, figures: dict[str, FloatArray], colour: str) -> dict[str, object]:
    """A bar for the first of `figures`, which is a share. The others are shown on hover."""
    (label, shares), *others = figures.items()
    details = [
        hover_text(
            names[at], [(label, Percentage(shares[at])), *((name, rounded(values[at])) for name, values in others)]
        )
        for at in range(min(names.count, _MOST_MARKS))
    ]
    bars = {
        "type": "bar",
        "y": shares[:_MOST_MARKS].tolist(),
        "marker": {"color": colour},
        "hovertext": details,
        "hoverinfo": "text",
    }
    layout = {
        "title": _title(title, names.count),
        "height": 260,
        "xaxis": name_axis(names),
        "yaxis": {"tickformat": ".0%", "range": [0, 1.02]},
    }
    return {"data": [bars], "layout": LAYOUT | layout}
