"""An assignment problem from its JSON fields."""

from typing import Any

from lightning_magnet.assignment.problem import AssignmentProblem, as_rewards
from lightning_magnet.core.arrays import Names, as_number, as_numbers
from lightning_magnet.core.errors import located, require_keys
from lightning_magnet.files.text import as_rows, lower_keys

REQUIRED = ("capacity",)
OPTIONAL: tuple[str, ...] = ("reward", "presence", "probability", "cost", "agents", "tasks", "pairs")
OPTIONAL += ("task_features", "agent_features", "task_feature_names", "agent_feature_names")


def from_dict(fields: dict[str, Any]) -> AssignmentProblem:
    require_keys(fields, REQUIRED, OPTIONAL)
    if fields.get("pairs") is not None:
        fields = fields | {"pairs": _pair_columns(fields)}
    return AssignmentProblem(**fields)


def _pair_columns(fields: dict[str, Any]) -> list[list[float]]:
    capacity = as_numbers("capacity", fields["capacity"], (None,), "one number per agent")
    reward = as_rewards(fields.get("reward"), fields.get("presence"))
    agent_names = Names("agent", fields.get("agents"), len(capacity))
    task_names = Names("task", fields.get("tasks"), len(reward))
    agent: list[float] = []
    task: list[float] = []
    probability: list[float] = []
    cost: list[float] = []
    for place, row in as_rows("pairs", lower_keys(fields["pairs"])).items():
        with located(place):
            require_keys(row, ("agent", "task"), ("probability", "cost"))
            agent.append(agent_names.index(row["agent"]))
            task.append(task_names.index(row["task"]))
            probability.append(as_number("probability", row.get("probability", 1)))
            cost.append(as_number("cost", row.get("cost", 1)))
    return [agent, task, probability, cost]
