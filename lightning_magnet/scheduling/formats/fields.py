"""A scheduling problem from its JSON fields."""

from typing import Any

from lightning_magnet.core.errors import require_keys
from lightning_magnet.scheduling.problem import SchedulingProblem

REQUIRED = ("duration",)
OPTIONAL = ("location", "safety_radius", "deadlines", "waits", "tasks", "robots", "releases", "available")


def from_dict(fields: dict[str, Any]) -> SchedulingProblem:
    require_keys(fields, REQUIRED, OPTIONAL)
    return SchedulingProblem(**fields)
