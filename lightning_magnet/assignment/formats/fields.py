"""An assignment problem from its JSON fields."""

from typing import Any

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.arrays import Names, as_number, as_numbers
from lightning_magnet.core.errors import located, require_keys
from lightning_magnet.files.text import as_rows

REQUIRED = ("capacity", "reward")
OPTIONAL = ("probability", "cost", "agents", "tasks", "pairs")


def from_dict(fields: dict[str, Any]) -> AssignmentProblem:
    require_keys(fields, REQUIRED, OPTIONAL)
    if fields.get("pairs") is None:
        return AssignmentProblem(**fields)
    agents, tasks = (
        Names(what, fields.get(f"{what}s"), len(as_numbers(key, fields[key], (None,), f"one number per {what}")))
        for what, key in (("agent", "capacity"), ("task", "reward"))
    )
    pairs = []
    for place, row in as_rows("pairs", fields["pairs"]).items():
        with located(place):
            require_keys(row, ("agent", "task"), ("probability", "cost"))
            values = (as_number(key, row.get(key, 1)) for key in ("probability", "cost"))
            pairs.append((agents.index(row["agent"]), tasks.index(row["task"]), *values))
    fields = fields | {"pairs": list(zip(*pairs)) or [()] * 4}
    return AssignmentProblem(**fields)
